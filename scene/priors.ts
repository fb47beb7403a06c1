/** What is assumed of an object whose shape is known, and not what it is made of. */

import type { Field } from './field.ts';
import { type LoadedShape, ratio, unitMassPropertiesOf } from './mass.ts';
import type { SceneBody } from './schema.ts';
import { nominalDimensions } from './shapes.ts';

export const PRIORS = {
  household: {
    /** Of the closed shape, in kg/m³. Its middle 90% goes from a box of cereal, 130, to solid stone, 1,900. */
    density: { median: 500, logSd: 0.8 },
    /** Its middle 90% goes from smooth plastic, 0.28, to rubber, 0.9. */
    friction: { median: 0.5, logSd: 0.35 },
    /**
     * The scatter of the centre of a body made of four parts whose densities each vary by half, which is 0.5 / √4 of the
     * spread of its volume.
     */
    centerOfMassSpread: 0.25,
  },
} as const;

const { density, friction } = PRIORS.household;
export const PRIOR_IN_WORDS = `Where a household object does not state them, its density is log-normal about ${density.median} kg/m³ (logSd ${density.logSd}), its friction about ${friction.median} (logSd ${friction.logSd}), and its centre of mass is uncertain.`;

/** The body, with its `prior` for each of mass, centre of mass and friction that neither it nor its model file states. */
export function filledFromPrior<Body extends SceneBody>(body: Body, { material }: LoadedShape): Body {
  if (!body.prior) return body;
  const { density, friction, centerOfMassSpread } = PRIORS[body.prior];
  return {
    ...body,
    ...((body.mass ?? body.density ?? material) === undefined && { density }),
    ...((body.friction ?? material?.surface.friction) === undefined && { friction }),
    ...((body.centerOfMass ?? body.centerOfMassSpread ?? material) === undefined && { centerOfMassSpread }),
  };
}

/**
 * An object of unknown density may have its centre of mass anywhere that it has material. So the centre's covariance is a
 * fraction of that of the solid's own points, ½ tr(G) − G for an inertia G per unit mass.
 */
function withUncertainCenter(body: SceneBody, loaded: LoadedShape, field: Field): SceneBody {
  const { centerOfMass, centerOfMassSpread: spread } = body;
  if (spread !== undefined && centerOfMass !== undefined)
    throw field.at('centerOfMassSpread').error('centerOfMass is given too', 'Remove one of them');
  if (!spread) return body;
  const dimensions = nominalDimensions(body, field);
  const { gyration } = unitMassPropertiesOf(loaded.shape, ratio(dimensions, loaded.dimensions));
  const half = (gyration[0][0] + gyration[1][1] + gyration[2][2]) / 2;
  const covariance = gyration.map((row, i) =>
    row.map((entry, j) => spread ** 2 * (Number(i === j) * half - entry)),
  );
  return { ...body, centerOfMass: { covariance } };
}

/** The body, with distributions for what its `prior` and `centerOfMassSpread` stand for. */
export const withPriors = (body: SceneBody, loaded: LoadedShape, field: Field): SceneBody =>
  withUncertainCenter(filledFromPrior(body, loaded), loaded, field);
