/**
 * The shaders of a routine. Each world has a cursor into the schedule, which the device moves by the world's own flags, so
 * any order of dispatches gives the same result: a kernel does nothing for a world whose next pass it does not have.
 *
 * A world has a row of workgroups. The first runs pass after pass by itself, with a barrier between them. WebGPU has no
 * barrier between workgroups, so a pass with items enough for the whole row takes a dispatch of its own. So do subdomains,
 * in which every workgroup runs pass after pass. A small world has only one workgroup, and never leaves a kernel in the middle
 * of a loop but to end a submission.
 */
import { type Pass, type RoutineProgram, SMALL_WORLD } from '../engine/kernel/routine.ts';
import { compileSchedule, END, FORK, type Instruction, JOIN, NONE, proceduresOf } from './schedule.ts';
import { kernelOf, type Shaders } from './shader.ts';

const THREADS = 256;

/** For a world of so many particles: two threads for each, since they have several times as many pairs. */
export const workgroupsFor = (width: number): number =>
  width > SMALL_WORLD ? Math.ceil((2 * width) / THREADS) : 1;

const INSTRUCTION_FIELDS: readonly (keyof Instruction)[] = [
  'conditions',
  'rounds',
  'otherwise',
  'increment',
  'task',
  'kernel',
  'count',
  'sharedAbove',
  'changesSpans',
];

/** The elements of a uniform array are multiples of four words long. */
const PADDING = Array.from({ length: -INSTRUCTION_FIELDS.length & 3 }, (_, i) => `padding${i}`);

const CURSOR_FIELDS = [
  'at',
  'round',
  /** The items or subdomains of the task at the cursor, if the whole row is to share them in the next dispatch. */
  'first',
  'last',
  /** The dispatches that have worked on the world since it came to this kernel. */
  'visit',
  /** A submission, and the dispatches that have done work in it so far, and that work. */
  'submission',
  'dispatches',
  'spent',
];

const membersOf = (fields: readonly string[]): string => fields.map((name) => `${name}: i32`).join(', ');

/** `own` has the kernel's passes, by their indices in the routine. */
function mainOf(
  { arrays, flags }: RoutineProgram,
  length: number,
  kernel: number,
  own: ReadonlyMap<number, Pass>,
): string {
  const cases = (statementOf: (pass: Pass) => string): string =>
    `${Array.from(own, ([i, pass]) => `case ${i}: { ${statementOf(pass)} }`).join('\n')}\ndefault: {}`;
  return `struct Instruction { ${membersOf([...INSTRUCTION_FIELDS, ...PADDING])} }
alias Schedule = array<Instruction, ${length}>;
struct Cursor { ${membersOf(CURSOR_FIELDS)} }
alias Cursors = array<Cursor>;
// A workgroup's items of one pass.
struct Job { task: i32, first: i32, last: i32, stride: i32 }
const KERNEL = ${kernel};
const NO_JOB = Job(${NONE}, 0, 0, 0);
const EMPTY_JOB = Job(${JOIN}, 0, 0, 0);
var<workgroup> job: Job;
// Only a workgroup's first thread uses these.
var<private> cursor: Cursor;
var<private> isBusy: bool;
var<private> isShared: bool;
var<private> areSpansStale: bool;
// From a fork to its join: the subdomain at hand, the end of all, and the round that the fork was in. Otherwise zeros.
struct Fork { subdomain: i32, last: i32, round: i32 }
var<private> fork: Fork;

fn flag(field: i32) -> i32 {
  return bitcast<i32>(worlds[(tables[${arrays.indexOf(flags)}] + u32(field)) * batch.worlds + world]);
}

// Moves the cursor to the next pass that is to run, or to the end.
fn seek() -> Instruction {
  var holding = 0;
  for (var field = 0; field < ${flags.stride}; field++) { holding |= i32(flag(field) != 0) << u32(field); }
  loop {
    let next = schedule[cursor.at];
    let hasRounds = next.rounds != ${NONE};
    if (next.conditions & ~holding) != 0 || (hasRounds && cursor.round >= flag(next.rounds)) {
      cursor.round = select(cursor.round + next.increment, 0, hasRounds);
      cursor.at = next.otherwise;
    } else if next.task == ${NONE} { cursor.at++; }
    else { break; }
  }
  return schedule[cursor.at];
}

fn spanOf(next: Instruction) -> vec2<i32> {
  var count = 1;
  if next.count != ${NONE} { count = flag(next.count); }
  if next.task == ${FORK} { return vec2(cursor.round, cursor.round + 1) * count + 1; }
  let round = fork.subdomain * count + cursor.round;
  var items = vec2(0, 1);
  switch next.task {
${cases(({ span }) => (span ? `let span = ${span.name}(round); items = vec2(span.m0, span.m1);` : ''))}
  }
  return items;
}

// The workgroup's part of what the last dispatch left for the whole row.
fn sharedJob(group: i32, groups: i32) -> Job {
  let planned = schedule[cursor.at];
  let isFork = planned.task == ${FORK};
  let first = cursor.first + group * select(THREADS, 1, isFork);
  let last = cursor.last;
  if planned.kernel != KERNEL || first >= last { return NO_JOB; }
  isBusy = true;
  isShared = true;
  areSpansStale = planned.changesSpans != 0;
  cursor.last = cursor.first;
  cursor.at++;
  if !isFork { return Job(planned.task, first, last, groups * THREADS); }
  fork = Fork(first, last, cursor.round);
  cursor.round = 0;
  return EMPTY_JOB;
}

fn subdomainJob(groups: i32) -> Job {
  let next = seek();
  cursor.at++;
  if next.task != ${JOIN} {
    let items = spanOf(next);
    return Job(next.task, items.x, items.y, THREADS);
  }
  fork.subdomain += groups;
  if fork.subdomain < fork.last { cursor.at = next.otherwise; }
  else {
    cursor.round = fork.round;
    fork = Fork();
  }
  return EMPTY_JOB;
}

fn nextJob(group: i32, groups: i32) -> Job {
  if cursor.at == ${length} { return NO_JOB; }
  if cursor.first < cursor.last { return sharedJob(group, groups); }
  if fork.subdomain > 0 { return subdomainJob(groups); }
  if group != 0 || areSpansStale { return NO_JOB; }
  if u32(cursor.spent) + workDone() > batch.budget {
    atomicAdd(&report.interrupted, 1u);
    return NO_JOB;
  }
  let next = seek();
  if next.task == ${END} {
    atomicAdd(&report.finished, 1u);
    cursor.at++;
  }
  if next.kernel != KERNEL { return NO_JOB; }
  isBusy = true;
  let items = spanOf(next);
  let isFork = next.task == ${FORK};
  if (groups > 1 || isFork) && items.y - items.x > next.sharedAbove {
    cursor.first = items.x;
    cursor.last = items.y;
    return NO_JOB;
  }
  // The other workgroups may still be at the last pass.
  if isShared && items.x < items.y { return NO_JOB; }
  cursor.at = select(cursor.at + 1, next.otherwise, isFork);
  return Job(next.task, items.x, items.y, THREADS);
}

fn loadCursor() {
  cursor = cursors[2u * world + turn];
  if cursor.submission != i32(batch.submission) {
    cursor.submission = i32(batch.submission);
    cursor.dispatches = 0;
    cursor.spent = 0;
  }
}

fn storeCursor() {
  if isBusy {
    cursor.dispatches++;
    let spent = max(workDone(), 1u);
    atomicAdd(&report.spent, spent);
    atomicAdd(&report.busy, u32(cursor.spent == 0));
    atomicMax(&report.dispatches, u32(cursor.dispatches));
    atomicMax(&report.visits[KERNEL], u32(cursor.visit + 1));
    cursor.spent += i32(spent);
    let next = schedule[min(cursor.at, ${length - 1})];
    cursor.visit = select(0, cursor.visit + 1, next.kernel == KERNEL || next.task == ${NONE});
  }
  cursors[2u * world + 1u - turn] = cursor;
}

@compute @workgroup_size(THREADS)
fn main(
  @builtin(workgroup_id) group: vec3<u32>,
  @builtin(num_workgroups) groups: vec3<u32>,
  @builtin(local_invocation_index) index: u32,
) {
  let thread = i32(index % THREADS);
  world = group.y;
  if thread == 0 { loadCursor(); }
  loop {
    if thread == 0 { job = nextJob(i32(group.x), i32(groups.x)); }
    let now = workgroupUniformLoad(&job);
    if now.task == ${NONE} { break; }
    for (var item = now.first + thread; item < now.last; item += now.stride) {
      switch now.task {
${cases(({ procedure, span }) => `${procedure.name}(${span ? 'item' : 'i32(batch.goal)'});`)}
      }
    }
    storageBarrier();
  }
  if thread == 0 && group.x == 0u { storeCursor(); }
}`;
}

export function routineShaders(routine: RoutineProgram, threads = THREADS): Shaders {
  const { instructions, kernels } = compileSchedule(routine);
  return {
    kernels: kernels.map((indices, kernel) => {
      const own = new Map(indices.map((i) => [i, routine.passes[i]]));
      const passes = [...own.values()];
      const hasItems = passes.some(({ span }) => span);
      return kernelOf(routine, {
        threads: hasItems ? threads : 1,
        hasItems,
        procedures: proceduresOf(passes),
        main: mainOf(routine, instructions.length, kernel, own),
      });
    }),
    spillSize: 0,
    cursorSize: 2 * CURSOR_FIELDS.length,
    schedule: Int32Array.from(
      instructions.flatMap((each) => [
        ...INSTRUCTION_FIELDS.map((key) => each[key]),
        ...PADDING.map(() => 0),
      ]),
    ),
  };
}
