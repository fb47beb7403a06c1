# A camera has found six things in a tote, each to within a few millimetres. Which should the robot pick first, and how?
#   galton grasp examples/bin-picking.yaml --samples 16 --no-step-check
version: 1
tote: { size: [0.4, 0.3, 0.12], position: { sd: [1 mm, 1 mm, 0] } }
objects:
  - name: carton
    shape: { type: box, size: [0.12, 0.06, 0.04] }
    mass: 0.2
    position: { mean: [-0.08, 0.03, 0.02], sd: 2 mm }
    orientation: { sd: 1.5 deg }
  - name: eraser # on the carton
    shape: { type: box, size: [0.025, 0.05, 0.015] }
    mass: 0.03
    position: { mean: [-0.11, 0.03, 0.0475], sd: 2 mm }
    orientation: { sd: 1.5 deg }
  - name: board # leans on the carton
    shape: { type: box, size: [0.05, 0.1, 0.012] }
    mass: 0.05
    position: { mean: [-0.05, -0.0289, 0.0302], sd: 2 mm }
    orientation: { mean: { w: 0.9659, x: 0.2588, y: 0, z: 0 }, sd: 1.5 deg }
  - name: can
    shape: { type: cylinder, radius: 0.026, length: 0.1 }
    mass: 0.25
    position: { mean: [0.04, 0.06, 0.05], sd: 2 mm }
    orientation: { sd: 1.5 deg }
  - name: mug
    shape: { type: mesh, file: mug.obj }
    mass: 0.25
    position: { mean: [0.09, -0.05, 0], sd: 2 mm }
    orientation: { sd: 1.5 deg }
  - name: lid # flat in a corner, and wider than the hand opens
    shape: { type: cylinder, radius: 0.045, length: 0.01 }
    mass: 0.03
    position: { mean: [0.15, 0.1, 0.005], sd: 2 mm }
    orientation: { sd: 1.5 deg }
gripper: panda
handError: { position: { sd: 1 mm } }
grasps: { antipodal: 2 }
