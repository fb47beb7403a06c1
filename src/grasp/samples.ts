/** Every sample of a grasp: as objects for a caller, and as rows of CSV. */

import { INPUT_PREFIX, numberCell, textCell } from '../../engine/io/csv.ts';
import { inputsOf } from '../../sampling/rare/estimate.ts';
import type { Write } from '../../scene/output.node.ts';
import { hardestUnintended, totalForce } from './contacts.ts';
import type { Evaluation, TrialIndex } from './evaluation.ts';
import type { Setup } from './model.ts';
import type { GraspSample } from './result.ts';
import { poseCells, poseColumns } from './result-text.ts';
import { succeeded } from './rules.ts';
import type { GraspTrial } from './trials.ts';

const MAGNITUDES = [
  'closedWidth',
  'clearance',
  'frictionUsed',
  'slip',
  'turn',
  'gripForce',
  'unintendedForce',
] as const;

export interface SampleListeners {
  readonly onSample?: ((sample: GraspSample) => unknown) | undefined;
  /** To a table of them. */
  readonly write?: Write | undefined;
}

/** Holds each grasp's trials until its step is certain, since a shorter one would replace them. */
export class SampleStream {
  private readonly pending = new Map<number, { trial: GraspTrial; sample: number }[]>();
  private readonly conditions: readonly string[];
  private hasHeader = false;

  constructor(
    private readonly evaluation: Evaluation,
    { rules }: Setup,
    private readonly listeners: SampleListeners,
  ) {
    this.conditions = rules.success?.conditions.map(({ name }) => name) ?? [];
  }

  add(trial: GraspTrial, { grasp, sample }: TrialIndex): void {
    const own = this.pending.get(grasp) ?? [];
    this.pending.set(grasp, own);
    own.push({ trial, sample });
  }

  discard(grasp: number): void {
    this.pending.delete(grasp);
  }

  /** Passes on what is held of some grasps, in order. */
  async flush(grasps: Iterable<number>): Promise<void> {
    const { onSample, write } = this.listeners;
    let text = this.hasHeader || !write ? '' : this.header();
    this.hasHeader = true;
    for (const grasp of grasps) {
      for (const { trial, sample } of this.pending.get(grasp) ?? []) {
        this.evaluation.options.signal?.throwIfAborted();
        const row = this.sampleOf(trial, grasp, sample);
        if (write) text += this.line(row);
        await onSample?.(row);
      }
      this.discard(grasp);
      await write?.(text);
      text = '';
    }
  }

  private sampleOf(trial: GraspTrial, grasp: number, index: number): GraspSample {
    const { status, outcome, success, grip, touches = [], slip, turn, inHand } = trial;
    const inputs = inputsOf(this.evaluation.model.parameters, this.evaluation.valuesOf(index));
    if (!outcome) return { grasp, index, status, inputs };
    const conditions = this.conditions.map((name, i) => [name, success?.values[i]]);
    return {
      ...{ grasp, index, status, outcome, succeeded: succeeded(trial) },
      ...(grip && {
        closedWidth: grip.closedWidth,
        clearance: grip.clearance,
        frictionUsed: grip.frictionUsed,
      }),
      ...{ slip, turn },
      gripForce: totalForce(touches, 'grip'),
      unintendedForce: hardestUnintended(touches),
      contacts: touches,
      inHand,
      ...(conditions.length > 0 && { conditions: Object.fromEntries(conditions) }),
      inputs,
    };
  }

  private header(): string {
    const inputs = this.evaluation.model.parameters.filter(({ source }) => source !== 'exact');
    const headings = [
      ...['grasp', 'sample', 'status', 'outcome', 'succeeded', ...MAGNITUDES, ...poseColumns('inHand.')],
      ...[...new Set(this.conditions)].map((name) => `success.${name}`),
      ...inputs.map(({ name }) => INPUT_PREFIX + name),
    ];
    return `${headings.map(textCell).join(',')}\n`;
  }

  private line(sample: GraspSample): string {
    const { grasp, index, status, outcome = '', inHand, conditions, inputs } = sample;
    const numbers = [
      inHand && Number(sample.succeeded),
      ...MAGNITUDES.map((key) => sample[key]),
      ...(inHand ? poseCells(inHand) : poseColumns('').map(() => undefined)),
      ...[...new Set(this.conditions)].map((name) => conditions?.[name]),
      ...Object.values(inputs),
    ];
    const cells = numbers.map((value) =>
      value !== undefined && Number.isFinite(value) ? numberCell(value) : '',
    );
    return `${[grasp, index, status, outcome, ...cells].join(',')}\n`;
  }
}
