/** Chooses a mesh reader by extension, and reads OBJ, OFF and STL. */

import { decodeText } from '../../engine/io/text.ts';
import type { Mesh } from '../mesh.ts';
import { Lines, MeshBuilder } from './builder.ts';
import type { ReadNeighbour } from './gltf-container.ts';
import { readPly } from './ply.ts';

type Reader = (bytes: Uint8Array, builder: MeshBuilder, readNeighbour: ReadNeighbour) => void | Promise<void>;

const readGltf: Reader = async (...input) => (await import('./gltf.ts')).readGltf(...input);
const readCollada: Reader = async (bytes, builder) =>
  (await import('./collada.ts')).readCollada(bytes, builder);

/**
 * OBJ, STL, PLY and OFF are read by hand. The loaders of `three` split concave polygons as fans, round to single
 * precision, pass damage on as NaN without naming its place, and do not read OFF.
 */
const READERS = new Map<string, Reader>([
  ['obj', readObj],
  ['stl', readStl],
  ['ply', readPly],
  ['off', readOff],
  ['gltf', readGltf],
  ['glb', readGltf],
  ['dae', readCollada],
]);

export const formatOf = (file: string): string => file.slice(file.lastIndexOf('.') + 1).toLowerCase();

export const isMeshFormat = (file: string): boolean => READERS.has(formatOf(file));

/** Whether all of the mesh is in this one file. */
export const isSelfContained = (file: string): boolean => READERS.get(formatOf(file)) !== readGltf;

/** Files that have a mesh's name and cannot be read as one, such as a failed download. */
const NOT_MESHES = [
  { start: /^version https:\/\/git-lfs/, problem: 'this is a Git LFS pointer', remedy: 'Run `git lfs pull`' },
  { start: /^\s*<(!doctype|html)/i, problem: 'this is a web page', remedy: 'Download the raw file' },
  // This reaches past the free header of a binary STL file.
  {
    start: /^\0?([^\0]\0){50}/,
    problem: 'this is UTF-16 without a byte-order mark',
    remedy: 'Save it as UTF-8',
  },
  { start: /^\s*$/, problem: 'the file is empty', remedy: undefined },
];

/** The triangles in a file's content, as they stand there. The extension of `file`, in any case, gives the format. */
export async function parseMesh(
  file: string,
  bytes: Uint8Array,
  readNeighbour: ReadNeighbour = (path) => Promise.reject(new Error(`${path} cannot be read from here`)),
  builder = new MeshBuilder(file),
): Promise<Mesh> {
  const read = READERS.get(formatOf(file));
  if (read === undefined) {
    const extensions = [...READERS.keys()].map((extension) => `.${extension}`).join(', ');
    throw builder.fault(
      'the extension is not that of a known format',
      `Convert the mesh to one of ${extensions}`,
    );
  }
  const start = decodeText(bytes.subarray(0, 1024));
  const mismatch = NOT_MESHES.find((candidate) => candidate.start.test(start));
  if (mismatch !== undefined) throw builder.fault(mismatch.problem, mismatch.remedy);
  await read(bytes, builder, readNeighbour);
  return builder.finish();
}

/** A normal or a texture coordinate on one line. They are half of a scan's lines. */
const ATTRIBUTE = /^v[nt] [^\\]*$/;

/** Wavefront OBJ. Only `v` and `f` shape a solid; groups, materials, points and lines are skipped. */
function readObj(bytes: Uint8Array, builder: MeshBuilder): void {
  const lines = new Lines(decodeText(bytes), builder);
  // A corner is vertex/texture/normal. Vertices count from 1, or backwards from the latest.
  const vertexOf = (corner: string) => {
    const slash = corner.indexOf('/');
    const index = lines.number(slash < 0 ? corner : corner.slice(0, slash));
    return index < 0 ? builder.vertexCount + index : index - 1;
  };
  for (let words = lines.next(ATTRIBUTE); words !== undefined; words = lines.next(ATTRIBUTE)) {
    const keyword = words[0].toLowerCase();
    if (keyword === 'v') lines.addVertex(words, 1);
    if (keyword !== 'f') continue;
    if (words.length < 4) throw builder.fault('the face is truncated: it has fewer than three corners');
    builder.addFace(words.slice(1).map(vertexOf));
  }
}

/** The keyword, with the prefixes for texture, colour and normals. ModelNet runs the first count on to it. */
const KEYWORD = /^(?:ST)?C?N?OFF/i;

/** Geomview's Object File Format, as text. Whatever follows a vertex or a face on its line is skipped. */
function readOff(bytes: Uint8Array, builder: MeshBuilder): void {
  const lines = new Lines(decodeText(bytes), builder);
  const afterKeyword = lines.expect('its header').join(' ').replace(KEYWORD, '').trim();
  if (/^binary/i.test(afterKeyword)) throw builder.fault('binary OFF is not supported', 'Save it as text');
  const counts = afterKeyword === '' ? lines.expect('its counts') : afterKeyword.split(' ');
  const [vertices, faces] = [lines.count(counts[0]), lines.count(counts[1])];

  const promise = `the ${vertices} vertices and ${faces} faces that its header promises`;
  for (let vertex = 0; vertex < vertices; vertex++) lines.addVertex(lines.expect(promise), 0);
  for (let face = 0; face < faces; face++) {
    const words = lines.expect(promise);
    const size = lines.count(words[0]);
    if (words.length <= size)
      throw builder.fault(`the face is truncated: it lacks some of its ${size} corners`);
    builder.addFace(words.slice(1, size + 1).map((word) => lines.number(word)));
  }
}

/** Binary STL: 80 free bytes and a count, then for each facet a normal, three corners and two spare bytes. */
const HEADER_BYTES = 84;
const FACET_BYTES = 50;
const VECTOR_BYTES = 12;

/** STL, binary or text. The stored normals are often wrong, so only the order of the corners counts. */
function readStl(bytes: Uint8Array, builder: MeshBuilder): void {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength);
  const promised = bytes.length < HEADER_BYTES ? undefined : view.getUint32(HEADER_BYTES - 4, true);
  const held = (bytes.length - HEADER_BYTES) / FACET_BYTES;
  if (promised !== held && isText(bytes)) {
    readText(decodeText(bytes), builder);
    return;
  }
  builder.location = () => 'header';
  if (promised === undefined) throw builder.fault('the file is truncated: it ends within its header');
  if (promised > held) {
    throw builder.fault(
      `the file is truncated: it promises ${promised} triangles and holds ${Math.floor(held)}`,
    );
  }
  // A writer that streams its facets may never come back to fill in the count.
  readBinary(view, promised === 0 && Number.isInteger(held) ? held : promised, builder);
}

/** Binary headers may begin with `solid` too, but the numbers after them soon hold control characters. */
function isText(bytes: Uint8Array): boolean {
  const start = decodeText(bytes.subarray(0, 1024));
  return /^\s*(solid|facet|#)/i.test(start) && ![...start].some((character) => character < '\t');
}

function readBinary(view: DataView, count: number, builder: MeshBuilder): void {
  builder.expectTriangles(count);
  let facet = 0;
  builder.location = () => `triangle ${facet + 1}`;
  for (; facet < count; facet++) {
    for (let corner = 1; corner <= 3; corner++) {
      const at = HEADER_BYTES + facet * FACET_BYTES + corner * VECTOR_BYTES;
      builder.addVertex(
        view.getFloat32(at, true),
        view.getFloat32(at + 4, true),
        view.getFloat32(at + 8, true),
      );
    }
    builder.addFace([3 * facet, 3 * facet + 1, 3 * facet + 2]);
  }
}

function readText(text: string, builder: MeshBuilder): void {
  const lines = new Lines(text, builder);
  let corners: number[] = [];
  let isInSolid = false;
  for (let words = lines.next(); words !== undefined; words = lines.next()) {
    const keywords = words.map((word) => word.toLowerCase());
    // The rest of these lines is a name, which may be any word.
    if (/^(end ?)?solid/.test(keywords.slice(0, 2).join(' '))) {
      isInSolid = !keywords[0].startsWith('end');
      continue;
    }
    for (const [index, keyword] of keywords.entries()) {
      if (keyword === 'vertex') {
        corners.push(builder.vertexCount);
        lines.addVertex(words, index + 1);
      } else if (
        (keyword === 'endloop' || keyword === 'endfacet' || keyword === 'end') &&
        corners.length > 0
      ) {
        if (corners.length < 3) throw builder.fault('the facet has fewer than three corners');
        builder.addFace(corners);
        corners = [];
      }
    }
  }
  if (isInSolid || corners.length > 0)
    throw builder.fault('the file is truncated: it ends before "endsolid"');
}
