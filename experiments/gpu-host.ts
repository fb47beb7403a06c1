/**
 * The time that the calling thread spends on each world, which bounds the rate of any GPU. It draws, builds, encodes, decodes
 * and counts worlds for a device that takes no time, because it plays back outputs that the CPU gave before.
 */

import { cpuBackend } from '../engine/cpu/backend.ts';
import type { Backend, BatchRunner, Device } from '../engine/kernel/backend.ts';
import { Simulator } from '../engine/simulation/simulator.ts';
import { planJob } from '../sampling/job.ts';
import { sample } from '../sampling/sample.ts';
import { compileScene } from '../scene/compile.ts';
import { compileTask } from '../src/grasp/compile.ts';
import { Evaluation } from '../src/grasp/evaluation.ts';
import { GraspStatistics } from '../src/grasp/statistics.ts';
import { graspRunner, simulatorOptionsOf } from '../src/grasp/trials.ts';
import { exampleFile } from './data.ts';
import { atMost, type Conditions, type Findings } from './experiment.ts';
import { FULL_BATCH, THROW } from './gpu-jobs.ts';
import { secondsOf } from './timing.ts';

/** How many samples are simulated, and how many are timed. */
const WORLDS = { recorded: FULL_BATCH, timed: FULL_BATCH };
const GRASPS = { recorded: 128, timed: FULL_BATCH / 2 };
const REPEATS = 3;
/** In microseconds. */
const BOUNDS = { world: 2, grasp: 4 };

/** Runs worlds with one stop on the CPU, or gives them the outputs of its recording in turn. */
class Playback implements Backend {
  mode: 'running' | 'recording' | 'playing' = 'running';
  private readonly recording: Float32Array[] = [];
  private played = { batch: 0, word: 0 };

  /** It is given the batches that this backend would be. */
  constructor(private readonly backend: Device['backend']) {}

  readonly openProgram: Backend['openProgram'] = async (program) => {
    const { runner } = await cpuBackend(1).openProgram(program);
    const run: BatchRunner['run'] = (given, use, signal) =>
      runner.run(
        given,
        (batch) => {
          const { inputs, binding } = given;
          const words = (inputs.length / binding.inputSize) * binding.outputSize;
          if (this.mode === 'playing')
            return use({ ...batch, advance: async () => {}, outputs: async () => this.play(words) });
          return use({ ...batch, outputs: async () => this.record(await batch.outputs()) });
        },
        signal,
      );
    return { backend: this.backend, runner: { ...runner, run } };
  };

  readonly openRoutine = cpuBackend(1).openRoutine;
  readonly singleThreaded = (): Backend => this;

  private record(outputs: Float32Array): Float32Array {
    if (this.mode === 'recording') this.recording.push(outputs);
    return outputs;
  }

  /** Into new memory, as a device's outputs come. */
  private play(words: number): Float32Array {
    const outputs = new Float32Array(words);
    for (let filled = 0; filled < words; ) {
      const { batch, word } = this.played;
      const part = this.recording[batch].subarray(word, word + words - filled);
      outputs.set(part, filled);
      filled += part.length;
      this.played =
        word + part.length < this.recording[batch].length
          ? { batch, word: word + part.length }
          : { batch: (batch + 1) % this.recording.length, word: 0 };
    }
    return outputs;
  }
}

/** The least of some runs. A first one grows the buffers, so that no world of the recording has overflowed. */
async function microsecondsEach(
  playback: Playback,
  { recorded, timed }: typeof WORLDS,
  run: (samples: number) => Promise<unknown>,
): Promise<number> {
  await run(recorded);
  playback.mode = 'recording';
  await run(recorded);
  playback.mode = 'playing';
  let least = Infinity;
  for (let repeat = 0; repeat < REPEATS; repeat++) {
    const usage = process.cpuUsage();
    const seconds = await secondsOf(() => run(timed));
    const { user, system } = process.cpuUsage(usage);
    // On a busy machine the thread runs for only a part of the time.
    least = Math.min(least, 1e6 * seconds, user + system);
  }
  return least / timed;
}

async function ofWorld(playback: Playback, { seed, signal }: Conditions): Promise<number> {
  const { model } = await compileScene(THROW);
  const simulator = await Simulator.open(model, playback);
  return microsecondsEach(playback, WORLDS, async (samples) =>
    sample(await planJob(model, { samples, seed }), simulator, { signal }),
  ).finally(() => simulator.dispose());
}

async function ofGrasp(playback: Playback, { seed, signal }: Conditions): Promise<number> {
  const { setup, model } = await compileTask(exampleFile('block-grasps.yaml'));
  const simulator = await Simulator.open(setup.topology, playback, simulatorOptionsOf(setup));
  const fromAbove = { position: [0, 0, 0.1284], orientation: { w: 0, x: 1, y: 0, z: 0 } } as const;
  const runner = graspRunner(simulator, setup, model, true);
  const evaluation = new Evaluation(runner, model, [fromAbove], { seed, signal });
  return microsecondsEach(playback, GRASPS, (samples) => {
    const statistics = new GraspStatistics();
    return evaluation.simulate([{ grasp: 0, from: 0, to: samples, halvings: 0 }], (trial, index) => {
      evaluation.count(trial);
      statistics.add(trial, index.sample);
    });
  }).finally(() => simulator.dispose());
}

export async function hostCost(conditions: Conditions): Promise<Partial<Findings>> {
  conditions.announce("the host's part");
  const rowFor = async (batchesOf: Device['backend']) => ({
    batchesOf,
    microsecondsPerWorld: await ofWorld(new Playback(batchesOf), conditions),
    microsecondsPerGrasp: await ofGrasp(new Playback(batchesOf), conditions),
  });
  const [cpu, gpu] = [await rowFor('cpu'), await rowFor('gpu')];
  return {
    tables: { host: [cpu, gpu] },
    checks: [
      atMost("the host's µs for a world of two bodies", gpu.microsecondsPerWorld, BOUNDS.world),
      atMost("the host's µs for a grasp", gpu.microsecondsPerGrasp, BOUNDS.grasp),
    ],
  };
}
