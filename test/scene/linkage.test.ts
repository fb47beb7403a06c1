/** How a scene's servos, mimics and tendons compile, and which joints of an articulation carry its bodies. */
import { describe, expect, it } from 'vitest';
import { rotate } from '../../engine/math/rotation.ts';
import { compileScene } from '../../scene/compile.ts';
import { drawWorlds, modelOf } from './support.ts';

const link = (name, more = {}) => ({ name, shape: { type: 'sphere', radius: 0.01 }, ...more });
const hinge = (name, parent, body, more = {}) => ({
  name,
  type: 'revolute',
  parent,
  body,
  axis: [0, 1, 0],
  ...more,
});
const sceneOf = (joints, more = {}) => ({
  duration: 1,
  bodies: [link('a'), link('b'), link('c'), link('post', { motion: 'fixed' })],
  joints,
  ...more,
});
const nominalOf = (model) => model.world(model.nominal);
const treeOf = ({ joints, bodies }) =>
  joints.map(
    ({ name, parent, body }) => `${name}: ${bodies[parent]?.name ?? 'world'} > ${bodies[body].name}`,
  );

describe('the tree of an articulation', () => {
  it('grows from the ground, whichever way round the joints are written', async () => {
    const model = await modelOf(
      sceneOf([hinge('elbow', 'b', 'a', { armature: 1 }), hinge('shoulder', 'a', 'post')]),
    );
    expect(treeOf(model)).toEqual(['elbow: a > b', 'shoulder: post > a']);
    for (const { frame } of nominalOf(model).joints)
      expect(rotate(frame.orientation, [0, 0, 1])[1]).toBeCloseTo(-1, 12);
  });

  it('closes a loop at a plain joint, and keeps each servo on its joint', async () => {
    const model = await modelOf(
      sceneOf([
        hinge('ground', undefined, 'a'),
        hinge('knee', 'a', 'b'),
        hinge('ankle', 'b', 'c', { limits: { upper: 1 } }),
        hinge('crank', undefined, 'c', { servo: { velocity: 1 } }),
      ]),
    );
    expect(treeOf(model)).toEqual(['ground: world > a', 'ankle: c > b', 'crank: world > c', 'knee: a > b']);
    expect(model.actuators).toEqual([{ name: 'crank.servo', joints: [2], times: [0] }]);
    expect(nominalOf(model).joints.map(({ upper }) => upper)).toEqual([Infinity, 1, Infinity, Infinity]);
  });

  it('leaves other mechanisms as they are', async () => {
    const { joints } = await modelOf(
      sceneOf([hinge('stiff', undefined, 'a', { friction: 1 }), hinge('loose', 'b', 'post')]),
    );
    expect(joints).toMatchObject([
      { name: 'loose', body: 3, isArticulated: false },
      { name: 'stiff', isArticulated: true },
    ]);
  });
});

describe('a servo', () => {
  const servo = {
    stiffness: { min: 10, max: 20 },
    maxForce: '2 N m',
    force: 0.5,
    targets: [{ time: 0 }, { time: 1, position: { mean: '90 deg', sd: 0.1 } }, { time: '2 s', force: 1 }],
  };
  const scene = sceneOf([hinge('j', undefined, 'a', { servo })]);

  it('keeps what a target omits, with its draw, and keeps the scene awake', async () => {
    const model = await modelOf(scene);
    expect(model.variates).toEqual(['j.servo.stiffness', 'j.servo.targets[1].position']);
    expect(model.schedule.sleep).toBe(false);
    const [{ targets, ...gains }] = drawWorlds(model, 2)[1].actuators;
    expect(gains).toMatchObject({ gears: [1], damping: 0, minForce: -2, maxForce: 2 });
    expect(targets.map(({ force }) => force)).toEqual([0.5, 0.5, 1]);
    expect(targets[1].position).not.toBe(Math.PI / 2);
    expect(targets.map(({ position }) => position)).toEqual([0, targets[1].position, targets[1].position]);
  });

  it('takes new numbers once it is prepared, but not another number of targets', async () => {
    const { withChanges } = await compileScene(scene);
    const change = (changes) => withChanges({ joints: { j: { servo: { ...servo, ...changes } } } });
    expect(nominalOf(await change({ stiffness: 7 })).actuators[0].stiffness).toBe(7);
    await expect(change({ targets: [{ time: 0, position: 1 }] })).rejects.toThrow(
      'built into the prepared scene',
    );
  });
});

const pair = [hinge('p', undefined, 'a'), hinge('q', undefined, 'b')];
const tendon = (more) => ({ tendons: [{ name: 't', joints: { p: 1, q: 1 }, ...more }] });

it.each([
  [[hinge('j', undefined, 'a', { servo: { position: 1 } })], {}, 'servo.stiffness: this is missing'],
  [[hinge('j', undefined, 'a', { servo: { maxForce: 1 } })], {}, 'this does nothing'],
  [[hinge('j', undefined, 'a', { servo: { force: 1 }, motor: { speed: 1 } })], {}, 'both motor and servo'],
  [[hinge('j', undefined, 'a', { mimic: { joint: 'j' } })], {}, 'mimics itself'],
  [[hinge('j', undefined, 'a', { friction: -1 })], {}, 'out of range'],
  [[hinge('j', undefined, 'a', { type: 'spherical', armature: 1 })], {}, 'a spherical joint has no armature'],
  [
    [
      hinge('j', undefined, 'a', { armature: 1 }),
      hinge('k', 'a', 'b', { type: 'spherical', limits: { upper: 1 } }),
    ],
    {},
    'joints[1]: a spherical joint cannot have limits',
  ],
  [
    [hinge('j', undefined, 'a', { armature: 1 }), hinge('k', 'post', 'a', { spring: { damping: 1 } })],
    {},
    'k has spring, but it closes a loop',
  ],
  [pair, tendon({ joints: { p: 1, r: 1 } }), 'lists no joint "r"'],
  [pair, tendon({ name: 'p' }), 'the name "p" is taken'],
  [undefined, tendon(), 'lists no joint "p"'],
])('a faulty linkage is refused: %#', (joints, more, message) =>
  expect(modelOf(sceneOf(joints, more))).rejects.toThrow(message),
);
