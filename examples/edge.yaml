# A box is slid towards the edge of a table. It seldom goes over:
#   galton run examples/edge.yaml --method subset
duration: 0.8
bodies:
  - { name: table, shape: { type: box, size: [0.6, 0.6, 0.04] }, position: [0.1, 0, -0.02], motion: fixed }
  - name: box
    shape: { type: box, size: [0.06, 0.06, 0.03] }
    position: { mean: [0, 0, 0.015], sd: [5 mm, 5 mm, 0] }
    velocity: { mean: [1.2, 0, 0], sd: [0.05, 0.02, 0] }
    friction: { median: 0.4, logSd: 0.15 }
events:
  fell: { box.position.z: { below: 0 } }
  short: { box.position.x: { below: 0.15 } }
