import { withoutInstanceKeys } from '../engine/state-json.ts'
import { matchesGlob } from '../values/glob.ts'
import type { Change } from './review.ts'

/** Whether a glob matches a resource's address at any module depth, with or without instance keys. */
export function matchesAddress(pattern: string, address: string): boolean {
  for (
    let rest: string | undefined = address;
    rest;
    rest = /^module\.[^.[]+(?:\[(?:\d+|"(?:[^"\\]|\\.)*")\])?\.(.*)$/s.exec(rest)?.[1]
  ) {
    if (matchesGlob(pattern, rest) || matchesGlob(pattern, withoutInstanceKeys(rest))) return true
  }
  return false
}

export function isDestructive({ action }: Change): boolean {
  return action === 'delete' || action === 'replace'
}

/** The protected resources that a plan would delete or replace without leave. */
export function violations(changes: Change[], protect: string[], allowed: string[]): string[] {
  const matches = (patterns: string[], address: string) =>
    patterns.some((pattern) => matchesAddress(pattern, address))
  return changes
    .filter(isDestructive)
    .map(({ address }) => address)
    .filter((address) => matches(protect, address) && !matches(allowed, address))
}
