/** Runs routines in the plain interpreter: a world at a time, an item at a time, in double precision. */

import type { ArrayRange, BatchRunner } from '../../engine/kernel/backend.ts';
import { type Binding, startOf } from '../../engine/kernel/binding.ts';
import { Interpreter, type Memory, memoryOf } from '../../engine/kernel/evaluate.ts';
import { type ArrayInfo, LANES, runSchedule, statementsIn } from '../../engine/kernel/ir.ts';
import type { RoutineProgram } from '../../engine/kernel/routine.ts';

/** The host sends and expects single-precision words, in which an integer is its bits. Here it is its value. */
class WordConverter {
  private readonly integerFields = new Map<ArrayInfo, Set<number>>();

  constructor(
    private readonly program: RoutineProgram,
    private readonly binding: Binding,
  ) {
    for (const statement of statementsIn(program.procedures.flatMap(({ body }) => body))) {
      if (!('address' in statement)) continue;
      const { array, field } = statement.address;
      if (('result' in statement ? statement.result : statement.value).type !== 'int') continue;
      this.integerFields.set(array, (this.integerFields.get(array) ?? new Set<number>()).add(field));
    }
  }

  write({ particles }: Memory, array: ArrayInfo, floats: Float32Array): void {
    const integers = new Int32Array(floats.buffer, floats.byteOffset, floats.length);
    const start = startOf(this.program, this.binding, array);
    for (let word = 0; word < floats.length; word++)
      particles[start + word] = (this.isInteger(array, word) ? integers : floats)[word];
  }

  read({ particles }: Memory, [{ info }, records]: ArrayRange): Float32Array {
    const floats = new Float32Array(records * info.stride);
    const integers = new Int32Array(floats.buffer);
    const start = startOf(this.program, this.binding, info);
    for (let word = 0; word < floats.length; word++)
      (this.isInteger(info, word) ? integers : floats)[word] = particles[start + word];
    return floats;
  }

  private isInteger(array: ArrayInfo, word: number): boolean {
    const field = (array.blocked ? Math.floor(word / LANES) : word) % array.stride;
    return this.integerFields.get(array)?.has(field) ?? false;
  }
}

function runWorld(program: RoutineProgram, binding: Binding, memory: Memory, goal: number) {
  const interpreter = new Interpreter(program, binding, memory);
  const flags = startOf(program, binding, program.flags);
  return runSchedule(
    program.schedule,
    (flag) => memory.world[flags + flag],
    (pass, round) => {
      const { procedure, span } = program.passes[pass];
      const [[from], [to]] = span ? interpreter.call(span, [[round]]) : [[goal], [goal + 1]];
      for (let argument = from; argument < to; argument++) interpreter.call(procedure, [[argument]]);
    },
  );
}

export const openEvaluator = (program: RoutineProgram): BatchRunner => ({
  capacity: () => 1,
  run({ binding, inputs }, use) {
    const { inputSize, outputSize } = binding;
    const converter = new WordConverter(program, binding);
    const worlds = Array.from({ length: inputs.length / inputSize }, (_, i) =>
      memoryOf(binding, inputs.subarray(i * inputSize, (i + 1) * inputSize)),
    );
    return use({
      write: (world, { info }, words) => converter.write(worlds[world], info, words),
      async advance(goal, signal) {
        for (const memory of worlds)
          for (const _ of runWorld(program, binding, memory, goal)) signal?.throwIfAborted();
      },
      outputs: async () =>
        Float32Array.from(worlds.flatMap(({ world }) => [...world.subarray(0, outputSize)])),
      read: async (ranges) => worlds.map((memory) => ranges.map((range) => converter.read(memory, range))),
    });
  },
  dispose: async () => {},
});
