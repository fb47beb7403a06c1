/** Reads what a sensor gave, as points. */

import { median } from 'simple-statistics';
import { scale, type Vector, vectorAt, ZERO } from '../../engine/math/vector.ts';
import { METRES_PER_UNIT } from '../../spherepack/load.ts';
import { Field } from '../field.ts';
import { sizeOf } from '../typed-arrays.ts';
import { positive, readNumber, readNumbers, signed } from '../units.ts';
import type { CloudSpec } from '../value-schema.ts';
import { backProject } from './depth.ts';
import { mendEdges } from './edges.ts';
import { checkIntrinsics, fromMatrix, type Intrinsics, MATRIX_NAMES, readIntrinsics } from './intrinsics.ts';
import { MASK_NAMES, readMask } from './mask.ts';
import { findArray, mainArray, type NumberArray, openSource, type Source, sourceIn } from './sources.ts';

const DEPTH_NAMES = ['depth', 'depths', 'depth_image'];
const POINT_NAMES = ['points', 'xyz', 'pc', 'cloud', 'point_cloud', 'pc_full', 'vertices'];

/** In metres. Millimetres that are taken for metres put a sensor farther than this from its object. */
export const FAR = 20;

/** Points before they are parted. Those without a reading are NaN. */
export interface Scan {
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
  const isOnBorder = (pixel: number): boolean =>
    pixel < columns || pixel >= depths.length - columns || (pixel + 1) % columns < 2;
  if (mask?.some((isOwn, pixel) => isOwn && isOnBorder(pixel)))
    field.warn(
      'the object reaches the border of the image, and is taken to end there',
      'Take a view of all of it',
    );
  const mended = mask && mendEdges(image, mask, intrinsics, spec.table !== false);
  return { points: backProject(image, intrinsics), viewpoint: ZERO, mask: mended, isImage: true };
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

export async function readScan(spec: CloudSpec, directory: string, field: Field): Promise<Scan> {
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
