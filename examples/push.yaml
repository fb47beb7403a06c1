# A finger pushes a box whose friction and centre of mass are poorly known. mppi.ts and mppi.py plan other pushes of it.
duration: 1
bodies:
  - { name: table, shape: { type: plane } }
  - name: box
    shape: { type: box, size: [0.1, 0.08, 0.04] }
    mass: 0.3
    centerOfMass: { sd: [0.008, 0.008, 0] }
    friction: { min: 0.3, max: 0.6 }
    position: { mean: [0, 0, 0.02], sd: [0.001, 0.003, 0] }
  - name: finger
    shape: { type: sphere, radius: 0.01 }
    friction: 0.5
    motion:
      keyframes:
        - { time: 0, position: [-0.07, 0, 0.015] }
        - { time: 0.25, position: [-0.045, 0, 0.015] }
        - { time: 0.5, position: [-0.02, 0, 0.015] }
        - { time: 0.75, position: [0.005, 0, 0.015] }
        - { time: 1, position: [0.03, 0, 0.015] }
events:
  straight: { box.position.y: { above: -1 cm, below: 1 cm } }
