/** What every view has around its contents: the lights, the ground, and the camera's framing. */

import * as three from 'three';
import type { Layer, UnpackedClip } from './layer.ts';

const MARGIN = 1.12;

export const UP = new three.Vector3(0, 0, 1);

export interface Bounds {
  readonly points: readonly three.Vector3[];
  readonly center: three.Vector3;
  readonly radius: number;
}

export function boundsOf(layers: readonly Layer[]): Bounds {
  const points = layers
    .flatMap(({ extent = [], object }) => (object.visible ? extent : []))
    .filter((point) => Number.isFinite(point.lengthSq()));
  if (points.length === 0) points.push(new three.Vector3(-1, -1, 0), new three.Vector3(1, 1, 0));
  const { center, radius } = new three.Box3().setFromPoints(points).getBoundingSphere(new three.Sphere());
  return { points, center, radius: radius || 1 };
}

/** One set serves every scene, since a shadow map is large. */
export class Lights {
  private readonly sun = new three.DirectionalLight('white', 1.7);
  readonly objects: readonly three.Object3D[];

  constructor() {
    const sky = new three.HemisphereLight('white', '#a9abb2', 1.9);
    sky.position.set(0, 0, 1);
    this.sun.castShadow = true;
    this.sun.shadow.mapSize.set(2048, 2048);
    this.sun.shadow.radius = 3;
    this.objects = [sky, this.sun, this.sun.target];
  }

  /** The sun stands high, and to the left of a camera in this direction. */
  aimAt({ center, radius }: Bounds, direction: three.Vector3): void {
    const { position, target, shadow } = this.sun;
    position
      .copy(direction)
      .setZ(0)
      .setLength(0.6)
      .applyAxisAngle(UP, -0.85)
      .add(UP)
      .setLength(3 * radius)
      .add(center);
    target.position.copy(center);
    const half = 1.5 * radius;
    Object.assign(shadow.camera, {
      left: -half,
      right: half,
      top: half,
      bottom: -half,
      near: radius,
      far: 6 * radius,
    });
    shadow.camera.updateProjectionMatrix();
  }
}

/** 1, 2 or 5 times a power of ten. */
function roundLength(length: number): number {
  const power = 10 ** Math.floor(Math.log10(length));
  return power * ([5, 2].find((factor) => factor * power <= length) ?? 1);
}

/** Planes that face up are the ground. Steeper ones would stand in the way, so they start hidden. */
export function planeLayers(unpacked: UnpackedClip, { center, radius }: Bounds): Layer[] {
  const step = roundLength(radius / 4);
  const cells = 2 * Math.ceil((1.2 * radius) / step);
  const [ground, walls] = [new three.Group(), new three.Group()];
  walls.visible = false;
  for (const body of unpacked.view.bodies.keys()) {
    if (unpacked.visualOf(body).type !== 'plane') continue;
    const pose = unpacked.poseOf(body, 0);
    const foot = center
      .clone()
      .applyMatrix4(pose.clone().invert())
      .divideScalar(step)
      .round()
      .multiplyScalar(step);
    const shade = new three.Mesh(
      new three.PlaneGeometry(cells * step, cells * step),
      new three.ShadowMaterial({ opacity: 0.16, depthWrite: false }),
    );
    shade.receiveShadow = true;
    shade.renderOrder = -1;
    const grid = new three.GridHelper(cells * step, cells, '#d8dde3', '#d8dde3').rotateX(Math.PI / 2);
    // It hides what is buried, and lies a little behind the shade and the grid.
    const cover = new three.Mesh(
      shade.geometry,
      new three.MeshBasicMaterial({
        color: 'white',
        polygonOffset: true,
        polygonOffsetFactor: 2,
        polygonOffsetUnits: 8,
      }),
    );
    const plane = new three.Group().add(cover, shade, grid);
    plane.applyMatrix4(pose.multiply(new three.Matrix4().makeTranslation(foot.x, foot.y, 0)));
    (pose.elements[10] > 0.5 ? ground : walls).add(plane);
  }
  const side = step < 1 ? `${Number((1000 * step).toPrecision(1))} mm` : `${step} m`;
  return [
    { name: 'ground', object: ground, legend: { text: `grid of ${side}`, colours: ['#d8dde3'] } },
    { name: 'walls', object: walls },
  ].filter(({ object }) => object.children.length > 0);
}

/** Moves the camera back along a unit direction, just far enough to see every point. */
export function frameCamera(
  camera: three.PerspectiveCamera,
  { points, center, radius }: Bounds,
  direction: three.Vector3,
): void {
  const right = camera.up.clone().cross(direction).normalize();
  const above = direction.clone().cross(right);
  const slope = Math.tan(three.MathUtils.degToRad(camera.fov / 2)) / MARGIN;
  const distance = points.reduce((max, point) => {
    const offset = point.clone().sub(center);
    const aside = Math.max(Math.abs(offset.dot(above)), Math.abs(offset.dot(right)) / camera.aspect);
    return Math.max(max, offset.dot(direction) + aside / slope);
  }, radius);
  camera.position.copy(center).addScaledVector(direction, distance);
  camera.near = radius / 50;
  camera.far = 100 * radius;
  camera.updateProjectionMatrix();
}
