/**
 * Procedures are compiled once and called. An ordinary TypeScript function used in a kernel is inlined
 * wherever it is called, which suits everything but large or shared code and changes of mode.
 */
import type { Mode, Procedure, Value } from './ir.ts';
import { type Fields, type GivenRecord, type Layout, type SymbolicRecord, struct } from './layout.ts';
import { currentMode, KernelError, newValue, record, traceProcedure } from './trace.ts';

export interface Callable<P extends Fields, Result> {
  (args: GivenRecord<P>): Result;
  /**
   * For a solo procedure that a lockstep loop calls in one place. A GPU may put off the calls of several iterations and run
   * them side by side, up to their first write to anything but scratch arrays, and from there in order. So neither the loop
   * nor that first part of a call may read what another call writes.
   */
  deferred(args: GivenRecord<P>): void;
  traced(): Procedure;
}

const NOTHING: Layout<void, void, void> = {
  types: [],
  flatten: () => [],
  assemble: () => {},
  encode: () => {},
  decode: () => {},
};

function define<P extends Fields, S, G>(
  definition: { readonly name: string; readonly mode: Mode; readonly wideArguments: boolean },
  parameters: P,
  result: Layout<S, G>,
  body: (args: SymbolicRecord<P>) => G,
): Callable<P, S> {
  const signature = struct(parameters);
  const traced = (): Procedure =>
    traceProcedure(definition, () => {
      const values = signature.types.map((type) => newValue(type, definition.wideArguments));
      return { parameters: values, results: result.flatten(body(signature.assemble(values))) };
    });

  function call(given: GivenRecord<P>, isDeferred: boolean): S {
    const callee = traced();
    const args = signature.flatten(given);
    checkCall(callee, args);
    if (isDeferred && (callee.mode !== 'solo' || currentMode() !== 'lockstep'))
      throw new KernelError(`only lockstep code can defer a call, and only of a solo procedure`);
    const results = result.types.map((type) => newValue(type, callee.mode === 'lockstep'));
    record({ kind: 'call', callee, args, results, isDeferred });
    return result.assemble(results);
  }
  const deferred = (given: GivenRecord<P>): void => void call(given, true);
  return Object.assign((given: GivenRecord<P>) => call(given, false), { deferred, traced });
}

function checkCall(callee: Procedure, args: readonly Value[]): void {
  const fail = (reason: string): never => {
    throw new KernelError(`${callee.name} ${reason}`);
  };
  if (currentMode() === 'items' && callee.mode === 'lockstep')
    fail('is lockstep and cannot be called by items');
  if (currentMode() === 'solo') {
    if (callee.mode === 'lockstep') fail('is lockstep and cannot be called from a solo procedure');
    if (args.some(({ wide }) => wide)) fail('cannot be given four items');
  } else if (callee.mode === 'solo' && callee.results.length > 0) {
    fail('returns a result, which only solo procedures can receive');
  }
  if (callee.mode === 'solo' && callee.results.some(({ wide }) => wide)) fail('cannot return four items');
}

/** The top of a program. Its arguments are the same for all worlds. */
export const entryPoint = <P extends Fields>(
  parameters: P,
  body: (args: SymbolicRecord<P>) => void,
): Pick<Callable<P, void>, 'traced'> =>
  define({ name: 'entry', mode: 'lockstep', wideArguments: false }, parameters, NOTHING, body);

/** Runs for a group of worlds at once. Its arguments may differ between them. */
export const lockstep = <P extends Fields>(
  name: string,
  parameters: P,
  body: (args: SymbolicRecord<P>) => void,
): Callable<P, void> => define({ name, mode: 'lockstep', wideArguments: true }, parameters, NOTHING, body);

/** Runs for one world at a time: called from lockstep code, once for each world that reaches the call. */
export const solo = <P extends Fields>(
  name: string,
  parameters: P,
  body: (args: SymbolicRecord<P>) => void,
): Callable<P, void> => define({ name, mode: 'solo', wideArguments: false }, parameters, NOTHING, body);

/** A solo procedure with a result, for other solo procedures to call. */
export const soloFunction = <P extends Fields, S, G>(
  name: string,
  parameters: P,
  result: Layout<S, G>,
  body: (args: SymbolicRecord<P>) => NoInfer<G>,
): Callable<P, S> => define({ name, mode: 'solo', wideArguments: false }, parameters, result, body);
