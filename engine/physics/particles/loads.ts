/** The loads that particles put on each body. */

import type { SizedArray } from '../../kernel/binding.ts';
import {
  choose,
  coarse,
  eachItemAlone,
  type Fields,
  type Float,
  type FloatLike,
  float,
  type GivenRecord,
  type Int,
  particleArray,
  type Routine,
  repeat,
  type SymbolicRecord,
  struct,
  Vec3,
  variable,
  vec3,
  worldArray,
} from '../../kernel/index.ts';
import { counts, derived, forAllBodies } from '../rigid/state.ts';
import { firstTileOf, foldCount, forEachInFold, forEachInTile, maxTiles, tileCount } from './tiles.ts';

/** A linear and an angular impulse, in the world's axes and about a body's centre of mass. */
export const Wrench = { push: vec3, turn: vec3 };
export type Wrench = SymbolicRecord<typeof Wrench>;

export const ZERO_WRENCH: Wrench = { push: Vec3.ZERO, turn: Vec3.ZERO };

export const addWrenches = (a: Wrench, b: Wrench): Wrench => ({
  push: a.push.add(b.push),
  turn: a.turn.add(b.turn),
});

export const scaleWrench = ({ push, turn }: Wrench, factor: FloatLike): Wrench => ({
  push: push.scale(factor),
  turn: turn.scale(factor),
});

/** Sums records from many items by body, in an order that does not depend on threads: by tiles, and then by folds. */
export class BodySum<F extends Fields> {
  /** By tile, then body. */
  private readonly parts;

  constructor(
    private readonly name: string,
    private readonly fields: F,
    private readonly add: (a: SymbolicRecord<F>, b: SymbolicRecord<F>) => GivenRecord<F>,
  ) {
    this.parts = particleArray(`${name}ByTile`, fields);
  }

  sized(items: number, bodies: number): SizedArray {
    return [this.parts, bodies * maxTiles(items)];
  }

  /** Both callbacks are solo code. `visit` adds an item's records to bodies, and `finish` takes each body's sum. */
  passes(
    count: () => Int,
    visit: (item: Int, addTo: (body: Int, record: SymbolicRecord<F>) => void) => void,
    finish: (body: Int, sum: SymbolicRecord<F>) => void,
  ): Routine {
    const { name, parts, add } = this;
    const [tiles, bodies] = [(): Int => tileCount(count()), (): Int => counts.get().bodies];
    const partOf = (tile: Int, body: Int): Int => tile.mul(bodies()).add(body);
    const newSum = () => variable(struct(this.fields));
    function sumOver(body: Int, forEach: (visit: (tile: Int) => void) => void): SymbolicRecord<F> {
      const sum = newSum();
      forEach((tile) => sum.update((sofar) => add(sofar, parts.get(partOf(tile, body)))));
      return sum.get();
    }
    const sumTiles = eachItemAlone(`${name}SumTiles`, tiles, (tile) => {
      const zero = newSum().get() as GivenRecord<F>;
      forAllBodies((body) => parts.set(partOf(tile, body), zero));
      forEachInTile(tile, count(), (item) =>
        visit(item, (body, record) =>
          parts.set(partOf(tile, body), add(parts.get(partOf(tile, body)), record)),
        ),
      );
    });
    const folds = (): Int => foldCount(tiles());
    return [
      coarse(sumTiles),
      eachItemAlone(
        `${name}SumFolds`,
        () => folds().mul(bodies()),
        (item) => {
          const fold = item.quotient(bodies());
          const body = item.sub(fold.mul(bodies()));
          const sum = sumOver(body, (each) => forEachInFold(fold, tiles(), each));
          parts.set(partOf(firstTileOf(fold), body), sum as GivenRecord<F>);
        },
      ),
      eachItemAlone(`${name}Sum`, bodies, (body) => {
        const sum = sumOver(body, (each) => repeat(folds(), (fold) => each(firstTileOf(fold))));
        finish(body, sum);
      }),
    ];
  }
}

/** By body, among the outputs. `force` and `torque` are running averages; `impulse` is the total since time 0. */
export const loads = worldArray('loads', { force: vec3, torque: vec3, impulse: vec3, peakForce: float });

/**
 * Lockstep code. Records a substep's impulses as a force that acted for `seconds`. `share` is its weight in the
 * exponential moving averages.
 */
export function recordLoad(
  body: Int,
  { push, turn }: Wrench,
  { substep, seconds, share }: { substep: Float; seconds: Float; share: FloatLike },
): void {
  const rate = substep.reciprocal();
  const towards = (average: Vec3, impulse: Vec3): Vec3 =>
    average.add(impulse.scale(rate).sub(average).scale(share));
  const before = loads.get(body);
  const force = towards(before.force, push);
  loads.set(body, {
    force,
    torque: towards(before.torque, turn),
    impulse: before.impulse.add(push.scale(rate.mul(seconds))),
    peakForce: before.peakForce.max(force.length()),
  });
}

/**
 * Rigid contacts tell resting from impact by comparing with the velocity that external forces give a body in one
 * step, its kick. A load of particles that outweighs the body has to count among those forces.
 */
export function countInKick(body: Int, change: Vec3): void {
  const { kick } = derived.get(body);
  const loaded = kick.add(change);
  derived.set(body, { kick: choose(vec3, loaded.lengthSquared().gt(kick.lengthSquared()), loaded, kick) });
}
