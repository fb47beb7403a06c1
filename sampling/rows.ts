/** Trials as rows: objects for a caller, and CSV text. */

import { presentOf } from '../engine/grains.ts';
import { INPUT_PREFIX, numberCell, textCell } from '../engine/io/csv.ts';
import type { Model } from '../engine/model.ts';
import type { Sample } from '../engine/outcome.ts';
import { bodyStateAt, stateColumns } from '../engine/state.ts';
import { particleSetOf, recordedTimes, type Schedule, STATE_SIZE } from '../engine/world.ts';
import type { InputTable } from './inputs.ts';
import type { Trial } from './statistics.ts';

export class Rows {
  /** Of each row of a trial, in seconds. */
  readonly times: readonly number[];
  /** The parameters that differ from the scene's exact values. */
  private readonly recorded: readonly number[];
  /** Never empty: without an input column, the states would be read as inputs on replay. */
  private readonly written: readonly number[];
  private readonly weighted: boolean;

  constructor(
    private readonly model: Model,
    schedule: Schedule,
    inputs: InputTable | undefined,
  ) {
    this.times = recordedTimes(schedule);
    this.recorded = model.parameters.flatMap(({ source }, i) =>
      inputs?.layout.parameters.includes(i) || (source !== 'exact' && !inputs?.overrides(i)) ? [i] : [],
    );
    this.written =
      this.recorded.length > 0
        ? this.recorded
        : [model.parameters.findIndex(({ name }) => name === 'gravity.z')];
    this.weighted = inputs?.layout.weight !== undefined;
  }

  sample({ index, weight, values, rollout }: Trial, row: number): Sample {
    const { bodies, parameters } = this.model;
    const stateOf = (body: number) => bodyStateAt(rollout.states, (row * bodies.length + body) * STATE_SIZE);
    return {
      index,
      time: this.times[row],
      status: rollout.status,
      weight,
      inputs: Object.fromEntries(this.recorded.map((i) => [parameters[i].name, values[i]])),
      bodies: Object.fromEntries(bodies.map(({ name }, body) => [name, stateOf(body)])),
      ...this.measured(rollout, row),
    };
  }

  private measured(
    { measures: taken, particles, surfaces }: Trial['rollout'],
    row: number,
  ): Pick<Sample, 'measures' | 'particles' | 'surfaces'> {
    const { measures } = this.model;
    const particleSet = particleSetOf(this.model);
    if (!taken) return {};
    const named = {
      measures: Object.fromEntries(measures.map(({ name }, i) => [name, taken[row * measures.length + i]])),
    };
    if (!particleSet || !particles || row < this.times.length - 1) return named;
    const parts = presentOf(particleSet, particles).map((own, i) => [particleSet.species[i].name, own]);
    const meshes = surfaces?.map((surface, i) => [particleSet.species[i].name, surface]);
    return {
      ...named,
      particles: Object.fromEntries(parts),
      ...(meshes && { surfaces: Object.fromEntries(meshes) }),
    };
  }

  header(): string {
    const inputs = this.written.map((i) => INPUT_PREFIX + this.model.parameters[i].name);
    const columns = [
      'sample',
      'time',
      'status',
      ...stateColumns(this.model.bodies),
      ...this.model.measures.map(({ name }) => name),
      ...inputs,
    ];
    return `${[...columns, ...(this.weighted ? ['weight'] : [])].map(textCell).join(',')}\n`;
  }

  line(trial: Trial, row: number): string {
    return `${this.cells(trial, row, String).join(',')}\n`;
  }

  /** `stateCell` writes a finite number of a state or a measure. */
  cells({ index, weight, values, rollout }: Trial, row: number, stateCell = numberCell): string[] {
    const { status, states, measures = [] } = rollout;
    const cells = [`${index}`, `${this.times[row]}`, status];
    for (const numbers of [states, measures]) {
      const width = numbers.length / this.times.length;
      for (let i = row * width; i < (row + 1) * width; i++)
        cells.push(Number.isFinite(numbers[i]) ? stateCell(numbers[i]) : '');
    }
    for (const parameter of this.written) cells.push(numberCell(values[parameter]));
    if (this.weighted) cells.push(numberCell(weight));
    return cells;
  }
}
