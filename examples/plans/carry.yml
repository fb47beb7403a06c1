# A trajectory_msgs/JointTrajectory for a Panda: up, round its base by 0.6 rad, and down.
header:
  frame_id: panda_link0
joint_names:
  [panda_joint1, panda_joint2, panda_joint3, panda_joint4, panda_joint5, panda_joint6, panda_joint7]
points:
  - positions: [0, 0.455, 0, -2.3668, 0, 2.8218, 0.7854]
    velocities: [0, 0, 0, 0, 0, 0, 0]
    time_from_start: { sec: 0, nanosec: 0 }
  - positions: [0, 0.4143, 0, -2.377, 0, 2.7913, 0.7854]
    velocities: [0, -0.3061, 0, -0.0703, 0, -0.2358, 0]
    time_from_start: { sec: 0, nanosec: 250000000 }
  - positions: [0.0332, 0.319, 0, -2.3942, 0, 2.7132, 0.7854]
    velocities: [0.3149, -0.4131, 0, -0.0536, 0, -0.3596, 0]
    time_from_start: { sec: 0, nanosec: 500000000 }
  - positions: [0.1461, 0.2287, 0, -2.401, 0, 2.6298, 0.7854]
    velocities: [0.5609, -0.2744, 0, -0.005, 0, -0.2695, 0]
    time_from_start: { sec: 0, nanosec: 750000000 }
  - positions: [0.3, 0.1929, 0, -2.4008, 0, 2.5937, 0.7854]
    velocities: [0.6429, -0.0018, 0, 0.0001, 0, -0.0018, 0]
    time_from_start: { sec: 1, nanosec: 0 }
  - positions: [0.4539, 0.2278, 0, -2.4011, 0, 2.6289, 0.7854]
    velocities: [0.5609, 0.2708, 0, 0.0046, 0, 0.2662, 0]
    time_from_start: { sec: 1, nanosec: 250000000 }
  - positions: [0.5668, 0.3172, 0, -2.3944, 0, 2.7116, 0.7854]
    velocities: [0.3149, 0.4097, 0, 0.0523, 0, 0.3574, 0]
    time_from_start: { sec: 1, nanosec: 500000000 }
  - positions: [0.6, 0.4118, 0, -2.3776, 0, 2.7894, 0.7854]
    velocities: [0, 0.304, 0, 0.069, 0, 0.2349, 0]
    time_from_start: { sec: 1, nanosec: 750000000 }
  - positions: [0.6, 0.4522, 0, -2.3676, 0, 2.8198, 0.7854]
    velocities: [0, 0, 0, 0, 0, 0, 0]
    time_from_start: { sec: 2, nanosec: 0 }
