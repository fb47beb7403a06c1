/** The lattice reaches some two standard deviations out. Scouts look beyond it for a hit that is rarer than that. */
import type { Axes } from './axes.ts';
import type { Node, RollOut } from './nodes.ts';

/** The probability beyond three standard deviations. */
const TAIL = 0.00135;
const SCOUTED_AXES = 2;

const historyOf = ({ histories }: Node): string => histories[histories.length - 1];

/** The scouts that found another history, along the first axis where any did. */
export async function scout(
  lattice: readonly Node[],
  { encounters }: Axes,
  rollOut: RollOut,
): Promise<Node[]> {
  const [first] = lattice;
  const hasMet = (a: number, b: number): boolean => b === first.met[a].least || b === first.met[a].greatest;
  const isAllMet = encounters.every(([a, b]) => hasMet(a, b) || hasMet(b, a));
  if (isAllMet || lattice.some((node) => historyOf(node) !== historyOf(first))) return [];
  const scouts = first.levels
    .slice(0, SCOUTED_AXES)
    .flatMap((_, axis) =>
      [TAIL, 1 - TAIL].map((level) => first.levels.map((_, k) => (k === axis ? level : 0.5))),
    );
  const finds = (await rollOut(scouts)).filter((node) => historyOf(node) !== historyOf(first));
  const axisOf = ({ levels }: Node): number => levels.findIndex((level) => level !== 0.5);
  return finds.filter((node) => axisOf(node) === axisOf(finds[0]));
}
