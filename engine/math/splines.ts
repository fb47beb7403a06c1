/**
 * Monotone minimum-jerk splines: a quintic between each two knots, with continuous velocity and acceleration, that stays
 * between the values at its ends.
 */

interface Knot {
  readonly time: number;
  readonly value: number;
  /** Whether its velocity and acceleration are zero. The first and the last knot always rest. */
  readonly rests: boolean;
}

/** At a knot. */
export type Rates = readonly [velocity: number, acceleration: number];

/** A 2×2 matrix, by rows. */
type Block = readonly [number, number, number, number];

const product = ([a, b, c, d]: Block, [e, f, g, h]: Block): Block => [
  a * e + b * g,
  a * f + b * h,
  c * e + d * g,
  c * f + d * h,
];
const applied = ([a, b, c, d]: Block, [x, y]: Rates): Rates => [a * x + b * y, c * x + d * y];
const less = ([a, b]: Rates, [c, d]: Rates): Rates => [a - c, b - d];

function inverse([a, b, c, d]: Block): Block {
  const determinant = a * d - b * c;
  return [d / determinant, -b / determinant, -c / determinant, a / determinant];
}

/** The duration and the change in value of the pieces on either side of an inner knot. */
const sidesOf = (knots: readonly Knot[], i: number) =>
  [i, i + 1].map((k) => [knots[k].time - knots[k - 1].time, knots[k].value - knots[k - 1].value]);

/**
 * One knot's two rows of the equations for the least ∫ jerk² dt, which say that snap and jerk are continuous there.
 * A rate that must be zero has a row that says so instead: both beside a pause, and the velocity at a turning point.
 */
function equationsAt(knots: readonly Knot[], i: number): { blocks: Block[]; known: Rates } {
  const AT_REST = { blocks: [0, 1, 0].map((x): Block => [x, 0, 0, x]), known: [0, 0] as const };
  if (i === 0 || i === knots.length - 1 || knots[i].rests) return AT_REST;
  const [[g, before], [h, after]] = sidesOf(knots, i);
  if (before === 0 || after === 0) return AT_REST;
  const blocks: Block[] = [
    [56 / g ** 3, 8 / g ** 2, -8 / g ** 2, -1 / g],
    [64 / g ** 3 + 64 / h ** 3, 12 / h ** 2 - 12 / g ** 2, 12 / h ** 2 - 12 / g ** 2, 3 / g + 3 / h],
    [56 / h ** 3, -8 / h ** 2, 8 / h ** 2, -1 / h],
  ];
  const known = [120 * (before / g ** 4 + after / h ** 4), 20 * (after / h ** 3 - before / g ** 3)] as const;
  if (Math.sign(before) === Math.sign(after)) return { blocks, known };
  return { blocks: blocks.map(([, , c, d], k) => [Number(k === 1), 0, c, d]), known: [0, known[1]] };
}

/** Solves the block-tridiagonal equations by the Thomas algorithm. */
function leastJerkRates(knots: readonly Knot[]): Rates[] {
  const rates: Rates[] = [];
  const couplings: Block[] = [];
  for (const i of knots.keys()) {
    const { blocks, known } = equationsAt(knots, i);
    const [lower, [a, b, c, d], upper] = blocks;
    const fill = product(lower, couplings[i - 1] ?? [0, 0, 0, 0]);
    const pivot = inverse([a - fill[0], b - fill[1], c - fill[2], d - fill[3]]);
    couplings.push(product(pivot, upper));
    rates.push(applied(pivot, less(known, applied(lower, rates[i - 1] ?? [0, 0]))));
  }
  for (let i = knots.length - 2; i >= 0; i--) rates[i] = less(rates[i], applied(couplings[i], rates[i + 1]));
  return rates;
}

/**
 * A quintic is monotone if its Bézier control points are. Over a duration h, those at its start advance by vh/5 and by
 * vh/5 + ah²/20, and likewise at its end with −a. So this makes both advances point the way that the piece goes.
 */
function withoutBacktracking(knots: readonly Knot[], i: number, rates: Rates): Rates {
  if (rates.every((rate) => rate === 0)) return rates;
  const [[g, before], [h, after]] = sidesOf(knots, i);
  const sign = Math.sign(after);
  if (Math.sign(before) !== sign) return [0, sign * Math.max(0, sign * rates[1])];
  const speed = Math.max(0, sign * rates[0]);
  return [sign * speed, sign * Math.min(Math.max(sign * rates[1], (-4 * speed) / h), (4 * speed) / g)];
}

/** The rates at each knot. Where the least jerk would overshoot, they are scaled down until it does not. */
export function monotoneRates(knots: readonly Knot[]): Rates[] {
  const rates = leastJerkRates(knots).map((found, i) => withoutBacktracking(knots, i, found));
  // By piece: the fraction of its change that the control points at its two ends take up. Over 1, the middle ones cross.
  const fractions = knots.slice(1).map(({ time, value }, i) => {
    const [h, change] = [time - knots[i].time, value - knots[i].value];
    const [[v0, a0], [v1, a1]] = [rates[i], rates[i + 1]];
    return change === 0 ? 0 : ((2 * h * (v0 + v1)) / 5 + (h * h * (a0 - a1)) / 20) / change;
  });
  return rates.map(([velocity, acceleration], i) => {
    const excess = Math.max(1, fractions[i - 1] ?? 0, fractions[i] ?? 0);
    return [velocity / excess, acceleration / excess];
  });
}

/**
 * The coefficients of s, s², … s⁵ in a piece's change since its start, where s is the fraction of its duration that has
 * passed.
 */
export function quinticBetween(duration: number, change: number, start: Rates, end: Rates): number[] {
  const [[v0, a0], [v1, a1]] = [start, end].map(([v, a]) => [v * duration, a * duration ** 2]);
  return [
    v0,
    a0 / 2,
    10 * change - 6 * v0 - 4 * v1 - 1.5 * a0 + a1 / 2,
    -15 * change + 8 * v0 + 7 * v1 + 1.5 * a0 - a1,
    6 * change - 3 * v0 - 3 * v1 - a0 / 2 + a1 / 2,
  ];
}
