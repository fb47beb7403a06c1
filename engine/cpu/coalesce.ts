/**
 * Lets a function's locals share slots, by linear scan (Poletto and Sarkar 1999). The emitter gives every value its own
 * local, and both of V8's compilers copy all locals at each branch. (`watr/optimize` takes longer to load than this saves.)
 */

/** WebAssembly text as watr parses it. */
export type Expression = (string | Expression)[];

/** A local's life, in accesses from the start of its function. It must be written before it is read, on every path. */
interface LiveRange {
  readonly type: string;
  start: number;
  /** Its last access, or the loop around that, if the local was written before the loop. */
  until: { end: number };
  slot: string;
}

const ACCESSES: ReadonlySet<unknown> = new Set(['local.get', 'local.set', 'local.tee']);

/** The accesses in the order in which they run, with their locals. */
function scan(body: Expression, ranges: ReadonlyMap<unknown, LiveRange>) {
  const accesses: Expression[] = [];
  const locals: LiveRange[] = [];
  const loops: { readonly start: number; end: number }[] = [];
  function visit(node: Expression): void {
    const loop = node[0] === 'loop' ? { start: accesses.length, end: Infinity } : undefined;
    if (loop) loops.push(loop);
    for (let i = 1; i < node.length; i++) {
      const child = node[i];
      if (typeof child !== 'string') visit(child);
    }
    if (loop) {
      loops.pop();
      loop.end = accesses.length;
    }
    const range = ACCESSES.has(node[0]) && ranges.get(node[1]);
    if (!range) return;
    if (range.start < 0) range.start = accesses.length;
    range.until = loops.find(({ start }) => start > range.start) ?? { end: accesses.length + 1 };
    accesses.push(node);
    locals.push(range);
  }
  visit(body);
  return { accesses, locals };
}

function coalesced(func: Expression): Expression {
  const isLocal = (node: Expression[number]): boolean => node[0] === 'local';
  const ranges = new Map<unknown, LiveRange>();
  for (const [, name, type] of func.filter(isLocal))
    ranges.set(name, { type: String(type), start: -1, until: { end: 0 }, slot: '' });
  const { accesses, locals } = scan(func, ranges);

  const declarations: Expression[] = [];
  const free: Record<string, string[]> = {};
  const endingAt = new Map<number, LiveRange[]>();
  locals.forEach((range, at) => {
    for (const { type, slot } of endingAt.get(at) ?? []) free[type].push(slot);
    if (range.start === at) {
      free[range.type] ??= [];
      const reused = free[range.type].pop();
      range.slot = reused ?? `$slot${declarations.length}`;
      if (!reused) declarations.push(['local', range.slot, range.type]);
      if (!endingAt.get(range.until.end)?.push(range)) endingAt.set(range.until.end, [range]);
    }
    accesses[at][1] = range.slot;
  });
  const first = func.findIndex(isLocal);
  return first < 0 ? func : [...func.slice(0, first), ...declarations, ...func.slice(first + ranges.size)];
}

export const coalesceLocals = (module: Expression): Expression =>
  module.map((field) => (typeof field !== 'string' && field[0] === 'func' ? coalesced(field) : field));
