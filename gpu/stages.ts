/**
 * Cuts a program into stages of bounded size, which become kernels of their own, as a wavefront path tracer's do (Laine,
 * Karras and Aila 2013). A stage is a set of segments: runs of statements, between which a world can be suspended.
 *
 * Stages are filled in the program's order, so a world passes through them in order except where a loop goes round. Only the
 * branches, loops and calls that straddle two stages, or hold a checkpoint, are lowered to jumps. Deferred calls get
 * stages of their own, in which each is a thread; see tasks.ts.
 */
import {
  type Block,
  callsIn,
  entryOf,
  inlinedSize,
  type Mode,
  type Procedure,
  type Program,
  type Statement,
  statementsIn,
  type Value,
} from '../engine/kernel/ir.ts';
import { assignmentsOf, defersCall, isDeferred, type Loop, taskLoopOf } from './tasks.ts';

export interface Segment {
  /** Its index in the program. A world starts at 0. */
  readonly label: number;
  readonly mode: Mode;
  readonly body: Statement[];
  /** Absent at the program's end. */
  exit?: Exit;
}

export type Exit =
  | { readonly kind: 'jump'; readonly to: Segment }
  | { readonly kind: 'fork'; readonly condition: Value; readonly to: Segment; readonly otherwise: Segment }
  | { readonly kind: 'call'; readonly callee: Procedure; readonly to: Segment; readonly returnTo: Segment }
  | { readonly kind: 'return'; readonly callee: Procedure }
  /** Stays where it is until the present task has come to `to`. */
  | { readonly kind: 'await'; readonly to: Segment };

export interface Stage {
  /** In the program's order. */
  readonly segments: Segment[];
  /** Whether its threads are tasks, and not worlds. */
  readonly hasTasks: boolean;
  /** Earlier stages have the labels below this. */
  readonly firstLabel: number;
}

/** In statements. A smaller piece is not worth lowering to fill a stage, nor a smaller procedure worth sharing. */
const LEAST_PIECE = 256;

/** A stage gets its own copy of the segments up to this size that it leads to, such as the test of a loop. */
const MAX_COPIED = 64;

const sizeOf = (body: Block): number => inlinedSize({ body });

/** The large procedures that a statement calls from several places, and its size with one copy of each. */
function sharingIn(statement: Statement) {
  const calls = callsIn([statement]).map(({ callee }) => callee);
  const shared = new Set(
    calls.filter((callee, i) => calls.indexOf(callee) < i && inlinedSize(callee) >= LEAST_PIECE),
  );
  const ownSize = (block: Block): number =>
    statementsIn(block).reduce(
      (size, each) =>
        size + (each.kind === 'call' && !shared.has(each.callee) ? ownSize(each.callee.body) : 1),
      0,
    );
  return { shared, size: [...shared].reduce((size, { body }) => size + ownSize(body), ownSize([statement])) };
}

const maySuspend = (block: Block): boolean =>
  statementsIn(block).some(
    (each) =>
      each.kind === 'checkpoint' ||
      isDeferred(each) ||
      (each.kind === 'call' && maySuspend(each.callee.body)),
  );

const jump = (to: Segment): Exit => ({ kind: 'jump', to });

class Cutter {
  readonly stages: Stage[] = [{ segments: [], hasTasks: false, firstLabel: 0 }];
  private labels = 0;
  private current = this.open('lockstep');
  /** The statements in the last stage. */
  private used = 0;
  /** While a statement is placed with one copy of each of these: their first segments, once they have been made. */
  private subroutines = new Map<Procedure, Segment | undefined>();

  constructor(private readonly capacity: number) {}

  place(block: Block): void {
    for (const statement of block) {
      if (maySuspend([statement])) this.lower(statement);
      else if (this.subroutines.size === 0) this.fit(statement);
      else if (callsIn([statement]).some(({ callee }) => this.subroutines.has(callee))) this.lower(statement);
      else this.append(statement);
    }
  }

  /** A loop stays in one stage if at all possible, since each turn of one that does not takes a round of dispatches. */
  private fit(statement: Statement): void {
    const size = sizeOf([statement]);
    const staysWhole = statement.kind === 'loop' ? size <= this.capacity : size < LEAST_PIECE;
    if (staysWhole || this.used + size <= this.capacity) {
      this.reserve(size);
      this.append(statement);
      return;
    }
    const sharing = sharingIn(statement);
    if (sharing.shared.size > 0 && sharing.size <= this.capacity) {
      this.reserve(sharing.size);
      this.subroutines = new Map([...sharing.shared].map((callee) => [callee, undefined]));
    }
    this.lower(statement);
    this.subroutines.clear();
  }

  private append(statement: Statement): void {
    this.current.body.push(statement);
    this.used += sizeOf([statement]);
  }

  private reserve(size: number): void {
    if (this.used + size <= this.capacity) return;
    this.addStage();
    this.advance();
  }

  private addStage(hasTasks = this.stages[this.stages.length - 1].hasTasks): void {
    this.stages.push({ segments: [], hasTasks, firstLabel: this.labels });
    this.used = 0;
  }

  private open(mode = this.current.mode, label = this.labels++): Segment {
    this.current = { label, mode, body: [] };
    this.stages[this.stages.length - 1].segments.push(this.current);
    return this.current;
  }

  /** Goes on in a new segment. */
  private advance(mode?: Mode): Segment {
    const last = this.current;
    last.exit = jump(this.open(mode));
    return this.current;
  }

  /** Places a block apart from what went before, and gives its first and last segments. */
  private placeApart(block: Block, mode?: Mode): [Segment, Segment] {
    const first = this.open(mode);
    this.place(block);
    return [first, this.current];
  }

  private lower(statement: Statement): void {
    if (statement.kind === 'branch') {
      const fork = this.current;
      const arms = [statement.taken, statement.otherwise].map((arm) => this.placeApart(arm));
      fork.exit = { kind: 'fork', condition: statement.condition, to: arms[0][0], otherwise: arms[1][0] };
      const join = this.open();
      for (const [, last] of arms) last.exit = jump(join);
    } else if (statement.kind === 'loop') {
      if (defersCall(statement.body)) this.lowerWithTasks(statement);
      else this.lowerLoop(statement, () => this.place(statement.body));
    } else if (statement.kind === 'call') {
      const { callee, args, results } = statement;
      this.place(assignmentsOf(callee.parameters, args));
      this.enter(callee);
      this.place(assignmentsOf(results, callee.results));
    }
  }

  private lowerLoop({ head, condition }: Pick<Loop, 'head' | 'condition'>, placeBody: () => void): void {
    const first = this.advance();
    this.place(head);
    const [fork, to] = [this.current, this.open()];
    placeBody();
    this.current.exit = jump(first);
    fork.exit = { kind: 'fork', condition, to, otherwise: this.open() };
  }

  private lowerWithTasks(loop: Loop): void {
    const label = this.labels++;
    const { before, rounds, launch, concurrent, turns, ordered, nextTurn, after } = taskLoopOf(loop, label);
    this.place(before);
    this.lowerLoop(rounds, () => {
      this.place(launch);
      const launcher = this.current;
      this.addStage(true);
      this.open('solo', label);
      this.place(concurrent);
      const lastOfTask = this.current;
      this.addStage(false);
      launcher.exit = jump(this.open('lockstep'));
      this.lowerLoop(turns, () => {
        const [waiting, to] = [this.current, this.open('solo')];
        waiting.exit = { kind: 'await', to };
        lastOfTask.exit = jump(to);
        this.place(ordered);
        this.advance('lockstep');
        this.place(nextTurn);
      });
      this.place(after);
    });
  }

  /** Leaves off where the callee has returned. */
  private enter(callee: Procedure): void {
    const { mode } = this.current;
    if (!this.subroutines.has(callee)) {
      this.advance(callee.mode);
      this.place(callee.body);
      this.advance(mode);
      return;
    }
    const caller = this.current;
    let to = this.subroutines.get(callee);
    if (!to) {
      [to] = this.placeApart(callee.body, callee.mode);
      this.current.exit = { kind: 'return', callee };
      this.subroutines.set(callee, to);
    }
    caller.exit = { kind: 'call', callee, to, returnTo: this.open(mode) };
  }
}

/** The first segment on the way that does anything. */
export function destinationOf(segment: Segment): Segment {
  const { body, exit } = segment;
  return body.length === 0 && exit?.kind === 'jump' ? destinationOf(exit.to) : segment;
}

function successorsOf({ exit }: Segment): Segment[] {
  if (exit?.kind === 'fork') return [exit.to, exit.otherwise].map(destinationOf);
  return exit?.kind === 'jump' ? [destinationOf(exit.to)] : [];
}

/** Each has about `capacity` statements at most, once inlined. */
export function cutIntoStages(program: Program, capacity: number): Stage[] {
  const cutter = new Cutter(capacity);
  cutter.place(entryOf(program).body);
  const ofTasks = new Set(cutter.stages.flatMap(({ segments, hasTasks }) => (hasTasks ? segments : [])));
  return cutter.stages.map(({ segments: own, hasTasks, firstLabel }) => {
    // Worlds and tasks start at the first segment of a stage, even if it is empty.
    const segments = new Set(own.filter((each, i) => i === 0 || destinationOf(each) === each));
    const mayCopy = (segment: Segment): boolean =>
      sizeOf(segment.body) <= MAX_COPIED &&
      ofTasks.has(segment) === hasTasks &&
      segment.exit?.kind !== 'await';
    for (const segment of segments)
      for (const next of successorsOf(segment).filter(mayCopy)) segments.add(next);
    return { segments: [...segments].sort((a, b) => a.label - b.label), hasTasks, firstLabel };
  });
}
