/** A pinhole camera's intrinsics, as OpenCV, ROS, Open3D, RealSense and BOP write them. */

import { decodeText } from '../../engine/io/text.ts';
import { NPY_MAGIC, startsWith, ZIP_MAGIC } from '../arrays/numpy.ts';
import { parseText } from '../document.ts';
import type { Field } from '../field.ts';
import type { Pinhole } from '../value-schema.ts';
import { bytesOf, fromLists, fromText, mainArray, type NumberArray, sourceIn } from './sources.ts';

export interface Intrinsics extends Pinhole {
  /** Metres for each count of a depth image, if the file says. */
  readonly depthScale?: number | undefined;
}

export const MATRIX_NAMES = ['k', 'intrinsics', 'cam_k', 'camera_matrix', 'intrinsic_matrix'];

const REMEDY = 'Give {fx, fy, cx, cy} in pixels, or the 3×3 camera matrix';
/** In bytes. */
const MAX_TEXT = 2 ** 20;

/** A matrix by rows or by columns, as Open3D has it, or fx, fy, cx and cy. */
export function fromMatrix({ values }: NumberArray, field: Field): Pinhole {
  if (values.length === 4) return { fx: values[0], fy: values[1], cx: values[2], cy: values[3] };
  if (values.length !== 9 || values[8] !== 1) throw field.error('this is no camera matrix', REMEDY);
  const [cx, cy] = values[2] === 0 && values[5] === 0 ? [values[6], values[7]] : [values[2], values[5]];
  return { fx: values[0], fy: values[4], cx, cy };
}

function fromMapping(given: object, field: Field): Intrinsics {
  const keys = new Map(Object.entries(given).map(([key, value]) => [key.toLowerCase(), value]));
  const first = (...names: string[]): unknown =>
    names.map((name) => keys.get(name)).find((value) => value !== undefined);
  const number = (...names: string[]) =>
    first(...names) === undefined ? undefined : Number(first(...names));
  const matrix = first(...MATRIX_NAMES);
  const [fx, fy, cx, cy] = [['fx'], ['fy'], ['cx', 'ppx'], ['cy', 'ppy']].map(
    (names) => number(...names) ?? Number.NaN,
  );
  const scale = number('depth_scale');
  // BOP's scale is in millimetres for each count, RealSense's in metres, and Open3D's in counts for each metre.
  const depthScale = scale && (scale < 0.01 ? scale : scale < 100 ? scale / 1000 : 1 / scale);
  return {
    ...(matrix === undefined
      ? { fx, fy, cx, cy }
      : fromMatrix(fromLists(Object(matrix).data ?? matrix, field), field)),
    width: number('width', 'image_width'),
    height: number('height', 'image_height'),
    depthScale,
  };
}

async function fromFile(given: string | Uint8Array, directory: string, parent: Field): Promise<Intrinsics> {
  const { bytes, field } = await bytesOf(given, directory, parent);
  if (startsWith(bytes, NPY_MAGIC) || startsWith(bytes, ZIP_MAGIC))
    return fromMatrix(mainArray(await sourceIn(bytes, undefined, field), MATRIX_NAMES), field);
  if (bytes.length > MAX_TEXT) throw field.error('this file is far too long', REMEDY);
  const text = decodeText(bytes);
  if (!/[:[]/.test(text.replace(/#.*/g, ''))) return fromMatrix(fromText(text, field), field);
  // OpenCV's YAML has a directive and tags of its own, and `ros2 topic echo` ends a message with dashes.
  const plain = text.replace(/^%YAML:.*|!!opencv-matrix|^---\s*$/gm, '');
  return fromData(await parseText(plain, field.file ?? 'intrinsics'), field);
}

const fromData = (data: unknown, field: Field): Intrinsics =>
  typeof data === 'object' && data !== null && !Array.isArray(data)
    ? fromMapping(data, field)
    : fromMatrix(fromLists(data, field), field);

export const readIntrinsics = async (given: unknown, directory: string, field: Field): Promise<Intrinsics> =>
  typeof given === 'string' || given instanceof Uint8Array
    ? fromFile(given, directory, field)
    : fromData(given, field);

/** Over the image's width: a focal length of less would see nearly all around. */
const WIDEST = 0.1;

/** Refuses intrinsics that cannot be those of an image of this size. */
export function checkIntrinsics(
  { fx, fy, cx, cy, width, height }: Pinhole,
  rows: number,
  columns: number,
  field: Field,
): void {
  if (![fx, fy, cx, cy].every(Number.isFinite))
    throw field.error('one of fx, fy, cx and cy is missing or is no number', REMEDY);
  if (Math.min(fx, fy) < WIDEST * columns)
    throw field.error(`the focal lengths, ${fx} and ${fy}, are not in pixels`, REMEDY);
  const remedy = 'Give those of the depth image, or of the colour image if the depths are aligned to it';
  if ((width ?? columns) !== columns || (height ?? rows) !== rows)
    throw field.error(
      `these are for ${width ?? columns} × ${height ?? rows} pixels, and the depth image has ${columns} × ${rows}`,
      remedy,
    );
  if (cx <= 0 || cy <= 0 || cx >= columns - 1 || cy >= rows - 1)
    field.warn(
      `the principal point (${cx}, ${cy}) lies outside the image of ${columns} × ${rows} pixels`,
      `${remedy}, unless it was cropped`,
    );
}
