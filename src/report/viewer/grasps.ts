/** Candidates as forks, and the axes of a hand. */
import * as three from 'three';
import { mergeGeometries } from 'three/addons/utils/BufferGeometryUtils.js';
import { PROBABILITY_RAMP } from '../palette.ts';
import { type Candidates, type Packed, POSE_SIZE } from '../view-data.ts';
import { floatsOf, instanced, type Layer, matte, poseAt, rampAt, setPose } from './layer.ts';

const Y = new three.Vector3(0, 1, 0);
const AXIS_COLOURS = ['#d62728', '#2ca02c', '#1f5fd6'];
const AXIS_LENGTH = 0.035;
const PIN_LENGTH = 0.04;
const ROD_RADIUS = 0.0006;

/** More than these hide the object. */
const FIRST_SHOWN = 100;

function rod(from: three.Vector3, to: three.Vector3, radius: number): three.BufferGeometry {
  const along = to.clone().sub(from);
  return new three.CapsuleGeometry(radius, along.length(), 2, 8)
    .applyQuaternion(new three.Quaternion().setFromUnitVectors(Y, along.normalize()))
    .translate(...from.clone().lerp(to, 0.5).toArray());
}

/** An open hand, with its tips at the pads' centres. One that does not open is a pin. */
function forkOf({ halfOpening, padDistance }: Candidates): three.BufferGeometry {
  const half = Math.hypot(...halfOpening);
  const back = padDistance - half;
  const at = (side: number, z: number) => new three.Vector3(...halfOpening).multiplyScalar(side).setZ(z);
  const fork = [
    [at(0, back - half / 2), at(0, back)],
    [at(-1, back), at(1, back)],
    [at(-1, back), at(-1, padDistance)],
    [at(1, back), at(1, padDistance)],
  ];
  const rods = half > 0 ? fork : [[at(0, padDistance - PIN_LENGTH), at(0, padDistance)]];
  return mergeGeometries(rods.map(([from, to]) => rod(from, to, ROD_RADIUS)));
}

/** Scales by a factor along the direction in which a hand opens. */
function narrowing({ halfOpening }: Candidates, factor: number): three.Matrix4 {
  const turn = new three.Matrix4().makeRotationZ(Math.atan2(halfOpening[1], halfOpening[0]));
  return turn
    .clone()
    .scale(new three.Vector3(factor, 1, 1))
    .multiply(turn.transpose());
}

export function candidateLayer(candidates: Candidates): Layer {
  const { probabilities, openings, padDistance } = candidates;
  const poses = floatsOf(candidates.poses);
  const mesh = instanced(forkOf(candidates), matte('white'), probabilities.length);
  const extent = probabilities.flatMap((probability, i) => {
    const pose = poseAt(poses, i * POSE_SIZE);
    mesh.setMatrixAt(i, narrowing(candidates, openings[i]).premultiply(pose));
    mesh.setColorAt(i, rampAt(PROBABILITY_RAMP, probability));
    return i < FIRST_SHOWN ? [0, padDistance].map((z) => new three.Vector3(0, 0, z).applyMatrix4(pose)) : [];
  });
  const max = probabilities.length;
  return {
    name: 'candidates',
    object: mesh,
    extent,
    legend: { text: 'probability of success', colours: PROBABILITY_RAMP, ends: ['0', '1'] },
    slider: {
      ...{ name: 'best', min: 1, max, initial: Math.min(max, FIRST_SHOWN) },
      set(count) {
        mesh.count = count;
      },
    },
  };
}

export function axesLayer(hand: Packed, isBest: boolean): Layer {
  const poses = floatsOf(hand);
  const arrows = AXIS_COLOURS.map((color, axis) => {
    const shaft = new three.CylinderGeometry(0.035, 0.035, 0.75).translate(0, 0.375, 0);
    const geometry = mergeGeometries([shaft, new three.ConeGeometry(0.1, 0.25).translate(0, 0.875, 0)]);
    // Drawn over the palm, in which the base lies.
    const arrow = new three.Mesh(
      geometry,
      new three.MeshBasicMaterial({ color, depthTest: false, transparent: true }),
    );
    arrow.quaternion.setFromUnitVectors(Y, new three.Vector3().setComponent(axis, 1));
    arrow.scale.setScalar(AXIS_LENGTH);
    return arrow;
  });
  const object = new three.Group().add(...arrows);
  return {
    name: "hand's axes",
    object,
    legend: { text: `${isBest ? 'best grasp' : 'hand'}: x, y, z (its approach)`, colours: AXIS_COLOURS },
    show: (frame) => setPose(object, poseAt(poses, frame * POSE_SIZE)),
  };
}
