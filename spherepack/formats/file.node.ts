import { stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { InputError } from '../../engine/errors.ts';
import { readInput } from '../../engine/io/job-files.node.ts';
import { LIMITS } from '../../engine/limits.ts';
import type { Mesh } from '../mesh.ts';
import { parseMesh } from './parse.ts';

export const readMeshBytes = (file: string): Promise<Uint8Array<ArrayBuffer>> =>
  readBytes(file, file, 'mesh');

export async function readMeshFile(file: string): Promise<Mesh> {
  const readNeighbour = (path: string) => readBytes(join(dirname(file), path), file, `buffer ${path}`);
  return parseMesh(file, await readMeshBytes(file), readNeighbour);
}

async function readBytes(path: string, file: string, field: string): Promise<Uint8Array<ArrayBuffer>> {
  const refuse = (problem: string, remedy: string): never => {
    throw new InputError({ file, field, problem, remedy });
  };
  const unreadable = ({ code }: NodeJS.ErrnoException) =>
    code === 'ENOENT' || code === 'ENOTDIR'
      ? refuse('the file does not exist', 'Check the path')
      : refuse(`the file cannot be read (${code})`, 'Check the path and its permissions');

  const status = await stat(path).catch(unreadable);
  if (!status.isFile()) refuse('this is a folder or a device, not a file', 'Give the path of a mesh file');
  if (status.size > LIMITS.meshBytes)
    refuse(`the file is larger than ${LIMITS.meshBytes / 1e6} MB`, 'Simplify the mesh');
  return new Uint8Array(await readInput(path, path === file ? 'mesh' : "mesh's buffer").catch(unreadable));
}
