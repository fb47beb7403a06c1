# Closing centres a block along one axis only. Letting go, turning the hand and closing again centres it along both.
version: 1
object:
  shape: { type: box, size: [0.04, 0.04, 0.05] }
  mass: 0.1
  friction: 0.4
  position: { sd: [3 mm, 3 mm, 0] }
protocol:
  waypoints:
    - { gripper: open }
    - { duration: 0.6, orientation: { w: 0.7071068, x: 0, y: 0, z: 0.7071068 }, gripper: close }
    - { duration: 0.6, orientation: { w: 0.7071068, x: 0, y: 0, z: 0.7071068 }, position: [0, 0, 0.05] }
success:
  object.position.z: { above: 0.04 }
  object.in.hand.position.x: { above: -1 mm, below: 1 mm }
  object.in.hand.position.y: { above: -1 mm, below: 1 mm }
grasps: [{ position: [0, 0, 0.11], orientation: { w: 0, x: 1, y: 0, z: 0 } }]
