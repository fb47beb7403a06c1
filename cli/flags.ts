import { type Command, InvalidArgumentError, Option } from 'commander';
import { InputError } from '../engine/errors.ts';
import type { Observations } from '../src/index.ts';
import { flagOf } from '../src/report/flag.ts';

export interface CommonFlags {
  readonly json?: boolean;
  readonly seed?: number;
  readonly samples?: number;
  readonly threads?: number;
  readonly backend?: 'auto' | 'cpu' | 'gpu';
  readonly report?: string;
}

const WITH_REPORTS = ['pack', 'run', 'compare', 'grasp', 'calibrate', 'experiment'];

/** Ranges are left to the library, which checks them for every caller. */
export function parseNumber(text: string): number {
  const value = text.trim() === '' ? Number.NaN : Number(text);
  if (!Number.isFinite(value)) throw new InvalidArgumentError('Give a number, such as 100 or 1e6.');
  return value;
}

export const parseList = (text: string): string[] => text.split(',').map((item) => item.trim());

/** A command that does not sample still takes these flags, unlisted, so a script can pass one set to all. */
export function addCommonFlags(command: Command, { samples = true } = {}): Command {
  const sampling = [
    new Option('--samples <n>', 'how many worlds to simulate').argParser(parseNumber),
    new Option('--seed <n>', 'selects the random draws (default: 0)').argParser(parseNumber),
    new Option('--threads <n>', 'CPU threads (default: one for each core)').argParser(parseNumber),
    new Option('--backend <name>', 'where to simulate (default: auto)').choices(['auto', 'cpu', 'gpu']),
  ];
  for (const option of sampling) command.addOption(option.hideHelp(!samples));
  if (WITH_REPORTS.includes(command.name()))
    command.option('--report <file>', 'also write a report: one HTML file that opens offline');
  return command.option('--json', 'print one JSON document on standard output');
}

export const addStepFlags = (command: Command): Command =>
  command
    .option('--halvings <n>', 'how often to halve the timestep (default: as its error needs)', parseNumber)
    .option(
      '--step-check',
      "measure the step's error even with grains, fluids or cloth, or under impulse or penalty",
    )
    .option('--no-step-check', 'keep the timestep, and leave its error out of the error bars');

/**
 * For a `catch`: names the flag that was typed, in place of the field that it filled. In `fields`, inner ones come
 * last.
 */
export function blameFlags<Flags extends object>(
  flags: Flags,
  fields: { readonly [Key in keyof Flags]?: string },
): (error: unknown) => never {
  const typed = Object.entries(fields).filter(([key]) => flags[key as keyof Flags] !== undefined);
  return (error) => {
    if (!(error instanceof InputError) || error.file !== undefined) throw error;
    const [key] = typed.findLast(([, field]) => `${error.field}.`.startsWith(`${field}.`)) ?? [];
    throw key === undefined ? error : new InputError({ ...error, field: flagOf(key) });
  };
}

/** The argument of a command that simulates a scene, which a model file can stand in for. */
export const addSceneArgument = (command: Command): Command =>
  command
    .argument('<scene>', 'a YAML or JSON file, or with --duration an MJCF, URDF or xacro file')
    .option('--duration <time>', "simulate for this long, in place of the scene's duration");

export const addObserveFlags = (command: Command): Command =>
  command
    .option(
      '--observe <file>',
      'give the posterior for what was seen: a YAML or JSON file, or such a mapping in braces',
    )
    .option('--posterior-out <file>', 'write its weighted inputs as CSV, for another run from the same start')
    .option('--next-out <file>', 'or for one that starts where the bodies ended');

/** The value of `--observe` as the library takes it. */
export async function observationsOf(flag: unknown): Promise<{ observe?: Observations | string }> {
  if (typeof flag !== 'string') return {};
  if (!flag.trimStart().startsWith('{')) return { observe: flag };
  const { parseText } = await import('../scene/document.ts');
  return { observe: (await parseText(flag, '--observe')) as Observations };
}
