import type { MeshArrays } from 'galton-physics';
import * as three from 'three';

export interface NormalizedMesh extends MeshArrays {
  readonly height: number;
}

/**
 * Centres a mesh and scales it, since a file does not say what its units are. In metres, it is then at most `length` along
 * any axis, and at most `width` along x or y.
 */
export function normalize({ vertices, faces }: MeshArrays, length: number, width = length): NormalizedMesh {
  const box = new three.Box3().setFromArray(vertices);
  const [center, { x, y, z }] = [
    box.getCenter(new three.Vector3()).toArray(),
    box.getSize(new three.Vector3()),
  ];
  const scale = 1 / (Math.max(Math.max(x, y, z) / length, Math.min(x, y) / width) || 1);
  return { vertices: vertices.map((value, i) => scale * (value - center[i % 3])), faces, height: scale * z };
}

export const geometryOf = ({ vertices, faces }: MeshArrays): three.BufferGeometry =>
  new three.BufferGeometry()
    .setAttribute('position', new three.Float32BufferAttribute(Float32Array.from(vertices), 3))
    .setIndex(new three.BufferAttribute(faces, 1));
