/** Does slow work on meshes once: from the cache if it is there, and otherwise on whichever core is free. */
import { cached } from '../engine/io/cache.ts';
import type { CacheKey } from '../engine/io/cache-key.ts';
import { triangleCount } from './mesh.ts';
import { type Repaired, type Solid, solidFrom } from './solid.ts';
import type { Job, Task } from './task.ts';

async function perform<Input, Output>(job: Job<Input, Output>): Promise<Output> {
  const done = globalThis.process?.versions?.node && (await (await import('./task-pool.node.ts')).offer(job));
  if (done) return done.output;
  job.signal?.throwIfAborted();
  return job.task.run(job.input, job.signal);
}

/** The key must cover all of the job's input. */
export const prepare = <Input, Output>(key: CacheKey, job: Job<Input, Output>): Promise<Output> =>
  cached(key, () => perform(job));

interface SolidInput<Settings> {
  readonly repaired: Repaired;
  readonly settings: Settings;
}

export type SolidTask<Settings, Output> = Task<SolidInput<Settings>, Output>;

/** What tells solids apart. The caps and the skin follow from the mesh. */
const identityOf = ({ hash, isSheet, volume }: Repaired): string => JSON.stringify([hash, isSheet, volume]);

/** A solid's tasks come one after another, and share its trees. */
let last: Repaired | undefined;

function solidFor(repaired: Repaired): Solid {
  if (!last || identityOf(last) !== identityOf(repaired)) last = repaired;
  return solidFrom(last);
}

/** A task that derives something from a solid, and from settings that JSON can hold. */
export const solidTask = <Settings, Output>(
  name: string,
  build: (solid: Solid, settings: Settings, signal?: AbortSignal) => Output | Promise<Output>,
): SolidTask<Settings, Output> => ({
  name,
  run: ({ repaired, settings }, signal) => build(solidFor(repaired), settings, signal),
});

export function prepareFrom<Settings, Output>(
  solid: Solid,
  task: SolidTask<Settings, Output>,
  settings: Settings,
  signal?: AbortSignal,
): Promise<Output> {
  const [input, group] = [{ repaired: solid.repaired, settings }, identityOf(solid)];
  return prepare([task.name, [group, settings]], {
    task,
    input,
    group,
    size: triangleCount(solid.mesh),
    signal,
  });
}
