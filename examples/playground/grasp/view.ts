/** The mesh, with a dot wherever a candidate's pad would meet it, and the fingers of the best. */
import type { Pose } from 'galton-physics';
import * as three from 'three';
import { OrbitControls } from 'three/addons/controls/OrbitControls.js';
import { geometryOf, type NormalizedMesh } from '../mesh.ts';
import { colourOf } from './colours.ts';

export interface Candidate extends Pose {
  readonly opening?: number;
}

/** Of the Franka Hand, in metres. */
const HAND = {
  stroke: 0.08,
  padDistance: 0.1034,
  finger: [0.015, 0.0175, 0.054],
  palm: [0.2, 0.04, 0.04],
} as const;

/** In metres, from a pad's centre towards its tip. Only the tips reach a thin object on the table. */
const DEPTHS = [0, 0.0045, 0.009];

const DOT = new three.SphereGeometry(0.0032, 16, 12);
const STEM = new three.CylinderGeometry(0.0005, 0.0005, 0.02).rotateX(Math.PI / 2).translate(0, 0, -0.01);

function placeAt<Thing extends three.Object3D>(
  thing: Thing,
  { position, orientation: { w, x, y, z } }: Pose,
): Thing {
  thing.position.set(...position);
  thing.quaternion.set(x, y, z, w);
  thing.updateMatrixWorld();
  return thing;
}

function glassBox(size: readonly [number, number, number]): three.Object3D {
  const geometry = new three.BoxGeometry(...size);
  return new three.Mesh(
    geometry,
    new three.MeshLambertMaterial({ color: '#aeb9c6', transparent: true, opacity: 0.3, depthWrite: false }),
  ).add(
    new three.LineSegments(
      new three.EdgesGeometry(geometry),
      new three.LineBasicMaterial({ color: '#7b8794' }),
    ),
  );
}

export class GraspView {
  private readonly scene = new three.Scene();
  private readonly camera = new three.PerspectiveCamera(28, 4 / 3, 0.01, 10);
  private readonly renderer: three.WebGLRenderer;
  private readonly table = new three.GridHelper(0.3, 15, '#d5dae0', '#d5dae0').rotateX(Math.PI / 2);
  private readonly object = new three.Mesh(
    undefined,
    new three.MeshLambertMaterial({ color: '#e6dfd2', flatShading: true, side: three.DoubleSide }),
  );
  private readonly markers = new three.Group();
  private readonly fingers = [glassBox(HAND.finger), glassBox(HAND.finger)];
  private readonly hand = new three.Group().add(
    ...this.fingers,
    glassBox(HAND.palm).translateZ(HAND.padDistance - 0.065),
  );
  private materials: three.MeshLambertMaterial[] = [];
  private candidates: readonly Candidate[] = [];

  constructor(private readonly canvas: HTMLCanvasElement) {
    this.renderer = new three.WebGLRenderer({ canvas, antialias: true });
    this.renderer.setClearColor('white');
    const light = new three.DirectionalLight('white', 1.6);
    light.position.set(-1, -2, 3);
    this.hand.visible = false;
    this.scene.add(
      this.table,
      this.object,
      this.markers,
      this.hand,
      light,
      new three.AmbientLight('white', 1.7),
    );
    this.camera.up.set(0, 0, 1);
    this.camera.position.set(0.12, -0.33, 0.24);
    const controls = new OrbitControls(this.camera, canvas);
    controls.target.set(0, 0, 0.015);
    controls.update();
    controls.addEventListener('change', () => this.render());
    new ResizeObserver(() => this.render()).observe(canvas);
  }

  /** The candidates are in the mesh's frame. */
  setMesh(mesh: NormalizedMesh, candidates: readonly Candidate[]): void {
    this.object.geometry.dispose();
    this.object.geometry = geometryOf(mesh);
    this.table.position.z = -mesh.height / 2;
    this.candidates = candidates;
    for (const material of this.materials) material.dispose();
    this.materials = candidates.map(() => new three.MeshLambertMaterial({ color: 'grey' }));
    this.markers.clear();
    for (const [i, candidate] of candidates.entries())
      for (const touch of this.touchesOf(candidate))
        for (const geometry of [DOT, STEM])
          this.markers.add(
            placeAt(new three.Mesh(geometry, this.materials[i]), { ...candidate, position: touch.toArray() }),
          );
    this.hand.visible = false;
    this.render();
  }

  /** `values` go from 0 to 1, by candidate. */
  colour(values: readonly number[], best: number): void {
    for (const [i, { color }] of this.materials.entries()) color.set(colourOf(values[i]));
    const { opening = HAND.stroke } = this.candidates[best];
    for (const [i, finger] of this.fingers.entries())
      finger.position.set(((2 * i - 1) * (opening + HAND.finger[0])) / 2, 0, HAND.padDistance - 0.018);
    placeAt(this.hand, this.candidates[best]).visible = true;
    this.render();
  }

  /** Where each pad would meet the mesh as it closes, or else the point between the pads. */
  private touchesOf(candidate: Candidate): three.Vector3[] {
    const { matrixWorld } = placeAt(new three.Object3D(), candidate);
    const { opening = HAND.stroke } = candidate;
    const pointAt = (x: number, depth: number): three.Vector3 =>
      new three.Vector3(x, 0, HAND.padDistance + depth).applyMatrix4(matrixWorld);
    for (const depth of DEPTHS) {
      const touches = [-1, 1].flatMap((side) => {
        const inward = new three.Vector3(-side, 0, 0).transformDirection(matrixWorld);
        const ray = new three.Raycaster(pointAt((side * opening) / 2, depth), inward, 0, opening);
        return ray.intersectObject(this.object).at(0)?.point ?? [];
      });
      if (touches.length > 0) return touches;
    }
    return [pointAt(0, 0)];
  }

  private render(): void {
    const { clientWidth, clientHeight } = this.canvas;
    this.renderer.setSize(clientWidth * devicePixelRatio, clientHeight * devicePixelRatio, false);
    this.renderer.render(this.scene, this.camera);
  }
}
