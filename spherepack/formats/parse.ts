import type { Mesh } from '../mesh.ts';
import { MeshBuilder } from './builder.ts';
import type { ReadNeighbour } from './gltf-container.ts';
import { readObj } from './obj.ts';
import { readOff } from './off.ts';
import { readPly } from './ply.ts';
import { readStl } from './stl.ts';
import { decodeText } from './text.ts';

type Reader = (bytes: Uint8Array, builder: MeshBuilder, readNeighbour: ReadNeighbour) => void | Promise<void>;

const readGltf: Reader = async (...input) => (await import('./gltf.ts')).readGltf(...input);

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
]);

/** What is often found under a mesh's name when a download has gone wrong. */
const IMPOSTORS = [
  { start: /^version https:\/\/git-lfs/, problem: 'this is a Git LFS pointer', remedy: 'Run `git lfs pull`' },
  { start: /^\s*<(!doctype|html)/i, problem: 'this is a web page', remedy: 'Download the raw file' },
  { start: /^\s*$/, problem: 'the file is empty', remedy: undefined },
];

/** The triangles in a file's content, as they stand there. The extension of `file`, in any case, gives the format. */
export async function parseMesh(
  file: string,
  bytes: Uint8Array,
  readNeighbour: ReadNeighbour,
): Promise<Mesh> {
  const builder = new MeshBuilder(file);
  const read = READERS.get(file.slice(file.lastIndexOf('.') + 1).toLowerCase());
  if (read === undefined) {
    const extensions = [...READERS.keys()].map((extension) => `.${extension}`).join(', ');
    throw builder.fault(
      'the extension is not that of a known format',
      `Convert the mesh to one of ${extensions}`,
    );
  }
  const start = decodeText(bytes.subarray(0, 1024));
  const impostor = IMPOSTORS.find((candidate) => candidate.start.test(start));
  if (impostor !== undefined) throw builder.fault(impostor.problem, impostor.remedy);
  await read(bytes, builder, readNeighbour);
  return builder.finish();
}
