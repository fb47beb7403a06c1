import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import Papa from 'papaparse';
import { renderSvg } from '../report/plot.ts';
import { writeAtomically } from '../scene/output.node.ts';
import { suggest } from '../scene/suggest.ts';
import { InputError } from '../src/errors.ts';
import { EXPERIMENTS } from './catalogue.ts';
import type { Check, Conditions, Table } from './experiment.ts';

export interface ExperimentResult {
  readonly version: 1;
  readonly experiment: string;
  readonly checks: readonly Check[];
  readonly summary: Table;
  readonly files: readonly string[];
  readonly warnings: readonly string[];
  readonly seconds: { readonly prepare: number; readonly simulate: number };
}

/** Runs an experiment, and writes its tables and figures into the folder `out`. */
export async function conduct(name: string, conditions: Conditions, out: string): Promise<ExperimentResult> {
  const experiment = EXPERIMENTS.get(name);
  if (!experiment) {
    const remedy = suggest(name, [...EXPERIMENTS.keys()]);
    throw new InputError({ field: 'experiment', problem: `there is none called "${name}"`, remedy });
  }
  await mkdir(out, { recursive: true }).catch(({ code }: NodeJS.ErrnoException) => {
    throw new InputError({
      field: 'options.out',
      problem: `${out} cannot be made (${code})`,
      remedy: 'Give another folder',
    });
  });

  const started = performance.now();
  const { checks, tables, figures, warnings, prepareSeconds } = await (await experiment.load())(conditions);
  const files: string[] = [];
  async function save(file: string, text: string): Promise<void> {
    files.push(join(out, file));
    await writeAtomically(join(out, file), (write) => write(`${text}\n`));
  }
  for (const [title, rows] of Object.entries(tables))
    await save(`${title}.csv`, Papa.unparse([...rows], { newline: '\n' }));
  for (const [title, figure] of Object.entries(figures)) await save(`${title}.svg`, await renderSvg(figure));

  const seconds = {
    prepare: prepareSeconds,
    simulate: (performance.now() - started) / 1000 - prepareSeconds,
  };
  return {
    version: 1,
    experiment: name,
    checks,
    summary: tables.summary ?? [],
    files,
    warnings: [...new Set(warnings)],
    seconds,
  };
}
