# A block slides v²/2μg, so friction between 0.3 and 0.7 stops it between 0.29 and 0.68 m.
version: 1
duration: 1
bodies:
  - name: floor
    shape: { type: plane }
  - name: block
    shape: { type: box, size: [0.1, 0.1, 0.05] }
    position: [0, 0, 0.025]
    velocity: [2, 0, 0]
    friction: { min: 0.3, max: 0.7 }
events:
  pastHalfAMetre:
    block.position.x: { above: 0.5 }
