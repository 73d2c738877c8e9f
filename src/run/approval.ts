import type { Review } from '../review/review.ts'
import type { Host } from './host.ts'
import type { ApplyOptions, RunEvent } from './options.ts'

export type Answer = 'approved' | 'declined' | 'nobody' | 'stopped'

/** Asks the caller, one question at a time. */
export class Approval {
  readonly #host: Host
  readonly #approve: ApplyOptions['approve']
  #lastQuestion: Promise<unknown> = Promise.resolve()

  constructor(host: Host, approve: ApplyOptions['approve']) {
    this.#host = host
    this.#approve = approve
  }

  /** `show` is emitted right before the question, so that no other question comes between. */
  ask(reviews: Review[], show?: RunEvent): Promise<Answer> {
    const answer = this.#lastQuestion.then(async (): Promise<Answer> => {
      const { drain } = this.#host.stop
      if (show && !drain.aborted) await this.#host.emit(show)
      if (drain.aborted) return 'stopped'
      if (!this.#approve) return 'nobody'
      const stopped = new Promise((resolve) => drain.addEventListener('abort', resolve))
      const given = await Promise.race([this.#approve(reviews), stopped])
      return drain.aborted ? 'stopped' : given === true ? 'approved' : 'declined'
    })
    this.#lastQuestion = answer.catch(() => {})
    return answer
  }
}
