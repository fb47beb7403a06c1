/** JSON-RPC 2.0 over a byte stream, with one message on each line. binary.ts says how arrays may go beside one. */

import {
  createJSONRPCErrorResponse,
  isJSONRPCID,
  JSONRPCErrorCode,
  JSONRPCErrorException,
  type JSONRPCErrorResponse,
  type JSONRPCResponse,
  JSONRPCServer,
} from 'json-rpc-2.0';
import pLimit from 'p-limit';
import { BackendError, InputError } from '../../engine/errors.ts';
import { maskCredentials } from '../../engine/io/credentials.ts';
import { LIMITS } from '../../engine/limits.ts';
import { Field, suggest } from '../../scene/field.ts';
import { Attachments, asLists, withArrays } from './binary.ts';
import { type Message, messagesOf } from './messages.ts';
import type { Method } from './methods.ts';

const { ParseError, InvalidRequest, MethodNotFound, InvalidParams, InternalError } = JSONRPCErrorCode;
/** The Language Server Protocol's code. JSON-RPC has none. */
const REQUEST_CANCELLED = -32800;

export interface Bounds {
  /** The longest line, and the most bytes beside one. */
  readonly bytes: number;
  /** How many requests run at once, and how many lines may be unanswered before reading pauses. */
  readonly running: number;
  readonly waiting: number;
}

export const BOUNDS: Bounds = { bytes: LIMITS.messageBytes, running: 4, waiting: 1024 };

/** An id as JSON text. It passes through the library as that string, because a double cannot hold every 64-bit integer. */
type Id = string;

/** A request's own id, and the one in its `params`, which `cancel` takes. */
interface Ids {
  readonly own: Id | undefined;
  readonly target: Id | undefined;
}

interface Context extends Ids {
  readonly bytes: Message['bytes'];
}

type Replacer = (key: string, value: unknown) => unknown;

/** In valid JSON, this matches only at a key. */
const NUMERIC_ID = /("id"\s*:\s*)(-?\d[\d.eE+-]*)/g;

/** The message again with every numeric id as a string, if parsing would change any. */
function withIdsQuoted(line: string): unknown {
  const isChanged = [...line.matchAll(NUMERIC_ID)].some(([, , digits]) => String(Number(digits)) !== digits);
  return isChanged ? JSON.parse(line.replace(NUMERIC_ID, '$1"$2"')) : undefined;
}

/** `quoted` is the same object from `withIdsQuoted`. An id that is absent or of a wrong type gives nothing. */
function idOf(holder: unknown, quoted: unknown): Id | undefined {
  const { id } = Object(holder);
  if (typeof id === 'number' && typeof Object(quoted).id === 'string') return Object(quoted).id;
  return isJSONRPCID(id) ? JSON.stringify(id) : undefined;
}

function errorResponse(id: JSONRPCResponse['id'], error: unknown): JSONRPCErrorResponse {
  if (error instanceof JSONRPCErrorException)
    return createJSONRPCErrorResponse(id, error.code, error.message);
  if (!(error instanceof InputError))
    return createJSONRPCErrorResponse(
      id,
      InternalError,
      maskCredentials(error instanceof Error ? error.message : String(error)),
      error instanceof BackendError ? { name: error.name } : undefined,
    );
  const { file, field, problem, remedy } = error;
  return createJSONRPCErrorResponse(id, InvalidParams, error.message, { file, field, problem, remedy });
}

function serialize({ jsonrpc, id, ...outcome }: JSONRPCResponse, replacer?: Replacer): string {
  try {
    return `{"jsonrpc":"${jsonrpc}","id":${id},${JSON.stringify(outcome, replacer).slice(1)}`;
  } catch (error) {
    // A result can be longer than any string.
    return serialize(errorResponse(id, error));
  }
}

const refusal = (code: number, message: string, id: Id | null = null): string =>
  serialize(createJSONRPCErrorResponse(id, code, message));

function paramsWith(params: unknown, bytes: Message['bytes']): unknown {
  const field = Field.root().at('params');
  if (bytes === 'too many')
    throw field.error('its arrays are too large for one message', 'Send them in parts');
  return bytes ? withArrays(params, bytes, field) : params;
}

/** `signal` cancels every request. */
function createServer(
  methods: ReadonlyMap<string, Method>,
  running: number,
  signal?: AbortSignal,
): JSONRPCServer<Context> {
  const server = new JSONRPCServer<Context>({ errorListener: () => {} });
  const limit = pLimit(running);
  const active = new Map<AbortController, Id | undefined>();
  function cancel(matches: (id: Id | undefined) => boolean): boolean {
    const found = [...active].filter(([, id]) => matches(id));
    for (const [controller] of found) controller.abort();
    return found.length > 0;
  }

  for (const [name, method] of methods)
    server.addMethod(name, async (params, { own, bytes }) => {
      const controller = new AbortController();
      active.set(controller, own);
      try {
        return await limit(() => {
          controller.signal.throwIfAborted();
          return method(paramsWith(params, bytes), controller.signal);
        });
      } catch (error) {
        throw controller.signal.aborted
          ? new JSONRPCErrorException('The request was cancelled.', REQUEST_CANCELLED)
          : error;
      } finally {
        active.delete(controller);
      }
    });
  server.addMethod('cancel', (_, { target }) => target !== undefined && cancel((id) => id === target));
  server.handleMethodNotFound = ({ method }) => {
    const remedy = suggest(method, [...methods.keys(), 'cancel']);
    throw new JSONRPCErrorException(`There is no such method. ${remedy}.`, MethodNotFound);
  };
  server.mapErrorToJSONRPCErrorResponse = errorResponse;
  signal?.addEventListener('abort', () => cancel(() => true));
  return server;
}

/** How the arrays of a message came, and how those of its replies are to go. */
interface ArrayCodec {
  readonly bytes: Message['bytes'];
  readonly replacer: Replacer;
}

/** A notification gets no reply. */
async function answer(
  server: JSONRPCServer<Context>,
  request: unknown,
  quoted: unknown,
  { bytes, replacer }: ArrayCodec,
): Promise<string | undefined> {
  const { jsonrpc, id, method, params } = Object(request);
  const ids = { own: idOf(request, quoted), target: idOf(params, Object(quoted).params) };
  // The library accepts a method and an id of any type.
  if (jsonrpc !== '2.0' || typeof method !== 'string' || (id !== undefined && ids.own === undefined))
    return refusal(
      InvalidRequest,
      'Send {"jsonrpc": "2.0", "id": 1, "method": "grasp", "params": {…}}.',
      ids.own,
    );
  const response = await server.receive(
    { jsonrpc, method, params, ...(ids.own && { id: ids.own }) },
    { ...ids, bytes },
  );
  return response ? serialize(response, replacer) : undefined;
}

/** The pieces of the reply to one line, which together may be longer than any string. */
async function answerLine(
  server: JSONRPCServer<Context>,
  line: string,
  codec: ArrayCodec,
): Promise<string[]> {
  let message: unknown;
  try {
    message = JSON.parse(line);
  } catch (error) {
    // V8 quotes a piece of the line, which could be a piece of a password.
    const reason = String(Object(error).message).replace(/, (\.\.\.)?".*/s, '');
    return [refusal(ParseError, `This is not JSON (${reason}). Send one message on each line.`)];
  }
  const quoted = withIdsQuoted(line);
  if (!Array.isArray(message) || message.length === 0) {
    const reply = await answer(server, message, quoted, codec);
    return reply ? [reply] : [];
  }
  if (message.length > LIMITS.batch)
    return [refusal(InvalidRequest, `The batch has more than ${LIMITS.batch} requests. Split it.`)];
  // The library would unwrap the list when a batch has one reply, which the standard does not allow.
  const replies = await Promise.all(
    message.map((request, i) => answer(server, request, Object(quoted)[i], codec)),
  );
  const pieces = replies
    .filter((reply) => reply !== undefined)
    .map((reply, i) => (i > 0 ? ',' : '[') + reply);
  return pieces.length > 0 ? [...pieces, ']'] : [];
}

interface Connection {
  readonly input: AsyncIterable<Uint8Array>;
  /** Reading waits for a line that is slow to be written. */
  write(line: Uint8Array): Promise<void>;
  /** Cancels every request. */
  readonly signal?: AbortSignal;
}

/** Runs until the input ends and every request has been answered. Replies come as they are ready, in any order. */
export async function serve(
  methods: ReadonlyMap<string, Method>,
  { input, write, signal }: Connection,
  bounds = BOUNDS,
): Promise<void> {
  const server = createServer(methods, bounds.running, signal);
  async function reply({ line, bytes }: Message): Promise<void> {
    const attachments = new Attachments();
    const pieces = await (line === undefined
      ? [
          refusal(
            InvalidRequest,
            `The line is longer than ${bounds.bytes} bytes. Give large meshes as files.`,
          ),
        ]
      : answerLine(server, line, { bytes, replacer: bytes ? attachments.replacer : asLists }));
    const text = [...pieces, '\n'].map((piece) => Buffer.from(piece));
    if (pieces.length > 0) await write(Buffer.concat([...attachments.prefix(), ...text]));
  }

  const pending = new Map<Promise<void>, number>();
  const heldBytes = (): number => [...pending.values()].reduce((sum, bytes) => sum + bytes, 0);
  for await (const message of messagesOf(input, bounds.bytes)) {
    const answered: Promise<void> = reply(message).finally(() => pending.delete(answered));
    pending.set(answered, (message.line?.length ?? 0) + (message.bytes?.length ?? 0));
    while (pending.size >= bounds.waiting || heldBytes() > bounds.bytes) await Promise.race(pending.keys());
  }
  await Promise.all(pending.keys());
}
