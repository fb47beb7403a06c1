# Two grasps of a block: at its middle, where it seldom fails, and off to one side, where its weight may twist it out.
version: 1
object:
  shape: { type: box, size: [0.04, 0.08, 0.05] }
  mass: 0.3
  friction: { median: 0.5, logSd: 0.2 }
  position: { sd: [2 mm, 2 mm, 0] }
gripper: { preset: panda, force: 12 }
handError: { position: { sd: 1 mm } }
maxTurn: 5 deg
grasps:
  - { position: [0, 0, 0.1034], orientation: { w: 0, x: 1, y: 0, z: 0 }, opening: 0.06 }
  - { position: [0, 0.025, 0.1034], orientation: { w: 0, x: 1, y: 0, z: 0 }, opening: 0.06 }
