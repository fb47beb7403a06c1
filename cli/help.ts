import type { Command } from 'commander';

/** By the command's name: each example's purpose and its command line. The test of the docs runs every line. */
export const EXAMPLES: Readonly<Record<string, readonly (readonly [purpose: string, line: string])[]>> = {
  galton: [
    ['Which ways to pick up a mug will hold?', 'galton grasp mug.obj --mass "118 g" --best 5'],
    ['Where does everything in a scene end up?', 'galton run scene.yaml'],
    ['The flags and examples of one command', 'galton run --help'],
  ],
  grasp: [
    ['From a mesh alone', 'galton grasp mug.obj --mass "118 g" --best 5'],
    [
      "Rank a planner's candidates",
      'galton grasp mug.obj --grasps candidates.npy --convention graspnet --best 5',
    ],
    ['Every object in a tote', 'galton grasp examples/bin-picking.yaml --samples 16 --no-step-check'],
    ['A better grasp near each', 'galton grasp examples/block-grasps.yaml --refine --samples 64'],
    ['The trajectory of sample 17 of grasp 3', 'galton grasp task.yaml --replay 3:17 --out replay.csv'],
  ],
  run: [
    ['Means, spreads and probabilities, with error bars', 'galton run scene.yaml'],
    ['Nearly the same, from a few dozen rollouts', 'galton run scene.yaml --method mixture'],
    ['Gaussians carried through contact, with no samples', 'galton run scene.yaml --method analytic'],
    ['A 3D view and plots, in one file', 'galton run scene.yaml --report scene.html'],
    ['Probabilities to half a percent', 'galton run scene.yaml --tolerance 0.005'],
    ['An event that is too rare to sample', 'galton run examples/edge.yaml --method subset --samples 500'],
    ['The trajectory of sample 7', 'galton run scene.yaml --first 7 --samples 1 --every 1 --out 7.csv'],
  ],
  compare: [
    ['How near each surrogate comes, and how much sooner', 'galton compare scene.yaml'],
    ['A finer mixture alone', 'galton compare scene.yaml --methods mixture --resolution 48'],
  ],
  calibrate: [
    [
      "Fit grasping to a log of your robot's attempts",
      'galton calibrate --trials trials.csv --out robot.yaml',
    ],
    [
      "Fit a pose estimator's errors",
      'galton calibrate --estimates results.csv --truth test --out errors.yaml',
    ],
    [
      'Fit a scene to half of its measured trials, and score on the others',
      'galton calibrate scene.yaml --trajectories measured.csv --holdout 0.5',
    ],
  ],
  bop: [
    [
      "A grasp task from a pose estimator's results",
      'galton bop results.csv --models models --image 3 --out seen.yaml',
    ],
    [
      'A scene of the true poses',
      'galton bop test/000002/scene_gt.json --models models --image 3 --duration 1 --out true.yaml',
    ],
  ],
  pack: [
    [
      'Fill a mesh that is in millimetres',
      'galton pack mug.stl --units mm --spheres 2000 --out spheres.json',
    ],
    ['Cover its surface instead', 'galton pack link.obj --sphere-set surface --spheres 5000'],
  ],
  settle: [
    ['Settle once, then give the particles "bed: sand.json"', 'galton settle scoop.yaml --out sand.json'],
  ],
  experiment: [
    ['List them', 'galton experiment'],
    ['Check linkages against closed forms', 'galton experiment vehicle --only linkages'],
  ],
  serve: [
    [
      'One request, and its answer',
      `echo '{"jsonrpc":"2.0","id":1,"method":"run","params":{"scene":"scene.yaml"}}' | galton serve`,
    ],
  ],
  merge: [
    [
      'Two shards of one run, and then its result',
      'for i in 0 1; do galton run scene.yaml --shard $i/2 --out part$i.csv; done; galton merge part?.csv',
    ],
  ],
  worker: [
    ['Simulate for whoever runs with the same --queue', 'galton worker --queue redis://localhost:6379'],
  ],
  doctor: [
    ['Is there a GPU, and if not, why?', 'galton doctor'],
    ['The same for a script or a bug report', 'galton doctor --json'],
  ],
};

export function addExamples(command: Command): void {
  const examples = EXAMPLES[command.name()]?.map(([purpose, line]) => `  # ${purpose}\n  ${line}`);
  if (examples) command.addHelpText('after', `\nExamples:\n${examples.join('\n\n')}`);
}
