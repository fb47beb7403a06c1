# Put a 20 mm peg into a 20.5 mm hole, whose place is known only to a millimetre. The wrist yields, so the chamfer guides
# the peg in. With "wrist: stiff", the arm stops on the chamfer instead.
version: 1
object:
  shape: { type: cylinder, radius: 10 mm, length: 70 mm }
  density: 2700
  friction: 0.6
  position: [0, 0, 35 mm]
surroundings:
  - { name: table, shape: { type: plane } }
  - name: socket
    shape: { type: mesh, file: socket.obj, units: mm }
    motion: fixed
    friction: 0.1
    position: { mean: [0, 0.1, 0], sd: [1 mm, 1 mm, 0] }
gripper: { preset: panda, force: 60 }
wrist: compliant
protocol:
  approach: 0.03
  waypoints:
    - { time: 0.5, position: [0, 0, 0.04] }
    - { time: 1.1, position: [0, 0.1, 0.037] }
    - { time: 3.1, position: [0, 0.1, 0], until: { force: 15 N } }
success:
  # Its centre is 40 mm above the socket's origin when it stands on the bottom of the hole.
  object.distance.socket: { below: 41 mm }
frame: world
grasps: [{ position: [0, 0, 0.16], orientation: { w: 0, x: 1, y: 0, z: 0 } }]
