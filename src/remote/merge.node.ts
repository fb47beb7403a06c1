/** Checks that some shards make one whole run, and puts them together. */

import { InputError } from '../../engine/errors.ts';
import { deviceAmong } from '../../engine/kernel/backend.ts';
import type { SampledOutcome } from '../../engine/outcome.ts';
import type { GraspResult } from '../grasp/result.ts';
import { textOf } from '../grasp/result-text.ts';
import { withTableOrResult } from '../run/handle.ts';
import { mergeGraspShards } from './grasps.node.ts';
import { type MergeOptions, partOf, type Sharded } from './options.ts';
import { mergeSceneShards } from './scenes.node.ts';
import { openShard, type ShardFile, shardError } from './shard.node.ts';

const MAX_NAMED = 20;

const identityOf = ({ run, count }: ShardFile): Readonly<Record<string, unknown>> => ({
  ...run,
  shards: count,
});

/** A hash is cut to what a person can compare. */
const shown = (value: unknown): string => `${value ?? 'none'}`.replace(/^([\da-f]{8})[\da-f]{56}$/, '$1…');

/** Shards are compared with the majority, so that the error names the odd one. */
function checkSameRun(shards: readonly ShardFile[]): void {
  const kinds = shards.map((shard) => JSON.stringify(identityOf(shard)));
  const counts = new Map<string, number>();
  for (const kind of kinds) counts.set(kind, (counts.get(kind) ?? 0) + 1);
  const [[commonest]] = [...counts].sort(([, a], [, b]) => b - a);
  const [usual, odd] = [shards[kinds.indexOf(commonest)], shards.find((_, i) => kinds[i] !== commonest)];
  if (!odd) return;
  const [own, others] = [identityOf(odd), identityOf(usual)];
  const differences = Object.keys({ ...own, ...others })
    .filter((key) => own[key] !== others[key])
    .map((key) => `${key}: ${shown(own[key])} against ${shown(others[key])}`);
  throw shardError(
    odd.name,
    `this is of another run than ${usual.name} (${differences.join('; ')})`,
    'Run all shards with the same Galton, files and options',
  );
}

function inOrder(shards: readonly ShardFile[]): ShardFile[] {
  const [{ count, total }] = shards;
  const byIndex = new Map<number, ShardFile>();
  for (const shard of shards) {
    const { index, name, range } = shard;
    const earlier = byIndex.get(index);
    if (earlier)
      throw shardError(
        name,
        `this repeats shard ${index}/${count}, which is ${earlier.name}`,
        'Give each once',
      );
    if (index >= count || `${range}` !== `${partOf(shard, total).range}`)
      throw shardError(name, `this does not have the samples of shard ${index}/${count}`, 'Run it again');
    byIndex.set(index, shard);
  }
  const missing: string[] = [];
  for (let index = 0; index < count && missing.length < MAX_NAMED; index++)
    if (!byIndex.has(index)) missing.push(`${index}/${count}`);
  if (missing.length === 0) return shards.toSorted((a, b) => a.index - b.index);
  const more = count - shards.length - missing.length;
  const isOne = missing.length === 1;
  throw new InputError({
    field: 'shards',
    problem: `${missing.join(', ')}${more > 0 ? ` and ${more} more` : ''} ${isOne ? 'is' : 'are'} missing`,
    remedy: `Run ${isOne ? 'it' : 'them'} with --shard, which counts from 0, and give all ${count} files`,
  });
}

export async function mergeShards(
  sources: readonly (string | Sharded)[],
  { out, signal }: MergeOptions,
): Promise<SampledOutcome | GraspResult> {
  const started = performance.now();
  const given: ShardFile[] = [];
  for (const [i, source] of sources.entries())
    given.push(await openShard(source, typeof source === 'string' ? source : `shards[${i}]`, signal));
  checkSameRun(given);
  const shards = inOrder(given);

  const { command, seed } = shards[0].run;
  const { warnings: mixed, ...device } = deviceAmong(shards);
  const warningsAndSecondsOf = ({ warnings }: { readonly warnings: readonly string[] }) => ({
    warnings: [...warnings, ...mixed],
    seconds: {
      prepare: (performance.now() - started) / 1000,
      simulate: shards.reduce((sum, { seconds }) => sum + seconds, 0),
    },
  });
  return withTableOrResult<SampledOutcome | GraspResult>(out, async (write) => {
    if (command === 'run') {
      const summary = await mergeSceneShards(shards, write);
      return { version: 1, method: 'sample', ...device, seed, ...summary, ...warningsAndSecondsOf(summary) };
    }
    const fields = await mergeGraspShards(shards);
    const result: GraspResult = {
      version: 1,
      ...device,
      seed,
      method: 'sample',
      ...fields,
      ...warningsAndSecondsOf(fields),
    };
    await write?.(textOf(result, out ?? ''));
    return result;
  });
}
