# Follow a planner's trajectory of a Panda's joints, and let go at its end. The hand starts where the trajectory does.
version: 1
object:
  shape: { type: box, size: [0.04, 0.04, 0.06] }
  mass: { min: 0.1, max: 0.5 }
  friction: { mean: 0.5, sd: 0.1 }
  position: { mean: [0.5, 0, 0.03], sd: [2 mm, 2 mm, 0] }
protocol:
  arm: { file: ../granular/panda.urdf, link: panda_hand }
  waypoints:
    - trajectory: { file: carry.yml }
    - gripper: open
success:
  object.position.x: { above: 0.408, below: 0.418 }
  object.position.y: { above: 0.277, below: 0.287 }
  always: { object.tilt: { below: 5 deg } }
frame: world
