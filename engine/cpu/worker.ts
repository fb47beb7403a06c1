/**
 * A worker of the thread pool, and the protocol that it speaks. It replies once when it has started, and then once to
 * each request, in order. It keeps the compiled code and the last binding that it was sent.
 */
import type { Binding, Job } from '../kernel/binding.ts';
import { Barrier, Cancellation } from './barrier.ts';
import {
  type CompiledRoutine,
  ProgramInstance,
  RoutineInstance,
  type Team,
  type WorldAddresses,
} from './instance.ts';
import { inSlices } from './slices.ts';

/** A program's module, or a routine. */
export type Executable = WebAssembly.Module | CompiledRoutine;

/** Worlds for a program, which travel with the request. The binding is sent only when it changes. */
export interface ProgramTask {
  readonly job: Job;
  readonly binding: Binding | undefined;
}

/** One thread's part in advancing the worlds of a routine, which lie in shared memory. */
export interface RoutineTask {
  readonly goal: number;
  readonly threadLocal: number;
  /** Each of these goes to whichever thread is free. */
  readonly wholeWorlds: readonly WorldAddresses[];
  /** The team then runs these together. */
  readonly sharedWorlds: readonly WorldAddresses[];
  readonly team: Omit<Team, 'barrier'>;
  /** The words of a `Barrier`. They also cancel the task, since a thread that waits there receives no messages. */
  readonly barrier: Int32Array<SharedArrayBuffer>;
}

interface Request {
  readonly id: number;
  /** Sent once. */
  readonly executable: Executable | undefined;
  readonly task: ProgramTask | RoutineTask;
}

/** A program's task is cancelled by a message, since most web pages may not share memory. */
export type Message = Request | { readonly cancel: number };

/** Asks for the bytes of some WebAssembly text. Only Node's workers answer it. */
export interface AssemblyRequest {
  readonly assemble: string;
}

/** The outputs of a program's task. There are none if it was cancelled, nor for a routine's. */
export type Reply = Float32Array<ArrayBuffer> | undefined;

/** The pool's end of a worker, as both Node and browsers have it. */
export interface WorkerHandle {
  send(message: Message | AssemblyRequest): void;
  /** Whether the worker keeps the process alive. */
  keepAlive(keeps: boolean): void;
  stop(): Promise<void>;
}

export interface WorkerEvents {
  reply(reply: unknown): void;
  crash(cause: Error): void;
  exit(): void;
}

function runRoutine(instance: RoutineInstance, task: RoutineTask): undefined {
  const { goal, threadLocal, wholeWorlds, sharedWorlds, team } = task;
  const barrier = new Barrier(task.barrier);
  function run(world: WorldAddresses, threads?: Team): void {
    for (const _ of instance.run(world, threadLocal, goal, threads)) barrier.throwIfCancelled();
  }
  for (let i = barrier.takeTicket(); i < wholeWorlds.length; i = barrier.takeTicket()) run(wholeWorlds[i]);
  for (const world of sharedWorlds) run(world, { ...team, barrier: () => barrier.wait(team.size) });
}

/** Returns the handler of messages. When that rejects, the worker must end. */
export function serve(
  post: (reply: Reply, transfer: ArrayBuffer[]) => void,
): (message: Message) => Promise<void> {
  const unfinished = new Map<number, AbortController>();
  let program: ProgramInstance;
  let routine: RoutineInstance;
  let binding: Binding;
  // Replies are matched by their order, so after a crash this stays rejected and no later request is answered.
  let queue = Promise.resolve();

  async function work({ executable, task }: Request, signal: AbortSignal): Promise<Reply> {
    if (executable && 'schedule' in executable) routine = new RoutineInstance(executable);
    else if (executable) program = new ProgramInstance(executable);
    if (!('job' in task)) return runRoutine(routine, task);
    binding = task.binding ?? binding;
    return inSlices(program.run(binding, task.job), signal);
  }

  post(undefined, []);
  return async (message) => {
    if ('cancel' in message) return unfinished.get(message.cancel)?.abort(new Cancellation());
    const controller = new AbortController();
    unfinished.set(message.id, controller);
    queue = queue.then(async () => {
      const outputs = await work(message, controller.signal).catch((error) => {
        if (error instanceof Cancellation) return undefined;
        throw error;
      });
      unfinished.delete(message.id);
      post(outputs, outputs ? [outputs.buffer] : []);
    });
    return queue;
  };
}
