/** Reads each kind of file that a distribution can name, into the form that a document would give inline. */

import { quaternionAt } from '../engine/math/rotation.ts';
import { vectorAt } from '../engine/math/vector.ts';
import { checkDocument, openDocument } from './document.ts';
import { locate } from './files.node.ts';
import { readModelsInfo } from './poses/bop.ts';
import { readErrorModel } from './poses/error-model.ts';
import { ERROR_MODEL_VERSION, errorModel } from './poses/schema.ts';
import { readSampleTable } from './sample-table.node.ts';

interface Spec {
  readonly file: string;
  readonly object?: number;
  readonly column?: string;
  readonly columns?: readonly string[] | Readonly<Record<string, string>>;
}

type Reader = (file: string, spec: Omit<Spec, 'file'>) => Promise<unknown>;

/** A sample has the shape in which its columns are named: one, a list, or a quaternion's parts. */
const readSamples: Reader = async (file, { column = '', columns, ...others }) => {
  const { samples, weights } = await readSampleTable(file, columns ? Object.values(columns) : [column]);
  const parts = Object.keys(columns ?? {});
  const shaped = (row: readonly number[]) =>
    Array.isArray(columns) ? row : Object.fromEntries(parts.map((part, i) => [part, row[i]]));
  return { ...others, samples: columns ? samples.map(shaped) : samples.flat(), ...(weights && { weights }) };
};

const POSE_COLUMNS = ['x', 'y', 'z', 'qw', 'qx', 'qy', 'qz'];

const readHypotheses: Reader = async (file) => {
  const { samples, weights } = await readSampleTable(file, POSE_COLUMNS, ['score']);
  return samples.map((row, i) => ({
    position: vectorAt(row, 0),
    orientation: quaternionAt(row, 3),
    ...(weights && { weight: weights[i] }),
    ...(row.length > POSE_COLUMNS.length && { score: row.at(-1) }),
  }));
};

/** The whole result of `calibrate` will also do. */
const readErrorModelFile: Reader = async (file) => {
  const { data, root } = await openDocument(file, 'error model');
  const contents = Object(data).errorModel ?? data;
  if (!('components' in Object(contents)))
    throw root.error('this is not an error model', 'Give the file that galton calibrate --estimates wrote');
  const model = await checkDocument(
    { noun: 'error model', version: ERROR_MODEL_VERSION, schema: errorModel },
    contents,
    root,
  );
  // For its checks, while the file's name is at hand.
  readErrorModel(model, root);
  return model;
};

const readSymmetriesFile: Reader = async (file, { object = 0 }) => {
  const { data, root } = await openDocument(file, 'file of symmetries');
  return readModelsInfo(data, root)(object);
};

const READERS = {
  hypotheses: readHypotheses,
  errorModel: readErrorModelFile,
  symmetries: readSymmetriesFile,
  samples: readSamples,
  empirical: (file, { columns }) => readSampleTable(file, columns && Object.values(columns)),
} satisfies Record<string, Reader>;

export function readReference(kind: keyof typeof READERS, { file, ...spec }: Spec, directory: string) {
  const read: Reader = READERS[kind];
  return read(locate(file, directory), spec);
}
