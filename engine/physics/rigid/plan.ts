/**
 * Works out from a topology which program it needs, what goes in that program's tables, and how a world's memory is
 * laid out.
 */

import {
  type Binding,
  bind,
  fill,
  type SizedArray,
  type TableContents,
  WorldLayout,
} from '../../kernel/binding.ts';
import type { Program } from '../../kernel/ir.ts';
import type { Topology } from '../../world.ts';
import { type ArticulationPlan, planArticulations } from '../articulation/codec.ts';
import { gaugedJoints, planReactions, type ReactionPlan } from '../articulation/readings.ts';
import { treeOf } from '../articulation/tree.ts';
import type { ContactCapacity } from '../capacity.ts';
import { MAX_CONTACTS, PATCH_CONTACTS } from '../collision/candidates.ts';
import type { Collider, FlatFaces } from '../collision/collider.ts';
import { type ColliderPart, colliderTables, FIELD_KINDS, fieldKindOf } from '../collision/tables.ts';
import { type JointSizes, planJoints } from '../joints/codec.ts';
import { bodiesWithOdometers, odometers, odometerTables } from '../joints/measurements.ts';
import { jointSettings, jointStates } from '../joints/state.ts';
import { addGapColliders, planMonitors } from '../monitors/codec.ts';
import { monitorValues } from '../monitors/monitors.ts';
import { worldFrame } from '../monitors/motion.ts';
import { MIN_PAIRS_PER_BODY } from './broad-phase.ts';
import { keyframes, keyframeTimes } from './keyframes.ts';
import { collidingPairs, pairRow, pairs, possibleScans, requiredParts, smallestPartners } from './pairs.ts';
import { flatFaceTables } from './patches.ts';
import { springs } from './sphere-contact.ts';
import {
  alternatives,
  bodies,
  counts,
  type Extent,
  extents,
  MOTIONS,
  poses,
  progress,
  properties,
  twists,
} from './state.ts';
import type { Features } from './step.ts';

/** The memory that a controller or particles add to a world. */
export interface Extension {
  readonly tables?: readonly TableContents[];
  /** World arrays of floats, which the host initialises and can read. */
  readonly records?: readonly SizedArray[];
  /** The same, for those that it never reads. */
  readonly inputs?: readonly SizedArray[];
  /** All others, of any space. */
  readonly arrays?: readonly SizedArray[];
}

const NO_FLAT_FACES: FlatFaces = { faces: [], isConvex: true };

/** By body: whether it is free and has a joint. */
function jointedBodies({ bodies, joints = [] }: Topology): boolean[] {
  const ends = new Set(joints.flatMap(({ body, parent }) => [body, parent]));
  return bodies.map(({ motion }, body) => motion === 'free' && ends.has(body));
}

/** By body: its node in the contact graph. */
function nodesOf(topology: Topology): number[] {
  const jointed = jointedBodies(topology);
  return jointed.map((isJointed, body) => (isJointed ? jointed.indexOf(true) : body));
}

function analyze(topology: Topology, scans?: ReadonlySet<Collider>) {
  const colliding = collidingPairs(topology);
  const { parts, meshPairs, ...needs } = requiredParts(topology, colliding, scans);
  // Particles may collide with any body.
  const hasParticles = topology.grains ?? topology.continuum;
  if (hasParticles) for (const needed of parts.values()) needed.add('field');
  const kinds = [...parts.keys()].map(({ type }) => fieldKindOf(type));
  const fields = hasParticles ? FIELD_KINDS.filter((kind) => kinds.includes(kind)) : needs.fields;
  const { maximal, dofs } = treeOf(topology);
  const [joints, articulations] = [maximal.length > 0, dofs.length > 0];
  const contact = colliding.length > 0 || joints || articulations ? topology.contact : 'none';
  // A hand and its object would be one island whenever it mattered.
  const loose = jointedBodies(topology).filter(
    (isJointed, body) => !isJointed && topology.bodies[body].motion === 'free',
  );
  const features: Features = {
    contact,
    isSecondOrder: topology.contact === 'implicit',
    fields,
    meshPairs,
    islands: contact === 'implicit' && !hasParticles && loose.length > 1,
    pairList: colliding.length >= MIN_PAIRS_PER_BODY * topology.bodies.length,
    joints,
    articulations,
    reactions: gaugedJoints(topology).length > 0,
    alternatives: topology.bodies.some(({ collider }) => collider.alternatives),
  };
  return { colliding, parts, features };
}

/** Only the attempt to build a scan's field tells whether it is one. */
async function scansOf(topology: Topology): Promise<Set<Collider>> {
  const colliding = collidingPairs(topology);
  const [meshes, partners] = [[...possibleScans(topology, colliding)], smallestPartners(topology, colliding)];
  const built = await Promise.all(meshes.map((mesh) => mesh.scan?.(partners.get(mesh))));
  return new Set(meshes.filter((_, i) => built[i]));
}

/**
 * The rows of `shapes`, with the parts that each needs. A collider's alternatives follow it, and take over its parts. They are
 * copied, since those of a monitor's copy of the collider need rows of their own. `partners` gains them.
 */
function shapeRowsOf(
  parts: ReadonlyMap<Collider, ReadonlySet<ColliderPart>>,
  partners: Map<Collider, number>,
): Map<Collider, ReadonlySet<ColliderPart>> {
  const rows = new Map<Collider, ReadonlySet<ColliderPart>>();
  for (const [collider, needed] of parts) {
    rows.set(collider, collider.alternatives ? new Set() : needed);
    for (const alternative of collider.alternatives ?? []) {
      const copy = { ...alternative };
      rows.set(copy, needed);
      partners.set(copy, partners.get(collider) ?? Infinity);
    }
  }
  return rows;
}

/** The features of a topology's plan, without building its tables. */
export const featuresOf = (topology: Topology): Features => analyze(topology).features;

/** Keyed by a topology's monitors if it has any, and else by its bodies, which the variants of a prepared scene share. */
const plans = new WeakMap<object, Promise<RigidPlan>>();

export class RigidPlan {
  private constructor(
    private readonly topology: Topology,
    readonly features: Features,
    /** The number of pairs of bodies that may collide. */
    readonly pairCount: number,
    private readonly contents: readonly TableContents[],
    private readonly jointSizes: JointSizes,
    private readonly articulations: ArticulationPlan,
    private readonly reactions: ReactionPlan,
    private readonly watched: readonly SizedArray[],
  ) {}

  static of(topology: Topology): Promise<RigidPlan> {
    const key = topology.monitors ?? topology.bodies;
    const plan = plans.get(key) ?? RigidPlan.build(topology);
    plans.set(key, plan);
    return plan;
  }

  private static async build(topology: Topology): Promise<RigidPlan> {
    const { colliding, parts, features } = analyze(topology, await scansOf(topology));

    const partners = smallestPartners(topology, colliding);
    const forGaps = addGapColliders(topology, parts, partners);
    const shapeRows = shapeRowsOf(parts, partners);
    const colliders = [...shapeRows.keys()];
    const monitors = planMonitors(topology, colliding, (own) => colliders.indexOf(forGaps.get(own) ?? own));
    const [nodes, isJointed] = [nodesOf(topology), jointedBodies(topology)];
    const times: number[] = [];
    const bodyRows = topology.bodies.map(
      ({ motion, collider, collides = true, keyframeTimes: own }, body) => ({
        motion: MOTIONS.indexOf(motion),
        link: treeOf(topology).links[body] ?? -1,
        node: nodes[body],
        isJointed: Number(isJointed[body]),
        collides: Number(collides),
        shape: colliders.indexOf(collider),
        firstKeyframe: times.push(...own) - own.length,
        keyframes: own.length,
      }),
    );
    const [jointed, articulations] = [planJoints(topology), planArticulations(topology)];
    const reactions = planReactions(topology);
    // Finding a mesh's flat faces takes time, and only contacts between bodies use them.
    const inPairs = new Set(colliding.flat().map((body) => topology.bodies[body].collider));
    const flatFacesOf = (collider: Collider) =>
      (inPairs.has(collider) && collider.flatFaces?.()) || NO_FLAT_FACES;
    const [shapeTables, faceTables] = await Promise.all([
      colliderTables(shapeRows, partners),
      features.contact === 'implicit' ? Promise.all(colliders.map(flatFacesOf)).then(flatFaceTables) : [],
    ]);
    const contents = [
      ...jointed.tables,
      ...articulations.tables,
      ...reactions.tables,
      ...monitors.tables,
      ...odometerTables(topology),
      ...shapeTables,
      ...faceTables,
      fill(bodies, bodyRows),
      fill(
        pairs,
        colliding.map((pair) => pairRow(topology.bodies, nodes, pair)),
      ),
    ];
    return new RigidPlan(
      topology,
      features,
      colliding.length,
      contents,
      jointed.sizes,
      articulations,
      reactions,
      monitors.arrays,
    );
  }

  /** Enough for bodies that each rest on a few others. */
  get contactCapacity(): ContactCapacity {
    if (this.features.contact !== 'implicit') return { manifolds: 1, contactsPerManifold: 0 };
    const patches = this.features.fields.includes('union')
      ? MAX_CONTACTS / PATCH_CONTACTS
      : this.features.fields.includes('mesh')
        ? 2
        : 1;
    return {
      manifolds: Math.min(this.pairCount, 3 * this.topology.bodies.length) || 1,
      contactsPerManifold: patches * PATCH_CONTACTS,
    };
  }

  /** The arrays that the host writes and reads. */
  layout(extensions: readonly Extension[] = []): WorldLayout {
    const { bodies, monitors = [] } = this.topology;
    const keyframeCount = bodies.reduce((sum, body) => sum + body.keyframeTimes.length, 0);
    return new WorldLayout(
      [
        [progress, 1],
        [poses, bodies.length],
        [twists, bodies.length],
        ...extensions.flatMap(({ records = [] }) => records),
        [odometers, bodiesWithOdometers(this.topology).length],
        [jointStates, this.jointSizes.joint],
        ...this.articulations.outputs,
        ...this.reactions.outputs,
        [monitorValues, monitors.length],
      ],
      [
        [springs, 1],
        [properties, bodies.length],
        [alternatives, this.features.alternatives ? bodies.length : 0],
        [keyframeTimes, keyframeCount],
        [keyframes, keyframeCount],
        [jointSettings, this.jointSizes.joint],
        ...this.articulations.inputs,
        ...this.reactions.inputs,
        [worldFrame, Math.min(1, monitors.length)],
        ...extensions.flatMap(({ inputs = [] }) => inputs),
      ],
    );
  }

  bind(program: Program, capacity: ContactCapacity, extensions: readonly Extension[] = []): Binding {
    const sizes: Record<Extent, number> = {
      world: 1,
      body: this.topology.bodies.length,
      pair: this.pairCount,
      manifold: capacity.manifolds,
      contact: capacity.manifolds * capacity.contactsPerManifold,
      manifoldDof: capacity.manifolds * this.articulations.sizes.dof,
      ...this.jointSizes,
      ...this.articulations.sizes,
      ...this.reactions.sizes,
    };
    const working = [
      ...program.arrays.flatMap((info): SizedArray[] => {
        const extent = extents.get(info);
        return extent ? [[{ info }, sizes[extent]]] : [];
      }),
      ...[...this.watched, ...extensions.flatMap(({ arrays = [] }) => arrays)].filter(([{ info }]) =>
        program.arrays.includes(info),
      ),
    ];
    const tables = [
      ...this.contents,
      ...extensions.flatMap(({ tables = [] }) => tables),
      fill(counts, [
        {
          ...capacity,
          bodies: sizes.body,
          pairs: sizes.pair,
          nodeOfJoints: jointedBodies(this.topology).indexOf(true),
        },
      ]),
    ];
    const { outputs, inputs } = this.layout(extensions);
    return bind(program, tables, { outputs, inputs, working });
  }
}
