import type { ApplyOptions } from '../run/options.ts'
import type { JobRequest, JobResult, ResumeRequest } from '../terrakube/request.ts'

/** Runs a Terrakube template. `approve` is asked at each `approval` step; with no callback, the job waits there. */
export async function terrakube(request: JobRequest, options: ApplyOptions = {}): Promise<JobResult> {
  return (await import('../terrakube/commands.ts')).startJob(request, options)
}

/** Carries on a job that waits for approval. */
export async function resume(request: ResumeRequest, options: ApplyOptions = {}): Promise<JobResult> {
  return (await import('../terrakube/commands.ts')).resumeJob(request, options)
}
