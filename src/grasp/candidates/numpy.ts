/** Poses in NumPy's .npy and .npz files. */

import { LIMITS } from '../../../engine/limits.ts';
import { arrayIn, NPY_MAGIC, openArchive, startsWith, valuesOf } from '../../../scene/arrays/numpy.ts';
import { NumpyArray, readPickle } from '../../../scene/arrays/pickle.ts';
import type { Field } from '../../../scene/field.ts';
import { listNames, suggest } from '../../../scene/field.ts';
import { sizeOf } from '../../../scene/typed-arrays.ts';
import type { Plan } from './entries.ts';

/** Arrays in an archive that names none as usual. Each is found by a walk through all. */
const MAX_SEARCHED = 1000;

/** Contact-GraspNet's name for its poses. */
export const IN_CAMERA = 'pred_grasps_cam';

/** The names that planners give their poses, and their openings. */
const USUAL_KEYS = ['grasps', 'transforms', IN_CAMERA, 'poses'];
const OPENING_KEYS = ['gripper_openings', 'openings', 'widths'];

/** How many of the last dimensions make up one pose; 0 if they make none. */
function poseDimensions(shape: readonly number[]): number {
  if (shape.at(-1) === 4 && [3, 4].includes(shape.at(-2) ?? 0)) return 2;
  return [7, 12, 16, 17].includes(shape.at(-1) ?? 0) ? 1 : 0;
}

/** By rows. */
const numbersOf = (array: NumpyArray, field: Field): number[] => [
  ...valuesOf(array, field, (count) => {
    if (count > 17 * LIMITS.particles)
      throw field.error(`there are ${count} numbers`, `Give at most ${LIMITS.particles} poses`);
  }),
];

/** The numbers of each pose. */
function rowsOf(array: NumpyArray, field: Field): number[][] {
  const { shape } = array;
  if (sizeOf(shape) === 0) return [];
  if (poseDimensions(shape) === 0)
    throw field.error(`its shape is (${shape.join(', ')})`, "Give N×4×4 transforms, or GraspNet's N×17");
  const width = sizeOf(shape.slice(-poseDimensions(shape)));
  const count = sizeOf(shape) / width;
  const { data, type } = array;
  // A file that is cut short is refused as that.
  const isWhole = data instanceof Uint8Array && data.length >= Number(type[1]) * sizeOf(shape);
  if (count > LIMITS.particles && isWhole)
    throw field.error(`there are ${count} poses`, `Give at most ${LIMITS.particles}`);
  const numbers = numbersOf(array, field);
  return Array.from({ length: numbers.length / width }, (_, row) =>
    numbers.slice(row * width, (row + 1) * width),
  );
}

function nameOfSegment(key: unknown, field: Field): string {
  if (key instanceof NumpyArray && key.shape.length === 0) return `${numbersOf(key, field)[0]}`;
  return typeof key === 'string' || typeof key === 'number' ? `${key}` : '?';
}

/** The arrays in a pickled dictionary or list, by their keys. A plain array is one, with no name. */
function segmentsIn(bytes: Uint8Array, field: Field): Map<string, NumpyArray> {
  const array = arrayIn(bytes, field);
  if (!array.type.startsWith('O') || !(array.data instanceof Uint8Array)) return new Map([['', array]]);
  const pickled = readPickle(array.data, field);
  const items: unknown[] =
    pickled instanceof NumpyArray && Array.isArray(pickled.data) ? pickled.data : [pickled];
  const entries: [unknown, unknown][] = items[0] instanceof Map ? [...items[0]] : [...items.entries()];
  const segments = new Map<string, NumpyArray>();
  let total = 0;
  for (const [key, value] of entries) {
    const name = nameOfSegment(key, field);
    if (Array.isArray(value) && value.length === 0) continue;
    if (!(value instanceof NumpyArray) || segments.has(name))
      throw field.error(
        'its pickled objects are not one array for each segment',
        'Save N×4×4 transforms with np.save',
      );
    segments.set(name, value);
    total += sizeOf(value.shape);
  }
  // A pickle can list one array any number of times.
  if (total > 17 * LIMITS.particles)
    throw field.error(`there are ${total} numbers`, `Give at most ${LIMITS.particles} poses`);
  return segments;
}

/** Of all the segments in turn, or of the one that is `wanted`. */
function planOf(
  poses: Uint8Array,
  widths: Uint8Array | undefined,
  wanted: string | undefined,
  field: Field,
): Plan {
  const segments = segmentsIn(poses, field);
  const widthsBySegment = widths && segmentsIn(widths, field);
  if (wanted !== undefined && !segments.has(wanted))
    throw field.error(
      `it has no segment "${wanted}"`,
      segments.has('') ? 'Leave it out of the key' : `Use one of ${listNames([...segments.keys()])}`,
    );
  const chosen = [...segments]
    .filter(([name]) => wanted === undefined || name === wanted)
    .map(([name, array]) => {
      const rows = rowsOf(array, name === '' ? field : field.at(name));
      const ofSegment = widthsBySegment?.get(name);
      const openings = ofSegment ? numbersOf(ofSegment, field) : [];
      if (ofSegment && openings.length !== rows.length)
        throw field.error(
          `there are ${openings.length} openings for ${rows.length} poses`,
          'Save one for each',
        );
      return { name, rows, openings: rows.map((_, i): number | undefined => openings[i]) };
    })
    .filter(({ rows }) => rows.length > 0);
  return {
    rows: chosen.flatMap(({ rows }) => rows),
    openings: chosen.flatMap(({ openings }) => openings),
    segments: chosen.map(({ name, rows }) => ({ name, count: rows.length })),
    describe: (row) => `row ${row}`,
  };
}

/** `key` picks a segment, if it has any. */
export const readNpy = (bytes: Uint8Array, key: string | undefined, field: Field): Plan =>
  planOf(bytes, undefined, arrayIn(bytes, field).type.startsWith('O') ? key : undefined, field);

/** `given` is the name of an array, with that of a segment after a slash. */
export async function readNpz(bytes: Uint8Array, given: string | undefined, field: Field): Promise<Plan> {
  const { names, bytesOf: arrayOf } = await openArchive(bytes, field);
  const [key, segment] = given === undefined || names.includes(given) ? [given] : given.split('/', 2);
  if (key !== undefined && !names.includes(key))
    throw field.error(`it has no array "${key}"`, suggest(key, names));

  function mayHoldPoses(name: string): boolean {
    const array = arrayOf(name);
    if (!startsWith(array, NPY_MAGIC)) return false;
    const { type, shape } = arrayIn(array, field.at(name));
    return type.startsWith('O') || poseDimensions(shape) > 0;
  }
  const named = key ?? USUAL_KEYS.find((name) => names.includes(name));
  if (named === undefined && names.length > MAX_SEARCHED)
    throw field.error(`it has ${names.length} arrays, which are too many to search`, 'Name one with key');
  const found = named === undefined ? names.filter(mayHoldPoses) : [named];
  if (found.length === 1) {
    const widths = OPENING_KEYS.find((name) => names.includes(name));
    const plan = planOf(
      arrayOf(found[0]),
      widths === undefined ? widths : arrayOf(widths),
      segment,
      field.at(found[0]),
    );
    return found[0] === IN_CAMERA ? { ...plan, convention: 'contact-graspnet', isInCamera: true } : plan;
  }
  throw found.length === 0
    ? field.error(
        `none of its arrays (${listNames(names)}) holds poses`,
        "Give N×4×4 transforms, or GraspNet's N×17",
      )
    : field.error(`several of its arrays may hold poses (${listNames(found)})`, 'Name one with key');
}
