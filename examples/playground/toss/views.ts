/** Two views of the table, which share a camera. */
import type { BodyState, Moments, Quaternion, Vector } from 'galton-physics';
import * as three from 'three';
import { OrbitControls } from 'three/addons/controls/OrbitControls.js';
import { geometryOf, type NormalizedMesh } from '../mesh.ts';
import { samplingColour, surrogateColour } from './colours.ts';
import { initialPosition, type WeightedGaussian } from './scene.ts';

const GHOST_COUNT = 16;
/** In metres. A body at rest has no variance in height, and its ellipsoid would vanish. */
const MIN_SD = 0.001;
const UNIT_SPHERE = new three.SphereGeometry(1, 32, 16);
const IDENTITY = { w: 1, x: 0, y: 0, z: 0 };

/** Maps the unit sphere to the 2σ ellipsoid, by the Cholesky factor of the covariance. */
function ellipsoidMatrix({ mean, covariance: c }: Moments): three.Matrix4 {
  const root = (variance: number) => Math.sqrt(Math.max(variance, 0) + MIN_SD ** 2);
  const xx = root(c[0][0]);
  const [yx, zx] = [c[1][0] / xx, c[2][0] / xx];
  const yy = root(c[1][1] - yx ** 2);
  const zy = (c[2][1] - zx * yx) / yy;
  const zz = root(c[2][2] - zx ** 2 - zy ** 2);
  const factor = new three.Matrix3(xx, 0, 0, yx, yy, 0, zx, zy, zz).multiplyScalar(2);
  return new three.Matrix4().setFromMatrix3(factor).setPosition(...mean);
}

const translucent = (color: string, opacity: number) =>
  new three.MeshLambertMaterial({ color, opacity, transparent: true, depthWrite: false, flatShading: true });

type Drawable =
  three.Mesh<three.BufferGeometry, three.Material> | three.Points<three.BufferGeometry, three.Material>;

class Panel {
  private readonly scene = new three.Scene();
  private readonly renderer: three.WebGLRenderer;
  private drawn: readonly Drawable[] = [];

  constructor(readonly canvas: HTMLCanvasElement) {
    this.renderer = new three.WebGLRenderer({ canvas, antialias: true });
    this.renderer.setClearColor('white');
    const light = new three.DirectionalLight('white', 1.8);
    light.position.set(1, -2, 3);
    const table = new three.GridHelper(0.6, 12, '#d5dae0', '#d5dae0').rotateX(Math.PI / 2);
    table.position.x = 0.1;
    this.scene.add(table, light, new three.AmbientLight('white', 1.4));
  }

  show(objects: readonly Drawable[]): void {
    for (const old of this.drawn) {
      old.removeFromParent().material.dispose();
      if (old instanceof three.Points) old.geometry.dispose();
    }
    this.drawn = objects;
    for (const object of objects) this.scene.add(object);
  }

  render(camera: three.Camera): void {
    const { clientWidth, clientHeight } = this.canvas;
    this.renderer.setSize(clientWidth * devicePixelRatio, clientHeight * devicePixelRatio, false);
    this.renderer.render(this.scene, camera);
  }
}

export class Views {
  private readonly camera = new three.PerspectiveCamera(30, 4 / 3, 0.01, 10);
  private readonly panels: readonly Panel[];
  private geometry = new three.BufferGeometry();
  private start: Vector = [0, 0, 0];

  constructor(surrogate: HTMLCanvasElement, sampling: HTMLCanvasElement) {
    this.panels = [new Panel(surrogate), new Panel(sampling)];
    this.camera.up.set(0, 0, 1);
    this.camera.position.set(0.2, -0.54, 0.47);
    const target = new three.Vector3(0.08, 0, 0.04);
    for (const { canvas } of this.panels) {
      const controls = new OrbitControls(this.camera, canvas);
      controls.target = target;
      controls.update();
      controls.addEventListener('change', () => this.render());
    }
    new ResizeObserver(() => this.render()).observe(sampling);
  }

  setMesh(mesh: NormalizedMesh): void {
    this.geometry.dispose();
    this.geometry = geometryOf(mesh);
    this.start = initialPosition(mesh);
    for (const panel of this.panels) this.draw(panel, []);
  }

  showGaussians(gaussians: readonly WeightedGaussian[]): void {
    const objects = gaussians.flatMap(({ weight, position, orientation }) => {
      const emphasis = Math.sqrt(weight);
      const ellipsoid = new three.Mesh(UNIT_SPHERE, translucent(surrogateColour(), 0.1 + 0.5 * emphasis));
      ellipsoid.matrixAutoUpdate = false;
      ellipsoid.matrix.copy(ellipsoidMatrix(position));
      ellipsoid.renderOrder = 1;
      return [
        this.ghost(position.mean, orientation.mean, translucent(surrogateColour(), 0.03 + 0.15 * emphasis)),
        ellipsoid,
      ];
    });
    this.draw(this.panels[0], objects);
  }

  showSamples(samples: readonly BodyState[]): void {
    const ghosts = samples
      .slice(0, GHOST_COUNT)
      .map(({ position, orientation }) =>
        this.ghost(position, orientation, translucent(samplingColour(), 0.035)),
      );
    const dots = new three.Points(
      new three.BufferGeometry().setFromPoints(samples.map(({ position }) => new three.Vector3(...position))),
      new three.PointsMaterial({
        color: samplingColour(),
        size: 2.5,
        sizeAttenuation: false,
        transparent: true,
      }),
    );
    dots.renderOrder = 1;
    this.draw(this.panels[1], [...ghosts, dots]);
  }

  private ghost(position: Vector, { w, x, y, z }: Quaternion, material: three.Material): Drawable {
    const ghost = new three.Mesh(this.geometry, material);
    ghost.position.set(...position);
    ghost.quaternion.set(x, y, z, w);
    return ghost;
  }

  private draw(panel: Panel, objects: readonly Drawable[]): void {
    panel.show([this.ghost(this.start, IDENTITY, translucent('#8a949e', 0.3)), ...objects]);
    panel.render(this.camera);
  }

  private render(): void {
    for (const panel of this.panels) panel.render(this.camera);
  }
}
