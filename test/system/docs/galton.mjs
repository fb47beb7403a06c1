#!/usr/bin/env node
// Stands for `galton` in the docs' shell samples: the built command, with less to do.
const MOST_SAMPLES = 64;
const WORKER_MILLISECONDS = 4000;

const { argv } = process;
const [command, subject] = argv.slice(2);
const count = argv.indexOf('--samples') + 1;

if (count > 0) argv[count] = `${Math.min(Number(argv[count]), MOST_SAMPLES)}`;
else if (command === 'compare') argv.push('--samples', '512');
else if (argv.includes('--trials')) argv.push('--samples', '8');
else if (command === 'grasp' && !argv.includes('--replay') && !argv.includes('analytic'))
  argv.push('--samples', '8');
if (command === 'experiment' && subject) {
  if (argv.includes('--full')) argv.splice(argv.indexOf('--full'), 1);
  argv.push('--quick');
}
// A worker waits for ever. One that has not failed by then has started.
if (command === 'worker' && !process.env.GALTON_TEST_KEEP_WORKER)
  setTimeout(() => process.exit(0), WORKER_MILLISECONDS).unref();

await import('../../../dist/cli/main.js');
