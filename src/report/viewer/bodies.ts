/** Layers for bodies, the ghosts and paths of other samples, sphere trees, and the surrogates' 3σ hulls. */

import * as three from 'three';
import { ConvexGeometry } from 'three/addons/geometries/ConvexGeometry.js';
import { groupsOf } from '../../../engine/groups.ts';
import { BLUE, METHOD_COLOURS } from '../palette.ts';
import { GAUSSIAN_SIZE, NODE_SIZE, POSE_SIZE, type ViewBody } from '../view-data.ts';
import {
  ballFor,
  cornersOf,
  floatsOf,
  instanced,
  type Layer,
  matte,
  rampAt,
  range,
  setPose,
  showInstances,
  type UnpackedClip,
  veil,
} from './layer.ts';

const COLOURS: Record<ViewBody['role'], string> = {
  free: '#2a5f9e',
  driven: '#77828f',
  fixed: '#b4bac2',
  hand: '#d5d9de',
};
const LAYERS: Record<ViewBody['role'], string> = {
  free: 'free bodies',
  driven: 'driven bodies',
  fixed: 'fixed bodies',
  hand: 'hand',
};
const SPHERE_RAMP = ['#f4d35e', '#ee964b', '#c8453b', '#5b3a8c'];

export const solidsOf = (unpacked: UnpackedClip): number[] =>
  range(unpacked.view.bodies.length).filter((body) => unpacked.visualOf(body).type !== 'plane');

export const reachOf = (unpacked: UnpackedClip, body: number, frame: number, sample = 0): three.Vector3[] => {
  const pose = unpacked.poseOf(body, frame, sample);
  return cornersOf(unpacked.boxOf(body)).map((corner) => corner.applyMatrix4(pose));
};

/** `setTranslucent` lets what lies within meshes be seen. */
export function bodyLayers(unpacked: UnpackedClip): { layers: Layer[]; setTranslucent(is: boolean): void } {
  const { view, clip } = unpacked;
  const translucents: [three.Mesh, solid: three.Material, glass: three.Material][] = [];
  const layers = Object.entries(LAYERS).flatMap(([role, name]): Layer[] => {
    const shown = solidsOf(unpacked).filter((body) => view.bodies[body].role === role);
    if (shown.length === 0) return [];
    const colour = COLOURS[role as ViewBody['role']];
    const isGlass = clip.particles !== undefined && (role === 'fixed' || clip.particles.kind === 'fluid');
    const [solid, glass] = [matte(colour, isGlass ? 0.25 : 1), matte('#9fb0c2', 0.18)];
    const meshes = shown.map((body) => new three.Mesh(unpacked.geometryOf(body), solid));
    for (const [i, mesh] of meshes.entries()) {
      mesh.castShadow = !isGlass;
      const visual = unpacked.visualOf(shown[i]);
      if (visual.type === 'mesh' && visual.tree) translucents.push([mesh, solid, glass]);
    }
    const object = new three.Group().add(...meshes);
    const extent = shown.flatMap((body) => clip.times.flatMap((_, frame) => reachOf(unpacked, body, frame)));
    const show = (frame: number): void => {
      for (const [i, mesh] of meshes.entries()) setPose(mesh, unpacked.poseOf(shown[i], frame));
    };
    // Fixed bodies do not count for the framing, or a large table would shrink what happens on it.
    return [{ name, object, show, extent: role === 'fixed' && hasMotion(unpacked) ? [] : extent }];
  });
  return {
    layers,
    setTranslucent(is) {
      for (const [mesh, solid, glass] of translucents) mesh.material = is ? glass : solid;
    },
  };
}

const hasMotion = ({ view, clip }: UnpackedClip): boolean =>
  clip.particles !== undefined || view.bodies.some(({ role }) => role !== 'fixed');

export function ghostLayers(unpacked: UnpackedClip): Layer[] {
  const { samples, times } = unpacked.clip;
  const last = times.length - 1;
  const others = range(samples).slice(1);
  const differs = (body: number): boolean =>
    others.some((sample) =>
      [0, last].some((at) => !unpacked.poseOf(body, at, sample).equals(unpacked.poseOf(body, at))),
    );
  const shown = solidsOf(unpacked).filter(differs);
  if (shown.length === 0) return [];

  const batches = shown.flatMap((body) =>
    groupsOf(others, (sample) => unpacked.geometryOf(body, sample)).map((alike) => ({
      ...{ body, alike },
      mesh: instanced(unpacked.geometryOf(body, alike[0]), matte('#6fa0d2', 0.13), alike.length),
    })),
  );
  const steps = shown.flatMap((body) =>
    range(samples).flatMap((sample) => {
      const middle = unpacked.boxOf(body).getCenter(new three.Vector3());
      const path = times.map((_, frame) => middle.clone().applyMatrix4(unpacked.poseOf(body, frame, sample)));
      return path.slice(1).flatMap((point, i) => [path[i], point]);
    }),
  );
  const paths = new three.LineSegments(
    new three.BufferGeometry().setFromPoints(steps),
    new three.LineBasicMaterial({ color: BLUE, transparent: true, opacity: 0.25, depthWrite: false }),
  );
  const ghosts: Layer = {
    name: 'ghosts',
    object: new three.Group().add(...batches.map(({ mesh }) => mesh)),
    legend: { text: `${samples} samples, the first solid`, colours: [BLUE] },
    extent: shown.flatMap((body) => others.flatMap((sample) => reachOf(unpacked, body, last, sample))),
    show(frame) {
      for (const { body, alike, mesh } of batches) {
        for (const [i, sample] of alike.entries()) mesh.setMatrixAt(i, unpacked.poseOf(body, frame, sample));
        showInstances(mesh, alike.length);
      }
    },
  };
  return [ghosts, { name: 'paths', object: paths }];
}

/**
 * A level of a tree is its nodes at that depth, and the leaves above it. The deepest is the spheres themselves, which are solid
 * within a translucent mesh. The others bound the mesh, so they are translucent around a solid one.
 */
export function sphereLayers(unpacked: UnpackedClip): Layer[] {
  const trees = solidsOf(unpacked).flatMap((body) => {
    const visual = unpacked.visualOf(body);
    if (visual.type !== 'mesh' || !visual.tree) return [];
    const numbers = floatsOf(visual.tree);
    const nodes = range(numbers.length / NODE_SIZE).map((i) =>
      numbers.subarray(i * NODE_SIZE, (i + 1) * NODE_SIZE),
    );
    const ball = ballFor(nodes.length);
    const balls = (material: three.Material) => instanced(ball, material, nodes.length);
    const [inner, outer] = [balls(matte('white')), veil(balls, matte('white', 0.3))];
    return [{ body, nodes, inner, outer, group: new three.Group().add(inner, ...outer) }];
  });
  if (trees.length === 0) return [];
  const deepest = Math.max(...trees.map(({ nodes }) => nodes[nodes.length - 1][4]));
  let isDeepest = true;

  function setLevel(level: number): void {
    isDeepest = level === deepest;
    for (const { nodes, inner, outer } of trees) {
      const shown = nodes.filter(([, , , , depth, isLeaf]) => depth === level || (isLeaf && depth < level));
      for (const mesh of [inner, ...outer]) placeSpheres(mesh, (mesh === inner) === isDeepest ? shown : []);
    }
  }
  const object = new three.Group().add(...trees.map(({ group }) => group));
  object.visible = unpacked.view.opensOnSpheres ?? false;
  const show = (frame: number): void => {
    for (const { body, group } of trees) setPose(group, unpacked.poseOf(body, frame));
  };
  return [
    {
      ...{ name: 'spheres', object, show, isInsideBodies: () => isDeepest },
      legend: { text: 'radius', colours: SPHERE_RAMP, ends: ['smallest', 'largest'] },
      slider: { name: 'tree level', min: 0, max: deepest, initial: deepest, set: setLevel },
    },
  ];
}

function placeSpheres(mesh: three.InstancedMesh, nodes: readonly Float32Array[]): void {
  const sizes = nodes.map((node) => Math.log(node[3]));
  const [min, max] = [Math.min, Math.max].map((pick) => sizes.reduce((a, b) => pick(a, b), sizes[0]));
  for (const [i, [x, y, z, radius]] of nodes.entries()) {
    mesh.setMatrixAt(i, new three.Matrix4().makeScale(radius, radius, radius).setPosition(x, y, z));
    mesh.setColorAt(i, rampAt(SPHERE_RAMP, (sizes[i] - min) / (max - min || 1)));
  }
  showInstances(mesh, nodes.length);
}

const DEVIATIONS = 3;

/** Where a body does not spread, its hull lies on its faces, and would flicker. */
const IN_FRONT = { polygonOffset: true, polygonOffsetFactor: -1, polygonOffsetUnits: -4 };

/** Evenly spread, on a Fibonacci spiral. */
const DIRECTIONS = Array.from({ length: 400 }, (_, i) =>
  new three.Vector3().setFromSphericalCoords(
    1,
    Math.acos(1 - (2 * i + 1) / 400),
    i * Math.PI * (3 - Math.sqrt(5)),
  ),
);

function extremeVerticesOf(geometry: three.BufferGeometry): three.Vector3[] {
  const vertices = geometry.getAttribute('position');
  const points = Array.from({ length: vertices.count }, (_, i) =>
    new three.Vector3().fromBufferAttribute(vertices, i),
  );
  const farthest = (direction: three.Vector3) =>
    points.reduce((a, b) => (b.dot(direction) > a.dot(direction) ? b : a));
  return [...new Set(DIRECTIONS.filter((_, i) => i % 3 === 0).map(farthest))];
}

/** To first order in the turn, each point of a body has a Gaussian. These points outline the convex hull of their ellipsoids. */
function outline(extremes: readonly three.Vector3[], gaussian: Float32Array): three.Vector3[] {
  const origin = new three.Vector3().fromArray(gaussian);
  const rotation = new three.Quaternion().fromArray(gaussian, 3);
  const arms = extremes.map((point) => point.clone().applyQuaternion(rotation));
  const product = new Float64Array(6);

  function supportOf(arm: three.Vector3, direction: three.Vector3): three.Vector3 {
    const gradient = [...direction, ...arm.clone().cross(direction)];
    let variance = 0;
    for (let i = 0; i < 6; i++) {
      product[i] = 0;
      for (let j = 0; j < 6; j++) product[i] += gaussian[POSE_SIZE + 6 * i + j] * gradient[j];
      variance += product[i] * gradient[i];
    }
    const shift = new three.Vector3()
      .fromArray(product, 3)
      .cross(arm)
      .add(new three.Vector3().fromArray(product));
    return shift.multiplyScalar(variance > 0 ? DEVIATIONS / Math.sqrt(variance) : 0).add(arm);
  }
  return DIRECTIONS.map((direction) =>
    arms
      .map((arm) => supportOf(arm, direction))
      .reduce((a, b) => (b.dot(direction) > a.dot(direction) ? b : a))
      .add(origin),
  );
}

export function hullLayers(unpacked: UnpackedClip): Layer[] {
  const { hulls = [], times } = unpacked.clip;
  const methods = [...new Set(hulls.map(({ method }) => method))];
  return methods.map((method) => {
    const colour = METHOD_COLOURS[method];
    const parts = hulls
      .filter((hull) => hull.method === method)
      .map(({ body, gaussians }) => {
        const [numbers, extremes] = [floatsOf(gaussians), extremeVerticesOf(unpacked.geometryOf(body))];
        return {
          mesh: new three.Mesh(new three.BufferGeometry(), Object.assign(matte(colour, 0.25), IN_FRONT)),
          at: (frame: number) => outline(extremes, numbers.subarray(frame * GAUSSIAN_SIZE)),
        };
      });
    const object = new three.Group().add(...parts.map(({ mesh }) => mesh));
    // Nested hulls are hard to read, so only the last method's starts visible.
    object.visible = method === methods.at(-1);
    return {
      name: `3σ hull: ${method}`,
      object,
      legend: { text: `3σ hull of ${method}`, colours: [colour] },
      extent: parts.flatMap(({ at }) => at(times.length - 1)),
      show(frame) {
        for (const { mesh, at } of parts) {
          mesh.geometry.dispose();
          mesh.geometry = new ConvexGeometry(at(frame));
        }
      },
    };
  });
}
