# A horseshoe is pitched at a stake. Neither the throw nor the ground is known exactly. Will it be a ringer?
version: 1
duration: 1.5
bodies:
  - name: ground
    shape: { type: plane }
    friction: { min: 0.5, max: 0.9 }
  - name: stake
    shape: { type: capsule, radius: 12 mm, length: 0.6 }
    motion: fixed
  - name: horseshoe
    shape: { type: mesh, file: horseshoe.obj }
    mass: { mean: 1.1, sd: 0.03 }
    position: { mean: [-1.2, 0, 0.5], sd: 10 mm }
    orientation: { mean: { w: 1, x: 0, y: 0, z: 0 }, sd: 10 deg }
    velocity: { mean: [2.7, 0, 0.8], sd: [0.1, 0.06, 0.1] }
    restitution: 0.1
events:
  # The mesh's origin is the centre of its bend.
  ringer:
    horseshoe.position.x: { above: -40 mm, below: 40 mm }
    horseshoe.position.y: { above: -40 mm, below: 40 mm }
