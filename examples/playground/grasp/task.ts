/** The grasp page's task: a Franka Hand lifts one mesh off a table. */
import type { GraspTask, MeshArrays, TaskChanges } from 'galton-physics';
import { control, numberIn } from '../page.ts';

/** In metres: the mesh's longest side, and its narrower one on the table, which must fit between the fingers. */
export const SIZE = { length: 0.12, width: 0.066 };

const CANDIDATES = 40;

export const taskOf = ({ vertices, faces }: MeshArrays): GraspTask => ({
  object: { shape: { type: 'mesh', vertices, faces }, position: { sd: ['3 mm', '3 mm', 0] } },
  gripper: 'panda',
  handError: { position: { sd: '1 mm' } },
  grasps: { antipodal: CANDIDATES },
});

/** As the controls are now. */
export function readChanges(): TaskChanges {
  const [position, yaw] = [numberIn('position') / 1000, (numberIn('yaw') * Math.PI) / 180];
  return {
    object: {
      position: { sd: [position, position, 0] },
      orientation: { sd: [0, 0, yaw] },
      friction: { mean: 0.5, sd: numberIn('friction') },
      mass: numberIn('mass') / 1000,
    },
    gripper: { force: numberIn('force') },
    wrist: control('wrist').value === 'stiff' ? 'stiff' : 'compliant',
  };
}
