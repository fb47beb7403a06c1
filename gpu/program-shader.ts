/**
 * The shaders of a program: a kernel for each of its stages, and one that ends a submission. A world keeps the label of the
 * segment at which it stands, and a kernel passes over the worlds whose segment it does not have, so any order of dispatches
 * gives the same result.
 *
 * A world keeps its thread through a submission, so that neighbouring threads make coalesced accesses. The last kernel then
 * lists those that are short of the goal, and finished worlds leave no idle threads in the next.
 */
import { type ArrayInfo, entryOf, type Procedure, type Program } from '../engine/kernel/ir.ts';
import { spilledWord } from './emit.ts';
import { FINISHED, framesOf } from './frames.ts';
import {
  bytesOf,
  inlinedLines,
  kernelOf,
  SCRATCH_BYTES,
  type Shaders,
  scratchOf,
  scratchWords,
} from './shader.ts';
import { cutIntoStages, type Segment, type Stage } from './stages.ts';
import { TASK, TASKS } from './tasks.ts';

export const WORLDS_PER_WORKGROUP = 64;

export const threadsPerWorld = (hasTasks: boolean): number => (hasTasks ? TASKS : 1);

/** Of a shader, once inlined. Compile time grows faster than the length, and so does the need for registers. */
export const MAX_LINES = 5000;

/** Braces and the traffic with the frame add to a stage's statements. If that makes it too long, the program is cut again. */
const [FIRST_CAPACITY, LEAST_SHRINKAGE] = [0.86 * MAX_LINES, 0.97];

/** One in so many of the listed worlds runs whatever the allowance, or passing over the rest could take all the time. */
const ALWAYS_RUN = 16;

/** They follow `listed`, and the host clears them for each submission. */
export const CLOCK_WORDS = 4;

/** Rows of a word for each world. The two lists are read and written by turns. */
const ROWS = { reached: 0, label: 1, task: 2, lists: 3, end: 5 };

const cursorOf = (row: number): string => `cursors.words[${row}u * batch.worlds + world]`;

/** The host copies `report.interrupted` to `listed`. */
const COMMON = `struct Clock { work: atomic<u32>, dispatches: atomic<u32> }
struct Cursors { listed: u32, clocks: array<Clock, 2>, words: array<u32> }
alias Schedule = u32;
var<private> v${TASK.id}: i32;
fn listed() -> u32 { return select(cursors.listed, batch.worlds, batch.isFirst != 0u); }
fn worldAt(slot: u32) -> u32 {
  return select(cursors.words[(${ROWS.lists}u + batch.list) * batch.worlds + slot], slot, batch.isFirst != 0u);
}

@compute @workgroup_size(THREADS)
fn main(
  @builtin(workgroup_id) group: vec3<u32>,
  @builtin(num_workgroups) groups: vec3<u32>,
  @builtin(local_invocation_index) thread: u32,
) {
  run((group.y * groups.x + group.x) * THREADS + thread % THREADS);
}`;

const TALLY = `${COMMON}
fn run(slot: u32) {
  if slot >= listed() { return; }
  world = worldAt(slot);
  if i32(${cursorOf(ROWS.label)}) == ${FINISHED} {
    ${cursorOf(ROWS.reached)} = batch.goal;
    ${cursorOf(ROWS.label)} = 0u;
    atomicAdd(&report.finished, 1u);
  } else {
    cursors.words[(${ROWS.lists + 1}u - batch.list) * batch.worlds + atomicAdd(&report.interrupted, 1u)] = world;
  }
}`;

/** `callOf` gives the expression that runs a segment, and `taskLabel` is the word that holds the present task's. */
function mainOf(
  stages: readonly Stage[],
  stage: number,
  callOf: (segment: Segment) => string,
  taskLabel: string,
): string {
  const { segments, hasTasks } = stages[stage];
  const nextStage = ['0u', ...stages.slice(1).map(({ firstLabel }) => `u32(at >= ${firstLabel})`)].join(
    ' + ',
  );
  const [task, label] = [`v${TASK.id}`, hasTasks ? taskLabel : cursorOf(ROWS.label)];
  // In the program's order, so that threads which took different ways meet again.
  const chain = segments.map((segment) => {
    const waits = segment.exit?.kind === 'await' ? `\nif at == ${segment.label} { break; }` : '';
    return `if at == ${segment.label} {\nat = ${callOf(segment)}.m0;${waits}\n}`;
  });
  return `${COMMON}
fn isHere(at: i32) -> bool {
  switch at {
    case ${segments.map((segment) => segment.label).join(', ')}: { return true; }
    default: { return false; }
  }
}

fn run(index: u32) {
  // A dispatch lasts as long as its busiest thread, so the budget is for the sum of those. Each passes it on to the next.
  let began = atomicLoad(&cursors.clocks[turn].work);
  let dispatches = atomicLoad(&cursors.clocks[turn].dispatches) + 1u;
  if index == 0u {
    atomicMax(&cursors.clocks[1u - turn].work, began);
    atomicStore(&cursors.clocks[1u - turn].dispatches, dispatches);
  }
  if index >= listed() * ${threadsPerWorld(hasTasks)}u || began > batch.budget { return; }
  let slot = index % listed();
  world = worldAt(slot);
  ${task} = i32(${hasTasks ? 'index / listed()' : cursorOf(ROWS.task)});
  var at = i32(${label});
  if !isHere(at) { return; }
  // A large batch runs in waves, and the later ones wait for the next submission if the earlier ones were dear.
  if slot > listed() / ${ALWAYS_RUN}u && atomicLoad(&report.spent) > batch.allowance { return; }
  let start = i32(${cursorOf(ROWS.reached)});
  loop {
${chain.join('\n')}
    if !isHere(at) || began + workDone() > batch.budget { break; }
  }
  ${label} = u32(at);${hasTasks ? '' : `\n  ${cursorOf(ROWS.task)} = u32(${task});`}
  atomicMax(&cursors.clocks[1u - turn].work, began + workDone());
  atomicMax(&report.criticalPath, began + workDone());
  atomicMax(&report.dispatches, dispatches);
  atomicAdd(&report.spent, workDone());
  atomicAdd(&report.busy, 1u);
  atomicAdd(&report.visits[${stage * stages.length}u + ${nextStage}], 1u);
}`;
}

/** The largest scratch arrays, without which the rest fit in private memory. */
function overflowOf(scratch: readonly ArrayInfo[]): ArrayInfo[] {
  const bySize = scratch.toSorted((a, b) => scratchWords(a) - scratchWords(b));
  return bySize.filter((_, i) => bytesOf(bySize.slice(0, i + 1)) > SCRATCH_BYTES);
}

/** After a world's own arrays lie its frame, and then the frames and scratch arrays of its tasks. */
function layOutSpill(ofWorld: readonly ArrayInfo[], ofTask: readonly ArrayInfo[], tasks: number) {
  const taskSize = ofTask.reduce((words, array) => words + scratchWords(array), 0);
  const spilled = new Map<ArrayInfo, string>();
  let start = 0;
  for (const [i, array] of [...ofWorld, ...ofTask].entries()) {
    spilled.set(array, i < ofWorld.length ? `${start}u` : `${start}u + u32(v${TASK.id}) * ${taskSize}u`);
    start += scratchWords(array);
  }
  return { spilled, spillSize: start + (tasks - 1) * taskSize };
}

function shadersOfStages(program: Program, stages: readonly Stage[], threads: number): Shaders {
  const entry = entryOf(program);
  const given = entry.parameters.slice(2);
  const settings = given.map(({ type }, i) => `a${i}: ${type === 'float' ? 'f32' : 'i32'}`);
  const args = [
    'start',
    'i32(batch.goal)',
    ...given.map(({ type }, i) => `batch.a${i}${type === 'bool' ? ' != 0' : ''}`),
  ];

  const segments = [...new Set(stages.flatMap((stage) => stage.segments))];
  const { procedureOf, ofWorld, ofTask } = framesOf(segments, entry);
  // Private memory does not outlast a dispatch, and so is no use to a solo procedure that has been cut.
  const scratch = segments.some(({ mode }) => mode === 'solo')
    ? scratchOf([entry])
    : overflowOf(scratchOf([entry]));
  const tasks = threadsPerWorld(stages.some(({ hasTasks }) => hasTasks));
  const { spilled, spillSize } = layOutSpill(ofWorld, [...ofTask, ...scratch], tasks);

  const callOf = (segment: Segment): string => `${procedureOf(segment).name}(${args.join(', ')})`;
  const taskLabel = spilledWord(`${spilled.get(ofTask[0])}`);
  const kernel = (main: string, procedures: readonly Procedure[] = [], hasItems = false) =>
    kernelOf(program, { threads, hasItems, procedures, settings, spilled, main });
  const kernels = stages.map((stage, i) =>
    kernel(mainOf(stages, i, callOf, taskLabel), stage.segments.map(procedureOf), stage.hasTasks),
  );
  return {
    kernels: [...kernels, kernel(TALLY)],
    spillSize,
    cursorSize: ROWS.end,
    schedule: new Int32Array(1),
  };
}

export function programShaders(program: Program, threads = WORLDS_PER_WORKGROUP): Shaders {
  for (let capacity = FIRST_CAPACITY; ; ) {
    const shaders = shadersOfStages(program, cutIntoStages(program, capacity), threads);
    const longest = Math.max(...shaders.kernels.map(inlinedLines));
    if (longest <= MAX_LINES) return shaders;
    capacity *= Math.min(LEAST_SHRINKAGE, MAX_LINES / longest);
  }
}
