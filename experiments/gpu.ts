/**
 * Times the WebGPU adapter against the CPU backend, checks that they agree, and counts what each job asks of any adapter:
 * dispatches, waits, lines of shader and memory.
 */

import { findAdapter } from '../gpu/device.ts';
import { atLeast, atMost, type Check, type Conditions, type Findings } from './experiment.ts';
import { hostCost } from './gpu-host.ts';
import { type Checksum, FULL_BATCH, type Job, jobsOf, SIZES } from './gpu-jobs.ts';
import { coalescingOf, inlinedLinesOf, meter, PRIVATE_BYTES, privateBytesOf } from './gpu-profile.ts';
import { type Parts, runParts } from './runner.ts';
import { secondsOf } from './timing.ts';

/** The CPU's rate is taken from no more samples than these. */
const CPU_SAMPLES = 4096;
const WARM_UP_SAMPLES = 8;

const BOUNDS = { standardErrors: 4, lines: 5000, dispatchesPerStep: 100, waitsPerStep: 0.1 };

/** Their shaders compile in seconds even on a software adapter. */
const QUICK = ['throw', 'impulse'];

async function time(job: Job, backend: 'cpu' | 'gpu', samples: number) {
  const started = performance.now();
  const prepared = await job.prepare(backend);
  try {
    // The CPU's code is optimised only once it has run for a while.
    await prepared.run(backend === 'cpu' ? samples : Math.min(samples, WARM_UP_SAMPLES));
    const prepareSeconds = (performance.now() - started) / 1000;
    let [seconds, checksum]: [number, Checksum] = [0, { mean: Number.NaN, error: 0 }];
    const traffic = await meter(async () => {
      seconds = await secondsOf(async () => {
        checksum = await prepared.run(samples);
      });
    });
    return { rate: samples / seconds, prepareSeconds, checksum, traffic };
  } finally {
    await prepared.dispose();
  }
}

async function measure(name: string, job: Job, adapter: string): Promise<Partial<Findings>> {
  const cpu = await time(job, 'cpu', Math.min(job.samples, CPU_SAMPLES));
  const { rate, prepareSeconds, checksum, traffic } = await time(job, 'gpu', job.samples);
  const { program, worlds, threads, bytes } = traffic;
  const [privateBytes, lines, coalescing] = [privateBytesOf, inlinedLinesOf, coalescingOf].map((of) =>
    program ? of(program) : Number.NaN,
  );
  const [dispatchesPerStep, submissionsPerStep, waitsPerStep] = [
    traffic.dispatches,
    traffic.submissions,
    traffic.waits,
  ].map((count) => count / job.steps);
  const standardErrors =
    Math.abs(checksum.mean - cpu.checksum.mean) / Math.hypot(checksum.error, cpu.checksum.error);
  const checks: Check[] = [
    atMost(`${name}: standard errors between the backends`, standardErrors, BOUNDS.standardErrors),
    atMost(`${name}: private bytes a thread`, privateBytes, PRIVATE_BYTES),
    atMost(`${name}: lines of the longest shader, inlined`, lines, BOUNDS.lines),
  ];
  if (job.hasGrains)
    checks.push(
      atMost(`${name}: dispatches a step`, dispatchesPerStep, BOUNDS.dispatchesPerStep),
      atMost(`${name}: waits a step`, waitsPerStep, BOUNDS.waitsPerStep),
    );
  if (name === 'throw') checks.push(atLeast(`${name}: worlds in one batch`, worlds, FULL_BATCH));
  const speed = { rolloutsPerSecond: rate, timesCpu: rate / cpu.rate, prepareSeconds };
  const perStep = { dispatchesPerStep, submissionsPerStep, waitsPerStep };
  const memory = { bytesPerThread: Math.round(bytes / threads), privateBytes, coalescing };
  return {
    checks,
    tables: {
      summary: [{ job: name, adapter, samples: job.samples, ...speed }],
      demands: [{ job: name, ...perStep, threads, ...memory, lines }],
      agreement: [{ job: name, cpu: cpu.checksum.mean, gpu: checksum.mean, standardErrors }],
    },
    prepareSeconds,
  };
}

export async function gpu(conditions: Conditions): Promise<Findings> {
  const { name: adapter, software } = await findAdapter();
  const { quick, only = quick ? QUICK : undefined, announce } = conditions;
  const jobs = Object.entries(jobsOf(software || quick ? SIZES.small : SIZES.large, conditions));
  const parts = jobs.map(([name, jobOf]): [string, Parts[string]] => [
    name,
    async () => {
      announce(`${name}, on ${adapter}`);
      return measure(name, await jobOf(), adapter);
    },
  ]);
  const findings = await runParts(
    { ...conditions, only },
    { host: () => hostCost(conditions), ...Object.fromEntries(parts) },
  );
  const warnings = software ? [`${adapter} is a software adapter, so its times say nothing of a GPU's.`] : [];
  return { ...findings, warnings };
}
