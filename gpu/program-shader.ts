/**
 * The shader of a program: one thread for each world. A world keeps the step that it has reached, and goes on from there
 * until the goal, or until the first checkpoint after its budget is spent. Those that stop short are listed for the next
 * dispatch, so finished worlds leave no idle threads among them.
 */
import { type ArrayInfo, entryOf, type Program } from '../engine/kernel/ir.ts';
import { bytesOf, kernelOf, SCRATCH_BYTES, type Shaders, scratchOf, scratchWords } from './shader.ts';

export const WORLDS_PER_WORKGROUP = 64;

/** One in so many of the listed worlds runs whatever the allowance, or passing over the rest could take all the time. */
const ALWAYS_RUN = 16;

/** The largest scratch arrays go to the worlds' buffer until the rest fit in private memory. */
function spill(scratch: readonly ArrayInfo[]) {
  const kept = scratch.toSorted((a, b) => scratchWords(a) - scratchWords(b));
  const spilled = new Map<ArrayInfo, number>();
  let spillSize = 0;
  while (bytesOf(kept) > SCRATCH_BYTES) {
    const [largest] = kept.splice(-1);
    spilled.set(largest, spillSize);
    spillSize += scratchWords(largest);
  }
  return { spilled, spillSize };
}

export function programShaders(program: Program, threads = WORLDS_PER_WORKGROUP): Shaders {
  const entry = entryOf(program);
  const given = entry.parameters.slice(2);
  const settings = given.map(({ type }, i) => `a${i}: ${type === 'float' ? 'f32' : 'i32'}`);
  const args = given.map(({ type }, i) => `batch.a${i}${type === 'bool' ? ' != 0' : ''}`);
  const { spilled, spillSize } = spill(scratchOf([entry]));
  // The host copies `report.interrupted` to `listed`. The words are the steps reached, and then a list for each turn.
  const main = `struct Cursors { listed: u32, words: array<u32> }
alias Schedule = u32;
var<private> start: i32;
var<private> reached: i32;
var<private> isInterrupted: bool;

fn leavesAt(index: i32) -> bool {
  isInterrupted = workDone() > batch.budget && index > start && index < i32(batch.goal);
  if isInterrupted { reached = index; }
  return isInterrupted;
}

@compute @workgroup_size(THREADS)
fn main(
  @builtin(workgroup_id) group: vec3<u32>,
  @builtin(num_workgroups) groups: vec3<u32>,
  @builtin(local_invocation_index) thread: u32,
) {
  let slot = (group.y * groups.x + group.x) * THREADS + thread % THREADS;
  let slots = select(cursors.listed, batch.worlds, batch.isFirst != 0u);
  if slot >= slots { return; }
  world = select(cursors.words[(1u + turn) * batch.worlds + slot], slot, batch.isFirst != 0u);
  // A large batch runs in waves, and the later ones wait for the next submission if the earlier ones were dear.
  isInterrupted = slot > slots / ${ALWAYS_RUN}u && atomicLoad(&report.spent) > batch.allowance;
  if !isInterrupted {
    start = i32(cursors.words[world]);
    reached = i32(batch.goal);
    ${entry.name}(${['start', 'reached', ...args].join(', ')});
    cursors.words[world] = u32(reached);
    atomicAdd(&report.spent, workDone());
    atomicAdd(&report.busy, 1u);
  }
  if isInterrupted { cursors.words[(2u - turn) * batch.worlds + atomicAdd(&report.interrupted, 1u)] = world; }
  else { atomicAdd(&report.finished, 1u); }
}`;
  const kernel = kernelOf(program, {
    threads,
    hasItems: false,
    procedures: [entry],
    settings,
    spilled,
    main,
  });
  return { kernels: [kernel], spillSize, cursorSize: 3, schedule: new Int32Array(1) };
}
