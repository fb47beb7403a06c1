/** Keeps the pipelines of the last few runners for a while, since Dawn has no cache of shaders and a caller often comes back. */
import type { Program } from '../engine/kernel/ir.ts';
import type { Pipelines } from './pipelines.ts';

const KEPT = 4;
const IDLE_MILLISECONDS = 120_000;

/** The oldest is first. */
const idle = new Map<Pipelines, { readonly gpu: GPU; readonly timer: ReturnType<typeof setTimeout> }>();

function remove(pipelines: Pipelines): Pipelines {
  clearTimeout(idle.get(pipelines)?.timer);
  idle.delete(pipelines);
  return pipelines;
}

function destroyAllBut(kept: number): void {
  for (const pipelines of idle.keys()) if (idle.size > kept) remove(pipelines).device.destroy();
}

globalThis.process?.once?.('exit', () => destroyAllBut(0));

export function keepIdle(pipelines: Pipelines, gpu: GPU): void {
  pipelines.dropTables();
  const timer = setTimeout(() => remove(pipelines).device.destroy(), IDLE_MILLISECONDS);
  // A browser's timer is a number, and keeps nothing alive.
  timer.unref?.();
  idle.set(pipelines, { gpu, timer });
  destroyAllBut(KEPT);
}

export function takeIdle(program: Program, from: GPU): Pipelines | undefined {
  for (const [pipelines, { gpu }] of idle)
    if (pipelines.program === program && gpu === from && pipelines.monitor.lost === undefined)
      return remove(pipelines);
}
