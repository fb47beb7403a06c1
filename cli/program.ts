/** The command line, on the thread that `main.ts` starts. */

import { workerData } from 'node:worker_threads';
import { Command, CommanderError } from 'commander';
import { GaltonError, InputError } from '../engine/errors.ts';
import { maskCredentials } from '../engine/io/credentials.ts';
import { watchTemporaries } from '../scene/output.node.ts';
import { GALTON_VERSION } from '../src/remote/version.node.ts';
import { noteCommandLine } from '../src/report/command-line.ts';
import { flagOf } from '../src/report/flag.ts';
import { bopCommand } from './bop.ts';
import { calibrateCommand } from './calibrate.ts';
import { mergeCommand, workerCommand } from './cluster.ts';
import { compareCommand } from './compare.ts';
import { doctorCommand } from './doctor.ts';
import { experimentCommand } from './experiment.ts';
import { graspCommand } from './grasp.ts';
import { addExamples } from './help.ts';
import { EXIT_STATUS, type Invocation, interruption, notify } from './interrupt.ts';
import { packCommand } from './pack.ts';
import { runCommand, settleCommand } from './run.ts';
import { serveCommand } from './serve.ts';

/** Says what went wrong, and returns the exit status. An error that is not Galton's own is a bug, and is left to crash. */
function report(error: unknown): number {
  if (interruption.aborted) return EXIT_STATUS.interrupted;
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : EXIT_STATUS.badInput;
  if (!(error instanceof GaltonError)) throw error;
  process.stderr.write(`error: ${error.message.replace(/^options\.(\w+)/, (_, key) => flagOf(key))}\n`);
  return error instanceof InputError ? EXIT_STATUS.badInput : EXIT_STATUS.failure;
}

const program = new Command('galton')
  .description('Physics under uncertainty: a scene of distributions in, the distribution of outcomes out.')
  .version(GALTON_VERSION)
  .exitOverride();

const commands = [
  graspCommand(),
  runCommand(),
  compareCommand(),
  calibrateCommand(),
  bopCommand(),
  packCommand(),
  settleCommand(),
  experimentCommand(),
  serveCommand(),
  mergeCommand(),
  workerCommand(),
  doctorCommand(),
];
for (const command of commands) program.addCommand(command.exitOverride());
for (const command of [program, ...commands])
  addExamples(command.configureOutput({ outputError: (text, write) => write(maskCredentials(text)) }));

const { args, stdout, stderr }: Invocation = workerData;
Object.assign(process.stdout, stdout);
Object.assign(process.stderr, stderr);
program.hook('preAction', (_, command) => {
  if (command.opts().report !== undefined) noteCommandLine(args);
});
watchTemporaries((temporaries) => notify({ temporaries }));

process.exitCode = await program.parseAsync(args, { from: 'user' }).then(() => 0, report);
