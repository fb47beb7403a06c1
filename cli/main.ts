#!/usr/bin/env node
import { existsSync, readFileSync } from 'node:fs';
import { Command, CommanderError } from 'commander';
import { flagOf } from '../reporting/flag.ts';
import { GaltonError, InputError } from '../src/errors.ts';
import { calibrateCommand } from './calibrate.ts';
import { compareCommand } from './compare.ts';
import { doctorCommand } from './doctor.ts';
import { experimentCommand } from './experiment.ts';
import { graspCommand } from './grasp.ts';
import { addExamples } from './help.ts';
import { INTERRUPTED, interruption } from './interrupt.ts';
import { mergeCommand } from './merge.ts';
import { packCommand } from './pack.ts';
import { runCommand } from './run.ts';
import { serveCommand } from './serve.ts';
import { settleCommand } from './settle.ts';
import { workerCommand } from './worker.ts';

const BAD_INPUT = 2;
const FAILURE = 1;

/** The manifest is one folder up from the sources, and two from the build. */
function packageVersion(): string {
  const near = new URL('../package.json', import.meta.url);
  const manifest = existsSync(near) ? near : new URL('../../package.json', import.meta.url);
  return JSON.parse(readFileSync(manifest, 'utf8')).version;
}

/** Says what went wrong, and returns the exit status. An error that is not Galton's own is a bug, and is left to crash. */
function report(error: unknown): number {
  if (interruption.aborted) return INTERRUPTED;
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : BAD_INPUT;
  if (!(error instanceof GaltonError)) throw error;
  process.stderr.write(`error: ${error.message.replace(/^options\.(\w+)/, (_, key) => flagOf(key))}\n`);
  return error instanceof InputError ? BAD_INPUT : FAILURE;
}

const program = new Command('galton')
  .description('Physics under uncertainty: a scene of distributions in, the distribution of outcomes out.')
  .version(packageVersion())
  .exitOverride();

const commands = [
  graspCommand(),
  runCommand(),
  compareCommand(),
  calibrateCommand(),
  packCommand(),
  settleCommand(),
  experimentCommand(),
  serveCommand(),
  mergeCommand(),
  workerCommand(),
  doctorCommand(),
];
for (const command of commands) program.addCommand(command.exitOverride());
for (const command of [program, ...commands]) addExamples(command);

// A reader such as `head` may stop early.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') throw error;
});

process.exitCode = await program.parseAsync().then(() => 0, report);
