/**
 * A query to the narrow phase, the candidate contacts that it collects, and their reduction to a few. Contacts with
 * similar normals form a patch, which is represented by its deepest points and by four corners of its outline, or up
 * to eight if the outline is round.
 */
import {
  type Bool,
  blockScratch,
  bool,
  choose,
  type Float,
  float,
  forEachLane,
  HUGE,
  type Int,
  int,
  LANES,
  loopWhile,
  repeat,
  Specialization,
  type SymbolicOf,
  type SymbolicRecord,
  scratch,
  solo,
  struct,
  type Vec3,
  variable,
  vec3,
  when,
  wideVariable,
} from '../../kernel/index.ts';
import { TOLERANCE } from './collider.ts';
import { type Placement, placement } from './tables.ts';

/** A query for the contacts that two surfaces have, or are about to have. */
export const contactQuery = struct({
  /** The first is the rounder or smaller shape, and never a plane. */
  first: placement,
  second: placement,
  /**
   * The first's predicted motion relative to the second, in the world's axes: a translation of its centre, and a
   * rotation vector.
   */
  shift: vec3,
  rotationVector: vec3,
  /** The part of `shift` that is due to the last kick's forces. */
  forcedShift: vec3,
  /** Contacts are kept if their gap is below this, now or at the end of that motion. */
  margin: float,
  /** A bound on the gap that is worth some more work, since it would spare the next queries. */
  wantedClearance: float,
  size: float,
});
export type ContactQuery = SymbolicOf<typeof contactQuery>;

/** How the points p of one shape move in the frame of the `other`, which is the first if `reversed`: by shift + rotationVector × p. */
export function motionInFrameOf(other: Placement, query: ContactQuery, reversed: Bool) {
  const intoFrame = (vector: Vec3): Vec3 =>
    other.orientation.inverse().rotate(vector.scale(reversed.select(-1, 1)));
  return {
    shift: intoFrame(query.shift.add(query.rotationVector.cross(other.center.sub(query.first.center)))),
    rotationVector: intoFrame(query.rotationVector),
    forcedShift: intoFrame(query.forcedShift),
  };
}

export const reductionWeightsOf = ({
  second,
  margin,
  size,
  rotationVector,
  forcedShift,
}: ContactQuery): ReductionWeights => ({
  tilt: margin.div(size).add(rotationVector.length().mul(0.25)),
  resolution: size.mul(TOLERANCE.slop / 4),
  load: second.orientation.inverse().rotate(forcedShift.normalize()).scale(size.mul(20)),
});

const SUBSET_CONTACTS = 8;

/** A linear congruential generator of full period, whose products fit in 31 bits. */
const [MODULUS, MULTIPLIER, INCREMENT] = [2 ** 20, 1229, 221_591];

const reservoir = scratch('reservoir', 1, { seen: int, state: int });

const startSubset = (): void => reservoir.set(0, { seen: 0, state: 0 });

/**
 * Heyn's reduction, to a random subset ("Simulation of Tracked Vehicles on Granular Terrain"), by reservoir sampling.
 * Returns the next contact's slot, which is beyond the subset if it is left out. The fractional parts of `noise` are
 * mixed into the generator. They come from the contact, so the draw changes as the bodies move, yet depends only on
 * their own world.
 */
function slotInSubset(noise: readonly Float[]): Int {
  const { seen, state } = reservoir.get();
  const next = noise.reduce((current, value) => {
    const mixed = current.add(value.sub(value.floor()).mul(MODULUS).toInt()).bitAnd(MODULUS - 1);
    return mixed
      .mul(MULTIPLIER)
      .add(INCREMENT)
      .bitAnd(MODULUS - 1);
  }, state);
  reservoir.set(0, { seen: seen.add(1), state: next });
  const anywhere = next.toFloat().div(MODULUS).mul(seen.add(1).toFloat()).toInt();
  return choose(int, seen.lt(SUBSET_CONTACTS), seen, anywhere);
}

/** In the frame of the pair's second body. */
const Candidate = {
  /** On the first body, or on its axis if it is round. */
  point: vec3,
  /** From the second body to the first. */
  normal: vec3,
  gap: float,
  /** The gap at the end of the predicted motion. */
  predictedGap: float,
};
export type Candidate = SymbolicRecord<typeof Candidate>;

/** When this many have been collected they are reduced, and collecting goes on. */
const CAPACITY = 64;
/** Four corners and the two deepest points. */
export const PATCH_CONTACTS = 6;
/** A flat patch gets another corner where it extends this fraction of its length beyond a side of the first four. */
const MIN_PROTRUSION = 0.05;
const MAX_IN_PATCH = PATCH_CONTACTS + 4;
/** Enough for six patches, which can hold a body in every direction. The deepest patches come first. */
export const MAX_CONTACTS = 6 * PATCH_CONTACTS;

/** Normals within about 25° of a patch's deepest contact belong to the patch. */
export const SAME_PATCH_COSINE = 0.9;

/** Values of `state`, in the order that a candidate goes through them. */
const [WAITING, IN_PATCH, REJECTED, KEPT] = [0, 1, 2, 3];

const pool = blockScratch('candidates', CAPACITY / LANES, { ...Candidate, state: float });
const candidateCounter = scratch('candidateCounter', 1, { count: int });

/** `random` exists only to be compared with `patches`, in experiments/granular/reduction.ts. */
export type Reduction = 'patches' | 'random';
export const reduction = new Specialization<Reduction>();

type Pooled = ReturnType<typeof pool.get>;

const ReductionWeights = {
  /** In radians. A point counts as deep if it would be after the body tipped towards it by this angle. */
  tilt: float,
  /** Lengths below this are no reason to keep another contact. */
  resolution: float,
  /** A vector along the load, much longer than any patch. A body on a slope tips over the corner in that direction. */
  load: vec3,
};
type ReductionWeights = SymbolicRecord<typeof ReductionWeights>;

export const candidateCount = (): Int => candidateCounter.get().count;
export const candidateAt = (index: Int): Candidate => pool.get(index);

export const replaceCandidate = (index: Int, candidate: Candidate): void =>
  pool.set(index, { ...candidate, state: WAITING });

export function clearCandidates(): void {
  candidateCounter.set(0, { count: 0 });
  if (reduction.get() === 'random') startSubset();
}

function addToSubset(candidate: Candidate, { resolution }: ReductionWeights): void {
  const { point, gap } = candidate;
  const slot = slotInSubset([point.x, point.y, gap].map((length) => length.div(resolution)));
  when(slot.lt(SUBSET_CONTACTS), () => {
    pool.set(slot, { ...candidate, state: WAITING });
    candidateCounter.set(0, { count: candidateCount().max(slot.add(1)) });
  });
}

export function addCandidate(candidate: Candidate, weights: ReductionWeights): void {
  if (reduction.get() === 'random') {
    addToSubset(candidate, weights);
    return;
  }
  when(candidateCount().eq(CAPACITY), () => reduceCandidates(weights));
  const count = candidateCount();
  pool.set(count, { ...candidate, state: WAITING });
  candidateCounter.set(0, { count: count.add(1) });
}

/** The candidate with the highest score among the eligible, if there is any. */
function highest(blocks: Int, rate: (candidates: Pooled) => { eligible: Bool; score: Float }) {
  const top = wideVariable(float, -HUGE);
  const topBlock = wideVariable(float, 0);
  repeat(blocks, (block) => {
    const { eligible, score } = rate(pool.getBlock(block));
    const better = eligible.and(score.gt(top.get()));
    top.set(better.select(score, top.get()));
    topBlock.set(better.select(block.toFloat(), topBlock.get()));
  });
  const score = top.get().neg().minLane().neg();
  const lane = top.get().eq(score).bits().lowestBit();
  const index = topBlock.get().lane(lane).toInt().mul(LANES).add(lane);
  return { ...pool.get(index), index, exists: score.gt(-HUGE) };
}

type Selected = ReturnType<typeof highest>;

/**
 * Keeps the two ends of a patch's longest diagonal and the farthest point to each side of it, then any that protrude
 * beyond those four, and last the deepest points, now and after the predicted motion, unless a corner is as deep.
 */
function keepFromPatch(
  blocks: Int,
  deepest: Selected,
  { tilt, resolution, load }: ReductionWeights,
  keep: (pick: Selected) => void,
): void {
  const outermost = (distanceOf: (candidates: Pooled) => Float): Selected =>
    highest(blocks, (candidates) => ({
      eligible: candidates.state.eq(IN_PATCH).and(distanceOf(candidates).gt(resolution)),
      score: distanceOf(candidates).mul(tilt).sub(candidates.gap),
    }));
  const farthestFrom = (point: Vec3): Selected =>
    outermost((candidates) => candidates.point.sub(point).length());

  const first = farthestFrom(deepest.point.sub(load.perpendicularTo(deepest.normal)));
  const leastGap = variable(float, HUGE);
  const leastPredictedGap = variable(float, HUGE);
  function keepIf(condition: Bool, pick: Selected): void {
    when(condition, () => {
      keep(pick);
      leastGap.update((least) => least.min(pick.gap));
      leastPredictedGap.update((least) => least.min(pick.predictedGap));
    });
  }

  when(first.exists, () => {
    const second = farthestFrom(first.point);
    const sideways = deepest.normal.cross(second.point.sub(first.point)).normalize();
    const [left, right] = [sideways, sideways.neg()].map((side) =>
      outermost((candidates) => candidates.point.sub(first.point).dot(side)),
    );
    for (const corner of [first, second, left, right]) keepIf(corner.exists, corner);
    const least = second.point.sub(first.point).length().mul(MIN_PROTRUSION);
    function widen(side: Int): void {
      const [corner, end] = [
        choose(vec3, side.lt(2), left.point, right.point),
        choose(vec3, side.bitAnd(1).eq(0), first.point, second.point),
      ];
      const across = deepest.normal.cross(corner.sub(end)).normalize();
      const outward = across.scale(across.dot(sideways).gt(0).select(1, -1).mul(side.lt(2).select(1, -1)));
      const protruding = highest(blocks, ({ state, point, gap }) => {
        const beyond = point.sub(end).dot(outward);
        return {
          eligible: state
            .eq(IN_PATCH)
            .and(beyond.gt(least))
            .and(gap.lt(deepest.gap.add(resolution))),
          score: beyond,
        };
      });
      keepIf(protruding.exists, protruding);
    }
    when(left.exists.and(right.exists).and(candidateCount().gt(MAX_IN_PATCH)), () => repeat(4, widen));
  });
  keepIf(deepest.gap.add(resolution).lt(leastGap.get()), deepest);
  const nextDeepest = highest(blocks, ({ state, predictedGap }) => ({
    eligible: state.eq(IN_PATCH),
    score: predictedGap.neg(),
  }));
  keepIf(
    nextDeepest.exists.and(nextDeepest.predictedGap.add(resolution).lt(leastPredictedGap.get())),
    nextDeepest,
  );
}

/** Leaves at most `MOST_CONTACTS` candidates. */
export const reduceCandidates = solo('reduceCandidates', ReductionWeights, (weights) => {
  const count = candidateCount();
  when(reduction.get() === 'patches' && count.gt(LANES), () => {
    const blocks = count
      .toFloat()
      .add(LANES - 1)
      .div(LANES)
      .toInt();
    repeat(blocks.mul(LANES).sub(count), (i) => pool.set(count.add(i), { ...pool.get(0), state: REJECTED }));

    const kept = variable(int, 0);
    const more = variable(bool, true);
    const keep = ({ index }: Selected): void => {
      pool.set(index, { state: KEPT });
      kept.update((n) => n.add(1));
    };
    loopWhile(more.get, () => {
      const deepest = highest(blocks, ({ state, gap }) => ({
        eligible: state.eq(WAITING),
        score: gap.neg(),
      }));
      const others = wideVariable(bool, false);
      repeat(blocks, (block) => {
        const { state, normal } = pool.getBlock(block);
        const waiting = state.eq(WAITING);
        const joins = normal.dot(deepest.normal).gt(SAME_PATCH_COSINE);
        pool.setBlock(block, {
          state: waiting.select(joins.select(IN_PATCH, WAITING), state.max(REJECTED)),
        });
        others.update((any) => any.or(waiting.and(joins.not())));
      });
      keepFromPatch(blocks, deepest, weights, keep);
      const progress = pool.get(deepest.index).state.gt(WAITING).and(deepest.exists);
      more.set(
        others
          .get()
          .any()
          .and(progress)
          .and(kept.get().le(MAX_CONTACTS - MAX_IN_PATCH)),
      );
    });

    const next = variable(int, 0);
    repeat(blocks, (block) => {
      forEachLane(pool.getBlock(block).state.eq(KEPT), (lane) => {
        pool.set(next.get(), { ...pool.get(block.mul(LANES).add(lane)), state: WAITING });
        next.update((n) => n.add(1));
      });
    });
    candidateCounter.set(0, { count: next.get() });
  });
});
