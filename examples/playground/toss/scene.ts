/** The first page's scene, one mesh tossed onto a plane, and the Gaussians that a surrogate predicts for it. */
import type { BodyMoments, MeshArrays, Scene, SceneBody, SurrogateOutcome } from 'galton-physics';
import type { NormalizedMesh } from '../mesh.ts';

/** In metres: the mesh's longest side, and its height above the table at the start. */
export const [SIZE, CLEARANCE] = [0.12, 0.03];
/** In m/s, along x. */
const SPEED = 0.7;

/** Standard deviations, in SI units and radians. */
export type Sigmas = Readonly<Record<'position' | 'orientation' | 'velocity' | 'friction', number>>;

export const initialPosition = ({ height }: NormalizedMesh): [number, number, number] => [
  0,
  0,
  height / 2 + CLEARANCE,
];

export const uncertaintyOf = (mesh: NormalizedMesh, sigmas: Sigmas) =>
  ({
    position: { mean: initialPosition(mesh), sd: [sigmas.position, sigmas.position, 0] },
    orientation: { sd: sigmas.orientation },
    velocity: { mean: [SPEED, 0, 0], sd: [sigmas.velocity, sigmas.velocity, 0] },
    friction: { mean: 0.4, sd: sigmas.friction },
  }) satisfies Partial<SceneBody>;

export const sceneOf = ({ vertices, faces }: MeshArrays): Scene => ({
  duration: 1,
  bodies: [
    { name: 'table', shape: { type: 'plane' } },
    { name: 'object', shape: { type: 'mesh', vertices, faces }, position: [0, 0, SIZE] },
  ],
  events: { tipped: { 'object.tilt': { above: '45 deg' } } },
});

export interface WeightedGaussian extends BodyMoments {
  readonly weight: number;
}

/** The object's distribution under any surrogate, heaviest first. */
export const gaussiansOf = (outcome: SurrogateOutcome): WeightedGaussian[] =>
  (outcome.components ?? [{ weight: 1, bodies: outcome.bodies }]).flatMap(({ weight, bodies }) =>
    bodies.object ? [{ weight, ...bodies.object }] : [],
  );
