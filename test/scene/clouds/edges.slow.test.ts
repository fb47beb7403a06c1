import { expect, test } from 'vitest';
import { transformPoint } from '../../../engine/math/pose.ts';
import { INTRINSICS } from '../../../experiments/one-view/camera.ts';
import { readCapture } from '../../../scene/clouds/capture.ts';
import { closeCloud } from '../../../scene/clouds/closed.ts';
import { Field } from '../../../scene/field.ts';
import { soundSolid } from '../../../spherepack/solid.ts';
import { CAMERA, imageOf, png, standingBox } from '../../support/clouds.ts';
import { FAULTS } from '../../support/sensor-faults.ts';

const box = soundSolid(standingBox([0.04, 0.07, 0.06]));
const clean = imageOf(box.mesh, standingBox([0.03, 0.1, 0.07], -0.07, -0.03));
const area = clean.labels.filter((label) => label === 1).length;

test.each([['flying holes largeMask'], ['blurred wavy quantised smallMask'], ['flying shiftedMask']])(
  'a box before another is itself in an image with the faults: %s',
  async (faults) => {
    const { depths, labels } = faults.split(' ').reduce((image, name) => FAULTS[name](image), clean);
    const shape = {
      type: 'cloud',
      depth: png(depths),
      mask: png(labels),
      segment: 1,
      intrinsics: INTRINSICS,
    };
    const capture = await readCapture(shape, '.', Field.root());
    const [own, others] = [capture.points, capture.clutter].map((points) =>
      points.map((point) => box.distance(transformPoint(CAMERA, point), 0.01)),
    );
    expect(own.length / area).toBeGreaterThan(0.9);
    expect(own.filter((gap) => gap > 0.005).length / area).toBeLessThan(0.005);
    // What a mask left out of the object would be an obstacle that hugs it.
    expect(others.filter((gap) => gap < 0.003).length / area).toBeLessThan(0.02);

    const { solids } = await closeCloud(
      capture,
      { ...capture.table, bears: true },
      5,
      Field.root(),
      undefined,
    );
    expect(Math.abs(solids[2].volume / box.volume - 1)).toBeLessThan(0.12);
  },
);
