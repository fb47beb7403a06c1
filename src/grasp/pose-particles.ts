import { originAmid } from '../../engine/chart.ts';
import type { Pose } from '../../engine/math/pose.ts';
import { add, scale, ZERO } from '../../engine/math/vector.ts';
import { stateAtRest } from '../../engine/state.ts';
import type { Field } from '../../scene/field.ts';
import type { ParameterTable, Replacement } from '../../scene/parameters.ts';
import { numbersOf } from '../../scene/poses/distribution.ts';
import { choiceAmong, sharesOf } from '../../scene/weighted.ts';
import { readPlainPose } from './poses.ts';
import type { ObjectSpec } from './schema.ts';

/** An object's pose as a particle filter gives it: a list of weighted poses. */
export interface PoseParticles {
  readonly mean: Pose;
  /** Inverse-transform sampling: each pose takes a part of the unit interval in proportion to its weight. */
  at(uniform: number): Pose;
}

interface WeightedPose extends Pose {
  readonly weight: number;
}

async function listOf(
  spec: NonNullable<ObjectSpec['particles']>,
  directory: string,
  field: Field,
): Promise<WeightedPose[]> {
  // A file's poses are read as a list's are, so that a worker which is sent the list has the same bits.
  const list =
    'file' in spec
      ? await (await import('./candidates/files.node.ts')).readParticleFile(spec.file, directory, field)
      : spec;
  return list.map((particle, i) => ({
    ...readPlainPose(particle, field.at(i)),
    weight: particle.weight ?? 1,
  }));
}

export async function readPoseParticles(
  object: ObjectSpec,
  directory: string,
  field: Field,
): Promise<PoseParticles | undefined> {
  if (!object.particles) return undefined;
  const conflicting = (['position', 'orientation', 'pose'] as const).find((key) => object[key] !== undefined);
  if (conflicting)
    throw field.at(conflicting).error(`both particles and ${conflicting} are given`, 'Remove one of them');
  const poses = await listOf(object.particles, directory, field.at('particles'));
  const shares = sharesOf(poses, field.at('particles'));
  const { pick } = choiceAmong(shares);
  const states = poses.map(({ weight, ...pose }) => ({
    weight,
    state: stateAtRest(pose),
  }));
  const position = poses.reduce((sum, pose, i) => add(sum, scale(pose.position, shares[i])), ZERO);
  return {
    mean: { position, orientation: originAmid(states)[0].orientation },
    at: (uniform) => poses[pick(uniform)],
  };
}

/** Makes a body take one of the particles as its pose. */
export function replacingPose({ mean, at }: PoseParticles, body: string, table: ParameterTable): Replacement {
  const first = table.slotOf(`${body}.position.x`);
  const nominal = numbersOf(mean);
  return {
    slots: nominal.map((_, i) => first + i),
    distribution: {
      nominal,
      varies: nominal.map(() => true),
      variates: [`${body}.particles`],
      irregular: { form: 'particles' },
      draw: ([uniform]) => numbersOf(at(uniform)),
    },
  };
}
