import { expect, test } from 'vitest';
import { readGrains } from '../../../../engine/simulation/grain-view.ts';
import { hasAdapter } from '../../../support/backends.ts';
import { AGREEMENT, largestDifference, stepOfStirredBed } from './stirred-bed.ts';

const velocitiesOn = (backend, partitions) =>
  stepOfStirredBed([24, 24, 8], backend, { partitions, pairsInBand: 2 ** 30 }, async (batch, topology) =>
    (await readGrains(batch, topology))[0].velocities.slice(),
  );

test.runIf(hasAdapter)(
  "workgroups that share a large bed by subdomains find the CPU's solution",
  async () => {
    expect(largestDifference(await velocitiesOn('gpu', 2), await velocitiesOn('cpu', 0))).toBeLessThan(
      AGREEMENT,
    );
  },
);
