/** Whether an oriented box meets a mesh's surface, by separating axes (Akenine-Möller 2001). It allocates nothing. */

import { MAX_DEPTH, type TriangleTree } from '../../../spherepack/geometry/triangle-tree.ts';

/** In the mesh's frame. */
export interface OrientedBox {
  readonly center: Float64Array;
  /** Its three axes, as rows. */
  readonly axes: Float64Array;
  readonly halfSize: Float64Array;
}

/** The corners of the triangle under test, in the box's frame. */
const local = new Float64Array(9);
const pending = new Uint32Array(MAX_DEPTH + 1);

function separates(x: number, y: number, z: number, halfSize: Float64Array): boolean {
  const a = x * local[0] + y * local[1] + z * local[2];
  const b = x * local[3] + y * local[4] + z * local[5];
  const c = x * local[6] + y * local[7] + z * local[8];
  const reach = halfSize[0] * Math.abs(x) + halfSize[1] * Math.abs(y) + halfSize[2] * Math.abs(z);
  return Math.min(a, b, c) > reach || Math.max(a, b, c) < -reach;
}

function meetsTriangle({ center, axes, halfSize }: OrientedBox, corners: Float64Array, at: number): boolean {
  for (let i = 0; i < 9; i += 3) {
    const x = corners[at + i] - center[0];
    const y = corners[at + i + 1] - center[1];
    const z = corners[at + i + 2] - center[2];
    for (let k = 0; k < 3; k++) local[i + k] = axes[3 * k] * x + axes[3 * k + 1] * y + axes[3 * k + 2] * z;
  }
  if (separates(1, 0, 0, halfSize) || separates(0, 1, 0, halfSize) || separates(0, 0, 1, halfSize))
    return false;
  // Each edge crossed with each of the box's axes, and on the way the triangle's normal by Newell's sums.
  let nx = 0;
  let ny = 0;
  let nz = 0;
  for (let i = 0; i < 9; i += 3) {
    const j = (i + 3) % 9;
    const x = local[j] - local[i];
    const y = local[j + 1] - local[i + 1];
    const z = local[j + 2] - local[i + 2];
    if (separates(0, -z, y, halfSize) || separates(z, 0, -x, halfSize) || separates(-y, x, 0, halfSize))
      return false;
    nx += local[i + 1] * z - local[i + 2] * y;
    ny += local[i + 2] * x - local[i] * z;
    nz += local[i] * y - local[i + 1] * x;
  }
  return !separates(nx, ny, nz, halfSize);
}

/** By the axes of the two boxes only, which lets a few nodes through that do not meet it. */
function mayMeetNode({ center, axes, halfSize }: OrientedBox, boxes: Float64Array, at: number): boolean {
  const hx = (boxes[at + 3] - boxes[at]) / 2;
  const hy = (boxes[at + 4] - boxes[at + 1]) / 2;
  const hz = (boxes[at + 5] - boxes[at + 2]) / 2;
  const x = boxes[at] + hx - center[0];
  const y = boxes[at + 1] + hy - center[1];
  const z = boxes[at + 2] + hz - center[2];
  let reachX = hx;
  let reachY = hy;
  let reachZ = hz;
  for (let k = 0; k < 3; k++) {
    const ax = Math.abs(axes[3 * k]);
    const ay = Math.abs(axes[3 * k + 1]);
    const az = Math.abs(axes[3 * k + 2]);
    if (
      Math.abs(axes[3 * k] * x + axes[3 * k + 1] * y + axes[3 * k + 2] * z) >
      halfSize[k] + ax * hx + ay * hy + az * hz
    )
      return false;
    reachX += ax * halfSize[k];
    reachY += ay * halfSize[k];
    reachZ += az * halfSize[k];
  }
  return Math.abs(x) <= reachX && Math.abs(y) <= reachY && Math.abs(z) <= reachZ;
}

/** A box that lies wholly inside the solid does not meet its surface. */
export function meetsSurface(box: OrientedBox, tree: TriangleTree): boolean {
  const { boxes, corners, order, start, end, secondChild } = tree;
  pending[0] = 0;
  for (let count = 1; count > 0; ) {
    const node = pending[--count];
    if (!mayMeetNode(box, boxes, 6 * node)) continue;
    if (secondChild[node] !== 0) {
      pending[count++] = secondChild[node];
      pending[count++] = node + 1;
    } else
      for (let slot = start[node]; slot < end[node]; slot++)
        if (meetsTriangle(box, corners, 9 * order[slot])) return true;
  }
  return false;
}
