/**
 * The experiment of Meißenhelter, Weller and Zachmann, "Uncertain Physics for Robot Simulation in a Game Engine":
 * two equal meshes, scaled into the unit sphere, meet without gravity. The paper gives the duration and the step.
 * Speeds, masses, damping and restitution it does not give; these are ours.
 */
import type { Scene } from '../index.ts';
import { centerOf } from '../spherepack/mesh.ts';
import type { Solid } from '../spherepack/solid.ts';
import { distance, vectorAt } from '../src/math/vector.ts';

export interface Encounter {
  readonly spheres: number;
  readonly contact: 'impulse' | 'penalty';
  /** Of each body's position, along every axis. */
  readonly sigma: number;
}

/** The mesh as arrays, centred on its bounding box and scaled to touch the unit sphere. */
export function inUnitSphere({ mesh, bounds }: Solid): { vertices: Float64Array; faces: Uint32Array } {
  const center = centerOf(bounds);
  let radius = 0;
  for (let i = 0; i < mesh.vertices.length; i += 3)
    radius = Math.max(radius, distance(vectorAt(mesh.vertices, i), center));
  return { vertices: mesh.vertices.map((x, i) => (x - center[i % 3]) / radius), faces: mesh.triangles };
}

export function headOnScene(
  mesh: ReturnType<typeof inUnitSphere>,
  { spheres, contact, sigma }: Encounter,
): Scene {
  const body = (name: string, side: number): Scene['bodies'][number] => ({
    name,
    shape: { type: 'mesh', ...mesh, spheres },
    mass: 1,
    position: { mean: [1.5 * side, 0, 0], sd: sigma },
    velocity: [-side, 0, 0],
    linearDamping: 0.1,
    friction: 0,
    restitution: 0.5,
  });
  return {
    duration: 5,
    timestep: 0.01,
    gravity: [0, 0, 0],
    contact,
    bodies: [body('left', -1), body('right', 1)],
  };
}
