# Take a carton from the table, and stand it on a shelf whose height is known to a few millimetres, beside a jar.
version: 1
object:
  shape: { type: box, size: [0.04, 0.06, 0.12] }
  mass: { min: 0.1, max: 0.4 }
  friction: { mean: 0.6, sd: 0.1 }
  position: { mean: [0, 0, 0.06], sd: [3 mm, 3 mm, 0] }
  orientation: { sd: [0, 0, 4 deg] }
surroundings:
  - { name: table, shape: { type: plane } }
  - name: shelf
    shape: { type: box, size: [0.4, 0.2, 0.02] }
    motion: fixed
    position: { mean: [0, 0.3, 0.19], sd: [0, 0, 3 mm] }
  - name: jar
    shape: { type: cylinder, radius: 0.03, length: 0.08 }
    motion: fixed
    position: { mean: [0.06, 0.3, 0.24], sd: [4 mm, 4 mm, 0] }
handError: { position: { sd: 1 mm } }
protocol:
  waypoints:
    - { time: 1, position: [0, 0, 0.23] }
    - { time: 2, position: [0, 0.3, 0.22] }
    - { time: 3, position: [0, 0.3, 0.185], until: { force: 5 N }, gripper: open }
    - { time: 3.6, position: [0, 0.3, 0.28] }
success:
  object.touches.shelf: true
  object.faceDown: -z
  object.atRest: true
  object.in.shelf.position.y: { above: -0.01, below: 0.01 }
  always: { object.gap.jar: { above: 2 mm } }
frame: world
grasps:
  - { position: [0, 0, 0.2], orientation: { w: 0, x: 1, y: 0, z: 0 } }
  - { position: [0, 0, 0.2], orientation: { w: 0, x: 0.7071068, y: 0.7071068, z: 0 } }
