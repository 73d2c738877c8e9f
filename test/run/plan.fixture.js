// Plans in a process of its own. The arguments are the request and the options, in JSON.
import { plan } from '../../dist/index.js'

const result = await plan(...process.argv.slice(2).map((argument) => JSON.parse(argument)))
if (result.outcome !== 'succeeded') throw new Error(JSON.stringify(result))
