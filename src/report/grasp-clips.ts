/** A task's candidates and replays, as clips. */

import type { Pose } from '../../engine/math/pose.ts';
import { scale } from '../../engine/math/vector.ts';
import { OUTCOMES } from '../../engine/physics/grasp/classifier.ts';
import { halvingsAt } from '../../sampling/refinement.ts';
import { posed } from '../../scene/models/assembly.ts';
import { candidatesFor } from '../grasp/candidates/candidates.ts';
import { compileTask } from '../grasp/compile.ts';
import type { AnyQuery, GraspPrepareOptions } from '../grasp/options.ts';
import { stepsOf } from '../grasp/protocol.ts';
import { replayAll, valuesIn } from '../grasp/replay.ts';
import type { GraspFrame, GraspReplay, GraspResult } from '../grasp/result.ts';
import { describeEnd } from '../grasp/rules.ts';
import type { GraspTask } from '../grasp/schema.ts';
import { openGraspSimulator } from '../grasp/trials.ts';
import { variantFor } from '../grasp/variant.ts';
import { packBodies, packedFloats, poseNumbers } from './encode.ts';
import type { Clip, ViewData } from './view-data.ts';

const MAX_FRAMES = 150;
const MAX_CANDIDATES = 5000;
/** Screening with the mixture records no example samples, so this many are replayed in search of one. */
const TRIES = 16;

export type Replay = Pick<
  GraspReplay,
  'grasp' | 'sample' | 'sigmas' | 'object' | 'outcome' | 'succeeded' | 'inputs' | 'contacts' | 'trajectory'
>;

export const isSuccess = ({ outcome, succeeded }: Replay): boolean => succeeded ?? outcome === 'held';

/** Of the mounted hand's bodies, of which the first two are only frames. */
const partPoses = (hand: Pose, parts: readonly Pose[]): Pose[] => [hand, hand, ...parts];

export const byRank = ({ grasps }: GraspResult): number[] =>
  [...grasps.keys()].sort((a, b) => grasps[a].rank - grasps[b].rank);

/** A sample in which the best grasp that ever fails does so, and one in which the best grasp succeeds. */
async function findReplays(
  result: GraspResult,
  play: (grasp: number, world: Pick<Replay, 'sample' | 'sigmas'>) => Promise<Replay>,
): Promise<Replay[]> {
  const order = byRank(result);
  async function find(grasp: number | undefined, isWanted: boolean): Promise<Replay[]> {
    if (grasp === undefined) return [];
    const {
      held,
      dropped,
      missed,
      collided,
      success = held,
      failure = dropped ?? missed ?? collided,
    } = result.grasps[grasp].examples;
    const { likeliest } = result.grasps[grasp].failure ?? {};
    if (likeliest && !isWanted) return [await play(grasp, { sigmas: likeliest.sigmas })];
    const known = isWanted ? success : failure;
    for (const sample of known === undefined ? Array(TRIES).keys() : [known]) {
      const found = await play(grasp, { sample });
      if (OUTCOMES.some((outcome) => outcome === found.outcome) && isSuccess(found) === isWanted)
        return [found];
    }
    return [];
  }
  const failing = order.find((grasp) => {
    const { outcomes, unmet = {}, failure } = result.grasps[grasp];
    return (
      failure?.likeliest ||
      outcomes.dropped + outcomes.missed + outcomes.collided > 0 ||
      Object.keys(unmet).length > 0
    );
  });
  const holding = order.find((grasp) => {
    const { outcomes, unmet, probability } = result.grasps[grasp];
    return (unmet ? probability : outcomes.held) > 0;
  });
  return [...(await find(failing, false)), ...(await find(holding, true))];
}

export async function animateGrasps(
  result: GraspResult | GraspReplay,
  task: GraspTask | string,
  options: GraspPrepareOptions & AnyQuery,
) {
  const { earlyStop = true, signal } = options;
  const { seed, backend } = result;
  const compiled = await compileTask(task, options);
  const variant = await variantFor(compiled, options);
  const [{ setup }, { model }] = [compiled, variant];
  const { gripper, bodies, shapes, protocol } = setup;
  const { inWorld } = await candidatesFor(compiled, variant, options);

  function replayClip(replay: Replay): Clip {
    const { grasp, sample, trajectory } = replay;
    const stride = Math.ceil(trajectory.length / MAX_FRAMES);
    const frames = trajectory.filter((_, i) => i % stride === 0 || i === trajectory.length - 1);
    const { world } = model.attempt(valuesIn(model, seed, replay), inWorld[grasp]);
    const posesIn = (frame: GraspFrame): Pose[] => [
      ...model.nominal.map((_, body) => frame.bodies[bodies[body].name]),
      ...partPoses(
        frame.hand,
        gripper.assembly.bodies.map(({ name }) => frame.hand.bodies[name]),
      ),
    ];
    return {
      title: `grasp ${grasp}, ${sample === undefined ? 'a rare world' : `sample ${sample}`}: ${describeEnd(replay)}`,
      times: frames.map(({ time }) => time),
      captions: frames.map(({ phase }) => phase),
      samples: 1,
      poses: packedFloats(frames.flatMap(posesIn).flatMap(poseNumbers)),
      stretches: packedFloats(world.bodies.flatMap(({ stretch }) => stretch)),
      hand: packedFloats(frames.flatMap(({ hand }) => poseNumbers(hand))),
    };
  }

  function candidateClip(ranked: GraspResult): Clip {
    const order = byRank(ranked).slice(0, MAX_CANDIDATES);
    const { stroke, closingAxis, padDistance } = gripper;
    const best = inWorld[order[0]];
    const { bodies: parts } = posed(gripper.assembly, gripper.postureOf(best).coordinates, best);
    return {
      title: 'candidates',
      times: [0],
      samples: 1,
      poses: packedFloats([...model.nominal, ...partPoses(best, parts)].flatMap(poseNumbers)),
      stretches: packedFloats(bodies.flatMap((_, body) => model.nominal[body]?.stretch ?? [1, 1, 1])),
      hand: packedFloats(poseNumbers(best)),
      candidates: {
        halfOpening: scale(closingAxis, stroke / 2),
        openings: order.map((grasp) => (inWorld[grasp].opening ?? stroke) / stroke || 1),
        padDistance,
        poses: packedFloats(order.flatMap((grasp) => poseNumbers(inWorld[grasp]))),
        probabilities: order.map((grasp) => ranked.grasps[grasp].probability),
      },
    };
  }

  async function replaysOf(ranked: GraspResult): Promise<Replay[]> {
    const simulator = await openGraspSimulator(setup, {
      backend,
      threads: setup.grains ? options.threads : 1,
      samples: 1,
    });
    const every = Math.max(2, Math.ceil(stepsOf(protocol) / MAX_FRAMES));
    const halvingsOf = (grasp: number, sample: number | undefined): number => {
      const { failure, step } = ranked.grasps[grasp];
      if (sample === undefined) return failure?.halvings ?? 0;
      return options.halvings ?? halvingsAt(step?.halvedFrom ?? [], sample);
    };
    return findReplays(ranked, async (grasp, world) => ({
      ...{ grasp, ...world },
      ...(
        await replayAll(
          simulator,
          setup,
          model,
          [
            {
              grasp: inWorld[grasp],
              values: valuesIn(model, seed, world),
              halvings: halvingsOf(grasp, world.sample),
            },
          ],
          { every, earlyStop, signal },
        )
      )[0],
    })).finally(() => simulator.dispose());
  }

  const replays = 'grasps' in result ? await replaysOf(result) : [result];
  const view: ViewData = {
    ...(await packBodies(
      bodies,
      shapes.map(({ shape }) => shape),
    )),
    clips: [...('grasps' in result ? [candidateClip(result)] : []), ...replays.map(replayClip)],
  };
  return { view, replays, parameters: model.parameters, hasGrains: setup.grains !== undefined };
}
