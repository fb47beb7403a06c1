# A tray is jerked sideways under a carton whose centre of mass is not well known. Does the carton topple?
version: 1
duration: 1.5
bodies:
  - name: tray
    shape: { type: box, size: [0.6, 0.4, 0.02] }
    motion:
      keyframes:
        - { time: 0.1, position: [0, 0, -0.01] }
        - { time: 0.6, position: [0.17, 0, -0.01] }
  - name: carton
    shape: { type: box, size: [0.06, 0.09, 0.2] }
    mass: 1
    centerOfMass: { mean: [0, 0, 0], sd: [0.005, 0.005, 0.02] }
    position: [0, 0, 0.1]
    friction: { mean: 0.6, sd: 0.1 }
events:
  toppled:
    carton.tilt: { above: 45 deg }
