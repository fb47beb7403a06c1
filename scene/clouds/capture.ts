/** Parts the object's points from the rest of what a sensor gave. */

import { distance, dot, norm, normalize, type Vector, vectorAt } from '../../engine/math/vector.ts';
import { bulkOf, heightAbove, isAmong, type Plane, thinned } from '../../spherepack/cloud/points.ts';
import {
  CLEAR_OF_TABLE,
  ON_TABLE,
  type Table,
  tableAround,
  thingsOnTable,
} from '../../spherepack/cloud/table.ts';
import { MIN_POINTS, tooFew } from '../../spherepack/cloud/view.ts';
import { USUAL_SIZE } from '../../spherepack/load.ts';
import type { Field } from '../field.ts';
import { nonNegative, readNumber, readNumbers, signed } from '../units.ts';
import type { CloudSpec } from '../value-schema.ts';
import { FAR, readScan, type Scan } from './scan.ts';

/** In metres, in the body's frame. */
export interface Capture {
  readonly points: readonly Vector[];
  readonly viewpoint: Vector;
  readonly noise: number | undefined;
  /** Whether that frame is a camera's, as a depth image's is. */
  readonly isInCamera: boolean;
  /** As stated, or as seen among the other points. */
  readonly table: Plane | undefined;
  /** The points around the object, and those of them that are not the table's. */
  readonly others: readonly Vector[];
  readonly clutter: readonly Vector[];
}

/** In metres: how far beyond an object a hand may meet something. */
const REACH = 0.25;
/** No more points are kept of the object, or of the rest. */
const MAX_KEPT = 400_000;
/** In metres. Tenths of a millimetre that are taken for millimetres put it farther than this. */
const WORKING_RANGE = 3;
/** In metres: an object that is smaller was given in metres and read as millimetres. */
const LEAST_SIZE = 0.002;

/** The points with a reading whose mask has this value. Some programs put those without one at the origin. */
function pointsWith(flag: number, { points, mask }: Scan): Vector[] {
  const count = mask ? mask.reduce((sum, own) => sum + Number(own === flag), 0) : flag * (points.length / 3);
  const kept: Vector[] = [];
  for (let i = 0; 3 * i < points.length; i++) {
    if ((mask?.[i] ?? 1) !== flag || !isAmong(i, count, MAX_KEPT)) continue;
    const point = vectorAt(points, 3 * i);
    if (norm(point) > 0 && norm(point) < Infinity) kept.push(point);
  }
  return kept;
}

/** Without a mask, the object is all there is, or else the one thing on a table. */
function partedWithoutMask(
  spec: CloudSpec,
  scan: Scan,
  field: Field,
): [own: readonly Vector[], others: readonly Vector[]] {
  const all = pointsWith(1, scan);
  const things = spec.table === false ? undefined : thingsOnTable(all, scan.viewpoint);
  const missing = (why: string) =>
    field
      .at('mask')
      .error(`this is missing, and ${why}`, "Give a mask that is nonzero at the object's pixels or points");
  if (things && things.length > 1) throw missing(`${things.length} things stand on the table`);
  if (!things && scan.isImage && all.length > Math.min(MAX_KEPT, scan.points.length / 3) / 2)
    throw missing('the image shows no table with one thing on it');
  if (!things) return [all, []];
  field
    .at('mask')
    .warn(
      'there is none, so the object is taken to be the one thing on the largest plane',
      'Give a mask, or "table: false" if that plane is part of the object',
    );
  const own = new Set(things[0]);
  return [things[0], all.filter((point) => !own.has(point))];
}

function checkUnits(
  { units, depthScale }: CloudSpec,
  points: readonly Vector[],
  { viewpoint, isImage }: Scan,
  field: Field,
): void {
  const { center, size } = bulkOf(points);
  const across = `the object is about ${Number(size.toPrecision(2))} m across`;
  if (size > USUAL_SIZE.free && (units ?? depthScale) === undefined)
    throw field
      .at('units')
      .error(
        `this is missing, and ${across}`,
        'Give "units: mm" (or --units mm) if it is in millimetres, or "units: m" if that size is right',
      );
  if (size > 0 && size < LEAST_SIZE && units !== 'm' && (units ?? depthScale) !== undefined)
    throw field.at(units ? 'units' : 'depthScale').error(across, 'Use "units: m" if it is in metres');
  const range = distance(center, viewpoint);
  const far = `the sensor is ${Number(range.toPrecision(2))} m from the object`;
  if (isImage && range > ((units ?? depthScale) === undefined ? WORKING_RANGE : FAR))
    field.at('depthScale').warn(far, 'Give the length of one count, such as "0.1 mm" or "1 mm"');
  if (!isImage && range > Math.max(FAR, 1000 * size))
    field.at('viewpoint').warn(far, 'Add the unit if you meant millimetres, as in "500 mm"');
}

function readTable(
  { point, normal }: Exclude<CloudSpec['table'], false | undefined>,
  viewpoint: Vector,
  field: Field,
): Plane {
  const [through, up] = [
    readNumbers(point, signed('m'), field.at('point')),
    readNumbers(normal, signed(''), field.at('normal')),
  ].map((numbers) => vectorAt(numbers, 0));
  const table = { normal: normalize(up), offset: dot(normalize(up), through) };
  if (norm(up) > 0 && heightAbove(table, viewpoint) >= 0) return table;
  throw field
    .at('normal')
    .error(
      'this does not point to the side that the sensor is on',
      'Give the direction that is up from the table',
    );
}

export async function readCapture(spec: CloudSpec, directory: string, field: Field): Promise<Capture> {
  const scan = await readScan(spec, directory, field);
  const { viewpoint } = scan;
  const [own, rest] = scan.mask
    ? [pointsWith(1, scan), pointsWith(0, scan)]
    : partedWithoutMask(spec, scan, field);
  const stated = spec.table ? readTable(spec.table, viewpoint, field.at('table')) : undefined;
  const noise =
    spec.noise === undefined ? undefined : readNumber(spec.noise, nonNegative('m'), field.at('noise'));
  if (own.length < MIN_POINTS) {
    const { problem, remedy } = tooFew(own.length);
    throw field.error(problem, remedy);
  }
  checkUnits(spec, own, scan, field);

  const { center, size } = bulkOf(own);
  const others = rest.filter((point) => distance(point, center) < size + Math.max(REACH, size));
  const seen: Table | undefined = spec.table === false ? undefined : tableAround(own, others, viewpoint);
  const isAbove = (sds: number) => (point: Vector) => !seen || heightAbove(seen, point) > sds * seen.noise;
  const points = own.filter(isAbove(ON_TABLE));
  if (points.length < own.length / 4)
    throw field
      .at('mask')
      .error(
        "what it marks does not rise above the table by more than the sensor's noise",
        'Check that it is aligned with the depths, and is nonzero at the object',
      );
  return {
    points,
    viewpoint,
    noise,
    isInCamera: scan.isImage,
    table: stated ?? seen,
    others: thinned(others, MAX_KEPT / 4),
    clutter: others.filter(isAbove(CLEAR_OF_TABLE)),
  };
}
