/** Where a body is: the parameters of its initial pose or keyframes. */

import { composePoses, ORIGIN } from '../engine/math/pose.ts';
import { normalizeQuaternion, quaternionAt, rotate } from '../engine/math/rotation.ts';
import { add, norm, subtract, type Vector, vectorAt } from '../engine/math/vector.ts';
import type { Values } from '../engine/model.ts';
import { QUATERNION_PARTS } from '../engine/state.ts';
import type { Pose } from '../engine/world.ts';
import { axisNames, type Distribution, exact, type Owner } from './distributions.ts';
import { type Field, show, suggest } from './field.ts';
import { readOrientation } from './orientations.ts';
import type { ParameterTable, PoseSlots, Slot } from './parameters.ts';
import { isGaussian, numbersOf, readGaussianPose, readPose } from './poses/distribution.ts';
import type { PoseSpec } from './poses/schema.ts';
import type { SceneBody } from './schema.ts';
import { signed } from './units.ts';
import type { OrientationSpec, VectorSpec } from './value-schema.ts';

export const poseAt = (values: Values, slots: PoseSlots): Pose => ({
  position: vectorAt(values, slots.position),
  orientation: normalizeQuaternion(quaternionAt(values, slots.orientation)),
});

/** The keys that say where a body, a robot or a tool is. */
export type Placed = Pick<SceneBody, 'name' | 'position' | 'orientation' | 'pose' | 'motion'>;

const quaternionNames = (owner: string): string[] =>
  QUATERNION_PARTS.map((part) => `${owner}.orientation.${part}`);

const addPosition = (table: ParameterTable, owner: string, distribution: Distribution): Slot =>
  table.add(axisNames(`${owner}.position`), signed('m'), distribution);

const addOrientation = (table: ParameterTable, owner: string, distribution: Distribution): Slot =>
  table.add(quaternionNames(owner), signed(''), distribution);

/** `distribution` has a position's three components, and then a quaternion's four. */
function addPose(table: ParameterTable, owner: string, distribution: Distribution): PoseSlots {
  const names = [...axisNames(`${owner}.position`), ...quaternionNames(owner)];
  const position = table.add(
    names,
    names.map((_, i) => signed(i < 3 ? 'm' : '')),
    distribution,
  );
  return { position, orientation: position + 3 };
}

function declareInFrame(table: ParameterTable, spec: PoseSpec, owner: Owner, home: Pose): PoseSlots {
  if (!isGaussian(spec)) return addPose(table, owner.name, readPose(spec, owner, home));
  const { position, orientation } = readGaussianPose(spec, owner, home);
  return {
    position: addPosition(table, owner.name, position),
    orientation: addOrientation(table, owner.name, orientation),
  };
}

/** In metres. Millimetres that are taken for metres put a body farther than this from its camera. */
const FAR = 50;

/** A pose in a camera's frame has the parameters `mug.seen.position.x` and so on, from which those in the world are derived. */
function declarePose(table: ParameterTable, spec: PoseSpec, { name, field }: Owner, home: Pose): PoseSlots {
  if (spec.camera === undefined) return declareInFrame(table, spec, { name, field }, home);
  if (name.endsWith('.mount'))
    throw field.at('camera').error('this pose is on a link, and not in the world', 'Remove it');
  const [camera, known] = [table.cameras.get(spec.camera), [...table.cameras.keys()]];
  if (!camera)
    throw field
      .at('camera')
      .error(
        `there is no camera ${show(spec.camera)}`,
        known.length > 0 ? suggest(spec.camera, known) : 'List it under cameras',
      );
  const seen = declareInFrame(table, spec, { name: `${name}.seen`, field }, ORIGIN);
  const range = norm(vectorAt(table.nominal, seen.position));
  if (range > FAR)
    field.warn(
      `this is ${Math.round(range)} m from the camera`,
      'Add the unit if you meant millimetres, as in "850 mm"',
    );
  const inWorld = (values: Values) => numbersOf(composePoses(poseAt(values, camera), poseAt(values, seen)));
  const slots = addPose(table, name, exact(inWorld(table.nominal)));
  table.derive(slots.position, inWorld);
  return slots;
}

interface OrientationSlot {
  readonly slot: Slot;
  /** Whether the orientation's noise rotates the body about a point other than its origin. */
  readonly movesOrigin: boolean;
}

/** `centerOfMass` is the nominal one, in the shape's frame. `home` is what the body leaves out, also as the mean of a distribution. */
export function declarePlacement(
  table: ParameterTable,
  body: Placed,
  centerOfMass: Vector,
  field: Field,
  home = ORIGIN,
): { start: PoseSlots; keyframes: PoseSlots[] } {
  const declarePosition = (owner: string, spec: VectorSpec | undefined, at: Field, fallback: Vector) =>
    table.vector(
      spec,
      { name: `${owner}.position`, quantity: signed('m'), field: at.at('position') },
      fallback,
    );

  function declareOrientation(owner: string, spec: OrientationSpec, at: Field): OrientationSlot {
    const distribution = readOrientation(
      spec,
      `${owner}.orientation`,
      at.at('orientation'),
      home.orientation,
    );
    const aboutOrigin = ('pivot' in spec && spec.pivot === 'origin') || norm(centerOfMass) === 0;
    return {
      slot: addOrientation(table, owner, distribution),
      movesOrigin: distribution.varies[0] && !aboutOrigin,
    };
  }

  function declareOwnPose(): [Slot, OrientationSlot] {
    const { name, pose } = body;
    if (!pose)
      return [
        declarePosition(name, body.position, field, home.position),
        declareOrientation(name, body.orientation ?? home.orientation, field),
      ];
    const { position, orientation } = declarePose(table, pose, { name, field: field.at('pose') }, home);
    return [position, { slot: orientation, movesOrigin: false }];
  }

  /** Shifts the origin from `stated` so that the centre of mass is where the mean orientation has it. */
  function poseSlots(stated: Slot, rotation: OrientationSlot, declareShifted = () => stated): PoseSlots {
    if (!rotation.movesOrigin) return { position: stated, orientation: rotation.slot };
    const arm = (values: Values) =>
      rotate(normalizeQuaternion(quaternionAt(values, rotation.slot)), centerOfMass);
    const meanArm = arm(table.nominal);
    const position = declareShifted();
    table.derive(position, (values) => add(vectorAt(values, stated), subtract(meanArm, arm(values))));
    return { position, orientation: rotation.slot };
  }

  const [ownPosition, ownRotation] = declareOwnPose();
  if (typeof body.motion !== 'object') return { start: poseSlots(ownPosition, ownRotation), keyframes: [] };

  const nominalPosition = vectorAt(table.nominal, ownPosition);
  const keyframes = body.motion.keyframes.map(({ position, orientation }, i) => {
    const [owner, at] = [`${body.name}.keyframes[${i}]`, field.at('motion').at('keyframes').at(i)];
    const rotation = orientation ? declareOrientation(owner, orientation, at) : ownRotation;
    if (position) return poseSlots(declarePosition(owner, position, at, nominalPosition), rotation);
    return poseSlots(ownPosition, rotation, () => addPosition(table, owner, exact(nominalPosition)));
  });
  return { start: keyframes[0], keyframes };
}
