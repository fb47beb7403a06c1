/** Puts waypoints in the place of each `JointTrajectory` that a scene gives its robots, inline or as a file. */

import { readWholeText } from '../document.ts';
import { Field } from '../field.ts';
import { parseMessages } from '../messages.ts';
import type { Scene } from '../schema.ts';
import { hasVelocities, readJointTrajectory, sampleJointTrajectory } from './joint-trajectory.ts';
import { isListed, type MessageSpec, type ModelSpec } from './schema.ts';

/** The path, if a trajectory is given as `{file}`. */
export function fileOf({ file, ...others }: MessageSpec, field: Field): string | undefined {
  if (file === undefined) return undefined;
  if (typeof file !== 'string' || file === '')
    throw field.at('file').error('this is not a path', 'Give the path of a file');
  const [other] = Object.keys(others);
  if (other !== undefined) throw field.at(other).error('file is given too', 'Give the file alone');
  return file;
}

export async function readTrajectoryText(file: string, directory: string): Promise<string> {
  const { locate } = await import('../files.node.ts');
  return readWholeText(locate(file, directory), 'trajectory', 'Give it as text');
}

async function withWaypoints<Spec extends ModelSpec>(
  spec: Spec,
  directory: string,
  field: Field,
): Promise<Spec> {
  if (!spec.trajectory || isListed(spec.trajectory)) return spec;
  const file = fileOf(spec.trajectory, field.at('trajectory'));
  const trajectory =
    file === undefined
      ? readJointTrajectory(spec.trajectory, field.at('trajectory'))
      : readJointTrajectory(
          await parseMessages(await readTrajectoryText(file, directory), file),
          Field.root(file),
        );
  // A robot goes straight between waypoints, as ROS's controller does between bare positions.
  const points = hasVelocities(trajectory) ? sampleJointTrajectory(trajectory) : trajectory.points;
  return {
    ...spec,
    trajectory: points.map(({ time, positions }) => ({
      time,
      joints: Object.fromEntries(trajectory.names.map((name, joint) => [name, positions[joint]])),
    })),
  };
}

export async function withListedTrajectories(scene: Scene, directory: string, root: Field): Promise<Scene> {
  const { robots, model } = scene;
  const ofRobots = robots?.map((robot, i) => withWaypoints(robot, directory, root.at('robots').at(i)));
  return {
    ...scene,
    ...(ofRobots && { robots: await Promise.all(ofRobots) }),
    ...(model && { model: await withWaypoints(model, directory, root.at('model')) }),
  };
}
