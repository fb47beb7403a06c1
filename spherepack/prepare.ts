/** Builds the parts of a mesh's collider. */
import { MESH_PARTS } from './collision/mesh-parts.ts';
import type { Solid } from './solid.ts';

type Parts = typeof MESH_PARTS;
type Settings<Name extends keyof Parts> = Parameters<Parts[Name]>[1];
type Part<Name extends keyof Parts> = Awaited<ReturnType<Parts[Name]>>;

const builders: { [Name in keyof Parts]: (solid: Solid, settings: Settings<Name>) => unknown } = MESH_PARTS;

let queue: Promise<unknown> = Promise.resolve();

export function preparePart<Name extends keyof Parts>(
  name: Name,
  solid: Solid,
  settings: Settings<Name>,
): Promise<Part<Name>> {
  const part = queue.then(() => builders[name](solid, settings) as Part<Name>);
  queue = part.catch(() => {});
  return part;
}
