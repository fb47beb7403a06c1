/** A model's links as a scene's bodies: one at each link's own frame, and the parameters that a scene lays over them. */

import { composePoses, invertPose, ORIGIN, type Pose, transformPoint } from '../../engine/math/pose.ts';
import { rotate } from '../../engine/math/rotation.ts';
import {
  add,
  cross,
  diagonal,
  scale,
  subtract,
  type Vector,
  vectorAt,
  ZERO,
} from '../../engine/math/vector.ts';
import type { Values } from '../../engine/model.ts';
import { UNDRIVEN, type WorldBody } from '../../engine/world.ts';
import { declareSurface, refuseTwoPoses, stated } from '../body.ts';
import { type Owner, subjectOf } from '../distributions.ts';
import {
  type Assembly,
  type AssemblyBody,
  type AssemblyKeyframe,
  type AssemblyLink,
  isAtOrigin,
  posed,
} from '../models/assembly.ts';
import {
  type Inertial,
  MASSLESS,
  scaleInertial,
  sumInertials,
  transformInertial,
} from '../models/inertia.ts';
import { weld } from '../models/links.ts';
import type { ParameterTable } from '../parameters.ts';
import { declarePlacement, poseAt } from '../placement.ts';
import type { LoadedShape } from '../shapes.ts';
import { nonNegative, positive, signed } from '../units.ts';
import type { LinkOverrides } from './schema.ts';

type Twist = Pick<WorldBody, 'velocity' | 'angularVelocity'>;

/** Its `body` has its name and its frame. It starts with the `twist` of its centre of mass, in the model's axes. */
type FramedLink = AssemblyLink & { readonly twist: Twist };

export type FramedAssembly = Omit<Assembly, 'links'> & { readonly links: readonly FramedLink[] };

/** From one point of a rigid body to another. */
const shiftTwist = ({ velocity, angularVelocity }: Twist, from: Vector, to: Vector): Twist => ({
  velocity: add(velocity, cross(angularVelocity, subtract(to, from))),
  angularVelocity,
});

const centerOf = (body: Pose & Inertial): Vector => transformPoint(body, body.centerOfMass);

const RADIUS = 1e-4;
const MARKER: LoadedShape = {
  shape: { type: 'sphere', radius: RADIUS },
  dimensions: [RADIUS, RADIUS, RADIUS],
};

/** The engine inverts each body's mass and inertia, which a file may leave at zero. This adds a microgram. */
const withSpeck = (inertial: Inertial): Inertial => {
  const moment = 1e-10 * inertial.mass + 1e-14;
  return sumInertials([inertial, { ...inertial, mass: 1e-9, inertia: diagonal([moment, moment, moment]) }]);
};

/** A body's pose is that of its shape. So a link whose first shape lies elsewhere gets one more body, which touches nothing. */
export function withLinkFrames(assembly: Assembly, twists?: AssemblyKeyframe['twists']): FramedAssembly {
  const [bodies, joints] = [[...assembly.bodies], [...assembly.joints]];
  const links = (assembly.links ?? []).map((link): FramedLink => {
    const carrier = assembly.bodies[link.body];
    const pose = composePoses(carrier, link.frame);
    const twist = shiftTwist(
      twists?.get(link.body) ?? UNDRIVEN,
      centerOf(carrier),
      centerOf({ ...pose, ...link.inertial }),
    );
    const isOwn = carrier.link === link.name;
    if (isOwn && isAtOrigin(link.frame)) return { ...link, twist };
    if (isOwn) bodies[link.body] = { ...carrier, name: `${link.name}[0]` };
    const marker = {
      ...carrier,
      ...pose,
      ...withSpeck(MASSLESS),
      name: link.name,
      link: link.name,
      shape: MARKER,
      collides: false,
    };
    const body = bodies.push(marker) - 1;
    if (!carrier.isFixed) joints.push(weld(`${link.name}.frame`, body, link.body, pose.position));
    return { ...link, body, frame: ORIGIN, twist };
  });
  return { ...assembly, bodies, joints, links };
}

/** One link in one world. */
interface WorldLink
  extends Pick<WorldBody, 'friction' | 'restitution' | 'rollingResistance' | 'force' | 'torque'> {
  /** The rigid motion from where the file has it. */
  readonly displacement: Pose;
  /** In its own frame. */
  readonly inertial: Inertial;
  /** Zero unless it is free. */
  readonly twist: Twist;
}

interface LinkStart {
  readonly pose: Pose;
  readonly isFree: boolean;
  /** Whether that is its pose in the world at time 0, which neither a joint nor the model's base alters. */
  readonly isInWorld: boolean;
}

function declareLink(
  table: ParameterTable,
  { inertial, twist }: FramedLink,
  { pose, isFree, isInWorld }: LinkStart,
  spec: LinkOverrides,
  owner: Owner,
): (values: Values) => WorldLink {
  const { name, field } = owner;
  refuseTwoPoses({ ...spec, name }, field);
  for (const key of ['velocity', 'angularVelocity'] as const)
    if (spec[key] && !isFree) throw field.at(key).error('this link is not free', 'Remove it');
  for (const key of ['mass', 'centerOfMass'] as const)
    if (spec[key] && inertial.mass === 0)
      throw field.at(key).error('the file gives this link no mass to change', 'Give it an <inertial> there');

  const vector = (
    key: 'centerOfMass' | 'velocity' | 'angularVelocity' | 'force' | 'torque',
    unit: string,
    fallback = ZERO,
  ) => {
    const slot = table.vector(spec[key], { ...subjectOf(owner, key), quantity: signed(unit) }, fallback);
    return (values: Values) => vectorAt(values, slot);
  };
  const hasMass = inertial.mass > 0;
  const mass =
    hasMass &&
    table.scalar(spec.mass, { ...subjectOf(owner, 'mass'), quantity: positive('kg') }, inertial.mass);
  const centerAt = hasMass ? vector('centerOfMass', 'm', inertial.centerOfMass) : () => ZERO;
  const pivot = isFree ? centerAt(table.nominal) : ZERO;
  // `forearm.position` is where the link is in the world, so its place in the model needs another name.
  const { start } = declarePlacement(
    table,
    { ...spec, name: isInWorld ? name : `${name}.mount` },
    pivot,
    field,
    pose,
  );
  const velocityAt = isFree ? vector('velocity', 'm/s', twist.velocity) : () => ZERO;
  const spinAt = isFree ? vector('angularVelocity', 'rad/s', twist.angularVelocity) : () => ZERO;
  const [forceAt, torqueAt] = [vector('force', 'N'), vector('torque', 'N m')];
  const surfaceAt = declareSurface(table, { ...spec, name }, field);
  const rolling = table.scalar(spec.rollingResistance, {
    ...subjectOf(owner, 'rollingResistance'),
    quantity: nonNegative(''),
  });
  return (values) => ({
    ...surfaceAt(values),
    rollingResistance: stated(values[rolling]),
    displacement: composePoses(poseAt(values, start), invertPose(pose)),
    inertial: {
      ...scaleInertial(inertial, mass === false ? 1 : values[mass] / inertial.mass),
      centerOfMass: centerAt(values),
    },
    twist: { velocity: velocityAt(values), angularVelocity: spinAt(values) },
    force: forceAt(values),
    torque: torqueAt(values),
  });
}

/** What a world gives all of a model's links. The surface is that of those which are given none of their own. */
interface Surroundings extends Pick<WorldBody, 'friction' | 'restitution'> {
  readonly gravity: Vector;
  readonly base: Pose;
  /** By joint. */
  readonly coordinates: readonly number[];
}

/** A model in one world, at its start. */
export interface PlacedModel {
  readonly joints: Assembly['joints'];
  readonly bodies: readonly WorldBody[];
  /** Of a further body that one of the links carries. */
  twistOf(link: number, body: Pose & Inertial): Twist;
}

export function declareLinks(
  table: ParameterTable,
  assembly: FramedAssembly,
  hasBase: boolean,
  overrideOf: (link: string) => readonly [LinkOverrides, Owner],
): (values: Values, common: Surroundings) => PlacedModel {
  const { links, joints } = assembly;
  const indexOf = (name: string | undefined) => links.findIndex((link) => link.name === name);
  const linkOf = assembly.bodies.map(({ link }) => indexOf(link));
  const parents = links.map(({ parent }) => indexOf(parent));
  const rootOf = (link: number): number => (parents[link] < 0 ? link : rootOf(parents[link]));
  const roots = links.map((_, i) => rootOf(i));
  // Particles meet a body's own inertia, so a link's mass goes to those of its bodies that they can touch.
  const shares = assembly.bodies.map(({ link, collides }) => {
    const solids = assembly.bodies.filter((other) => other.link === link && other.collides).length;
    return solids === 0 ? 1 : Number(collides) / solids;
  });
  const isHeld = (root: number) =>
    assembly.bodies.some((body, i) => body.isFixed && linkOf[i] === root) ||
    joints.some(({ body, parent }) => roots[linkOf[body]] === root && parent === undefined);
  const builders = links.map((link, i) => {
    const [body, isFree] = [assembly.bodies[link.body], roots[i] === i && !isHeld(i)];
    const start = { pose: body, isFree, isInWorld: !hasBase && (isFree || body.isFixed === true) };
    return table.shareNominal(() => declareLink(table, link, start, ...overrideOf(link.name)));
  });

  return (values, common) => {
    const drawn = builders.map((build) => build(values));
    // A link that is displaced takes along all that it carries.
    const motions: Pose[] = [];
    for (const [i, { displacement }] of drawn.entries())
      motions.push(composePoses(motions[parents[i]] ?? ORIGIN, displacement));
    const displaced = {
      ...assembly,
      bodies: assembly.bodies.map((body, i) => ({ ...body, ...composePoses(motions[linkOf[i]], body) })),
      joints: joints.map((joint) => ({
        ...joint,
        frame: composePoses(motions[linkOf[joint.body]], joint.frame),
      })),
    };
    const placed = posed(displaced, common.coordinates, common.base);

    const twistOf: PlacedModel['twistOf'] = (link, body) => {
      const { twist, inertial } = drawn[roots[link]];
      const [velocity, angularVelocity] = [twist.velocity, twist.angularVelocity].map((vector) =>
        rotate(common.base.orientation, vector),
      );
      const center = transformPoint(placed.bodies[links[roots[link]].body], inertial.centerOfMass);
      return shiftTwist({ velocity, angularVelocity }, center, centerOf(body));
    };

    function bodyOf(body: AssemblyBody, i: number): WorldBody {
      const { body: frame, gravityCompensation = 0 } = links[linkOf[i]];
      const [link, share] = [drawn[linkOf[i]], shares[i]];
      const { position, orientation, frictionPriority, patchRadius } = body;
      const toBody = composePoses(invertPose(body), placed.bodies[frame]);
      const own = {
        position,
        orientation,
        ...transformInertial(toBody, withSpeck(scaleInertial(link.inertial, share))),
      };
      return {
        ...UNDRIVEN,
        ...own,
        ...twistOf(linkOf[i], own),
        stretch: [1, 1, 1],
        friction: link.friction ?? common.friction ?? body.friction,
        restitution: link.restitution ?? common.restitution,
        rollingResistance: link.rollingResistance ?? body.rollingResistance,
        frictionPriority,
        patchRadius,
        force: subtract(scale(link.force, share), scale(common.gravity, gravityCompensation * own.mass)),
        torque: scale(link.torque, share),
        keyframes: [],
      };
    }

    return { joints: placed.joints, bodies: placed.bodies.map(bodyOf), twistOf };
  };
}
