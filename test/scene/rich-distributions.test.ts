import { describe, expect, it } from 'vitest';
import { normalCdf } from '../../engine/math/normal.ts';
import { fromRotationVector, IDENTITY, toRotationVector } from '../../engine/math/rotation.ts';
import { student } from '../../engine/math/student.ts';
import { compileScene } from '../../scene/compile.ts';
import { choiceAmong } from '../../scene/weighted.ts';
import { ballScene, covariance, drawWorlds, mean, modelOf, range, scratchFolder } from './support.ts';

const { folder, write } = scratchFolder();

const compile = async (scene) => (await compileScene(scene, { baseDirectory: folder })).model;
const drawBodies = async (body, count = 1024, scene = {}) =>
  drawWorlds(await compile(ballScene(body, scene)), count).map((world) => world.bodies[0]);
const shareOf = (items, test) => items.filter(test).length / items.length;
const yaw = (angle) => fromRotationVector([0, 0, angle]);

describe('mixtures', () => {
  it('of scalars invert their distribution function, across a jump and a gap', async () => {
    const mixture = [
      { weight: 5, mean: 1, sd: 0.1 },
      { weight: 2, value: '1100 g' },
      { weight: 3, min: 3, max: 4 },
    ];
    const model = await modelOf(ballScene({ mass: { mixture } }));
    const massAt = (p) => model.world(model.draw([p])).bodies[0].mass;
    const cdf = (x) => 0.5 * normalCdf((x - 1) / 0.1) + (x >= 1.1 ? 0.2 : 0) + 0.3 * Math.max(0, x - 3);
    for (const p of [1e-9, 0.01, 0.42, 0.621, 0.69, 0.71, 0.999])
      expect(cdf(massAt(p)) / p).toBeCloseTo(1, 7);
    expect([0.421, 0.5, 0.62].map(massAt)).toEqual([1.1, 1.1, 1.1]);
    expect(model.world(model.nominal).bodies[0].mass).toBe(1.1);
  });

  it('of vectors and orientations keep the parts of a draw together', async () => {
    const position = {
      mixture: [
        { weight: 1, value: [1, 1, 0] },
        { weight: 3, sd: [0.01, 0.02, 0] },
      ],
    };
    const orientation = { mixture: [{ weight: 7, sd: [0, 0, 0.01] }, { value: yaw(2) }] };
    const bodies = await drawBodies({ position, orientation });
    const near = bodies.filter(({ position }) => position[0] < 0.5).map(({ position }) => position[1]);
    expect(near.length / bodies.length).toBe(0.75);
    expect(Math.sqrt(covariance(near))).toBeCloseTo(0.02, 3);
    expect(shareOf(bodies, ({ orientation }) => toRotationVector(orientation)[2] > 1)).toBe(0.125);
  });
});

describe("Student's t", () => {
  it('has the stated standard deviation, and heavy tails', async () => {
    const model = await modelOf(ballScene({ velocity: [{ mean: 1, sd: 0.1, dof: 4 }, 0, 0] }));
    // The 99.5% point of t with 4 degrees of freedom is 4.604 scales, and its sd is √2 scales.
    expect(model.world(model.draw([0.995])).bodies[0].velocity[0]).toBeCloseTo(1 + 0.4604 / Math.SQRT2, 4);
  });

  it('of a vector has t in every direction', async () => {
    const bodies = await drawBodies({ position: { sd: [1, 2, 0], dof: 3 } }, 4096);
    const scale = Math.sqrt(1 / 3);
    for (const [a, b] of [
      [1, 0],
      [0, 0.5],
      [0.6, 0.4],
    ])
      for (const t of [-4, 1])
        expect(shareOf(bodies, ({ position: [x, y] }) => (a * x + b * y) / scale < t)).toBeCloseTo(
          student(3).cdf(t),
          2,
        );
  });
});

describe('samples', () => {
  const table =
    'note;m;x;y;z;qx;qy;qz;qw;weight\na;0,1;1;0;0;0;0;0;1;1\nb;0,3;0;2;0;0;0;1;0;3\nc;9;9;9;9;1;0;0;0;0\n';
  const file = write('measured.csv', table);
  const weights = [1, 3, 0];

  it.each([
    [
      'inline',
      {
        mass: { samples: ['100 g', 0.3, 9], weights },
        position: {
          samples: [
            [1, 0, 0],
            [0, 2, 0],
            [9, 9, 9],
          ],
          weights,
        },
        orientation: { samples: [IDENTITY, { w: 0, x: 0, y: 0, z: 1 }, yaw(1)], weights },
      },
    ],
    [
      'from a file',
      {
        mass: { file: 'measured.csv', column: 'm' },
        position: { file, columns: ['x', 'y', 'z'] },
        orientation: { file, columns: { x: 'qx', y: 'qy', z: 'qz', w: 'qw' } },
      },
    ],
  ])('are drawn by weight, %s', async (_, body) => {
    const bodies = await drawBodies(body, 64);
    expect(mean(bodies.map(({ mass }) => mass))).toBeCloseTo(0.25, 12);
    expect([0, 1].map((axis) => mean(bodies.map(({ position }) => position[axis])))).toEqual([0.25, 1.5]);
    expect(mean(bodies.map(({ orientation }) => orientation.z))).toBe(0.75);
  });

  it.each([
    [{ mass: { samples: [1, -1] } }, /mass.samples\[1\].*out of range/],
    [{ mass: { samples: [1, 2], weights: [1] } }, /1 weights for 2 samples/],
    [{ mass: { mixture: [{ weight: 0, value: 1 }] } }, /add up to 0/],
    [{ mass: { mean: 1, sd: 1, dof: 2 } }, /dof.*above 2/],
    [{ mass: { file, column: 'mass' } }, /bodies\[0\].mass.*measured.csv.*no column "mass"/],
    [{ mass: { file, column: 'note' } }, /row 2, column "note".*"a" is not a finite number/],
    [{ mass: { file: 'none.csv', column: 'm' } }, /none.csv.*no such file/],
  ])('refuses %j', (body, message) => expect(compile(ballScene(body))).rejects.toThrow(message));
});

describe('a joint empirical distribution', () => {
  const body = { density: { mean: 900, sd: 50 }, friction: { min: 0, max: 1 }, velocity: { sd: [1, 0, 0] } };
  const columns = ['ball.friction', 'ball.mass'];
  const written = [
    'sample,time,status,weight,ball.position.x,input.ball.friction,input.ball.mass',
    ...['0,0,ok,1,0,0.2,1', '0,1,ok,1,5,0.2,1', '1,1,ok,3,0,0.6,2'],
  ].join('\n');

  it.each([
    {
      columns,
      samples: [
        [0.2, 1],
        [0.6, '2 kg'],
      ],
      weights: [1, 3],
    },
    { file: write('posterior.csv', written) },
    { file: write('typed.csv', 'Remarks,Ball.Mass,ball.friction,Weights\nfirst,1,0.2,1\n,2,0.6,3\n') },
  ])('draws its columns by row, and the rest as stated: %#', async (empirical) => {
    const model = await compile(ballScene(body, { empirical }));
    const bodies = drawWorlds(model, 64).map((world) => world.bodies[0]);
    expect(model.variates).toEqual(['ball.velocity.x', 'empirical']);
    expect(shareOf(bodies, ({ friction, mass }) => friction === 0.2 && mass === 1)).toBe(0.25);
    expect(shareOf(bodies, ({ friction, mass }) => friction === 0.6 && mass === 2)).toBe(0.75);
    expect(new Set(bodies.map(({ velocity }) => velocity[0])).size).toBe(64);
    expect(model.world(model.nominal).bodies[0]).toMatchObject({ friction: 0.6, mass: 2 });
  });

  it('has its centre in one of its modes', async () => {
    const columns = ['position.x', ...[...'wxyz'].map((part) => `orientation.${part}`)].map(
      (key) => `ball.${key}`,
    );
    const samples = [
      [-1, 1, 0, 0, 0],
      [0, 0, 0, 0, 1],
      [1, 0, 0, 0, -1],
      [2, 0, 0, 0, 1],
      [-2, 1, 0, 0, 0],
    ];
    const model = await compile(ballScene({}, { empirical: { columns, samples } }));
    const { position, orientation } = model.world(model.nominal).bodies[0];
    expect([position[0], Math.abs(orientation.z)]).toEqual([1, 1]);
  });

  it.each([
    [['ball.fricton'], [1], /Write "ball.friction"/],
    [['ball.mass', 'ball.density'], [1, 1], /both ball.mass and ball.density/],
    [['ball.orientation.w'], [1], /ball.orientation.x is missing/],
    [['ball.mass'], [1, 2], /2 values for 1 columns/],
    [['ball.mass'], [-1], /samples\[0\].ball.mass.*out of range/],
  ])('refuses %j = %j', (columns, sample, message) =>
    expect(compile(ballScene({}, { empirical: { columns, samples: [sample] } }))).rejects.toThrow(message),
  );
});

it('a choice picks by weight, with the likeliest at the median', () => {
  const { pick, likeliest } = choiceAmong([2, 0, 1, 3, 2].map((weight) => weight / 8));
  expect(
    range(8)
      .map((i) => pick((i + 0.5) / 8))
      .toSorted(),
  ).toEqual([0, 0, 2, 3, 3, 3, 4, 4]);
  expect([likeliest, pick(0.5)]).toEqual([3, 3]);
});

it('a prior fills in only what a body leaves out', async () => {
  const shape = { type: 'box', size: [0.2, 0.1, 0.05] };
  const bodies = await drawBodies({ shape, prior: 'household', friction: 0.3 });
  const logs = bodies.map(({ mass }) => Math.log(mass / 0.001 / 500));
  expect([mean(logs), Math.sqrt(covariance(logs))]).toEqual([expect.closeTo(0, 1), expect.closeTo(0.8, 1)]);
  const centers = bodies.map(({ centerOfMass }) => centerOfMass[0]);
  expect(Math.sqrt(covariance(centers))).toBeCloseTo((0.25 * 0.2) / Math.sqrt(12), 3);
  expect(new Set(bodies.map(({ friction }) => friction))).toEqual(new Set([0.3]));
});
