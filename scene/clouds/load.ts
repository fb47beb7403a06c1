/**
 * Loads a scene's or a task's clouds. Each gets its closed shapes, and the table and obstacles that were seen around the first
 * become further bodies.
 */

import { composePoses, invertPose, ORIGIN, type Pose } from '../../engine/math/pose.ts';
import { invert, rotate } from '../../engine/math/rotation.ts';
import { distance, dot, type Vector } from '../../engine/math/vector.ts';
import { obstaclesOf } from '../../spherepack/cloud/obstacles.ts';
import { bulkOf, type Plane, rangeAlong } from '../../spherepack/cloud/points.ts';
import { MIN_POINTS } from '../../spherepack/cloud/view.ts';
import type { ClosedCloud, Shape } from '../../spherepack/collision/build.ts';
import { pointsOf } from '../../spherepack/mesh.ts';
import { type Solid, soundSolid } from '../../spherepack/solid.ts';
import type { Field } from '../field.ts';
import type { SceneBody } from '../schema.ts';
import type { BodyFields } from '../shapes.ts';
import type { CloudSpec } from '../value-schema.ts';
import { type Capture, readCapture } from './capture.ts';
import { closeCloud, DEFAULT_SHAPES, type Ground } from './closed.ts';
import {
  type Cameras,
  checkSlope,
  faceBeneath,
  isUnplaced,
  levellingOf,
  mayBear,
  nominalPose,
  placedAt,
  poseOfPlane,
} from './ground.ts';

export interface CloudSetting extends Cameras {
  readonly bodies: readonly SceneBody[];
  readonly fieldOf: BodyFields;
  readonly directory: string;
  /** Against gravity. */
  readonly up: Vector;
  /** Whether every object is known to rest on something, as in a task, and whether that is a level table unless another is seen. */
  readonly areAtRest: boolean;
  readonly hasDefaultTable: boolean;
  /** Whether what was seen around an object may be added. */
  readonly takesSurroundings: boolean;
  readonly signal: AbortSignal | undefined;
}

export interface LoadedClouds {
  /** By the names of their bodies. */
  readonly shapes: ReadonlyMap<string, Shape>;
  /** The names of those whose frame is a camera's. */
  readonly inCamera: readonly string[];
  /** The pose that was given to the clouds that had none, to make their table level. */
  readonly levelling: Pose | undefined;
  /** The names of the bodies that were seen around them. */
  readonly seen: readonly string[];
  /** A body, with that pose if it is such a cloud. */
  place<Body extends Omit<SceneBody, 'name'>>(body: Body): Body;
  /** The fixed bodies that were seen, for these placed bodies. */
  surroundingsOf(bodies: readonly SceneBody[], cameras: Cameras): SceneBody[];
}

interface OpenCloud {
  readonly index: number;
  readonly spec: CloudSpec;
  readonly field: Field;
  readonly capture: Capture;
}

/**
 * Over an object's diameter: the greatest gap between its lowest seen points and a face that it rests on, if it is known to be at
 * rest and if it is not. From above, the side of a tall object is not seen at all.
 */
const GAP = { atRest: 4, placed: 0.1 };

/** `stated` is the face beneath it among the document's bodies, and `up` is in its frame. */
function groundOf(
  { index, spec, field, capture }: OpenCloud,
  stated: ReturnType<typeof faceBeneath>,
  up: Vector,
  setting: CloudSetting,
): Ground {
  const body = setting.bodies[index];
  if (spec.table === false) return undefined;
  if (stated && !spec.table) {
    const { normal, offset, gap } = stated;
    const isAsSeen =
      setting.areAtRest || capture.table !== undefined || (isUnplaced(body) && body.velocity === undefined);
    if (gap < GAP[isAsSeen ? 'atRest' : 'placed']) return { normal, offset, bears: true };
    if (!capture.table) return { normal, offset, bears: false };
  }
  if (capture.table) return { normal: capture.table.normal, offset: capture.table.offset, bears: true };
  if (!setting.hasDefaultTable) return undefined;
  const { center, size } = bulkOf(capture.points);
  if (dot(up, capture.viewpoint) > dot(up, center) - size) return { up };
  throw field.error(
    'the cloud shows no table, and its sensor would be beneath a level one, so which way is up is unknown',
    "Give the body the camera's pose, or the cloud its table: {point, normal} (--table)",
  );
}

/** Its triangles are already as few as they may be. */
const meshShape = (solid: Solid, cloud?: ClosedCloud): Shape => ({
  type: 'mesh',
  solid,
  spheres: undefined,
  tolerance: 0,
  cloud,
});

/** A body in the frame of a cloud. */
interface Seen extends Pick<SceneBody, 'name' | 'shape'> {
  readonly pose: Pose;
}

/** In metres: clouds whose frames are so near are of one view. */
const SAME_FRAME = 1e-6;

async function obstaclesAround(
  { capture }: OpenCloud,
  table: Plane,
  objects: readonly ClosedCloud[],
): Promise<Shape | undefined> {
  const { clutter, points, others, viewpoint } = capture;
  const meshes = objects.map(({ solids }) => solids.map(({ mesh }) => mesh));
  const mesh = await obstaclesOf({
    points: clutter,
    seen: [...points, ...others],
    viewpoint,
    table,
    objects: meshes,
  });
  return mesh && meshShape(soundSolid(mesh));
}

/** What was seen shares the error of its camera, and not that of the object's own place. */
function bodiesAround(owner: SceneBody, seen: readonly Seen[], field: Field, cameras: Cameras): SceneBody[] {
  const camera = owner.pose?.camera;
  const frame =
    camera === undefined ? ORIGIN : nominalPose({ name: owner.name, pose: { camera } }, field, cameras);
  const ofOwner = composePoses(invertPose(frame), nominalPose(owner, field, cameras));
  return seen.map(({ name, shape, pose }) => ({
    name,
    shape,
    motion: 'fixed',
    ...(camera === undefined
      ? composePoses(ofOwner, pose)
      : { pose: { camera, ...composePoses(ofOwner, pose) } }),
  }));
}

export async function loadClouds(setting: CloudSetting): Promise<LoadedClouds> {
  const { bodies, fieldOf, directory, up, signal } = setting;
  const clouds: OpenCloud[] = [];
  for (const [index, { shape: spec }] of bodies.entries()) {
    const field = fieldOf(index).at('shape');
    if (spec.type === 'cloud')
      clouds.push({ index, spec, field, capture: await readCapture(spec, directory, field) });
  }

  // Clouds without a pose are in one frame, as those of one image are.
  const first = clouds.find(({ capture }) => capture.table);
  const table = first?.capture.table;
  const levelling =
    table && isUnplaced(bodies[first.index]) ? levellingOf(table, first.capture.points, up) : undefined;
  const place: LoadedClouds['place'] = (body) =>
    levelling && body.shape.type === 'cloud' && isUnplaced(body) ? placedAt(body, levelling) : body;
  const poseOf = (index: number): Pose => nominalPose(place(bodies[index]), fieldOf(index), setting);
  const bearers = bodies.flatMap((body, i) =>
    mayBear(body) ? { body, field: fieldOf(i), pose: poseOf(i) } : [],
  );
  const isAdded = ({ spec }: OpenCloud): boolean => setting.takesSurroundings && (spec.surroundings ?? true);
  const unused = (name: string): string =>
    bodies.some((body) => body.name === name) ? `seen-${name}` : name;

  const [shapes, closed] = [new Map<string, Shape>(), new Map<OpenCloud, ClosedCloud>()];
  const seen: Seen[] = [];
  for (const cloud of clouds.toSorted((a, b) => Number(b === first) - Number(a === first))) {
    const { index, spec, field, capture } = cloud;
    const pose = poseOf(index);
    const own = bearers.map((bearer) => ({ ...bearer, pose: composePoses(invertPose(pose), bearer.pose) }));
    const ownUp = rotate(invert(pose.orientation), up);
    const stated = faceBeneath(capture.points, own, ownUp);
    const ground = groundOf(cloud, stated, ownUp, setting);
    const done = await closeCloud(capture, ground, spec.shapes ?? DEFAULT_SHAPES, field, signal);
    const likeliest = done.solids[done.solids.length >> 1];
    closed.set(cloud, done);
    shapes.set(bodies[index].name, meshShape(likeliest, done));

    // The next clouds stand on the table that was seen or guessed for this one.
    const guessed = ground &&
      'up' in ground && { normal: ownUp, offset: rangeAlong(ownUp, pointsOf(likeliest.mesh))[0] };
    const shared = cloud === first ? table : guessed;
    if (shared && !stated) {
      const body: SceneBody = { name: unused('table'), shape: { type: 'plane' } };
      bearers.push({ body, field, pose: composePoses(pose, poseOfPlane(shared)) });
      if (cloud === first && isAdded(cloud)) seen.push({ ...body, pose: poseOfPlane(shared) });
    }
    if (isAdded(cloud) && !capture.table && capture.clutter.length >= MIN_POINTS)
      field.warn(
        'no table was found among the other points, so they are left out',
        'Give its table: {point, normal}, or "surroundings: false"',
      );
  }
  if (table && isAdded(first)) {
    const isOfView = ({ index }: OpenCloud): boolean =>
      distance(poseOf(index).position, poseOf(first.index).position) < SAME_FRAME;
    const obstacles = await obstaclesAround(
      first,
      table,
      [...closed].flatMap(([cloud, done]) => (isOfView(cloud) ? done : [])),
    );
    if (obstacles) {
      shapes.set(unused('obstacles'), obstacles);
      seen.push({ name: unused('obstacles'), shape: { type: 'cloud' }, pose: ORIGIN });
    }
  }

  return {
    shapes,
    inCamera: clouds.flatMap(({ index, capture }) => (capture.isInCamera ? bodies[index].name : [])),
    levelling,
    seen: seen.map(({ name }) => name),
    place,
    surroundingsOf(placed, cameras) {
      if (!first) return [];
      const [owner, field] = [placed[first.index], fieldOf(first.index)];
      const plane = seen.find(({ shape }) => shape.type === 'plane');
      if (plane && setting.areAtRest)
        checkSlope(composePoses(nominalPose(owner, field, cameras), plane.pose), up, field);
      return bodiesAround(owner, seen, field, cameras);
    },
  };
}
