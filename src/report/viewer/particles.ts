/** Layers for particles, and for the surfaces of cloth and soft bodies. */

import * as three from 'three';
import { SURFACE_COLOURS } from '../palette.ts';
import { FULL_RANGE, PARTICLE_FIELDS, type ViewParticles, type ViewSurface } from '../view-data.ts';
import {
  ballFor,
  bytesOf,
  cornersOf,
  floatsOf,
  instanced,
  type Layer,
  matte,
  rampAt,
  showInstances,
  smoothed,
} from './layer.ts';

const RAMPS = {
  solid: ['#dcc9a0', '#e89b3c', '#c8453b', '#5b1f5e'],
  fluid: ['#1d5aa6', '#2f9bd6', '#7fd6e0', '#f4f0c0'],
};
const SHADES = 64;

/** A few flying grains would leave all the others one colour, so the ramp ends at this quantile of the fastest frame. */
const SPEED_QUANTILE = 0.99;
/** The share at each end of each axis that may be out of the picture. */
const OUTLIER_SHARE = 0.05;

export function particleLayer({ radii: packedRadii, frames: packed, kind }: ViewParticles): Layer {
  const ramp = RAMPS[kind === 'fluid' ? kind : 'solid'];
  const shades = Array.from({ length: SHADES }, (_, i) => rampAt(ramp, i / (SHADES - 1)));
  const radii = floatsOf(packedRadii);
  const frames = packed.map(({ min, max, values }) =>
    Float32Array.from(new Uint16Array(bytesOf(values)), (share, i) =>
      three.MathUtils.lerp(min[i % PARTICLE_FIELDS], max[i % PARTICLE_FIELDS], share / FULL_RANGE),
    ),
  );
  const fastIn = (values: Float32Array): number =>
    values.filter((_, i) => i % PARTICLE_FIELDS === 3).sort()[Math.floor(SPEED_QUANTILE * radii.length)];
  const fast = Math.max(...frames.map(fastIn), 1e-3);
  const present = packed.map((frame) => (frame.present ? new Uint8Array(bytesOf(frame.present)) : undefined));
  const orientations = packed.map((frame) =>
    frame.orientations ? new Int8Array(bytesOf(frame.orientations)) : undefined,
  );
  // A ball would not show how it turns.
  const geometry = orientations[0] ? new three.BoxGeometry(1.7, 1, 0.4) : ballFor(radii.length);
  const mesh = instanced(geometry, matte('white'), radii.length);
  /** Grains lie where they start. The other kinds are emitted, poured and dropped, and a few fly far. */
  function boxAt(frame: number): three.Box3 {
    if (!kind)
      return new three.Box3(
        ...[packed[0].min, packed[0].max].map((ends) => new three.Vector3().fromArray(ends)),
      );
    const rows = [0, 1, 2].map((axis) =>
      frames[frame]
        .filter((_, i) => i % PARTICLE_FIELDS === axis && present[frame]?.[Math.floor(i / PARTICLE_FIELDS)])
        .sort(),
    );
    const at = (share: number) =>
      new three.Vector3().fromArray(rows.map((row) => row[Math.floor(share * row.length)]));
    return new three.Box3(at(OUTLIER_SHARE), at(1 - OUTLIER_SHARE));
  }
  const framed = [...frames.keys()].filter((frame) => (kind ? present[frame]?.includes(1) : frame === 0));
  const [matrix, rotation] = [new three.Matrix4(), new three.Quaternion()];
  return {
    name: 'particles',
    object: mesh,
    extent: framed.flatMap((frame) => cornersOf(boxAt(frame))),
    legend: { text: 'speed', colours: ramp, ends: ['0', `${fast.toPrecision(2)} m/s`] },
    show(frame) {
      for (const [i, radius] of radii.entries()) {
        const [x, y, z, speed] = frames[frame].subarray(i * PARTICLE_FIELDS, (i + 1) * PARTICLE_FIELDS);
        const size = present[frame]?.[i] === 0 ? 0 : radius;
        if (orientations[frame]) rotation.fromArray(orientations[frame], 4 * i).normalize();
        matrix.makeRotationFromQuaternion(rotation).scale(new three.Vector3(size, size, size));
        mesh.setMatrixAt(i, matrix.setPosition(x, y, z));
        mesh.setColorAt(i, shades[Math.round(Math.min(1, speed / fast) * (SHADES - 1))]);
      }
      showInstances(mesh, radii.length);
    },
  };
}

/** In radians. Folds of cloth are drawn round, and the edges of a box sharp. */
const CREASE = 1.1;

/** Cloth or a soft body. */
export function surfaceLayer({ name, frames, triangles }: ViewSurface, index: number): Layer {
  const geometries = frames.map((frame) =>
    new three.BufferGeometry()
      .setAttribute('position', new three.BufferAttribute(floatsOf(frame.vertices), 3))
      .setIndex(new three.BufferAttribute(new Uint32Array(bytesOf(triangles[frame.triangles])), 1)),
  );
  const extent = [geometries[0], geometries[geometries.length - 1]].flatMap((geometry) => {
    geometry.computeBoundingBox();
    return cornersOf(geometry.boundingBox ?? new three.Box3());
  });
  const colour = SURFACE_COLOURS[index % SURFACE_COLOURS.length];
  const material = Object.assign(matte(colour), { side: three.DoubleSide, roughness: 0.85 });
  const mesh = Object.assign(new three.Mesh(undefined, material), { castShadow: true, frustumCulled: false });
  const shaded: three.BufferGeometry[] = [];
  return {
    name,
    object: mesh,
    extent,
    legend: { text: name, colours: [colour] },
    show(frame) {
      shaded[frame] ??= smoothed(geometries[frame], CREASE);
      mesh.geometry = shaded[frame];
    },
  };
}
