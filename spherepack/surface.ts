import { compact, type Mesh } from './mesh.ts';
import { seal } from './repair/seal.ts';
import { modelledVertices } from './simplify/modelled.ts';
import type { Solid } from './solid.ts';

/**
 * The surface that contact is computed on: the solid's skin, welded, closed and free of needles, in as few
 * triangles as stay within `tolerance` metres of it. A tolerance of 0 keeps every triangle. With
 * `keepsModelled`, only noise and flat faces are simplified.
 */
export async function contactSurface(solid: Solid, tolerance: number, keepsModelled = false): Promise<Mesh> {
  const sealed = seal(solid.skin().mesh);
  if (!(tolerance > 0)) return sealed;
  const { simplify } = await import('./simplify/simplify.ts');
  return compact(await simplify(sealed, tolerance, keepsModelled ? modelledVertices(sealed) : undefined));
}
