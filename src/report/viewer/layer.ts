/** A layer of the view, and the helpers that build three.js objects from the page's data. */

import type { Object3D, Vector3 } from 'three';
import * as three from 'three';
import { toCreasedNormals } from 'three/addons/utils/BufferGeometryUtils.js';
import { type Clip, type Packed, POSE_SIZE, type ViewData, type Visual } from '../view-data.ts';

/** A slider for a whole number, which starts at `initial`. */
export interface Slider {
  readonly name: string;
  readonly min: number;
  readonly max: number;
  readonly initial: number;
  set(value: number): void;
}

/** An entry of the key: one colour, or a ramp with what its ends stand for. */
export interface Legend {
  readonly text: string;
  readonly colours: readonly string[];
  readonly ends?: readonly [string, string];
}

/** Something in the view that can be turned on and off. */
export interface Layer {
  readonly name: string;
  readonly object: Object3D;
  /** Points that the camera keeps in view. */
  readonly extent?: readonly Vector3[];
  readonly legend?: Legend | readonly Legend[];
  readonly slider?: Slider;
  /** Whether bodies must now be translucent for this to be seen. */
  isInsideBodies?(): boolean;
  show?(frame: number): void;
}

export function bytesOf(packed: Packed): ArrayBuffer {
  const text = atob(packed);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return bytes.buffer;
}

export const floatsOf = (packed: Packed): Float32Array => new Float32Array(bytesOf(packed));

const UNSTRETCHED = new three.Vector3(1, 1, 1);

export const poseAt = (numbers: Float32Array, offset: number, stretch = UNSTRETCHED): three.Matrix4 =>
  new three.Matrix4().compose(
    new three.Vector3().fromArray(numbers, offset),
    new three.Quaternion().fromArray(numbers, offset + 3),
    stretch,
  );

export function setPose(object: three.Object3D, pose: three.Matrix4): void {
  object.matrixAutoUpdate = false;
  object.matrix.copy(pose);
  object.matrixWorldNeedsUpdate = true;
}

/** `toCreasedNormals` joins vertices to a hundredth of a unit, which in metres would blur a small mesh. */
export function smoothed(geometry: three.BufferGeometry, crease = 0.6): three.BufferGeometry {
  geometry.computeBoundingSphere();
  const factor = 1000 / (geometry.boundingSphere?.radius || 1);
  return toCreasedNormals(geometry.scale(factor, factor, factor), crease).scale(
    1 / factor,
    1 / factor,
    1 / factor,
  );
}

function geometryOf(visual: Visual): three.BufferGeometry {
  switch (visual.type) {
    case 'plane':
      return new three.PlaneGeometry();
    case 'sphere':
      return new three.SphereGeometry(visual.radius, 32, 20);
    case 'capsule':
      return new three.CapsuleGeometry(visual.radius, visual.length, 8, 24).rotateX(Math.PI / 2);
    case 'cylinder':
      return new three.CylinderGeometry(visual.radius, visual.radius, visual.length, 48).rotateX(Math.PI / 2);
    case 'box':
      return new three.BoxGeometry(...visual.size);
    case 'mesh':
      return smoothed(
        new three.BufferGeometry()
          .setAttribute('position', new three.BufferAttribute(floatsOf(visual.vertices), 3))
          .setIndex(new three.BufferAttribute(new Uint32Array(bytesOf(visual.triangles)), 1)),
      );
  }
}

/** Smoothing a mesh takes a while, so all clips share the result. */
const GEOMETRIES = new WeakMap<Visual, three.BufferGeometry>();

export function sharedGeometryOf(visual: Visual): three.BufferGeometry {
  const geometry = GEOMETRIES.get(visual) ?? geometryOf(visual);
  if (!geometry.boundingBox) geometry.computeBoundingBox();
  GEOMETRIES.set(visual, geometry);
  return geometry;
}

/** A clip, unpacked. */
export class UnpackedClip {
  private readonly poses: Float32Array;
  private readonly stretches: Float32Array;

  constructor(
    readonly view: ViewData,
    readonly clip: Clip,
  ) {
    this.poses = floatsOf(clip.poses);
    this.stretches = floatsOf(clip.stretches);
  }

  readonly visualOf = (body: number): Visual => this.view.visuals[this.view.bodies[body].visual];
  readonly boxOf = (body: number): three.Box3 => this.geometryOf(body).boundingBox ?? new three.Box3();

  geometryOf(body: number, sample = 0): three.BufferGeometry {
    const [visual, alternative = 0] = [
      this.visualOf(body),
      this.clip.alternatives?.[sample * this.view.bodies.length + body],
    ];
    return sharedGeometryOf((visual.type === 'mesh' && visual.cloud?.shapes[alternative]) || visual);
  }

  poseOf(body: number, frame: number, sample = 0): three.Matrix4 {
    const count = this.view.bodies.length;
    const stretch = new three.Vector3().fromArray(this.stretches, 3 * (sample * count + body));
    const visual = this.visualOf(body);
    // The factor along a capsule is that of its straight part alone.
    if (visual.type === 'capsule')
      stretch.z =
        (stretch.z * visual.length + 2 * stretch.x * visual.radius) / (visual.length + 2 * visual.radius);
    return poseAt(
      this.poses,
      ((sample * this.clip.times.length + frame) * count + body) * POSE_SIZE,
      stretch,
    );
  }
}

export const matte = (color: three.ColorRepresentation, opacity = 1): three.MeshStandardMaterial =>
  new three.MeshStandardMaterial({
    color,
    roughness: 0.55,
    opacity,
    transparent: opacity < 1,
    depthWrite: opacity === 1,
  });

/**
 * Translucent shapes of which only the nearest surface is drawn, so that any number of them tint what is behind just once. The
 * first of the two objects that `make` gives writes only depth.
 */
export function veil<Shape extends three.Object3D>(
  make: (material: three.Material) => Shape,
  material: three.Material,
): [depth: Shape, colour: Shape] {
  const depthOnly = Object.assign(material.clone(), { colorWrite: false, depthWrite: true });
  return [
    Object.assign(make(depthOnly), { renderOrder: 1 }),
    Object.assign(make(material), { renderOrder: 2 }),
  ];
}

export const range = (count: number): number[] => Array.from({ length: count }, (_, i) => i);

export function instanced(
  geometry: three.BufferGeometry,
  material: three.Material,
  count: number,
): three.InstancedMesh {
  const mesh = new three.InstancedMesh(geometry, material, count);
  mesh.frustumCulled = false;
  return mesh;
}

/** After the first so many have been set. */
export function showInstances(mesh: three.InstancedMesh, count: number): void {
  mesh.count = count;
  mesh.visible = count > 0;
  mesh.instanceMatrix.needsUpdate = true;
  if (mesh.instanceColor) mesh.instanceColor.needsUpdate = true;
}

/** Coarser where there are many. */
export const ballFor = (count: number): three.BufferGeometry =>
  count > 5000 ? new three.SphereGeometry(1, 8, 5) : new three.SphereGeometry(1, 20, 12);

export function rampAt(ramp: readonly string[], share: number): three.Color {
  const position = three.MathUtils.clamp(share, 0, 1) * (ramp.length - 1);
  return new three.Color(ramp[Math.floor(position)]).lerp(
    new three.Color(ramp[Math.ceil(position)]),
    position % 1,
  );
}

export const cornersOf = ({ min, max }: three.Box3): three.Vector3[] =>
  [min.x, max.x].flatMap((x) =>
    [min.y, max.y].flatMap((y) => [min.z, max.z].map((z) => new three.Vector3(x, y, z))),
  );
