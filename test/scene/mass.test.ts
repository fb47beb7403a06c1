import { expect, it } from 'vitest';
import { compileScene } from '../../scene/compile.ts';
import { cylinder, lathe } from '../support/scenes.ts';
import { ballScene, cubeMesh, drawWorlds, modelOf } from './support.ts';

const bodiesOf = async (body) =>
  drawWorlds(await modelOf(ballScene(body)), 4).map((world) => world.bodies[0]);

it('gives a cylinder the mass and inertia of a fine prism', async () => {
  const bodyOf = async (shape) => {
    const { model } = await compileScene({ duration: 1, bodies: [{ name: 'it', shape }] });
    return model.world(model.draw(model.variates.map(() => 0.75))).bodies[0];
  };
  const exact = await bodyOf(cylinder({ min: 0.1, max: 0.5 }, { min: 0.4, max: 0.8 }));
  const prism = await bodyOf(
    lathe(
      [
        [0, -0.35],
        [0.4, -0.35],
        [0.4, 0.35],
        [0, 0.35],
      ],
      720,
    ),
  );
  expect(exact.mass / prism.mass).toBeCloseTo(1, 4);
  for (const axis of [0, 1, 2])
    expect(exact.inertia[axis][axis] / prism.inertia[axis][axis]).toBeCloseTo(1, 4);
});

it('gives a capsule the mass and inertia of a stack of discs', async () => {
  const shape = { type: 'capsule', radius: { min: 0.1, max: 0.3 }, length: { min: 0.5, max: 1.5 } };
  for (const { mass, inertia, stretch } of await bodiesOf({ shape, density: 700 })) {
    const [radius, half] = [0.2 * stretch[0], stretch[2] / 2];
    const step = (half + radius) / 10_000;
    const sum = { mass: 0, across: 0, along: 0 };
    for (let z = step / 2; z < half + radius; z += step) {
      const square = radius ** 2 - Math.max(0, z - half) ** 2;
      const pair = 2 * 700 * Math.PI * square * step;
      sum.mass += pair;
      sum.across += pair * (square / 4 + z * z);
      sum.along += (pair * square) / 2;
    }
    expect([mass / sum.mass, inertia[0][0] / sum.across, inertia[2][2] / sum.along]).toEqual(
      Array(3).fill(expect.closeTo(1, 6)),
    );
  }
});

it("makes a mesh's mass properties follow its drawn scale", async () => {
  for (const body of await bodiesOf({ shape: { ...cubeMesh(0.1), scale: { min: 1, max: 3 } } })) {
    const edge = 0.2 * body.stretch[0];
    expect(body.mass).toBeCloseTo(1000 * edge ** 3, 9);
    expect(body.centerOfMass).toEqual(Array(3).fill(expect.closeTo(edge / 2, 9)));
    expect(body.inertia[1][1]).toBeCloseTo((body.mass * edge ** 2) / 6, 9);
  }
});

it('makes a stated inertia follow the drawn mass and size', async () => {
  const box = { shape: { type: 'box', size: { mean: [1, 2, 3], sd: 0.1 } }, mass: { mean: 12, sd: 1 } };
  const stated = await bodiesOf({ ...box, inertia: [13, 0, 0, 0, 10, 0, 0, 0, 5] });
  (await bodiesOf(box)).forEach(({ inertia }, i) => {
    expect(stated[i].inertia.flat()).toEqual(inertia.flat().map((entry) => expect.closeTo(entry, 10)));
  });
});

it('hands equal shapes one collider', async () => {
  const bodies = [0.1, 0.1, 0.2].map((edge, i) => ({ name: `cube ${i}`, shape: cubeMesh(edge) }));
  const [a, b, c] = (await modelOf({ duration: 1, bodies })).bodies;
  expect(a.collider).toBe(b.collider);
  expect(a.collider).not.toBe(c.collider);
});

it('changes numbers and sizes without building colliders again', async () => {
  const { model, withChanges } = await compileScene(ballScene({ mass: 1, friction: 0.3 }));
  const changed = await withChanges({
    duration: 3,
    bodies: { ball: { density: 3, shape: { radius: '1 m' } } },
  });
  expect(changed.bodies).toBe(model.bodies);
  expect(changed.schedule.duration).toBe(3);
  expect(changed.world(changed.nominal).bodies[0]).toMatchObject({
    mass: expect.closeTo(4 * Math.PI, 9),
    stretch: [20, 20, 20],
    friction: 0.3,
  });
  expect(model.world(model.nominal).bodies[0].mass).toBe(1);
});
