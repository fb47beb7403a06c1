/** Reads each kind of file that a distribution can name, into the form that a document would give inline. */

import type { Field } from './field.ts';
import { locate } from './files.node.ts';
import { readSampleTable } from './sample-table.node.ts';

interface Spec {
  readonly file: string;
  readonly column?: string;
  readonly columns?: readonly string[] | Readonly<Record<string, string>>;
}

type Reader = (file: string, spec: Omit<Spec, 'file'>, field: Field) => Promise<unknown>;

/** A sample has the shape in which its columns are named: one, a list, or a quaternion's parts. */
const readSamples: Reader = async (file, { column = '', columns, ...others }) => {
  const { samples, weights } = await readSampleTable(file, columns ? Object.values(columns) : [column]);
  const parts = Object.keys(columns ?? {});
  const shaped = (row: readonly number[]) =>
    Array.isArray(columns) ? row : Object.fromEntries(parts.map((part, i) => [part, row[i]]));
  return { ...others, samples: columns ? samples.map(shaped) : samples.flat(), ...(weights && { weights }) };
};

const READERS = {
  samples: readSamples,
  empirical: (file, { columns }) => readSampleTable(file, columns && Object.values(columns)),
} satisfies Record<string, Reader>;

export const readReference = (
  kind: keyof typeof READERS,
  { file, ...spec }: Spec,
  directory: string,
  field: Field,
) => (READERS[kind] as Reader)(locate(file, directory), spec, field);
