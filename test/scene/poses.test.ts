import { describe, expect, it } from 'vitest';
import { transformPoint } from '../../engine/math/pose.ts';
import { fromRotationVector, IDENTITY, rotate, rotationBetween } from '../../engine/math/rotation.ts';
import { distance, dot, norm, subtract } from '../../engine/math/vector.ts';
import { compileScene } from '../../scene/compile.ts';
import { ballScene, covariance, drawWorlds, mean, range, scratchFolder } from './support.ts';

const { folder, write } = scratchFolder();

const compile = async (scene) => (await compileScene(scene, { baseDirectory: folder })).model;
const drawPoses = async (pose, count = 256, scene = {}) =>
  drawWorlds(await compile(ballScene({ pose }, scene)), count).map((world) => world.bodies[0]);
const shareOf = (items, test) => items.filter(test).length / items.length;
const sdOf = (values) => Math.sqrt(covariance(values));
const diagonal = (entries) => entries.map((entry, i) => entries.map((_, j) => (i === j ? entry : 0)));
const near = (values, digits = 9) => values.map((value) => expect.closeTo(value, digits));
const yaw = (angle) => fromRotationVector([0, 0, angle]);

/** A metre up, looking straight down. */
const OVERHEAD = { name: 'top', position: [0, 0, 1], orientation: { w: 0, x: 1, y: 0, z: 0 } };

describe('hypotheses', () => {
  const file = write('poses.csv', 'x,y,z,qw,qx,qy,qz,weight\n1,0,0,1,0,0,0,1\n0,2,0,0,0,0,1,3\n');
  const listed = [{ position: [1, 0, 0] }, { position: [0, 2, 0], orientation: yaw(Math.PI), weight: 3 }];

  it.each([[listed], [{ file }]])(
    'are drawn by weight, and the heaviest is the centre: %#',
    async (hypotheses) => {
      const model = await compile(ballScene({ pose: { hypotheses } }));
      const bodies = drawWorlds(model, 64).map((world) => world.bodies[0]);
      expect(shareOf(bodies, ({ position, orientation }) => position[1] === 2 && orientation.z === 1)).toBe(
        0.75,
      );
      expect(model.world(model.nominal).bodies[0].position).toEqual([0, 2, 0]);
    },
  );

  it("each have the pose's covariance or their own, in the convention's axes", async () => {
    const hypotheses = [
      { orientation: yaw(Math.PI / 2) },
      { position: [9, 0, 0], covariance: diagonal([0, 0, 0, 0, 0, 4]) },
    ];
    const bodies = await drawPoses(
      { hypotheses, convention: 'gtsam', covariance: diagonal([0, 0, 0, 1, 0, 0]) },
      1024,
    );
    const spreadsOf = (x) =>
      range(3).map((axis) =>
        sdOf(
          bodies
            .filter(({ position }) => Math.round(position[0]) === x)
            .map(({ position }) => position[axis]),
        ),
      );
    expect([spreadsOf(0), spreadsOf(9)]).toEqual([near([0, 1, 0], 1), near([0, 0, 2], 1)]);
  });
});

describe('symmetries', () => {
  const info = {
    7: {
      diameter: 90,
      symmetries_discrete: [[1, 0, 0, 0, 0, -1, 0, 0, 0, 0, -1, 80, 0, 0, 0, 1]],
      symmetries_continuous: [{ axis: [0, 0, 1], offset: [20, 0, 0] }],
    },
  };
  const file = write('models_info.json', JSON.stringify(info));

  it("of a can from BOP's file leave its centre and its axis in place, and cover the rest evenly", async () => {
    const pose = { position: [1, 2, 3], orientation: fromRotationVector([0.3, 0.5, 0.1]) };
    const model = await compile(ballScene({ pose: { ...pose, symmetries: { file, object: 7 } } }));
    const bodies = drawWorlds(model, 256).map((world) => world.bodies[0]);
    const center = [0.02, 0, 0.04];
    for (const body of bodies)
      expect(distance(transformPoint(body, center), transformPoint(pose, center))).toBeLessThan(1e-12);
    const alignments = (axis) =>
      bodies.map(({ orientation }) => dot(rotate(orientation, axis), rotate(pose.orientation, axis)));
    expect(shareOf(alignments([0, 0, 1]), (cosine) => cosine < -1 + 1e-12)).toBe(0.5);
    expect([mean(alignments([1, 0, 0])), covariance(alignments([1, 0, 0]))]).toEqual(near([0, 0.5], 1));
    expect(
      model
        .draw(model.variates.map(() => 0.5))
        .slice(0, 13)
        .filter(Number.isFinite),
    ).toEqual(near(model.nominal.slice(0, 13).filter(Number.isFinite)));
  });

  it('about two axes are all rotations about where they meet', async () => {
    const continuous = [
      { axis: [0, 0, 1], offset: [1, 0, 0] },
      { axis: [1, 1, 0], offset: [0, -1, 2] },
    ];
    const bodies = await drawPoses({ symmetries: { continuous } });
    for (const body of bodies) expect(transformPoint(body, [1, 0, 2])).toEqual(near([1, 0, 2]));
    expect(covariance(bodies.map(({ orientation }) => rotate(orientation, [0, 0, 1])[2]))).toBeCloseTo(
      1 / 3,
      1,
    );
  });
});

describe('a camera', () => {
  const cameras = [
    {
      ...OVERHEAD,
      position: { mean: [0, 0, 1], sd: [0.003, 0, 0] },
      orientation: { mean: OVERHEAD.orientation, sd: [0, 0.004, 0] },
    },
  ];
  const seen = (name, position) => ({
    name,
    shape: { type: 'sphere', radius: 0.01 },
    pose: { camera: 'top', position },
  });
  const scene = {
    duration: 0.01,
    gravity: [0, 0, 0],
    cameras,
    bodies: [seen('a', [0, 0.1, 1]), seen('b', [0, 0, 0.5])],
  };

  it('moves all that it saw as one', async () => {
    const model = await compile(scene);
    expect(model.world(model.nominal).bodies[0].position).toEqual(near([0, -0.1, 0]));
    const worlds = drawWorlds(model, 1024);
    for (const {
      bodies: [a, b],
    } of worlds)
      expect(distance(a.position, b.position)).toBeCloseTo(Math.hypot(0.1, 0.5), 12);
    expect(sdOf(worlds.map(({ bodies }) => bodies[0].position[0]))).toBeCloseTo(0.005, 4);
  });
});

describe('an error model', () => {
  const precise = { position: { across: 0.002, along: 0.01 }, orientation: { across: '3 deg', along: 0 } };
  const errorModel = {
    bias: [0, 0, 0.1],
    components: [
      { weight: 3, ...precise },
      { ...precise, flip: 'z' },
    ],
    byScore: [
      { from: 0, weights: [0, 1] },
      { from: 0.5, weights: [1, 0] },
    ],
  };
  const file = write('errors.json', JSON.stringify(errorModel));
  const drawSeen = (more) =>
    drawPoses({ camera: 'top', position: [1.2, 0, 1.6], errorModel: { file }, ...more }, 1024, {
      cameras: [{ name: 'top' }],
    });
  const isFlipped = ({ orientation }) => norm(rotationBetween(IDENTITY, orientation)) > 2;

  it('errs along the ray, in proportion to the distance', async () => {
    const bodies = await drawSeen({ score: 0.9 });
    const errors = bodies.map(({ position }) => subtract(position, [1.2, 0, 1.6]));
    const [along, across] = [
      [0.6, 0, 0.8],
      [0.8, 0, -0.6],
    ].map((axis) => errors.map((error) => dot(error, axis)));
    expect([mean(along), sdOf(along), sdOf(across)]).toEqual(near([0.2, 0.02, 0.004], 3));
    for (const { orientation } of bodies)
      expect(dot(rotationBetween(IDENTITY, orientation), [0.6, 0, 0.8])).toBeCloseTo(0, 9);
  });

  it.each([
    [undefined, 0.25],
    [-1, 1],
    [0.5, 0],
  ])('with the score %s flips a share of %d', async (score, share) => {
    expect(shareOf(await drawSeen({ score }), isFlipped)).toBe(share);
  });
});

it.each([
  [{ camera: 'tap' }, /no camera "tap".*Write "top"/],
  [{ hypotheses: [{}], position: [0, 0, 1] }, /position.*hypotheses are given too/],
  [{ hypotheses: [{ covariance: diagonal([1, 1, 1, 1, 1, 1]) }] }, /convention.*missing/],
  [{ convention: 'ros' }, /covariance.*missing/],
  [{ errorModel: { file: 'errors.json' }, position: [0, 0, 1] }, /camera.*missing/],
  [{ errorModel: { file: 'errors.json' }, camera: 'top' }, /at the camera itself/],
  [{ errorModel: { file: 'models_info.json' }, camera: 'top' }, /not an error model/],
  [{ symmetries: { file: 'models_info.json', object: 1 } }, /no object 1.*this has 7/],
  [{ symmetries: { continuous: [{ axis: [0, 0, 0] }] } }, /axis.*zero/],
])('refuses the pose %j', (pose, message) =>
  expect(compile(ballScene({ pose }, { cameras: [OVERHEAD] }))).rejects.toThrow(message),
);
