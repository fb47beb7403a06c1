/** Layers for bodies that are point clouds: the points that were seen, and the shapes that their hidden sides may have. */

import * as three from 'three';
import { UP } from './backdrop.ts';
import { solidsOf } from './bodies.ts';
import {
  cornersOf,
  floatsOf,
  type Layer,
  matte,
  setPose,
  sharedGeometryOf,
  type UnpackedClip,
} from './layer.ts';

const COLOURS = { points: '#1c232b', shapes: '#2f9e8f' };
/** Of a place that every shape covers. One that few do is fainter. */
const OPACITY = 0.6;

export function cloudOf(unpacked: UnpackedClip, body: number) {
  const visual = unpacked.visualOf(body);
  return visual.type === 'mesh' ? visual.cloud : undefined;
}

/** The shapes start hidden unless `showsShapes`. The slider picks one of them, or at 0 all. */
export function cloudLayers(unpacked: UnpackedClip, showsShapes: boolean): Layer[] {
  const clouds = solidsOf(unpacked).flatMap((body) => {
    const cloud = cloudOf(unpacked, body);
    return cloud ? { body, ...cloud } : [];
  });
  if (clouds.length === 0) return [];
  const layerOf = (name: string, parts: readonly three.Object3D[]): Layer => ({
    name,
    object: new three.Group().add(...parts),
    show(frame) {
      for (const [i, part] of parts.entries()) setPose(part, unpacked.poseOf(clouds[i].body, frame));
    },
  });

  const dots = new three.PointsMaterial({ color: COLOURS.points, size: 1.6, sizeAttenuation: false });
  const seen = clouds.map(
    ({ points }) =>
      new three.Points(
        new three.BufferGeometry().setAttribute('position', new three.BufferAttribute(floatsOf(points), 3)),
        dots,
      ),
  );
  const count = Math.max(...clouds.map(({ shapes }) => shapes.length));
  const material = matte(COLOURS.shapes, OPACITY);
  // Where a shape was seen it lies on the solid one, and is drawn behind that.
  Object.assign(material, { polygonOffset: true, polygonOffsetFactor: 4, polygonOffsetUnits: 16 });
  const hidden = clouds.map(({ shapes }) =>
    new three.Group().add(...shapes.map((shape) => new three.Mesh(sharedGeometryOf(shape), material))),
  );
  function showOnly(number: number): void {
    material.opacity = number > 0 ? OPACITY : 1 - (1 - OPACITY) ** (1 / count);
    for (const { children } of hidden)
      for (const [i, shape] of children.entries())
        shape.visible = number === 0 || i === Math.min(number, children.length) - 1;
  }
  const possible = layerOf('possible shapes', hidden);
  possible.object.visible = showsShapes;
  return [
    { ...layerOf('seen points', seen), legend: { text: 'seen points', colours: [COLOURS.points] } },
    {
      ...possible,
      legend: { text: `${count} possible hidden sides`, colours: [COLOURS.shapes] },
      slider: { name: 'one shape', min: 0, max: count, initial: 0, set: showOnly },
      extent: clouds.flatMap(({ body, shapes }) =>
        shapes
          .flatMap((shape) => cornersOf(sharedGeometryOf(shape).boundingBox ?? new three.Box3()))
          .map((corner) => corner.applyMatrix4(unpacked.poseOf(body, 0))),
      ),
    },
  ];
}

/** If a body is a cloud: a direction from which both its seen and its hidden side show. */
export function sideViewOf(unpacked: UnpackedClip, body: number): three.Vector3 | undefined {
  const [cloud, pose] = [cloudOf(unpacked, body), unpacked.poseOf(body, 0)];
  if (!cloud) return undefined;
  const toCamera = new three.Vector3(...cloud.viewpoint)
    .sub(unpacked.boxOf(body).getCenter(new three.Vector3()))
    .transformDirection(pose);
  return toCamera.setZ(0).length() > 0.1
    ? toCamera.normalize().applyAxisAngle(UP, 1.5).setZ(0.4).normalize()
    : undefined;
}
