/** Whether error bars hold the truth: against closed forms, against a shorter step, and against many more samples. */
import type { Conditions, Findings } from '../experiment.ts';
import { Laboratory } from '../laboratory.ts';
import { blockGrasps } from './block.ts';
import { closedForms } from './closed-forms.ts';
import { scannedGrasps } from './scans.ts';

export async function intervals(conditions: Conditions): Promise<Findings> {
  const laboratory = new Laboratory(conditions);
  const parts: Partial<Findings>[] = [];
  // The scans come first, so that missing data are found at once.
  for (const part of [scannedGrasps, closedForms, blockGrasps]) parts.push(await part(laboratory));
  return laboratory.findingsOf(parts);
}
