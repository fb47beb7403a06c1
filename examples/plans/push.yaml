# Push a box 10 cm with closed fingertips. It turns away unless the push passes near its centre of mass.
version: 1
object:
  shape: { type: box, size: [0.08, 0.08, 0.04] }
  mass: 0.3
  friction: { min: 0.3, max: 0.6 }
  centerOfMass: { sd: [8 mm, 8 mm, 0] }
  position: { sd: [3 mm, 3 mm, 0] }
protocol:
  grip: false
  waypoints: [{ time: 1.5, position: [0, 0.115, 0] }]
success: { object.position.y: { above: 0.09, below: 0.11 }, object.angle: { below: 10 deg } }
grasps: [{ position: [0, -0.065, 0.1], orientation: { w: 0, x: 1, y: 0, z: 0 }, opening: 0 }]
