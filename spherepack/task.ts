/** Slow work on a mesh, which any thread may do. */

/** Its input and output are anything that `structuredClone` copies. */
export interface Task<Input, Output> {
  /** By which a worker finds it among those in task-worker.node.ts. */
  readonly name: string;
  run(input: Input, signal?: AbortSignal): Output | Promise<Output>;
}

export interface Job<Input = unknown, Output = unknown> {
  readonly task: Task<Input, Output>;
  readonly input: Input;
  /** Jobs of one group run in order on one thread, where they share what they derive from their mesh. */
  readonly group: unknown;
  /** About how many triangles it works on. */
  readonly size: number;
  readonly signal?: AbortSignal | undefined;
}
