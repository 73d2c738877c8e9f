/** Runs a script with its bindings, which come in a file so that no process list shows one. */
export const LAUNCHER = `
def call = new groovy.json.JsonSlurper().parse(new File(args[0]), 'UTF-8')
def output = new ByteArrayOutputStream()
def variables = new Binding([*: call.bindings, terrakubeOutput: output])
def failure
try {
  def engine = new GroovyScriptEngine(call.roots.collect { new File(it).toURI().toURL() } as URL[])
  engine.run(call.script, variables)
} catch (Throwable thrown) {
  failure = thrown
}
if (output.size() > 0) System.out.println(output.toString('UTF-8'))
if (failure) {
  System.out.println(failure)
  failure.stackTrace.findAll { it.fileName?.endsWith('.groovy') && it.className != getClass().name }.each { System.out.println("  at $it") }
}
// A library's threads would keep Java alive.
System.exit(failure ? 1 : 0)
`
