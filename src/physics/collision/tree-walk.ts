/** Kernels cannot recurse, so trees are walked with explicit stacks. */
import {
  type Bool,
  type Fields,
  forEachLane,
  type GivenRecord,
  type Int,
  int,
  LANES,
  loopWhile,
  type SymbolicRecord,
  scratch,
  variable,
  when,
} from '../../kernel/index.ts';
import { MAX_TREE_DEPTH, type SphereEntry } from './collider.ts';
import { sphereTrees } from './tables.ts';

export interface Stack<F extends Fields> {
  hasMore(): Bool;
  push(entry: GivenRecord<F>): void;
  pop(): SymbolicRecord<F>;
}

/** Room for a depth-first walk of so many trees at once: each level leaves at most three siblings waiting. */
export function treeStack<F extends Fields>(name: string, trees: number, fields: F) {
  const entries = scratch(name, trees * MAX_TREE_DEPTH * (LANES - 1) + LANES, fields);
  return {
    open(first: GivenRecord<F>): Stack<F> {
      const size = variable(int, 1);
      entries.set(0, first);
      return {
        hasMore: () => size.get().gt(0),
        push(entry) {
          entries.set(size.get(), entry);
          size.update((n) => n.add(1));
        },
        pop() {
          size.update((n) => n.sub(1));
          return entries.get(size.get());
        },
      };
    },
  };
}

const pending = treeStack('sphereTreeStack', 1, { block: int });

export interface NodeVerdict {
  /** Which of the node's four entries to go into. */
  readonly enter: Bool;
  /** Called for those of them that are leaves. */
  visit(lane: Int, item: Int): void;
}

export function walkSphereTree(
  root: Int,
  judge: (entries: SymbolicRecord<typeof SphereEntry>) => NodeVerdict,
): void {
  const stack = pending.open({ block: root });
  loopWhile(stack.hasMore, () => {
    const { block } = stack.pop();
    const { enter, visit } = judge(sphereTrees.getBlock(block));
    forEachLane(enter, (lane) => {
      const { child } = sphereTrees.get(block.mul(LANES).add(lane));
      when(
        child.lt(0),
        () => visit(lane, child.complement()),
        () => stack.push({ block: child }),
      );
    });
  });
}
