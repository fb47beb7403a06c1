/** The JSON Schemas of scenes, tasks and calibrations, from the zod schemas that check them. */
import { z } from 'zod';
import { deformable } from '../scene/continua/deformable-schema.ts';
import { debris, fluid, species } from '../scene/particles/schema.ts';
import { pose } from '../scene/poses/schema.ts';
import { robot } from '../scene/robot/schema.ts';
import { body, sceneSchema } from '../scene/schema.ts';
import { measure, orientation, quaternion, scalar, shape, triple, vector } from '../scene/value-schema.ts';
import { calibrationSchema } from '../src/calibrate/robot/file.ts';
import { taskSchema } from '../src/grasp/schema.ts';

const notes = z.registry<{ id?: string; description?: string }>();

/** Forms that recur are written once, under these names. */
const FORMS = {
  measure,
  triple,
  scalar,
  vector,
  quaternion,
  orientation,
  pose,
  shape,
  body,
  species,
  debris,
  fluid,
  robot,
};
for (const [id, form] of Object.entries(FORMS)) notes.add(form, { id });

/** What an editor shows beside a key. */
function describe<Shape extends z.ZodRawShape>(
  { shape: keys }: z.ZodObject<Shape>,
  descriptions: Partial<Record<keyof Shape, string>>,
): void {
  for (const [key, description] of Object.entries(descriptions))
    if (!notes.has(keys[key])) notes.add(keys[key], { description });
}

describe(sceneSchema, {
  timestep: 'In seconds. Default: 0.004',
  gravity: 'In m/s², with z up. Default: [0, 0, -9.81]',
  contact: 'The contact model. Default: implicit',
  joints: 'Revolute, prismatic, spherical and fixed joints, with limits, springs, motors and servos',
  tendons: "Weighted sums of joints' coordinates, held constant or driven by a servo",
  vehicles: 'Tracked vehicles',
  robots: 'Robots from URDF, xacro or MJCF files, which follow joint trajectories or controls',
  model: 'An MJCF, URDF or xacro file as the scene itself, with distributions laid over its numbers',
  terrain: 'The ground: a plane, fixed spheres or loose grains, flat or from a heightmap or a mesh',
  deformables: 'Cloth and soft bodies',
  particles: 'Grains, debris or fluids',
  cameras: 'Frames that poses may be given in, with their calibration errors',
  empirical: 'Several parameters drawn together, from weighted rows such as a posterior',
  regions: 'Named boxes in which particles are weighed',
  events: 'By name: bounds that must all hold at the end time, as in {mug.position.z: {below: 0}}',
});
describe(body, {
  motion: 'free (default), fixed, or {keyframes}',
  mass: 'In kg, or with a unit as in "118 g"; or a distribution. In place of density',
  density: 'In kg/m³. Default: 1000',
  centerOfMass: "In metres, in the shape's frame. Overrides what the shape gives",
  centerOfMassSpread: 'In place of centerOfMass: its scatter, as a share of the spread of the volume',
  prior: 'Distributions for the density, centre of mass and friction, where the body states none',
  inertia: 'In kg m², 3×3 about the centre of mass. Overrides what the shape gives',
  position: "Of the shape's own origin, in metres: [x, y, z], or a distribution such as {mean, sd}",
  orientation: "{w, x, y, z}; {mean, sd} of a rotation vector about the world's axes; or {uniform: yaw}",
  pose: 'In place of position and orientation: with a 6×6 covariance, in a camera, or as hypotheses',
  velocity: 'Of the centre of mass, in m/s',
  angularVelocity: "In rad/s, in the world's frame",
  friction: 'A pair takes the geometric mean of those stated, or else 0.5',
  restitution: 'From 0 to 1. A pair takes the geometric mean of those stated, or else 0',
  linearDamping: 'Per second',
  angularDamping: 'Per second',
});
describe(deformable, {
  shape: 'rectangle (cloth only), box, sphere or mesh',
  spacing: 'The size of its triangles or tetrahedra, in metres',
  display: 'A finer mesh, in the same frame, that follows it and tears with it',
  poissonRatio: 'From 0 to 0.499. Default: 0.3',
  thickness: 'Of cloth, in metres',
  bendingStiffness: 'Of cloth, in N m. Default: that of a plate',
  pressure: "Of the gas in closed cloth at the start, in Pa over the atmosphere's",
  tearStrain: 'It tears where an edge is longer by this share. Default: never',
  damping: 'The retardation time of its viscosity, in seconds. Default: 0.001',
  adherence: 'The pull with which a point clings to a body, in N/kg',
  dominance: 'bodies: they move it, and it does not move them. Default: mutual',
  attachments: 'Vertices that are held by the world or by a body',
  constraints: 'Bounds on the distance from a vertex to another, to a body or to the world',
});
describe(taskSchema, {
  object: 'The body to be grasped',
  objects: 'Several named bodies, in place of object. Grasps are ranked on all of them',
  tote: 'A floor and four walls. Its size is the inside, and its position the middle of its floor',
  targets: 'The free bodies to seek grasps for. Default: the object or objects',
  settle: 'Whether loose bodies are parted and come to rest first. Default: if there are several, or a tote',
  surroundings: 'Other bodies. For lift, the default is a table under the object',
  gripper: 'A preset, or figures: {preset: panda, force: 20} changes one',
  handError: 'How far the hand may be from where it is sent',
  protocol: 'What the hand does once it has closed. Default: lift',
  grasps: "Poses of the hand's base, where +z approaches and x closes; {file, convention}; or {antipodal: N}",
  frame: "The frame of the grasps. Default: object, the object's at its mean pose; or with objects, world",
});
describe(calibrationSchema, {
  trials: 'How many trials it was fitted to',
  parameters: 'The posterior distribution of each quantity of the robot',
  correlation: 'Of the parameters in the order listed, after taking their logarithms or logits',
});

function jsonSchemaOf(schema: z.ZodType, title: string): object {
  // Mesh arrays and saved beds have checks of their own, which JSON Schema cannot state.
  const { $schema, properties, ...rest } = z.toJSONSchema(schema, {
    target: 'draft-7',
    io: 'input',
    unrepresentable: 'any',
    metadata: notes,
  });
  return { $schema, title, properties: { $schema: { type: 'string' }, ...properties }, ...rest };
}

/** By the name of the file in `schema/`. */
export const JSON_SCHEMAS = {
  'scene.json': jsonSchemaOf(sceneSchema, 'Galton scene'),
  'calibration.json': jsonSchemaOf(calibrationSchema, 'Galton robot calibration'),
  'task.json': jsonSchemaOf(taskSchema, 'Galton grasp task'),
};
