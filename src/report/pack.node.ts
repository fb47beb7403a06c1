import { ORIGIN } from '../../engine/math/pose.ts';
import { ZERO } from '../../engine/math/vector.ts';
import { sphereTreeOf } from '../../spherepack/collision/bvh.ts';
import { loadSolid } from '../../spherepack/load.ts';
import { type PackInput, type PackOptions, type PackResult, pack } from '../../spherepack/pack.ts';
import { Histogram, histogramChart, lineChart, type Point } from './charts.ts';
import { MAX_NODES, MAX_TRIANGLES, meshVisual, packedFloats, packedTree, poseNumbers } from './encode.ts';
import { digits, percent } from './format.ts';
import { callOf, nameOf, type Page } from './page.ts';
import { BLUE } from './palette.ts';
import type { ViewData } from './view-data.ts';
import { writeReport } from './write.node.ts';

/** A tree has fewer than twice as many nodes as spheres. */
const MAX_SPHERES = MAX_NODES;

function chartsOf({ spheres, volume }: PackResult, isFilled: boolean) {
  const radii = new Histogram();
  const sizes: Point[] = [];
  const fills: Point[] = [];
  let filled = 0;
  for (const [i, [, , , radius]] of spheres.entries()) {
    radii.add(1000 * radius);
    filled += ((4 / 3) * Math.PI * radius ** 3) / volume;
    // The axis is logarithmic.
    if (i + 1 < 1.02 * (sizes.at(-1)?.[0] ?? 0) && i + 1 < spheres.length) continue;
    sizes.push([i + 1, 1000 * radius]);
    fills.push([i + 1, 100 * filled]);
  }
  const byRank = (y: string, points: Point[]) =>
    lineChart(y, { x: 'spheres, largest first', y, xScale: { type: 'log' } }, [
      { name: y, colour: BLUE, points },
    ]);
  return [
    histogramChart('radius (mm)', radii.bins()),
    byRank('radius (mm)', sizes),
    ...(isFilled ? [byRank('volume filled (%)', fills)] : []),
  ];
}

async function pageOf(result: PackResult, mesh: PackInput, options: PackOptions): Promise<Page> {
  const { spheres, fill, surfaceGap, volume, centerOfMass, inertia, warnings } = result;
  const given = Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined));
  const source: Exclude<PackInput, string> = {
    ...(typeof mesh === 'string' ? { file: mesh } : mesh),
    ...given,
  };
  const shown = spheres
    .slice(0, MAX_SPHERES)
    .map(([x, y, z, radius]) => ({ center: [x, y, z] as const, radius }));
  const tree = packedTree(sphereTreeOf(shown), ZERO, Infinity);
  const name = nameOf('file' in source && source.file, 'a mesh');
  const still = {
    times: [0],
    samples: 1,
    poses: packedFloats(poseNumbers(ORIGIN)),
    stretches: packedFloats([1, 1, 1]),
  };
  const view: ViewData = {
    visuals: [await meshVisual((await loadSolid(source)).mesh, MAX_TRIANGLES, tree)],
    bodies: [{ name, visual: 0, role: 'free' }],
    clip: still,
    opensOnSpheres: true,
  };
  const properties = [
    ['', 'x', 'y', 'z'],
    ['centre of mass (m)', ...centerOfMass],
    ...inertia.map((row, i) => [`inertia at density 1, ${'xyz'[i]} (m⁵)`, ...row]),
  ];
  return {
    title: `Spheres of ${name}`,
    headlines: [
      ['spheres', digits(spheres.length)],
      ['volume', `${digits(1e6 * volume)} cm³`],
      ['filled', percent(fill)],
      ['mean surface gap', `${digits(1000 * surfaceGap.mean)} mm`],
      ['largest gap', `${digits(1000 * surfaceGap.max)} mm`],
    ],
    view,
    caption: `The largest ${digits(shown.length)} spheres, and the levels of the tree that bounds them.`,
    sections: [
      { heading: 'Spheres', charts: chartsOf(result, source.sphereSet !== 'surface') },
      { heading: 'Mass properties', tables: [properties] },
      {
        heading: 'To reproduce',
        listings: [
          callOf(
            'pack',
            'file' in source ? source.file : mesh,
            { ...source, file: undefined, type: undefined, vertices: undefined, faces: undefined },
            'mesh',
          ),
        ],
      },
    ],
    warnings,
  };
}

export const reportPack = (report: unknown, mesh: PackInput, options: PackOptions): Promise<PackResult> =>
  writeReport(report, async () => {
    const result = await pack(mesh, options);
    return { result, page: await pageOf(result, mesh, options) };
  });
