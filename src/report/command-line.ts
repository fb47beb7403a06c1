/** The command line that is being carried out, for its report. A call of the library has none. */

let typed: readonly string[] | undefined;

/** `words` are those after the program's name. */
export function noteCommandLine(words: readonly string[]): void {
  typed = words;
}

export const typedCommandLine = (): readonly string[] | undefined => typed;
