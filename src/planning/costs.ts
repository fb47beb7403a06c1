/** The cost of a rollout, declared as a sum of penalties on the quantities that events can name. */

import { z } from 'zod';
import type { Model, ModelEvent } from '../../engine/model.ts';
import type { Conditions } from '../../scene/condition-schema.ts';
import { compileEvent } from '../../scene/events.ts';
import type { Field } from '../../scene/field.ts';
import { mapping } from '../../scene/validate.ts';
import { measure } from '../../scene/value-schema.ts';

const costTerm = mapping({
  target: measure.optional(),
  above: measure.optional(),
  below: measure.optional(),
  weight: z.number('Give a finite number').optional(),
  power: z.number('Give a number, such as 1 or 2').min(0, 'Give 0 or more').optional(),
});

const EXAMPLE = 'Give a function, or terms as in {"box.position.x": {target: 0.3}}';
const OVER_TIME = ['always', 'ever'] as const;

const byQuantity = z.record(z.string(), costTerm, EXAMPLE).optional();
export const costTerms = z.object({ always: byQuantity, ever: byQuantity }, EXAMPLE).catchall(costTerm);

type CostTerm = z.infer<typeof costTerm>;

/**
 * By quantity: weight · dᵖᵒʷᵉʳ, where d is its distance from `target`, or from the range between `above` and `below`. Under
 * `always` and `ever`, d is that at its worst step and at its best. By the name of one of the scene's events: `weight` if it holds.
 */
export type CostTerms = Readonly<Record<string, CostTerm | Readonly<Record<string, CostTerm>>>>;

/** Of a state and its measures, as for `ModelEvent`. */
export type Cost = (state: ArrayLike<number>, measures?: ArrayLike<number>) => number;

/** A term, with the conditions that it is a penalty for. A target is their lower bound. */
interface Penalty extends CostTerm {
  readonly conditions: Conditions;
  readonly isTarget: boolean;
}

function penaltyOf(name: string, term: CostTerm, quantifier: string | undefined, field: Field): Penalty {
  const { target, above, below } = term;
  const isTarget = above === undefined && below === undefined;
  if (!isTarget && target !== undefined)
    throw field.at(name).at('target').error('a range is given too', 'Give target, or above and below');
  if (isTarget && quantifier) throw field.at(name).error('this sets no bound', 'Give above, below or both');
  const bounded = { [name]: isTarget ? { above: target ?? 0 } : { above, below } };
  return { ...term, isTarget, conditions: quantifier ? { [quantifier]: bounded } : bounded };
}

const eventNamed = ({ events }: Model, name: string) => events.find((event) => event.name === name);

/** The schema has checked which keys hold which form. */
function penaltiesOf(terms: CostTerms, model: Model, field: Field): Penalty[] {
  return Object.entries(terms).flatMap(([key, given]) => {
    if (!OVER_TIME.some((word) => word === key))
      return eventNamed(model, key) ? [] : [penaltyOf(key, given, undefined, field)];
    return Object.entries(given ?? {}).map(([name, term]) => penaltyOf(name, term, key, field.at(key)));
  });
}

/** For `withMonitorsFor`. */
export const conditionsOf = (terms: CostTerms, model: Model, field: Field) =>
  penaltiesOf(terms, model, field).map(({ conditions }) => [conditions, field] as const);

function compilePenalty(
  { conditions, isTarget, weight = 1, power = 2 }: Penalty,
  model: Model,
  field: Field,
): Cost[] {
  return compileEvent('cost', conditions, model, field).conditions.map(
    ({ read, low, high }) =>
      (state, measures) => {
        const value = read(state, measures);
        const distance = Math.max(low - value, value - (isTarget ? low : high));
        return distance <= 0 ? 0 : weight * distance ** power;
      },
  );
}

function compileEventTerm(event: ModelEvent, { weight = 1, ...others }: CostTerm, field: Field): Cost {
  const [stray] = Object.entries(others).find(([, value]) => value !== undefined) ?? [];
  if (stray) throw field.at(stray).error('an event either holds or does not', 'Give only a weight');
  return (state, measures) => (event.holds(state, measures) ? weight : 0);
}

/** `model` has the monitors for `conditionsOf` the terms. */
export function compileCost(terms: CostTerms, model: Model, field: Field): Cost {
  const costs = [
    ...penaltiesOf(terms, model, field).flatMap((penalty) => compilePenalty(penalty, model, field)),
    ...Object.entries(terms).flatMap(([name, term]) => {
      const event = eventNamed(model, name);
      return event ? [compileEventTerm(event, term, field.at(name))] : [];
    }),
  ];
  return (state, measures) => costs.reduce((sum, cost) => sum + cost(state, measures), 0);
}
