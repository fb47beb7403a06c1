/** The stored form of a robot's calibration: the posterior distribution of its quantities. */

import { z } from 'zod';
import { standardDeviations } from '../../../engine/math/gaussians.ts';
import { covarianceFactor } from '../../../engine/math/symmetric.ts';
import { checkDocument, openDocument } from '../../../scene/document.ts';
import { textOfDocument } from '../../../scene/document-text.ts';
import { Field } from '../../../scene/field.ts';
import { nonNegative, positive, readNumber, signed } from '../../../scene/units.ts';
import { integer, mapping } from '../../../scene/validate.ts';
import { measure } from '../../../scene/value-schema.ts';
import { byName, LINKS, NAMES, QUANTITIES, type QuantityName, RobotDistribution } from './robot.ts';
import type { ReliabilityBin } from './scores.ts';

const VERSION = 1;

/** The keys of a quantity's median and of its standard deviation after the link. */
const KEYS = { identity: ['mean', 'sd'], log: ['median', 'logSd'], logit: ['median', 'logitSd'] } as const;

const SHARE = 'Give a share between 0 and 1';
const SPREAD = 'Give a number from 0 to 5';
const spread = z.number(SPREAD).min(0, SPREAD).max(5, SPREAD);
const logNormal = mapping({ median: measure, logSd: spread });
const logitNormal = mapping({ median: z.number(SHARE).gt(0, SHARE).lt(1, SHARE), logitSd: spread });

const MATRIX = `Give ${NAMES.length} rows of ${NAMES.length} numbers from -1 to 1`;
const listOf = <Entry extends z.ZodType>(entry: Entry) => z.array(entry, MATRIX).length(NAMES.length, MATRIX);

const share = z.number(SHARE).min(0, SHARE).max(1, SHARE);
const reliabilityBin = mapping({
  predicted: share,
  observed: share,
  interval: z.tuple([share, share], 'Give two shares'),
  trials: integer(1, Number.MAX_SAFE_INTEGER),
});
const BINS = 'Give a list of up to 100 of {predicted, observed, interval, trials}';

export const calibrationSchema = mapping({
  version: z.literal(VERSION, `Write "version: ${VERSION}"`),
  trials: integer(0, Number.MAX_SAFE_INTEGER),
  parameters: mapping({
    handPositionSd: logNormal,
    handOrientationSd: logNormal,
    approachOffset: mapping({ mean: measure, sd: measure }),
    frictionFactor: logNormal,
    forceFactor: logNormal,
    stiffnessFactor: logNormal,
    ceiling: logitNormal,
    floorRatio: logitNormal,
  } satisfies Record<QuantityName, z.ZodType>),
  correlation: listOf(listOf(z.number(MATRIX).min(-1, MATRIX).max(1, MATRIX))),
  /** Of the trials as fits without them predict them. It is only shown, in reports. */
  reliability: z.array(reliabilityBin, BINS).max(100, BINS).optional(),
});

/** The contents of the file that `galton calibrate --trials` writes. */
export type RobotCalibration = z.infer<typeof calibrationSchema>;

const rounded = (value: number): number => Number(value.toPrecision(4));

export function calibrationOf({ mean, covariance }: RobotDistribution, trials: number): RobotCalibration {
  const sd = standardDeviations(covariance);
  const parameters = byName((name, i) => {
    const { link } = QUANTITIES[name];
    const [centreKey, spreadKey] = KEYS[link];
    return { [centreKey]: rounded(LINKS[link].inverse(mean[i])), [spreadKey]: rounded(sd[i]) };
  });
  return {
    version: VERSION,
    trials,
    parameters: parameters as RobotCalibration['parameters'],
    // Adding zero turns −0 into 0.
    correlation: covariance.map((row, i) =>
      row.map((entry, j) => Number((entry / sd[i] / sd[j]).toFixed(3)) + 0),
    ),
  };
}

export const withReliability = (
  calibration: RobotCalibration,
  bins: readonly ReliabilityBin[],
): RobotCalibration => ({
  ...calibration,
  reliability: bins.map(({ predicted, observed, interval: [low, high], trials }) => ({
    ...{ predicted: rounded(predicted), observed: rounded(observed) },
    ...{ interval: [rounded(low), rounded(high)], trials },
  })),
});

export function distributionOf(
  { parameters, correlation }: RobotCalibration,
  root = Field.root(),
): RobotDistribution {
  const isSymmetric = correlation.every((row, i) =>
    row.every((entry, j) => entry === (i === j ? 1 : correlation[j][i])),
  );
  if (!isSymmetric || !covarianceFactor(correlation))
    throw root
      .at('correlation')
      .error(
        'this is not a correlation matrix',
        'Make it symmetric and positive semidefinite, with ones on its diagonal',
      );
  const marginals = NAMES.map((name) => {
    const { link, unit } = QUANTITIES[name];
    const [centreKey, spreadKey] = KEYS[link];
    const [stated, field] = [Object(parameters[name]), root.at('parameters').at(name)];
    const isLinear = link === 'identity';
    const median = readNumber(
      stated[centreKey],
      isLinear ? signed(unit) : positive(unit),
      field.at(centreKey),
    );
    const sd = readNumber(stated[spreadKey], nonNegative(isLinear ? unit : ''), field.at(spreadKey));
    return { centre: LINKS[link].forward(median), sd };
  });
  return new RobotDistribution(
    marginals.map(({ centre }) => centre),
    correlation.map((row, i) => row.map((entry, j) => entry * marginals[i].sd * marginals[j].sd)),
  );
}

/** `source` is the contents of a calibration's file, or the path of one. The whole result of `calibrate` will also do. */
export async function readCalibration(source: RobotCalibration | string): Promise<RobotCalibration> {
  const opened = await openDocument(source, 'calibration');
  const root = typeof source === 'string' ? opened.root : Field.root().at('options').at('calibration');
  const data = Object(opened.data).calibration ?? opened.data;
  if (['bodies', 'scene', 'object'].some((key) => key in Object(data)))
    throw root.error(
      "this is not a robot's calibration",
      'Give the file that galton calibrate --trials wrote',
    );
  const calibration = await checkDocument(
    { noun: 'calibration', version: VERSION, schema: calibrationSchema },
    data,
    root,
  );
  // For its checks, while the file's name is at hand.
  distributionOf(calibration, root);
  return calibration;
}

const HEADER = ` A robot's calibration, for galton grasp --calibration. Units are SI.
 The correlations are of the parameters in the order listed, after taking their logarithms or logits.`;

export const textOfCalibration = (calibration: RobotCalibration, file: string): string =>
  textOfDocument(calibration, file, HEADER);
