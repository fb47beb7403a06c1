import { Command, InvalidArgumentError, Option } from 'commander';
import { asJob } from '../engine/io/job-files.node.ts';
import type { AnyQuery } from '../src/grasp/options.ts';
import { ANALYTIC, GRASP_METHODS } from '../src/grasp/result.ts';
import { addClusterFlags, describeShard } from './cluster.ts';
import { describeGrasps, describeScores } from './describe-grasps.ts';
import { describeGraspPosterior } from './describe-posterior.ts';
import { describeReplay } from './describe-replay.ts';
import {
  addCommonFlags,
  addObserveFlags,
  addStepFlags,
  blameFlags,
  type CommonFlags,
  observationsOf,
  parseList,
  parseNumber,
} from './flags.ts';
import type { TaskFlags } from './grasp-task.ts';
import { interruption } from './interrupt.ts';
import { printResult, withProgressBar } from './print.ts';

type Flags = CommonFlags & TaskFlags & Omit<AnyQuery, keyof TaskFlags>;

function parseReplay(text: string): AnyQuery['replay'] {
  const [, grasp, sample, world] = /^(\d+):(?:(\d+)|([^,=]+=[^,=]+(?:,[^,=]+=[^,=]+)*))$/.exec(text) ?? [];
  if (grasp === undefined)
    throw new InvalidArgumentError(
      'Give the grasp and the sample, as in 3:17, or as in 3:object.friction=-4.2.',
    );
  if (sample !== undefined) return { grasp: Number(grasp), sample: Number(sample) };
  const sigmas = parseList(world).map((entry) => entry.split('='));
  return {
    grasp: Number(grasp),
    sigmas: Object.fromEntries(sigmas.map(([name, z]) => [name, parseNumber(z)])),
  };
}

const option = (flags: string, description: string): Option => new Option(flags, description);
const numeric = (flags: string, description: string): Option =>
  option(flags, description).argParser(parseNumber);

const taskOptions = (): Option[] => [
  option('--grasps <file>', "a planner's candidates: HDF5, .npy, .npz, JSON, YAML or CSV"),
  option(
    '--convention <name>',
    'acronym, graspgen, contact-graspnet, graspnet, moveit, panda-hand or galton',
  ),
  option('--key <name>', 'which array of an .npz or HDF5 file holds them, or ARRAY/SEGMENT'),
  option(
    '--planned-for <gripper>',
    'the gripper that they are for, if their file does not say: panda, robotiq-2f85 or robotiq-2f140',
  ),
  option(
    '--frame <name>',
    'the frame that they are in: object (default), mesh or world (default with objects)',
  ),
  numeric('--antipodal <n>', 'generate so many candidates for each object (default with a mesh alone: 50)'),
  option('--targets <names>', 'the free bodies to seek grasps for, with commas between, or all'),
  option('--settle', 'part the loose bodies and let them come to rest first (default for a pile)'),
  option('--no-settle', 'start them where they are drawn'),
  option('--gripper <name>', 'panda (default), robotiq-2f85, suction, or an MJCF, URDF or xacro file'),
  option('--force <newtons>', 'what each finger presses with (default: 30)'),
  option('--protocol <name>', 'lift (default), tug or shake'),
  option('--wrist <name>', 'compliant (default), or stiff for an arm that stops at a touch'),
  option('--forbid <bodies>', 'bodies that the hand must not touch besides its grip, with commas between'),
  option('--max-slip <length>', 'how far a held object may move in the hand'),
  option('--max-turn <angle>', 'how far it may turn'),
  option('--viewpoint <x,y,z>', "the sensor's position among a cloud's points (default: its file's)"),
  option(
    '--intrinsics <camera>',
    'of a depth image: fx,fy,cx,cy in pixels, or a file with the camera matrix',
  ),
  option('--mask <file>', "the object's pixels or points, as PNG or NumPy"),
  numeric('--segment <label>', "the object's label, in a mask of several"),
  option('--depth-scale <length>', 'of one count of a depth image (default: 1 mm)'),
  option('--noise <length>', "of a cloud's points (default: estimated)"),
  option('--table <x,y,z,nx,ny,nz>', "a point and the normal of a cloud's table (default: fitted)"),
  option('--units <unit>', "of the mesh's or the cloud's file (default: m)"),
  numeric('--scale <factor>', 'a further factor on the mesh'),
  option('--up <axis>', 'y turns the mesh, and its grasps, upright'),
  option('--mass <kg>', "the mesh's mass (default: solid, at 1000 kg/m³)"),
  option('--center-of-mass <x,y,z>', "in the mesh's frame, once scaled and upright (default: uncertain)"),
  numeric(
    '--center-of-mass-spread <share>',
    "how uncertain, as a share of the spread of the mesh's volume (default: 0.25)",
  ),
  numeric('--friction <mean>', 'with a mesh (default: 0.5)'),
  numeric('--friction-sd <sd>', 'with a mesh (default: 0.1)'),
  option('--position-sd <length>', "of the mesh's place on the table (default: 5 mm; 0 for a cloud)"),
  option('--yaw-sd <angle>', 'of its turn on the table (default: 3 deg; 0 for a cloud)'),
  option('--hand-sd <length>', "of the hand's place, with a mesh (default: 1 mm) or a cloud (3 mm)"),
];

const TASK_FIELDS = {
  convention: 'grasps.convention',
  plannedFor: 'grasps.plannedFor',
  antipodal: 'grasps.antipodal',
  frame: 'frame',
  targets: 'targets',
  settle: 'settle',
  gripper: 'gripper',
  force: 'gripper.force',
  protocol: 'protocol',
  wrist: 'wrist',
  forbid: 'forbid',
  maxSlip: 'maxSlip',
  maxTurn: 'maxTurn',
  units: 'object.shape.units',
  viewpoint: 'object.shape.viewpoint',
  intrinsics: 'object.shape.intrinsics',
  mask: 'object.shape.mask',
  segment: 'object.shape.segment',
  depthScale: 'object.shape.depthScale',
  noise: 'object.shape.noise',
  scale: 'object.shape.scale',
  up: 'object.shape.up',
  mass: 'object.mass',
  centerOfMassSpread: 'object.centerOfMassSpread',
  centerOfMass: 'object.centerOfMass',
  friction: 'object.friction.mean',
  frictionSd: 'object.friction.sd',
  positionSd: 'object.position.sd',
  yawSd: 'object.orientation.sd',
  handSd: 'handError.position.sd',
};

const queryOptions = (): Option[] => [
  numeric(
    '--best <k>',
    'race the candidates to find the best k, with --samples for each on average (default: 32)',
  ),
  option(
    '--screen',
    'with --best: race only the candidates with high analytic scores (default from 1,000 on)',
  ),
  option('--no-screen', 'race them all'),
  numeric('--time-limit <seconds>', 'stop sampling after this long'),
  numeric('--tolerance <width>', 'sample each grasp until its probability is known this well'),
  option(
    '--method <name>',
    'subset is for rare failures, mixture takes few rollouts, and analytic gives a score with none (default: sample)',
  ).choices([...GRASP_METHODS, ANALYTIC]),
  numeric('--resolution <n>', 'for mixture: more takes longer and comes closer (default: 16)'),
  option(
    '--calibration <file>',
    'give the probabilities for your robot, as galton calibrate --trials fitted it',
  ),
  option('--sensitivity', 'find which input matters most'),
  option(
    '--max-sd <inputs>',
    'find how large the deviations of these inputs may be, for --probability',
  ).argParser(parseList),
  numeric('--probability <p>', 'the least that is wanted'),
  option('--refine', 'find a more robust grasp nearby, and score it on fresh samples'),
  numeric('--waypoint <index>', 'with --refine: move this waypoint, and not the grasp'),
  numeric('--tried <index>', 'with --observe: the grasp that was tried, if there are several'),
  option('--no-early-stop', 'run every sample through the whole protocol'),
  option(
    '--replay <grasp:sample>',
    'run one sample again, or a world that subset found, and give its trajectory',
  ).argParser(parseReplay),
  numeric('--every <steps>', 'between the frames of a replay (default: 5)'),
  option('--out <file>', 'write the result: as JSON to a .json file, and otherwise as CSV'),
  option('--samples-out <file>', 'write every sample, as a row of CSV'),
  option('--keep-samples', 'put every sample in the JSON result'),
];

export function graspCommand(): Command {
  const command = new Command('grasp')
    .description('find how likely each grasp is to hold, by default from 256 samples of each')
    .argument(
      '<task-or-mesh>',
      'a YAML or JSON task, a mesh, an object in MJCF or URDF, a point cloud or a depth image',
    );
  const forTask = taskOptions();
  for (const added of [...forTask, ...queryOptions()]) command.addOption(added);
  addObserveFlags(addStepFlags(addClusterFlags(command)));
  const isForTask = ([key]: [string, unknown]): boolean =>
    forTask.some((known) => known.attributeName() === key);

  async function runGrasp(source: string, { json, ...flags }: Flags): Promise<void> {
    const [{ taskOf }, { graspWithAssumptions }] = await Promise.all([
      import('./grasp-task.ts'),
      import('../src/commands.ts'),
    ]);
    const { task, baseDirectory, defaults } = await taskOf(
      source,
      Object.fromEntries(Object.entries(flags).filter(isForTask)),
    );
    const query: AnyQuery = {
      ...Object.fromEntries(Object.entries(flags).filter((entry) => !isForTask(entry))),
      ...(await observationsOf(flags.observe)),
    };
    const result = await withProgressBar((onProgress) =>
      graspWithAssumptions(defaults, task, { ...query, baseDirectory, onProgress, signal: interruption }),
    ).catch(blameFlags(flags, TASK_FIELDS));
    printResult(result, json, (found) => {
      if ('posterior' in found) return describeGraspPosterior(found);
      if ('trajectory' in found) return describeReplay(found);
      if (found.method === ANALYTIC) return describeScores(found);
      return found.shard ? describeShard(found.shard, query.out) : describeGrasps(found);
    });
  }

  // The task is put together from files before the library is called.
  return addCommonFlags(command).action((source: string, flags: Flags) =>
    asJob(() => runGrasp(source, flags)),
  );
}
