/** Reads what a sensor gave, and parts the object's points from the rest. */

import { median } from 'simple-statistics';
import {
  distance,
  dot,
  norm,
  normalize,
  scale,
  type Vector,
  vectorAt,
  ZERO,
} from '../../engine/math/vector.ts';
import { bulkOf, heightAbove, isAmong, type Plane, thinned } from '../../spherepack/cloud/points.ts';
import { CLEAR_OF_TABLE, type Table, tableAround, thingsOnTable } from '../../spherepack/cloud/table.ts';
import { MIN_POINTS, tooFew } from '../../spherepack/cloud/view.ts';
import { METRES_PER_UNIT, USUAL_SIZE } from '../../spherepack/load.ts';
import { Field } from '../field.ts';
import { sizeOf } from '../typed-arrays.ts';
import { nonNegative, positive, readNumber, readNumbers, signed } from '../units.ts';
import type { CloudSpec } from '../value-schema.ts';
import { backProject, fillHoles } from './depth.ts';
import { checkIntrinsics, fromMatrix, type Intrinsics, MATRIX_NAMES, readIntrinsics } from './intrinsics.ts';
import { MASK_NAMES, readMask } from './mask.ts';
import { findArray, mainArray, type NumberArray, openSource, type Source, sourceIn } from './sources.ts';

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

const DEPTH_NAMES = ['depth', 'depths', 'depth_image'];
const POINT_NAMES = ['points', 'xyz', 'pc', 'cloud', 'point_cloud', 'pc_full', 'vertices'];

/** In metres: how far beyond an object a hand may meet something. */
const REACH = 0.25;
/** No more points are kept of the object, or of the rest. */
const MAX_KEPT = 400_000;
/** In metres. Millimetres that are taken for metres put a sensor farther than this from its object. */
const FAR = 20;
/** In metres. Tenths of a millimetre that are taken for millimetres put it farther than this. */
const WORKING_RANGE = 3;
/** In metres: an object that is smaller was given in metres and read as millimetres. */
const LEAST_SIZE = 0.002;

/** Points before they are parted. Those without a reading are NaN. */
interface Scan {
  readonly points: Float64Array;
  readonly viewpoint: Vector;
  readonly mask: Uint8Array | undefined;
  readonly isImage: boolean;
}

function openMain(spec: CloudSpec, directory: string, field: Field): Promise<Source> {
  const given = (['file', 'points', 'depth'] as const).filter((key) => spec[key] !== undefined);
  if (given.length !== 1)
    throw field.error('a cloud needs exactly one source', 'Give one of file, points and depth');
  if (spec.contents === undefined) return openSource(spec[given[0]], directory, field.at(given[0]));
  if (spec.contents instanceof Uint8Array)
    return sourceIn(spec.contents, spec.file, Field.root(spec.file).at('file'));
  throw field.at('contents').error('these are not bytes', "Give the file's contents as a Uint8Array");
}

function refuse(spec: CloudSpec, keys: readonly (keyof CloudSpec)[], problem: string, field: Field): void {
  const key = keys.find((known) => spec[known] !== undefined);
  if (key) throw field.at(key).error(problem, 'Remove it');
}

/** Whole numbers, and any that would be beyond a sensor's range in metres, are millimetres. */
function metresPerCount(
  spec: CloudSpec,
  { depthScale }: Intrinsics,
  readings: readonly number[],
  field: Field,
): number {
  if (spec.depthScale !== undefined) {
    refuse(spec, ['units'], 'depthScale is given too', field);
    return readNumber(spec.depthScale, positive('m'), field.at('depthScale'));
  }
  if (spec.units !== undefined) return METRES_PER_UNIT[spec.units];
  return median([...readings]) > FAR ? (depthScale ?? METRES_PER_UNIT.mm) : 1;
}

/** The most of a mask that may lack depths without a warning, and without an error. */
const MISSING = { usual: 0.25, most: 0.9 };

type MaskReader = (layout: readonly number[]) => Uint8Array | undefined;

function scanOfImage(
  spec: CloudSpec,
  array: NumberArray,
  intrinsics: Intrinsics,
  maskFor: MaskReader,
  field: Field,
): Scan {
  refuse(
    spec,
    ['viewpoint'],
    "a depth image is seen from the origin of its camera's frame, which the body's pose places",
    field,
  );
  const { values, bits } = array;
  const lengths = array.shape.filter((length) => length > 1);
  if (lengths.length > 2 || (bits ?? 16) < 16)
    throw field.error(
      `this is ${lengths.length > 2 ? 'a colour image' : 'an image of 8 bits'}, and not one of depths`,
      'Save the depths themselves, as a 16-bit PNG or with np.save',
    );
  const columns = lengths[1] ?? intrinsics.width ?? Number.NaN;
  if (!Number.isInteger(values.length / columns))
    throw field.error(
      'the depths have no rows',
      "Give rows of depths, or the image's width among its intrinsics",
    );
  const layout = [values.length / columns, columns];
  checkIntrinsics(intrinsics, layout[0], columns, field.at('intrinsics'));

  // Sensors write 0, NaN, an infinity or their greatest count where they have no reading.
  const depths = Float64Array.from(values).map((depth) =>
    depth > 0 && depth < Infinity && depth !== 0xffff ? depth : Number.NaN,
  );
  const mask = maskFor(layout);
  const readings = depths.filter((depth, pixel) => depth > 0 && mask?.[pixel] !== 0);
  const missing = mask ? 1 - readings.length / mask.filter(Boolean).length : Number(readings.length === 0);
  const problem = `${Math.floor(100 * missing)}% of the ${mask ? "object's pixels" : 'pixels'} have no valid depth`;
  if (missing > MISSING.most)
    throw field.error(
      problem,
      'Check that the object is in range and not transparent, and that its mask is aligned with the depths',
    );
  if (missing > MISSING.usual)
    field.warn(
      `${problem}, and were filled in from their neighbours`,
      'Take another view if the object is glossy or transparent',
    );

  const stride = Math.ceil(readings.length / 1000);
  const factor = metresPerCount(spec, intrinsics, [...readings.filter((_, i) => i % stride === 0)], field);
  const image = { depths: depths.map((depth) => depth * factor), columns };
  if (mask) fillHoles(image, mask);
  const isOnBorder = (pixel: number): boolean =>
    pixel < columns || pixel >= depths.length - columns || (pixel + 1) % columns < 2;
  if (mask?.some((isOwn, pixel) => isOwn && isOnBorder(pixel)))
    field.warn(
      'the object reaches the border of the image, and is taken to end there',
      'Take a view of all of it',
    );
  return { points: backProject(image, intrinsics), viewpoint: ZERO, mask, isImage: true };
}

/** Rows may go on with colours or normals. */
const MAX_COLUMNS = 12;

function scanOfPoints(
  spec: CloudSpec,
  { shape: given, values }: NumberArray,
  source: Source,
  maskFor: MaskReader,
  field: Field,
): Scan {
  refuse(spec, ['depthScale'], 'this goes with a depth image, and these are points', field);
  const shape = given.length === 1 && given[0] % 3 === 0 ? [given[0] / 3, 3] : given;
  const isTransposed = shape.length === 2 && shape[0] === 3 && shape[1] > MAX_COLUMNS;
  const [width = 0, layout] = isTransposed
    ? [3, [shape[1]]]
    : [shape.at(-1), shape.slice(0, -1).filter((length) => length !== 1)];
  if (shape.length === 2 && width > MAX_COLUMNS)
    throw field
      .at('intrinsics')
      .error(
        `this is missing, and an array of ${shape.join(' × ')} is a depth image`,
        'Give {fx, fy, cx, cy} in pixels',
      );
  if (width < 3 || width > MAX_COLUMNS || shape.length < 2)
    throw source.field.error(`its shape is (${given.join(', ')})`, 'Give N×3 points');
  const [count, factor] = [sizeOf(layout), METRES_PER_UNIT[spec.units ?? 'm']];
  const points = new Float64Array(3 * count).map((_, i) => {
    const [point, axis] = [Math.floor(i / 3), i % 3];
    return factor * values[isTransposed ? axis * count + point : point * width + axis];
  });

  const inFile = findArray(source, ['viewpoint']);
  const viewpoint = spec.viewpoint
    ? vectorAt(readNumbers(spec.viewpoint, signed('m'), field.at('viewpoint')), 0)
    : inFile && scale(vectorAt(inFile.values, 0), factor);
  if (!viewpoint?.every(Number.isFinite))
    throw field
      .at('viewpoint')
      .error(
        'this is missing',
        "Give the sensor's position among the points: [0, 0, 0] if they are in its frame",
      );
  return { points, viewpoint, mask: maskFor(layout), isImage: false };
}

async function readScan(spec: CloudSpec, directory: string, field: Field): Promise<Scan> {
  const source = await openMain(spec, directory, field);
  const named = spec.points === undefined ? findArray(source, DEPTH_NAMES) : undefined;
  const array = named ?? mainArray(source, POINT_NAMES);
  const masks =
    spec.mask === undefined ? undefined : await openSource(spec.mask, directory, field.at('mask'));
  function maskFor(layout: readonly number[]): Uint8Array | undefined {
    const labels = masks ? mainArray(masks, MASK_NAMES) : findArray(source, MASK_NAMES);
    if (!labels) refuse(spec, ['segment'], 'there is no mask to have this label', field);
    return labels && readMask(labels, spec.segment, layout, field);
  }
  const isImage =
    named ||
    array.bits ||
    spec.depth !== undefined ||
    (spec.intrinsics !== undefined && array.shape.at(-1) !== 3);
  if (!isImage) {
    refuse(spec, ['intrinsics'], 'this goes with a depth image, and these are points', field);
    return scanOfPoints(spec, array, source, maskFor, field);
  }
  if (spec.intrinsics !== undefined)
    return scanOfImage(
      spec,
      array,
      await readIntrinsics(spec.intrinsics, directory, field.at('intrinsics')),
      maskFor,
      field,
    );
  const matrix = findArray(source, MATRIX_NAMES);
  if (matrix) return scanOfImage(spec, array, fromMatrix(matrix, source.field), maskFor, field);
  throw field
    .at('intrinsics')
    .error(
      'this is missing, and a depth image needs it',
      'Give {fx, fy, cx, cy} in pixels, or a file with the camera matrix',
    );
}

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

/** In standard deviations: a mask takes in some of the table, and points that are no higher are that. */
const ON_TABLE = 2;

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
