/** What the mesh readers share: a builder that validates, a line reader, and triangle strips. */

import { InputError } from '../../engine/errors.ts';
import { LIMITS } from '../../engine/limits.ts';
import { triangulate } from '../geometry/topology.ts';
import type { Mesh } from '../mesh.ts';

const EXPORT_AGAIN = 'Export or copy the mesh again';
/** Beyond this, the fifth powers in the inertia could overflow. A reading this large is damage, not a length. */
const LARGEST_COORDINATE = 1e30;

/** Collects what a reader finds and checks it, so that every format refuses the same faults in the same words. */
export class MeshBuilder {
  /** Names the place that is being read, such as `line 12`. It is called only for an error. */
  location: () => string = () => 'mesh';

  private readonly file: string | undefined;
  private readonly coordinates: number[] = [];
  private readonly triangles: number[] = [];
  /** Kept whole until the end, because a face may come before its vertices. */
  private readonly polygons: (readonly number[])[] = [];
  private triangleCount = 0;
  private highest = { index: -1, location: '' };

  constructor(file?: string) {
    this.file = file;
  }

  get vertexCount(): number {
    return this.coordinates.length / 3;
  }

  fault(problem: string, remedy = EXPORT_AGAIN, field = this.location()): InputError {
    return new InputError({ file: this.file, field, problem, remedy });
  }

  /** Whether a word stands for a coordinate that was not measured. A mesh has none. */
  isMissing(_word: string): boolean {
    return false;
  }

  addVertex(x: number, y: number, z: number): void {
    if (!(Math.abs(x) + Math.abs(y) + Math.abs(z) < LARGEST_COORDINATE)) {
      throw this.fault(
        `the vertex (${x}, ${y}, ${z}) is not a finite point`,
        'Correct or remove that vertex',
      );
    }
    this.coordinates.push(x, y, z);
  }

  /** Adds a polygon, whose vertices count from 0. A face with fewer than three corners has no area, and is skipped. */
  addFace(corners: readonly number[]): void {
    for (const index of corners) {
      if (!Number.isInteger(index) || index < 0) throw this.noSuchVertex(this.location());
      if (index >= this.vertexCount && index > this.highest.index)
        this.highest = { index, location: this.location() };
    }
    if (corners.length < 3) return;
    this.triangleCount += corners.length - 2;
    this.expectTriangles(this.triangleCount);
    if (corners.length === 3) this.triangles.push(corners[0], corners[1], corners[2]);
    else this.polygons.push(corners);
  }

  /** Refuses a count beyond the limit, so that a reader can do so before it starts. */
  expectTriangles(count: number): void {
    if (count <= LIMITS.triangles) return;
    throw this.fault(`there are more than ${LIMITS.triangles} triangles`, 'Simplify the mesh');
  }

  finish(): Mesh {
    if (this.highest.index >= this.vertexCount) throw this.noSuchVertex(this.highest.location);
    if (this.triangleCount === 0) {
      throw this.fault(
        'there are no faces, and so no volume',
        'Give a surface, or use the points as a shape of type cloud, with their viewpoint (--viewpoint)',
        'mesh',
      );
    }
    const vertices = new Float64Array(this.coordinates);
    const split = this.polygons.flatMap((polygon) => triangulate(vertices, polygon));
    return { vertices, triangles: new Uint32Array(this.triangles.concat(split)) };
  }

  private noSuchVertex(location: string): InputError {
    const problem = `a face names a vertex that is not among the ${this.vertexCount} given`;
    return this.fault(
      problem,
      'Correct the index, which counts from 1 in OBJ and from 0 elsewhere',
      location,
    );
  }
}

/** Steps through a text, a line of words at a time, and tells the builder which line a fault is on. */
export class Lines {
  private readonly lines: readonly string[];
  private readonly builder: MeshBuilder;
  private read = 0;

  constructor(text: string, builder: MeshBuilder) {
    this.lines = text.split(text.includes('\r') ? /(?<!\r)\r*\n|\r/ : '\n');
    this.builder = builder;
    builder.location = () => `line ${this.read}`;
  }

  /**
   * The words of the next line that has any, before a `#`. A final backslash joins the line after. A line that matches
   * `ignored` is passed over without being split.
   */
  next(ignored?: RegExp): string[] | undefined {
    let joined: string[][] | undefined;
    while (this.read < this.lines.length) {
      const line = this.lines[this.read++];
      if (!joined && ignored?.test(line)) continue;
      const comment = line.indexOf('#');
      const text = (comment < 0 ? line : line.slice(0, comment)).trim();
      const continues = text.endsWith('\\');
      const words = (continues ? text.slice(0, -1) : text).match(/\S+/g);
      if (words && !continues && !joined) return words;
      if (words) {
        joined ??= [];
        joined.push(words);
      }
      if (!continues && joined) return joined.flat();
    }
    return undefined;
  }

  /** The same, where the file has promised more. */
  expect(what: string): string[] {
    const words = this.next();
    if (words === undefined) throw this.builder.fault(`the file is truncated: it ends before ${what}`);
    return words;
  }

  number(word: string | undefined): number {
    if (word === undefined) throw this.builder.fault('the line is truncated: a number is missing');
    const value = Number(word);
    if (!Number.isNaN(value) || this.builder.isMissing(word)) return value;
    const remedy = /\d,\d/.test(word)
      ? 'Write decimals with a point, and spaces between numbers'
      : 'Correct it';
    throw this.builder.fault(`${JSON.stringify(word.slice(0, 40))} is not a number`, remedy);
  }

  count(word: string | undefined): number {
    const value = this.number(word);
    if (!Number.isInteger(value) || value < 0) throw this.builder.fault(`${word} is not a count`);
    return value;
  }

  /** Adds the vertex whose coordinates start at `words[first]`. */
  addVertex(words: readonly string[], first: number): void {
    this.builder.addVertex(
      this.number(words[first]),
      this.number(words[first + 1]),
      this.number(words[first + 2]),
    );
  }
}

/** The triangles of a strip, every second one turned so that all face the same way. An index of -1 starts anew. */
export function* stripFaces(indices: ArrayLike<number>): Generator<number[]> {
  let start = 0;
  for (let at = 0; at < indices.length; at++) {
    if (indices[at] === -1) start = at + 1;
    if (at < start + 2) continue;
    const [a, b, c] = [indices[at - 2], indices[at - 1], indices[at]];
    yield (at - start) % 2 === 0 ? [a, b, c] : [b, a, c];
  }
}

export function* fanFaces(indices: ArrayLike<number>): Generator<number[]> {
  for (let at = 2; at < indices.length; at++) yield [indices[0], indices[at - 1], indices[at]];
}

export function* listFaces(indices: ArrayLike<number>): Generator<number[]> {
  for (let at = 2; at < indices.length; at += 3) yield [indices[at - 2], indices[at - 1], indices[at]];
}

/** Rows of numbers, or the same run together in threes. */
export type NumberRows = ArrayLike<number> | ArrayLike<ArrayLike<number>>;

const isList = (value: unknown): value is ArrayLike<unknown> =>
  Array.isArray(value) || (ArrayBuffer.isView(value) && 'length' in value);

/** A mesh from arrays in memory. Faces given as rows may be polygons. */
export function meshFromArrays(vertices: NumberRows, faces: NumberRows): Mesh {
  const builder = new MeshBuilder();
  for (const row of rowsOf(vertices, 'vertices', builder)) {
    if (row.length !== 3) throw builder.fault(`a vertex has ${row.length} coordinates`, 'Give x, y and z');
    builder.addVertex(row[0], row[1], row[2]);
  }
  for (const row of rowsOf(faces, 'faces', builder)) {
    if (row.length < 3) throw builder.fault(`a face has ${row.length} corners`, 'Give at least three');
    builder.addFace(row);
  }
  return builder.finish();
}

function* rowsOf(list: unknown, field: string, builder: MeshBuilder): Generator<number[]> {
  const remedy = 'Give rows of numbers, or one flat array with three numbers for each';
  if (!isList(list)) throw builder.fault('this is not an array', remedy, field);
  const isFlat = !isList(list[0]);
  if (isFlat && list.length % 3 !== 0) {
    throw builder.fault(`its length, ${list.length}, is not a multiple of three`, remedy, field);
  }
  let at = 0;
  builder.location = () => `${field}[${at}]`;
  for (; at < list.length; at += isFlat ? 3 : 1) {
    const row = isFlat ? [list[at], list[at + 1], list[at + 2]] : list[at];
    const numbers = isList(row) ? Array.from(row) : [undefined];
    if (!numbers.every((value) => typeof value === 'number'))
      throw builder.fault('these are not numbers', remedy);
    yield numbers;
  }
}
