/** Programs that are traced only if they must be. A backend that has cached one's code needs no more than its arrays. */
import { declaredArray } from './arrays.ts';
import type { ArrayInfo, Program } from './ir.ts';

export class DeferredProgram implements Program {
  private traced: Program | undefined;
  private recalled: readonly ArrayInfo[] | undefined;

  /** With the library's own code, `key` must determine what `trace` gives. */
  constructor(
    readonly key: string,
    private readonly trace: () => Program,
  ) {}

  get procedures(): Program['procedures'] {
    this.traced ??= this.trace();
    return this.traced.procedures;
  }

  get arrays(): Program['arrays'] {
    if (!this.traced && this.recalled) return this.recalled;
    this.traced ??= this.trace();
    return this.traced.arrays;
  }

  /** Takes copies of the arrays that another process found by tracing. The host never refers to a scratch array. */
  recall(copies: readonly ArrayInfo[]): void {
    const arrays = copies.map((copy) => (copy.space === 'scratch' ? copy : declaredArray(copy)));
    if (arrays.every((array) => array !== undefined)) this.recalled = arrays;
  }
}
