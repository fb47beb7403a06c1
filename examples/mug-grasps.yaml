# A camera has found a mug, half full, to within a few millimetres. Where should the robot take hold of it?
version: 1
object:
  shape: { type: mesh, file: mug.obj }
  mass: { min: 0.25, max: 0.5 }
  friction: { mean: 0.4, sd: 0.1 }
  position: { sd: [4 mm, 4 mm, 0] }
  orientation: { sd: [0, 0, 5 deg] }
gripper: { preset: panda, force: 12 }
handError: { position: { sd: 1 mm } }
protocol: lift
grasps: { antipodal: 40 }
