/** The scans and candidates on which the analytic score is tested. None of its constants was fitted to any of them. */

import { meshTask } from '../../src/grasp/mesh-task.ts';
import type { Grasp } from '../../src/grasp/poses.ts';
import { type GraspTask, type PreparedGrasp, prepareGrasp } from '../../src/index.ts';
import { ycbObject } from '../data.ts';
import type { ExperimentRunner } from '../runner.ts';
import { scattered } from '../scattered.ts';

/** In millimetres and degrees, as in the experiment `refine`. Generated candidates seldom fail, and leave little to rank. */
const SPREAD = 10;

/** So many of the grasps in turn, each moved at random. */
export const roughCopiesOf = (
  grasps: readonly Grasp[],
  count: number,
  seed: number,
  spread = SPREAD,
): Grasp[] =>
  scattered(
    Array.from({ length: count }, (_, i) => grasps[i % grasps.length]),
    spread,
    seed,
  );

export interface Scan {
  readonly task: GraspTask;
  /** On one thread of the CPU. */
  readonly prepared: PreparedGrasp;
  readonly generated: readonly Grasp[];
}

/** Has `work` done on the task that `galton grasp` assumes for a YCB scan, with up to `count` generated grasps. */
export async function withScan<Result>(
  runner: ExperimentRunner,
  {
    scan,
    gripper,
    count,
  }: { readonly scan: string; readonly gripper: GraspTask['gripper']; readonly count: number },
  work: (scan: Scan) => Promise<Result>,
): Promise<Result> {
  const { signal } = runner.conditions;
  const { file, mass } = await ycbObject(runner.conditions, scan);
  const task = { ...meshTask({ shape: { type: 'mesh', file }, mass }), gripper };
  const started = performance.now();
  const prepared = await prepareGrasp(task, { backend: 'cpu', threads: 1, signal });
  try {
    const { grasps } = await prepared.run({ method: 'analytic', grasps: { antipodal: count }, signal });
    runner.prepareSeconds += (performance.now() - started) / 1000;
    const generated = grasps.map(({ position, orientation, opening }) => ({
      position,
      orientation,
      opening,
    }));
    return await work({ task, prepared, generated });
  } finally {
    await prepared.dispose();
  }
}
