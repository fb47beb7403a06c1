/** The arrays in a cloud's files, which are known by their contents, or in a document's lists. */

import { DELIMITERS, toNumber } from '../../engine/io/csv.ts';
import { decodeText } from '../../engine/io/text.ts';
import { LIMITS } from '../../engine/limits.ts';
import { AXES } from '../../engine/state.ts';
import { flatten } from '../../spherepack/cloud/points.ts';
import { MAX_POINTS } from '../../spherepack/cloud/view.ts';
import { MeshBuilder } from '../../spherepack/formats/builder.ts';
import { isMeshFormat, isSelfContained, parseMesh } from '../../spherepack/formats/parse.ts';
import { surfaceSampler } from '../../spherepack/geometry/samples.ts';
import { type Mesh, surfaceArea } from '../../spherepack/mesh.ts';
import { arrayIn, NPY_MAGIC, openArchive, startsWith, valuesOf, ZIP_MAGIC } from '../arrays/numpy.ts';
import { NumpyArray, readPickle } from '../arrays/pickle.ts';
import { Field, listNames, show } from '../field.ts';
import { sizeOf } from '../typed-arrays.ts';
import { isMissing, isPcd, readPcd } from './pcd.ts';

/** By rows. */
export interface NumberArray {
  readonly shape: readonly number[];
  readonly values: ArrayLike<number>;
  /** If it is from an image, the bits of each channel. */
  readonly bits?: number;
}

/** What a file or a list holds. A lone array has the name ''. */
export interface Source {
  readonly field: Field;
  readonly names: readonly string[];
  get(name: string): NumberArray;
}

/** A point may have a colour and a normal too. */
const MAX_NUMBERS = 4 * LIMITS.cloudPoints;

const sourceOf = (field: Field, arrays: Readonly<Record<string, NumberArray>>): Source => ({
  field,
  names: Object.keys(arrays),
  get: (name) => arrays[name],
});

const ofPoints = (values: ArrayLike<number>): NumberArray => ({ shape: [values.length / 3, 3], values });

function checkCount(count: number, field: Field): void {
  if (count > MAX_NUMBERS)
    throw field.error(`it has ${count} numbers`, `Give at most ${LIMITS.cloudPoints} points`);
}

const fromNumpy = (array: NumpyArray, field: Field): NumberArray => ({
  shape: array.shape,
  values: valuesOf(array, field, (count) => checkCount(count, field)),
});

/** Contact-GraspNet's inputs are a pickled dictionary of arrays. */
function npySource(bytes: Uint8Array, field: Field): Source {
  const array = arrayIn(bytes, field);
  if (!array.type.startsWith('O') || !(array.data instanceof Uint8Array))
    return sourceOf(field, { '': fromNumpy(array, field) });
  const pickled = readPickle(array.data, field);
  const [dictionary] =
    pickled instanceof NumpyArray && Array.isArray(pickled.data) ? pickled.data : [pickled];
  if (!(dictionary instanceof Map))
    throw field.error('its pickled objects are no dictionary of arrays', 'Save plain arrays with np.savez');
  const names = [...dictionary.keys()].filter(
    (name): name is string => typeof name === 'string' && dictionary.get(name) instanceof NumpyArray,
  );
  return { field, names, get: (name) => fromNumpy(dictionary.get(name), field.at(name)) };
}

/** Nested lists of numbers. `null` is a value that is missing, as JSON has no NaN. */
export function fromLists(lists: unknown, field: Field): NumberArray {
  const shape: number[] = [];
  for (let inner = lists; Array.isArray(inner) && shape.length < 4; inner = inner[0])
    shape.push(inner.length);
  if (shape.length === 0)
    throw field.error(`${show(lists)} is no file and no array`, 'Give a path, or rows of numbers');
  checkCount(sizeOf(shape), field);
  const values = new Float64Array(sizeOf(shape));
  let next = 0;
  function collect(item: unknown, level: number): void {
    if (level < shape.length) {
      if (!Array.isArray(item) || item.length !== shape[level])
        throw field.error('its rows are not all of one length', `Give ${shape[level]} entries in each`);
      for (const inner of item) collect(inner, level + 1);
    } else if (typeof item === 'number' || typeof item === 'boolean') values[next++] = Number(item);
    else if (item === null) values[next++] = Number.NaN;
    else throw field.error(`${show(item)} is not a number`, 'Give plain numbers, and state their units');
  }
  collect(lists, 0);
  return { shape, values };
}

/** Rows of numbers, as `np.savetxt` writes them or a spreadsheet does, perhaps below headings, of which x, y and z then count. */
export function fromText(text: string, field: Field): NumberArray {
  const lines = text.split(/[\r\n]+/).filter((line) => /^\s*[^#\s/]/.test(line) && /[^\s,;]/.test(line));
  if (lines.length > LIMITS.cloudPoints) checkCount(Infinity, field);
  const last = lines.at(-1)?.trim() ?? '';
  const delimiter = DELIMITERS.toReversed().find((known) => last.includes(known)) ?? ' ';
  const cellsOf = (line: string): string[] =>
    (delimiter === ' ' ? line.trim().split(/\s+/) : line.trim().split(delimiter)).map((cell) =>
      cell.trim().replaceAll('"', ''),
    );
  const isNumber = (cell: string): boolean => isMissing(cell) || !Number.isNaN(toNumber(cell, delimiter));
  const headings =
    lines.length > 1 && !cellsOf(lines[0]).some(isNumber) ? cellsOf(lines[0].toLowerCase()) : undefined;
  const rows = headings ? lines.slice(1) : lines;
  if (rows.length === 0) throw field.error('the file is empty', 'Save it again');
  const named = AXES.map((axis) => headings?.indexOf(axis) ?? -1);
  const columns = named.includes(-1)
    ? [...Array(cellsOf(rows[0]).findLastIndex((cell) => cell !== '') + 1).keys()]
    : named;
  checkCount(rows.length * columns.length, field);
  if (rows.length * columns.length > text.length)
    throw field.error('its rows are not all of one length', 'Save it again');
  const values = new Float64Array(rows.length * columns.length);
  rows.forEach((row, i) => {
    const cells = cellsOf(row);
    for (const [j, column] of columns.entries()) {
      const cell = cells[column] ?? '';
      if (!isNumber(cell))
        throw field.error(
          `row ${i + 1} has ${show(cell)} in place of a number`,
          'Give PLY, PCD, NumPy or PNG, or rows of numbers',
        );
      values[i * columns.length + j] = toNumber(cell, delimiter);
    }
  });
  return { shape: [rows.length, columns.length], values };
}

/** Takes a mesh file's vertices as they come, with those that were not measured, and needs no faces. */
class PointCollector extends MeshBuilder {
  private readonly points: number[] = [];
  private readonly corners: number[] = [];

  override isMissing = isMissing;

  override get vertexCount(): number {
    return this.points.length / 3;
  }

  override addVertex(x: number, y: number, z: number): void {
    if (this.points.push(x, y, z) > 3 * LIMITS.cloudPoints)
      throw this.fault(`there are more than ${LIMITS.cloudPoints} points`, 'Crop the cloud');
  }

  override addFace(corners: readonly number[]): void {
    for (let i = 2; i < corners.length; i++) this.corners.push(corners[0], corners[i - 1], corners[i]);
    this.expectTriangles(this.corners.length / 3);
  }

  override finish(): Mesh {
    return { vertices: Float64Array.from(this.points), triangles: Uint32Array.from(this.corners) };
  }
}

/** A mesh of one view may have large triangles, so it is sampled. */
function pointsOn(mesh: Mesh): NumberArray {
  if (!(surfaceArea(mesh) > 0) || mesh.vertices.length > 3 * MAX_POINTS) return ofPoints(mesh.vertices);
  const sample = surfaceSampler(mesh);
  return ofPoints(flatten(Array.from({ length: MAX_POINTS }, (_, i) => sample(i).point)));
}

const PNG_MAGIC = '\x89PNG';
const JPEG_MAGIC = '\xff\xd8\xff';

/** `name` is the file's, if it has one. */
export async function sourceIn(bytes: Uint8Array, name: string | undefined, field: Field): Promise<Source> {
  if (startsWith(bytes, NPY_MAGIC)) return npySource(bytes, field);
  if (startsWith(bytes, ZIP_MAGIC)) {
    const { names, bytesOf } = await openArchive(bytes, field);
    return { field, names, get: (key) => fromNumpy(arrayIn(bytesOf(key), field.at(key)), field.at(key)) };
  }
  if (startsWith(bytes, PNG_MAGIC)) {
    const { decodePng } = await import('../arrays/png.ts');
    const { rows, columns, channels, depth, data } = decodePng(bytes, field, 'numbers', LIMITS.cloudPoints);
    return sourceOf(field, { '': { shape: [rows, columns, channels], values: data, bits: depth } });
  }
  if (startsWith(bytes, JPEG_MAGIC))
    throw field.error('this is a JPEG image, which blurs depths and labels', 'Save it as PNG');
  const start = decodeText(bytes.subarray(0, 1024));
  if (isPcd(start)) {
    const { points, rows, viewpoint } = readPcd(bytes, field);
    return sourceOf(field, {
      points: rows > 1 ? { shape: [rows, points.length / 3 / rows, 3], values: points } : ofPoints(points),
      ...(viewpoint && { viewpoint: { shape: [3], values: viewpoint } }),
    });
  }
  const meshName = name && isMeshFormat(name) ? name : /^\s*ply\s/i.test(start) && 'cloud.ply';
  if (meshName && isSelfContained(meshName))
    return sourceOf(field, {
      points: pointsOn(await parseMesh(meshName, bytes, undefined, new PointCollector(name))),
    });
  // A flat array of labels comes as bytes too.
  if (name === undefined && bytes.includes(0))
    return sourceOf(field, { '': { shape: [bytes.length], values: bytes } });
  return sourceOf(field, { '': fromText(decodeText(bytes), field) });
}

/** The bytes of a file that a document names or holds, and the field that errors in them are about. */
export async function bytesOf(given: string | Uint8Array, directory: string, field: Field) {
  if (typeof given !== 'string') return { bytes: given, field };
  const { locate, readCloudFile } = await import('../files.node.ts');
  return {
    bytes: await readCloudFile(locate(given, directory)),
    field: Field.root(given).at(field.keys.at(-1) ?? 'file'),
  };
}

/** `given` is a path, a file's bytes, or lists. */
export async function openSource(given: unknown, directory: string, field: Field): Promise<Source> {
  if (typeof given !== 'string' && !(given instanceof Uint8Array))
    return sourceOf(field, { '': fromLists(given, field) });
  const file = await bytesOf(given, directory, field);
  return sourceIn(file.bytes, typeof given === 'string' ? given : undefined, file.field);
}

/** The first of the arrays with these usual names, in any case. */
export function findArray({ names, get }: Source, usual: readonly string[]): NumberArray | undefined {
  const name = usual
    .map((wanted) => names.find((own) => own.toLowerCase() === wanted))
    .find((found) => found !== undefined);
  return name === undefined ? undefined : get(name);
}

/** The same, or else the only one. */
export function mainArray(source: Source, usual: readonly string[]): NumberArray {
  const { names, get, field } = source;
  const found = findArray(source, usual) ?? (names.length === 1 ? get(names[0]) : undefined);
  if (found) return found;
  throw field.error(
    `its arrays are ${listNames(names.map(show)) || 'none'}`,
    `Name the one to read ${usual[0]}`,
  );
}
