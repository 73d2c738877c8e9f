/** The three ways to stop a run. Each implies those before it. */
export interface Stop {
  /** Start nothing new, but let running applies finish. */
  drain: AbortSignal
  /** Have each engine finish what is in flight and save its state. */
  interrupt: AbortSignal
  /** End each engine now. */
  force: AbortSignal
}
