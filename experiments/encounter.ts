/**
 * The experiment of Meißenhelter, Weller and Zachmann, "Uncertain Physics for Robot Simulation in a Game Engine":
 * two equal meshes, scaled into the unit sphere, meet without gravity. The paper gives the duration and the step.
 * Speeds, masses, damping and restitution it does not give; these are ours.
 */

import { distance, vectorAt } from '../engine/math/vector.ts';
import type { ContactModel } from '../engine/world.ts';
import { centerOf } from '../spherepack/mesh.ts';
import type { Solid } from '../spherepack/solid.ts';
import type { BodyState, PreparedScene, Scene, SceneBody, SceneChanges } from '../src/index.ts';

export interface Placement {
  /** Of each body's position, along every axis. */
  readonly sigma: number;
  /** The impact parameter: the distance between the two paths, along y. */
  readonly offset: number;
}

export interface Encounter extends Placement {
  readonly spheres: number;
  readonly contact: ContactModel;
}

export const ENCOUNTER_TIMES = { duration: 5, timestep: 0.01 };

/** Each approach's offset, as a share of the one at which the bodies only just touch. */
export const APPROACHES = { 'head-on': 0, glancing: 0.7, 'half-missing': 1 } as const;
export type Approach = keyof typeof APPROACHES;

/** The mesh as arrays, centred on its bounding box and scaled to touch the unit sphere. */
export function inUnitSphere({ mesh, bounds }: Solid): { vertices: Float64Array; faces: Uint32Array } {
  const center = centerOf(bounds);
  let radius = 0;
  for (let i = 0; i < mesh.vertices.length; i += 3)
    radius = Math.max(radius, distance(vectorAt(mesh.vertices, i), center));
  return { vertices: mesh.vertices.map((x, i) => (x - center[i % 3]) / radius), faces: mesh.triangles };
}

const positionOf = (side: number, { sigma, offset }: Placement): SceneBody['position'] => ({
  mean: [1.5 * side, (offset / 2) * side, 0],
  sd: sigma,
});

export function encounterScene(mesh: ReturnType<typeof inUnitSphere>, encounter: Encounter): Scene {
  const body = (name: string, side: number): SceneBody => ({
    name,
    shape: { type: 'mesh', ...mesh, spheres: encounter.spheres },
    mass: 1,
    position: positionOf(side, encounter),
    velocity: [-side, 0, 0],
    linearDamping: 0.1,
    friction: 0,
    restitution: 0.5,
  });
  return {
    ...ENCOUNTER_TIMES,
    gravity: [0, 0, 0],
    contact: encounter.contact,
    bodies: [body('left', -1), body('right', 1)],
  };
}

/** Moves a prepared encounter to another σ and offset. */
export const placedAt = (placement: Placement): SceneChanges => ({
  bodies: { left: { position: positionOf(-1, placement) }, right: { position: positionOf(1, placement) } },
});

/** The bodies start without spin, and without friction nothing but a hit turns them or moves them sideways. */
export const wasHit = ({ velocity }: Pick<BodyState, 'velocity'>): boolean =>
  velocity[1] !== 0 || velocity[2] !== 0;

/** The largest offset at which the undisturbed packings still meet, to a ten-thousandth. */
export async function touchingOffset(encounter: PreparedScene): Promise<number> {
  async function hits(offset: number): Promise<boolean> {
    const { bodies } = await encounter.run({ samples: 1, changes: placedAt({ sigma: 0, offset }) });
    return wasHit({ velocity: bodies.left.velocity.mean });
  }
  let [offset, stride] = [2, 0.05];
  while (offset > 0 && !(await hits(offset))) offset -= stride;
  for (stride /= 2; stride > 5e-5; stride /= 2) if (await hits(offset + stride)) offset += stride;
  return offset;
}
