import { optionField } from '../sampling/options.ts';
import { run, type Sample, type Scene } from '../src/index.ts';
import type { Conditions, Findings, Table } from './experiment.ts';

export type Row = Sample & Required<Pick<Sample, 'measures'>>;

/** Runs an experiment's scenes, and collects their warnings and the time spent preparing them. */
export class ExperimentRunner {
  readonly warnings: string[] = [];
  prepareSeconds = 0;

  constructor(readonly conditions: Conditions) {}

  get options() {
    const { backend, threads, signal } = this.conditions;
    return { backend, threads, signal };
  }

  /** Every recorded row of every sample. */
  async rows(label: string, scene: Scene, every?: number, samples = 1): Promise<Row[]> {
    this.conditions.announce(label);
    const rows: Row[] = [];
    const onSample = (sample: Sample): number => rows.push({ measures: {}, ...sample });
    const { warnings, seconds } = await run(scene, {
      ...this.options,
      seed: this.conditions.seed,
      samples,
      // No step-size control: the checks are of the engine at the timestep that each scene states.
      stepCheck: false,
      every,
      onSample,
    });
    this.warnings.push(...warnings.map((warning) => `${label}: ${warning}`));
    this.prepareSeconds += seconds.prepare;
    return rows;
  }
}

/** The parts of an experiment by name, in the order in which they run. */
export type Parts = Readonly<Record<string, (runner: ExperimentRunner) => Promise<Partial<Findings>>>>;

export function chosenParts(only: readonly string[], names: readonly string[]): readonly string[] {
  const unknown = only.find((name) => !names.includes(name));
  if (unknown !== undefined)
    throw optionField('only').error(`there is no part "${unknown}"`, `Give some of ${names.join(', ')}`);
  return only;
}

/** Runs the parts that `conditions.only` names, or else all of them. Tables of the same name are joined. */
export async function runParts(conditions: Conditions, parts: Parts): Promise<Findings> {
  const names = Object.keys(parts);
  const only = chosenParts(conditions.only ?? names, names);

  const runner = new ExperimentRunner(conditions);
  const found: Partial<Findings>[] = [];
  for (const name of names) if (only.includes(name)) found.push(await parts[name](runner));
  const tables: Record<string, Table> = {};
  for (const [title, rows] of found.flatMap((part) => Object.entries(part.tables ?? {})))
    tables[title] = [...(tables[title] ?? []), ...rows];
  return {
    checks: found.flatMap(({ checks = [] }) => checks),
    tables,
    figures: Object.assign({}, ...found.map(({ figures }) => figures)),
    warnings: [...runner.warnings, ...found.flatMap(({ warnings = [] }) => warnings)],
    prepareSeconds: found.reduce(
      (sum, { prepareSeconds = 0 }) => sum + prepareSeconds,
      runner.prepareSeconds,
    ),
  };
}
