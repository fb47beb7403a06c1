/** Runs an experiment by name, and writes its tables, figures and report. */

import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { InputError } from '../engine/errors.ts';
import { textCell } from '../engine/io/csv.ts';
import { asJob, checkOutputs } from '../engine/io/job-files.node.ts';
import { LIMITS } from '../engine/limits.ts';
import { optionField } from '../sampling/options.ts';
import { suggest } from '../scene/field.ts';
import { writeAtomically } from '../scene/output.node.ts';
import { integer, validate } from '../scene/validate.ts';
import { compareKeys } from '../src/compare/compare.ts';
import { digits } from '../src/report/format.ts';
import { callOf, type Page } from '../src/report/page.ts';
import { renderSvg } from '../src/report/svg.ts';
import { EXPERIMENTS, type Experiment } from './catalogue.ts';
import { type Check, CLAIM, type Conditions, type Findings, type Table } from './experiment.ts';

export interface ExperimentResult {
  readonly version: 1;
  readonly experiment: string;
  readonly checks: readonly Check[];
  readonly summary: Table;
  readonly files: readonly string[];
  readonly warnings: readonly string[];
  readonly seconds: { readonly prepare: number; readonly simulate: number };
}

/** Before any work, since some conditions are first used minutes into it. */
function checkConditions(name: string, { takes = [], minSamples }: Experiment, conditions: Conditions): void {
  for (const key of ['only', 'full', 'resolution', 'queue', 'queueTimeout'] as const)
    if (conditions[key] !== undefined && !takes.includes(key))
      throw optionField(key).error(`the experiment ${name} has no use for this`, 'Remove it');
  if (conditions.quick && conditions.full)
    throw optionField('full').error('a run cannot be quick too', 'Give one or the other');
  const keys = { ...compareKeys, ...(minSamples && { samples: integer(minSamples, LIMITS.samples) }) };
  for (const key of ['samples', 'seed', 'threads', 'resolution'] as const)
    validate(keys[key].optional(), conditions[key], optionField(key));
}

/** Names may come from the files of the data, and must stay text in a spreadsheet. */
export function csvOf(rows: Table): string {
  const columns = Object.keys(rows[0] ?? {});
  const cellOf = (value: string | number = ''): string =>
    typeof value === 'number' || /^-[\d.]+(e[-+]?\d+)?$/.test(value) ? `${value}` : textCell(value);
  return [columns, ...rows.map((row) => columns.map((column) => row[column]))]
    .map((cells) => cells.map((cell) => cellOf(cell)).join(','))
    .join('\n');
}

/** Runs an experiment, and writes its tables and figures. */
export async function runExperiment(name: string, conditions: Conditions): Promise<ExperimentResult> {
  const { out, report } = conditions;
  const experiment = EXPERIMENTS.get(name);
  if (!experiment) {
    const remedy = suggest(name, [...EXPERIMENTS.keys()]);
    throw new InputError({ field: 'experiment', problem: `there is none called "${name}"`, remedy });
  }
  checkConditions(name, experiment, conditions);
  await mkdir(out, { recursive: true }).catch(({ code }: NodeJS.ErrnoException) => {
    throw new InputError({
      field: 'options.out',
      problem: `${out} cannot be made (${code})`,
      remedy: 'Give another folder',
    });
  });

  if (report === undefined) return (await asJob(() => runAndWrite(name, experiment, conditions))).result;
  const { writeReport } = await import('../src/report/write.node.ts');
  return writeReport(report, async () => {
    const { result, figures } = await runAndWrite(name, experiment, conditions);
    return { result, page: pageOf(result, experiment.description, figures, conditions) };
  });
}

async function runAndWrite(
  name: string,
  experiment: Experiment,
  conditions: Conditions,
): Promise<{ result: ExperimentResult; figures: Findings['figures'] }> {
  const { out } = conditions;
  const started = performance.now();
  const { checks, tables, figures, warnings, prepareSeconds } = await (await experiment.load())(conditions);
  const texts = new Map(
    Object.entries(tables).map(([title, rows]) => [join(out, `${title}.csv`), csvOf(rows)]),
  );
  for (const [title, figure] of Object.entries(figures))
    texts.set(join(out, `${title}.svg`), await renderSvg(figure));
  const files = [...texts.keys()];
  checkOutputs(files.map((path) => ({ path, option: 'out' })));
  for (const [file, text] of texts) await writeAtomically(file, (write) => write(`${text}\n`));

  const seconds = {
    prepare: prepareSeconds,
    simulate: (performance.now() - started) / 1000 - prepareSeconds,
  };
  const result: ExperimentResult = {
    version: 1,
    experiment: name,
    checks,
    summary: tables.summary ?? [],
    files,
    warnings: [...new Set(warnings)],
    seconds,
  };
  return { result, figures };
}

/** The report of an experiment. */
export function pageOf(
  { experiment, checks, summary, files, warnings, seconds }: ExperimentResult,
  description: string,
  figures: Findings['figures'],
  conditions: Conditions,
): Page {
  const rows = checks.map(({ name, measured, expected, holds }) => {
    const [yes, no] = name.startsWith(CLAIM) ? ['reproduced', 'NOT REPRODUCED'] : ['holds', 'FAILS'];
    return [name, measured, expected, holds ? yes : no];
  });
  const charts = Object.entries(figures).map(([caption, figure]) => ({ caption, figure }));
  return {
    title: `Experiment ${experiment}`,
    headlines: [
      ['checks that hold', `${checks.filter(({ holds }) => holds).length} of ${checks.length}`],
      ['time', `${digits(seconds.prepare + seconds.simulate)} s`],
      ['seed', `${conditions.seed}`],
    ],
    sections: [
      {
        heading: 'Checks',
        notes: [description],
        tables: [[['check', 'measured', 'expected', ''], ...rows]],
      },
      { heading: 'Figures', charts, hasLargeCharts: true },
      { heading: 'Summary', tables: [[Object.keys(summary[0] ?? {}), ...summary.map(Object.values)]] },
      {
        heading: 'To reproduce',
        notes: [`The full tables and the figures are in ${files.join(', ')}.`],
        listings: [callOf('experiment', experiment, conditions)],
      },
    ],
    warnings,
  };
}
