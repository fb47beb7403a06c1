/** The inputs of a task's first samples, and how far they put each object from where the hand expects it. */

import { composePoses, invertPose, ORIGIN, type Pose, transformPoint } from '../../../engine/math/pose.ts';
import { IDENTITY } from '../../../engine/math/rotation.ts';
import { subtract } from '../../../engine/math/vector.ts';
import type { Values } from '../../../engine/model.ts';
import { sobolDraws } from '../../../sampling/draws.ts';
import { inputsOf } from '../../../sampling/rare/estimate.ts';
import type { QueriedTask } from '../../grasp/grasp.ts';
import { objectOf } from '../../grasp/model.ts';
import { exceedsRounding, type ShownInput, shownInputsOf } from '../inputs.ts';
import type { Worlds } from './data.ts';

/** The most samples of one grasp and of all grasps, and the most numbers in the table of their inputs. */
const MAX = { samples: 1024, inAll: 2_560_000, numbers: 200_000 };

/** How many of each grasp's samples the page holds one by one. */
export const keptSamplesOf = ({ model, setup, inWorld }: QueriedTask): number =>
  Math.ceil(
    Math.min(
      MAX.samples,
      MAX.inAll / inWorld.length,
      MAX.numbers / (model.variates.length + 7 * setup.loose.length),
    ),
  );

export const inputsOfTask = ({ model }: QueriedTask): ShownInput[] =>
  shownInputsOf(model.parameters, model.draw(model.variates.map(() => 0.5)));

/** By body: its motion from its nominal pose, less the error in the hand's position. */
export function displacementsIn({ model, setup, inWorld }: QueriedTask, values: Values): Pose[] {
  const [grasp] = inWorld;
  const { world, hand } = model.attempt(values, grasp);
  const reached = transformPoint(hand, [0, 0, setup.protocol.approach]);
  const back = { position: subtract(grasp.position, reached), orientation: IDENTITY };
  return model.nominal.map((nominal, body) =>
    [back, world.bodies[body], invertPose(nominal)].reduce(composePoses, ORIGIN),
  );
}

export function worldsOf(task: QueriedTask, seed: number, count: number): Worlds {
  const { model, setup, inWorld } = task;
  const draws = sobolDraws(model.variates, seed);
  const drawn = Array.from({ length: count }, (_, sample) => model.draw(draws(sample)));
  const byName = drawn.map((values) => inputsOf(model.parameters, values));
  const motions = drawn.map((values) => displacementsIn(task, values));
  const objects = [...new Set(inWorld.map((grasp) => objectOf(setup, grasp)))];
  return {
    inputs: inputsOfTask(task)
      .map(({ name, unit, read }) => ({ name, unit, values: byName.map(read) }))
      .filter(({ values }) => exceedsRounding(Math.min(...values), Math.max(...values))),
    displacements: Object.fromEntries(objects.map((body) => [body, motions.map((own) => own[body])])),
  };
}
