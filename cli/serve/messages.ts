/** Splits a byte stream into messages: a line of UTF-8 each, with any bytes that were announced before it. */

import { announcedBytes } from './binary.ts';

export interface Message {
  /** Absent if it was too long to hold. */
  readonly line: string | undefined;
  readonly bytes?: Uint8Array | 'too many' | undefined;
}

const NEWLINE = 0x0a;

/** Gathers pieces of a stream, and only counts them once they exceed a bound. `readline` would hold them all. */
class Gathered {
  length = 0;
  private pieces: Uint8Array[] = [];

  constructor(private readonly maxBytes: number) {}

  add(piece: Uint8Array): void {
    this.length += piece.length;
    if (this.length > this.maxBytes) this.pieces = [];
    else this.pieces.push(piece);
  }

  take(): Uint8Array | undefined {
    const whole = this.length > this.maxBytes ? undefined : Buffer.concat(this.pieces);
    [this.pieces, this.length] = [[], 0];
    return whole;
  }

  takeText(): string | undefined {
    const whole = this.take();
    return whole && new TextDecoder().decode(whole);
  }
}

/** Blank lines are skipped. */
export async function* messagesOf(
  input: AsyncIterable<Uint8Array>,
  maxBytes: number,
): AsyncGenerator<Message> {
  const gathered = new Gathered(maxBytes);
  let bytes: Message['bytes'];
  /** How many of the announced bytes are still to come. */
  let awaited = 0;

  for await (const chunk of input)
    for (let start = 0; start < chunk.length; ) {
      if (awaited > 0) {
        const piece = chunk.subarray(start, start + awaited);
        gathered.add(piece);
        start += piece.length;
        awaited -= piece.length;
        if (awaited === 0) bytes = gathered.take() ?? 'too many';
        continue;
      }
      const end = chunk.indexOf(NEWLINE, start);
      gathered.add(chunk.subarray(start, end < 0 ? undefined : end));
      if (end < 0) break;
      start = end + 1;
      const line = gathered.takeText();
      const announced = announcedBytes(line);
      if (announced !== undefined) [awaited, bytes] = [announced, new Uint8Array()];
      else if (line?.trim() !== '') {
        yield { line, bytes };
        bytes = undefined;
      }
    }
  const last = awaited > 0 ? '' : gathered.takeText();
  if (last?.trim() !== '') yield { line: last, bytes };
}
