# A mug is dropped on a belt in any orientation. Run it with --stable-poses to list how it comes to lie.
version: 1
duration: 3
bodies:
  - { name: belt, shape: { type: plane } }
  - name: mug
    shape: { type: mesh, file: ../mug.obj }
    position: [0, 0, 0.1]
    orientation: { uniform: all }
    rollingResistance: 0.02
events:
  upright: { mug.faceDown: -z, mug.atRest: true }
