/**
 * Turns WebAssembly text into bytes. The assembler is loaded only by a thread that needs it. This stands apart from
 * module.ts so that a worker can assemble without loading the emitter.
 */
export const assemble = async (text: string): Promise<Uint8Array<ArrayBuffer>> =>
  (await import('watr/compile')).default(text);
