/** Reading plans and planners' trajectories. Nothing here is simulated. */
import { describe, expect, it } from 'vitest';
import { stringify } from 'yaml';
import { rotate, toRotationVector } from '../../../engine/math/rotation.ts';
import { compileScene } from '../../../scene/compile.ts';
import { compileTask } from '../../../src/grasp/compile.ts';
import { refusePaths } from '../../../src/remote/portable.node.ts';
import { scratchFolder } from '../../scene/support.ts';
import { expectWithin, turn } from '../../support/scenes.ts';
import { DOWN, taskOf } from './support.ts';

const { write } = scratchFolder();
const protocolOf = async (protocol, more = {}) =>
  (await compileTask(taskOf({ protocol, ...more }))).setup.protocol;

/** Two links of 0.25 and 0.2 m in a plane, as URDF. Its mesh is absent. */
const PLANAR = write(
  'planar.urdf',
  `<robot name="planar">
    <link name="base"/><link name="upper"/><link name="fore"/>
    <link name="tool"><collision><geometry><mesh filename="package://absent/tool.stl"/></geometry></collision></link>
    <joint name="shoulder" type="continuous"><parent link="base"/><child link="upper"/><axis xyz="0 0 1"/></joint>
    <joint name="elbow" type="revolute"><parent link="upper"/><child link="fore"/><origin xyz="0.25 0 0"/>
      <axis xyz="0 0 1"/><limit lower="-2" upper="2" effort="1" velocity="9"/></joint>
    <joint name="flange" type="fixed"><parent link="fore"/><child link="tool"/><origin xyz="0.2 0 0"/></joint>
  </robot>`,
);
const FLOATING = { joint_names: ['base'], points: [{ transforms: [{ translation: { x: 1, y: 0, z: 0 } }] }] };
const ARM = { file: PLANAR, link: 'tool', position: [1, 0, 0.03] };

/** The shoulder follows t³ and the elbow t², which a cubic and a quintic both reproduce. */
const pointAt = (t, stamp) => ({
  positions: [t ** 2, t ** 3],
  velocities: [2 * t, 3 * t ** 2],
  accelerations: [2, 6 * t],
  effort: [],
  time_from_start: stamp(Math.floor(t), (t % 1) * 1e9),
});
const messageWith = (stamp) => ({
  joint_names: ['elbow', 'shoulder'],
  points: [0, 0.5, 1].map((t) => pointAt(t, stamp)),
});
const MESSAGE = messageWith((sec, nanosec) => ({ sec, nanosec }));
const withPoints = (change) => ({
  ...MESSAGE,
  points: MESSAGE.points.map((point, i) => ({ ...point, ...change(point, i) })),
});

const asPython = ({ positions, velocities, time_from_start: { sec, nanosec } }) =>
  `trajectory_msgs.msg.JointTrajectoryPoint(positions=array('d', [${positions}]), velocities=[${velocities}], accelerations=array('d'), effort=[], time_from_start=builtin_interfaces.msg.Duration(sec=${sec}, nanosec=${nanosec}))`;

const FORMS = {
  inline: MESSAGE,
  cubic: withPoints(() => ({ accelerations: [] })),
  Foxglove: messageWith((sec, nsec) => ({ sec, nsec })),
  'a Cartesian path': { solution: { joint_trajectory: MESSAGE }, fraction: 1 },
  'ROS 1': {
    file: write(
      'one.txt',
      `${stringify({ goal: { trajectory: messageWith((secs, nsecs) => ({ secs, nsecs })) } })}---\n`,
    ),
  },
  'a DisplayTrajectory': {
    file: write(
      'two.json',
      JSON.stringify({
        trajectory: [
          { joint_trajectory: MESSAGE, multi_dof_joint_trajectory: { joint_names: [], points: [] } },
        ],
      }),
    ),
  },
  Python: {
    file: write(
      'three.txt',
      `trajectory_msgs.msg.JointTrajectory(header=std_msgs.msg.Header(frame_id='a(b)=c'), joint_names=['elbow', 'shoulder'], points=[${MESSAGE.points.map(asPython).join(', ')}])\n`,
    ),
  },
};

describe('a JointTrajectory', () => {
  it.each(Object.keys(FORMS))('as %s moves the hand by the forward kinematics of its curve', async (form) => {
    const { waypoints, start } = await protocolOf({ arm: ARM, trajectory: FORMS[form] });
    expectWithin(start.position, [1.45, 0, 0.03], 1e-12);
    expect(waypoints).toHaveLength(50);
    for (const { time: t, position, orientation } of waypoints) {
      const [a, b] = [t ** 3, t ** 3 + t ** 2];
      const expected = [
        0.25 * Math.cos(a) + 0.2 * Math.cos(b) - 0.45,
        0.25 * Math.sin(a) + 0.2 * Math.sin(b),
        0,
        b,
      ];
      expectWithin([...position, toRotationVector(orientation)[2]], expected, 1e-9);
    }
  });

  it('moves an arm in MJCF, and the robots of a scene', async () => {
    const arm = { file: 'examples/sweep.xml', link: 'forearm', mount: { position: [0.2, 0, 0] } };
    const [ofMjcf, ofUrdf] = [
      await protocolOf({ arm, trajectory: MESSAGE }),
      await protocolOf({ arm: ARM, trajectory: MESSAGE }),
    ];
    expectWithin(ofMjcf.waypoints[30].position, ofUrdf.waypoints[30].position, 1e-9);

    const { scene } = await compileScene({
      duration: 1,
      model: { file: arm.file, trajectory: FORMS['ROS 1'] },
    });
    expectWithin(Object.values(scene.model.trajectory[10].joints), [0.2 ** 2, 0.2 ** 3], 1e-12);
  });

  it("turns the preset's fingers onto those of a Panda, from its hand or its flange", async () => {
    const positions = [0, -0.785, 0, -2.356, 0, 1.571, 0.785];
    const names = positions.map((_, i) => `panda_joint${i + 1}`);
    const trajectory = {
      joint_names: names,
      points: [0, 1].map((time) => ({ positions, time_from_start: time })),
    };
    for (const link of ['panda_hand', 'panda_link8']) {
      const { start } = await protocolOf({ arm: { file: 'examples/granular/panda.urdf', link }, trajectory });
      expectWithin(
        [start.position, rotate(start.orientation, [1, 0, 0]).map(Math.abs)],
        [
          [0.307, 0, 0.59],
          [0, 1, 0],
        ],
        1e-3,
      );
    }
  });
});

describe('poses over time', () => {
  const poses = [
    { time: 7, position: [1, 2, 3], orientation: DOWN },
    { time: 8, position: [1, 2.5, 4], orientation: DOWN },
  ];
  const stamped = poses.map(({ time, position: [x, y, z], orientation }) => ({
    header: { stamp: { sec: time, nanosec: 0 } },
    pose: { position: { x, y, z }, orientation },
  }));

  it.each([
    ['a list', poses],
    ['a Path', { file: write('path.yaml', stringify({ poses: stamped })) }],
    [
      'CSV',
      { file: write('path.csv', 'Time (s);x;y;z;qx;qy;qz;qw\r\n7;1;2;3;1;0;0;0\r\n8;1;2,5;4;1;0;0;0\r\n') },
    ],
  ])('as %s go on from the waypoint before, in either axes', async (_, trajectory) => {
    const waypoints = [{ time: 2, position: [0, 0, 0.1] }, { trajectory }];
    const [world, hand] = [await protocolOf({ waypoints }), await protocolOf({ waypoints, axes: 'hand' })];
    expectWithin(
      [world.waypoints[1].time, world.waypoints[1].position, world.start.position],
      [3, 0, 0.5, 1.1, 1, 2, 2.9],
      1e-12,
    );
    expectWithin([hand.waypoints[1].position, hand.start.position], [0, -0.5, -0.9, 1, 2, 3.1], 1e-12);
  });

  it('leave a task that names no file, and a worker opens none', async () => {
    const task = taskOf({ protocol: { arm: ARM, trajectory: FORMS.Python } });
    await refusePaths((await compileTask(task)).task);
    for (const protocol of [{ arm: ARM, trajectory: MESSAGE }, { trajectory: FORMS.Python }])
      await expect(refusePaths({ protocol })).rejects.toThrow('a worker opens none');
  });
});

describe('waypoints', () => {
  const UP = { time: 1, position: [0, 0, 0.1], orientation: turn(0, 0, 1) };

  it('pause for a duration alone, also if a grasp retimes it, and go back to the grasp for a time alone', async () => {
    const { waypoints, stages, planOf } = await protocolOf({
      waypoints: [UP, { duration: 0.5 }, { time: 3 }],
    });
    expectWithin(
      waypoints.map(({ position }) => position[2]),
      [0.1, 0.1, 0],
      0,
    );
    expect(planOf({ waypoints: [{}, { time: 1.5 }] })).toEqual(planOf({}));
    expect(stages.at(-1).duration).toBe(3);
  });

  it('may each repeat that the hand is closed', async () => {
    const through = [UP, { time: 2, position: [0, 0, 0.2] }];
    const plain = await protocolOf({ waypoints: through });
    const stated = await protocolOf({
      waypoints: through.map((waypoint) => ({ ...waypoint, gripper: 'close' })),
    });
    expect(stated).toMatchObject({
      grips: true,
      isPlain: true,
      stages: plain.stages,
      segments: plain.segments,
    });
    expect((await protocolOf({ waypoints: [UP, { gripper: 'close' }] })).grips).toBe(false);
  });
});

const LINE = [0, 1].map((time) => ({ time, position: [time, 0, 0] }));
const ofArm = (trajectory, arm = ARM) => ({ arm, trajectory });

it.each([
  [{ waypoints: [{ time: 1, gripper: 'opn' }] }, '"opn" is not a command'],
  [{ waypoints: [{ time: 1, gripper: 40 }] }, "wider than the gripper's stroke"],
  [{ waypoints: [{ time: 1, gripper: [0.1] }] }, 'only a hand from a file'],
  [{ waypoints: [{ position: [0, 0, 1] }] }, 'waypoints[0].time: this is missing'],
  [{ waypoints: [{ time: 1, duration: 1 }] }, 'time is given too'],
  [{ waypoints: [{ time: 1, until: { force: 5 } }] }, 'does not travel'],
  [{ waypoints: [{ time: 1, orientation: turn(0, 0, 1), until: {} }] }, 'sets no limit'],
  [{ waypoints: [{ time: 1 }], grip: false }, 'success: the hand never closes'],
  [{}, 'Give waypoints, or a trajectory'],
  [{ waypoints: [{ trajectory: LINE }, { trajectory: LINE }] }, 'starts 1 m and 0 rad from where'],
  [{ waypoints: [{ trajectory: LINE, gripper: 'open' }] }, 'a waypoint of its own'],
  [{ trajectory: LINE.toReversed() }, '0 s is not after 1 s'],
  [{ trajectory: { file: 'absent.csv' } }, 'no such file'],
  [{ trajectory: { file: write('unnamed.csv', '0,0,0,0.1,0,1,0,0') } }, 'Name them time, x'],
  [
    { trajectory: [{ ...LINE[0], orientation: DOWN }, LINE[1]] },
    'trajectory[1].orientation: this is missing',
  ],
  [
    { trajectory: { file: write('fingers.csv', 't,x,y,z,qw,qx,qy,qz,gripper\n0,0,0,0.1,0,1,0,0,1') } },
    'does not move the fingers',
  ],
  [ofArm({ solution: { joint_trajectory: MESSAGE }, fraction: 0.4 }), 'found only 0.4 of its path'],
  [ofArm(messageWith((sec, msec) => ({ sec, msec }))), 'msec: this is no part of a time'],
  [{ trajectory: MESSAGE }, 'names no arm'],
  [{ trajectory: FLOATING }, 'MultiDOFJointTrajectory'],
  [ofArm({ joint_trajectory: MESSAGE, multi_dof_joint_trajectory: FLOATING }), 'MultiDOFJointTrajectory'],
  [ofArm(LINE), 'no trajectory moves its joints'],
  [ofArm(MESSAGE, { ...ARM, link: 'tol' }), 'Write "tool"'],
  [ofArm(MESSAGE, { ...ARM, link: 'upper' }), 'joint "elbow" moves, and does not carry'],
  [ofArm({ ...MESSAGE, joint_names: ['elbo', 'shoulder'] }), 'Write "elbow"'],
  [
    ofArm({ joint_names: ['elbow'], points: [{ positions: [0], time_from_start: 0 }] }),
    'does not say where shoulder is',
  ],
  [ofArm(withPoints(() => ({ time_from_start: 0 }))), 'time-parameterised'],
  [ofArm(withPoints((_, i) => ({ positions: [45 * i, 0] }))), 'beyond its limits'],
  [ofArm(withPoints(() => ({ velocities: [1] }))), '1 values for 2 joints'],
  [ofArm({ ...MESSAGE, points: [...MESSAGE.points, '...'] }), '--full-length'],
])('bad protocol %# is refused', (protocol, message) =>
  expect(protocolOf(protocol)).rejects.toThrow(message),
);
