/** The data of the 3D view, as a command writes them into the page. Lengths are in metres, and z is up. */

import type { Vector } from '../../engine/math/vector.ts';

/** The bytes of a typed array, in base 64. */
export type Packed = string;

/** x, y, z of the position, and then x, y, z, w of the orientation. */
export const POSE_SIZE = 7;
/** x, y, z, radius, depth, and 1 for a leaf. */
export const NODE_SIZE = 6;
/** A pose, and then the 6×6 covariance of position and rotation vector. */
export const GAUSSIAN_SIZE = POSE_SIZE + 36;
/** x, y, z and speed, each as a share of its range. */
export const PARTICLE_FIELDS = 4;
export const FULL_RANGE = 0xffff;

export type Visual =
  | { readonly type: 'plane' }
  | { readonly type: 'sphere'; readonly radius: number }
  | { readonly type: 'capsule'; readonly radius: number; readonly length: number }
  | { readonly type: 'cylinder'; readonly radius: number; readonly length: number }
  | { readonly type: 'box'; readonly size: Vector }
  | MeshVisual;

export interface MeshVisual {
  readonly type: 'mesh';
  readonly vertices: Packed;
  readonly triangles: Packed;
  readonly tree?: Packed;
  /** Of a point cloud: what was seen and from where, and the closed shapes that it may have, by rising volume. */
  readonly cloud?: {
    readonly points: Packed;
    readonly viewpoint: Vector;
    readonly shapes: readonly MeshVisual[];
  };
}

export interface ViewBody {
  readonly name: string;
  /** An index into the visuals. */
  readonly visual: number;
  readonly role: 'free' | 'driven' | 'fixed' | 'hand';
}

/** A surrogate's Gaussians for one body, by frame. */
export interface Hull {
  readonly method: string;
  readonly body: number;
  readonly gaussians: Packed;
}

export interface PackedParticles {
  /** The range of each of a particle's fields, to which `values` are quantised. */
  readonly min: readonly number[];
  readonly max: readonly number[];
  readonly values: Packed;
  /** Of debris and fluids: a byte for each particle, which is 1 if it exists. */
  readonly present?: Packed;
  /** Of oriented debris: x, y, z and w of each orientation, as signed bytes. */
  readonly orientations?: Packed;
}

export interface ViewParticles {
  readonly radii: Packed;
  readonly frames: readonly PackedParticles[];
  /** Absent for grains. */
  readonly kind?: 'debris' | 'fluid';
}

/** The surface of cloth or of a soft body. */
export interface ViewSurface {
  readonly name: string;
  /** A tear changes the triangles, so each frame says which of these it has. */
  readonly triangles: readonly Packed[];
  readonly frames: readonly { vertices: Packed; triangles: number }[];
}

/** One animation. Its first sample is drawn solid, and the others as translucent ghosts. */
export interface Clip {
  readonly times: readonly number[];
  /** By frame. */
  readonly captions?: readonly string[];
  readonly samples: number;
  /** By sample, frame and body. */
  readonly poses: Packed;
  /** Three scale factors, by sample and body. */
  readonly stretches: Packed;
  /** If there are clouds: an index into the shapes of each, by sample and body. */
  readonly alternatives?: readonly number[];
  readonly hulls?: readonly Hull[];
  readonly particles?: ViewParticles;
  readonly surfaces?: readonly ViewSurface[];
}

export interface ViewData {
  readonly visuals: readonly Visual[];
  readonly bodies: readonly ViewBody[];
  readonly clip: Clip;
  /** Of a grasp report: its `GraspData`, as gzipped JSON. */
  readonly grasps?: Packed;
  /** Whether the view opens on the spheres, within translucent meshes. */
  readonly opensOnSpheres?: boolean;
}
