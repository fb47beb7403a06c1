import { join } from 'node:path';
import { Command } from 'commander';
import { EXPERIMENTS } from '../experiments/catalogue.ts';
import { CLAIM, DEFAULT_DATA } from '../experiments/experiment.ts';
import type { ExperimentResult } from '../experiments/run.ts';
import type { QueueOptions } from '../src/remote/options.ts';
import { addQueueFlags } from './cluster.ts';
import { addCommonFlags, type CommonFlags, parseList, parseNumber } from './flags.ts';
import { interruption } from './interrupt.ts';
import { formatTable, printResult, significant } from './print.ts';

interface Flags extends CommonFlags, QueueOptions {
  readonly quick?: boolean;
  readonly full?: boolean;
  readonly only?: string[];
  readonly resolution?: number;
  readonly data?: string;
  readonly out?: string;
}

const cell = (value: string | number): string =>
  typeof value === 'number' && !Number.isInteger(value) ? significant(value, 3) : String(value);

/** For a check that fails, and for one that holds. */
const VERDICTS = { own: ['FAILS', 'holds'], claim: ['NOT REPRODUCED', 'reproduced'] };

function describeResult({ summary, checks, files }: ExperimentResult): string {
  const table = summary.map((row) => Object.values(row).map(cell));
  const verdicts = checks.map(({ name, measured, expected, holds }) => [
    name,
    cell(measured),
    expected,
    VERDICTS[name.startsWith(CLAIM) ? 'claim' : 'own'][Number(holds)],
  ]);
  return [
    ...(table.length > 0 ? [formatTable([Object.keys(summary[0]), ...table], 2)] : []),
    formatTable([['check', 'measured', 'expected', ''], ...verdicts]),
    `Wrote ${files.join(', ')}`,
  ].join('\n\n');
}

function list(json: boolean | undefined): void {
  const experiments = [...EXPERIMENTS].map(([name, { description }]) => ({ name, description }));
  printResult({ version: 1, experiments, warnings: [], seconds: { prepare: 0, simulate: 0 } }, json, () =>
    formatTable(experiments.map(Object.values), 2),
  );
}

export function experimentCommand(): Command {
  const command = new Command('experiment')
    .description('run a validation or benchmark, or list them')
    .argument('[name]', 'which to run');
  addQueueFlags(command, 'for paper: ');
  return addCommonFlags(command)
    .option('--quick', 'run a smaller version, in about a minute')
    .option('--full', "for paper: run the paper's whole grid, which takes days and resumes if interrupted")
    .option(
      '--only <parts>',
      'run only these parts, separated by commas; an unknown one lists them',
      parseList,
    )
    .option(
      '--resolution <n>',
      'for paper: how many Gaussians mixture and analytic split the inputs into',
      parseNumber,
    )
    .option(
      '--data <folder>',
      `where the meshes and measurements are (default: ${DEFAULT_DATA}; for paper, stand-ins)`,
    )
    .option('--out <folder>', 'where to write tables and plots (default: results/NAME)')
    .action(async (name: string | undefined, { json, out, quick = false, seed = 0, ...flags }: Flags) => {
      if (name === undefined) return list(json);
      const { runExperiment } = await import('../experiments/run.ts');
      const announce = (stage: string): boolean => process.stderr.write(`${name}: ${stage}\n`);
      const conditions = {
        ...flags,
        quick,
        seed,
        out: out ?? join('results', name),
        announce,
        signal: interruption,
      };
      printResult(await runExperiment(name, conditions), json, describeResult);
    });
}
