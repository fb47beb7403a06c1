/** Works out from a mechanism which kernels it needs, what goes in their tables, and how large a world is. */
import { type Binding, bind, fill, type Sized, type TableContents } from '../../kernel/binding.ts';
import { HUGE } from '../../kernel/index.ts';
import type { Program } from '../../kernel/ir.ts';
import type { ContactModel, Mechanism, MechanismBody } from '../../world.ts';
import { MOST_CONTACTS, PATCH_CONTACTS } from '../collision/candidates.ts';
import type { Collider } from '../collision/collider.ts';
import {
  type ColliderPart,
  colliderTables,
  FIELD_KINDS,
  type FieldKind,
  fieldKindOf,
} from '../collision/tables.ts';
import { frictions, rows, touching, touchingCount } from './constraints.ts';
import { drive, driveRow, riders } from './drive.ts';
import { assumed, outlooks } from './implicit-contact.ts';
import { keyframes, keyframeTimes } from './keyframes.ts';
import { anchors, borrowers, loans, manifolds } from './manifolds.ts';
import { NO_OBSERVER, type Observer } from './observer.ts';
import { swirls } from './pads.ts';
import { budgets, pairs } from './pairs.ts';
import { earlierTwists, nudges } from './solver.ts';
import { springs } from './sphere-contact.ts';
import { bodies, counts, derived, type Halt, MOTIONS, poses, progress, properties, twists } from './state.ts';
import { type Features, stillness } from './step.ts';

/** Room for `implicit` contacts. It does not affect results: a world that needs more says so and is run again. */
export interface Capacity {
  readonly manifolds: number;
  readonly contactsPerManifold: number;
}

/** What a program that is built round the rigid step adds to its memory. */
export interface Attachment {
  readonly tables: readonly TableContents[];
  /** They follow the bodies' states among the outputs, and the host starts them as it does an observer's record. */
  readonly records: readonly Sized[];
  readonly working: readonly Sized[];
}

const isOfHand = ({ motion }: MechanismBody): boolean => motion === 'guided' || motion === 'riding';

/** A hand is also tested against what it cannot move, to know when it has run into that. */
const mayMeet = (a: MechanismBody, b: MechanismBody): boolean =>
  a.motion === 'free' || b.motion === 'free' || isOfHand(a) !== isOfHand(b);

/** Which of two shapes does the probing: the lower rank, or at equal rank the smaller. */
function rankOf({ type }: Collider, contact: ContactModel): number {
  if (type === 'plane') return 4;
  if (contact === 'implicit') return { sphere: 0, capsule: 1, box: 2, mesh: 2 }[type];
  // A mesh has no field in these models, and a sphere is its own exact packing.
  return { mesh: 0, sphere: 1, capsule: 2, box: 2 }[type];
}

function collidingPairs({ bodies: members, contact }: Mechanism): (readonly [number, number])[] {
  const precedes = (a: Collider, b: Collider): boolean =>
    (rankOf(a, contact) - rankOf(b, contact) || a.radius - b.radius) <= 0;
  return members.flatMap((a, i) =>
    members.slice(0, i).flatMap((b, j) => {
      if (!mayMeet(a, b)) return [];
      return [precedes(a.collider, b.collider) ? ([i, j] as const) : ([j, i] as const)];
    }),
  );
}

/** The parts of each collider that its pairs use, and the kinds of field among them. */
function needsOf({ bodies: members, contact }: Mechanism, colliding: readonly (readonly number[])[]) {
  const parts = new Map(members.map(({ collider }) => [collider, new Set<ColliderPart>()]));
  const fields = new Set<FieldKind>();
  let meshPairs = false;
  function test(probing: Collider, part: ColliderPart, field: Collider): void {
    parts.get(probing)?.add(part);
    parts.get(field)?.add('field');
    fields.add(fieldKindOf(field.type));
  }
  for (const pair of colliding) {
    const [first, second] = pair.map((body) => members[body].collider);
    if (contact === 'implicit') {
      test(first, second.type === 'plane' ? 'corners' : 'probes', second);
      if (second.type === 'box') parts.get(first)?.add('corners');
      if (second.type !== 'plane' && fieldKindOf(first.type) !== 'round') test(second, 'probes', first);
    } else if (second.type === 'mesh') {
      for (const collider of [first, second]) parts.get(collider)?.add('innerSpheres');
      meshPairs = true;
    } else {
      test(first, 'innerSpheres', second);
    }
  }
  return { parts, fields: FIELD_KINDS.filter((kind) => fields.has(kind)), meshPairs };
}

function pairRow(members: readonly MechanismBody[], [first, second]: readonly [number, number]) {
  const [a, b] = [members[first].collider, members[second].collider];
  const smaller = b.type === 'plane' || a.radius <= b.radius ? a : b;
  return {
    first,
    second,
    size: 2 * smaller.radius,
    section: smaller.area / 4,
    // Nothing can pass through a half-space.
    stride: b.type === 'plane' ? HUGE : (a.thickness + b.thickness) / 2,
    twistRadius: members[first].twistRadius ?? members[second].twistRadius ?? 0,
  };
}

/** By a mechanism's bodies, which the variants of a prepared scene share. */
const plans = new WeakMap<Mechanism['bodies'], Promise<RigidPlan>>();

export class RigidPlan {
  private constructor(
    private readonly mechanism: Mechanism,
    readonly features: Features,
    private readonly pairCount: number,
    private readonly contents: readonly TableContents[],
  ) {}

  static of(mechanism: Mechanism): Promise<RigidPlan> {
    const plan = plans.get(mechanism.bodies) ?? RigidPlan.build(mechanism);
    plans.set(mechanism.bodies, plan);
    return plan;
  }

  private static async build(mechanism: Mechanism): Promise<RigidPlan> {
    const colliding = collidingPairs(mechanism);
    const { parts, fields, meshPairs } = needsOf(mechanism, colliding);
    const colliders = [...parts.keys()];
    const times: { time: number }[] = [];
    const bodyRows = mechanism.bodies.map(({ motion, collider, keyframeTimes: own }) => ({
      motion: MOTIONS.indexOf(motion),
      shape: colliders.indexOf(collider),
      firstKeyframe: times.push(...own.map((time) => ({ time }))) - own.length,
      keyframes: own.length,
    }));
    const contents = [
      ...(await colliderTables(parts)),
      fill(bodies, bodyRows),
      fill(keyframeTimes, times),
      fill(
        pairs,
        colliding.map((pair) => pairRow(mechanism.bodies, pair)),
      ),
    ];
    const contact = colliding.length > 0 ? mechanism.contact : 'none';
    const drive = mechanism.bodies.some(({ motion }) => motion === 'riding');
    return new RigidPlan(mechanism, { contact, fields, meshPairs, drive }, colliding.length, contents);
  }

  /** Enough for bodies that each rest on a few others. */
  get firstCapacity(): Capacity {
    if (this.features.contact !== 'implicit') return { manifolds: 0, contactsPerManifold: 0 };
    const patches = this.features.fields.includes('mesh') ? 2 : 1;
    return {
      manifolds: Math.min(this.pairCount, 3 * this.mechanism.bodies.length),
      contactsPerManifold: patches * PATCH_CONTACTS,
    };
  }

  /** More of what a world ran out of. The largest capacity holds whatever any world can need. */
  grow({ manifolds: pool, contactsPerManifold }: Capacity, shortOf: ReadonlySet<Halt>): Capacity {
    const doubled = (reason: Halt, count: number, most: number): number =>
      shortOf.has(reason) ? Math.min(2 * count, most) : count;
    return {
      manifolds: doubled('out-of-manifolds', pool, this.pairCount),
      contactsPerManifold: doubled('out-of-contacts', contactsPerManifold, MOST_CONTACTS),
    };
  }

  /** The order of the outputs and inputs is the one that codec.ts reads and writes. */
  bind(
    program: Program,
    capacity: Capacity,
    { record }: Observer = NO_OBSERVER,
    attached?: Attachment,
  ): Binding {
    const { pairCount } = this;
    const bodyCount = this.mechanism.bodies.length;
    const keyframeCount = this.mechanism.bodies.reduce((sum, body) => sum + body.keyframeTimes.length, 0);
    const contactCount = capacity.manifolds * capacity.contactsPerManifold;
    const sized = (length: number, ...arrays: readonly Sized[0][]): Sized[] =>
      arrays.map((array) => [array, length]);
    const working = [
      ...sized(1, stillness, touchingCount, drive, driveRow),
      ...(attached?.working ?? []),
      ...sized(bodyCount, derived, assumed, nudges, earlierTwists, riders),
      ...sized(pairCount, budgets, outlooks, loans),
      ...sized(capacity.manifolds, borrowers, manifolds, frictions, touching),
      ...sized(contactCount, anchors, rows, swirls),
    ];
    return bind(
      program,
      [
        ...this.contents,
        ...(attached?.tables ?? []),
        fill(counts, [{ bodies: bodyCount, pairs: pairCount, ...capacity }]),
      ],
      {
        outputs: [
          [progress, 1],
          ...sized(bodyCount, poses, twists, ...(record ? [record] : [])),
          ...(attached?.records ?? []),
        ],
        inputs: [
          [springs, 1],
          [properties, bodyCount],
          [keyframes, keyframeCount],
        ],
        working: working.filter(([{ info }]) => program.arrays.includes(info)),
      },
    );
  }
}
