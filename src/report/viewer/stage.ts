/** The 3D view with its key and its inputs. It shows one exhibit at a time, and draws only when something changes. */

import * as three from 'three';
import { OrbitControls } from 'three/addons/controls/OrbitControls.js';
import { type Bounds, boundsOf, frameCamera, Lights, planeLayers } from './backdrop.ts';
import { element, layerInputs, legendLine, timeInputs } from './controls.ts';
import type { Layer, Legend, UnpackedClip } from './layer.ts';
import { savePicture } from './snapshot.ts';

/** From the middle of a scene towards the camera. */
export const USUAL_DIRECTION = new three.Vector3(0.42, -0.78, 0.46).normalize();

/** Enough for print, at a page's width. */
const SAVED_PIXEL_RATIO = 3;

export interface Exhibit {
  readonly unpacked: UnpackedClip;
  readonly layers: readonly Layer[];
  /** Where the camera starts, and the frame that it starts on. By default that is the last, which has the outcome. */
  readonly direction?: three.Vector3;
  readonly frame?: number;
  /** Lets what lies within meshes be seen. */
  setTranslucent?(is: boolean): void;
}

/** An exhibit on its ground, with the camera as it was left. */
interface Staged {
  readonly exhibit: Exhibit;
  readonly layers: readonly Layer[];
  readonly bounds: Bounds;
  readonly camera: three.PerspectiveCamera;
  readonly target: three.Vector3;
}

export class Stage {
  readonly element = element('div', { className: 'stage' });
  /** It stays in the page as exhibits change, so whatever is put before its inputs keeps the focus. */
  readonly timeBar = element('div', { className: 'bar' });
  private readonly timeInputs = element('span');
  private readonly key = element('div', { className: 'key' });
  private readonly layerBar = element('div', { className: 'bar' });
  private readonly renderer: three.WebGLRenderer;
  private readonly scene = new three.Scene();
  private readonly lights = new Lights();
  private readonly orbit: OrbitControls;
  private readonly staged = new WeakMap<Exhibit, Staged>();
  private current: Staged | undefined;
  private frame = 0;
  private isDue = false;

  /** Without WebGL there is no stage, and `container` says why. */
  static openIn(container: HTMLElement): Stage | undefined {
    const canvas = element('canvas');
    const context = canvas.getContext('webgl2', { antialias: true });
    const stage = context ? new Stage(canvas, context) : undefined;
    const reason =
      'There is no 3D view, because this browser has no WebGL 2 or has it turned off. The plots do not need it.';
    container.append(stage?.element ?? element('p', { className: 'absent' }, reason));
    return stage;
  }

  private constructor(
    readonly canvas: HTMLCanvasElement,
    context: WebGL2RenderingContext,
  ) {
    this.renderer = new three.WebGLRenderer({ canvas, context });
    this.renderer.shadowMap.enabled = true;
    this.scene.background = new three.Color('white');
    this.orbit = new OrbitControls(uprightCamera(), canvas);
    this.timeBar.append(this.timeInputs);
    this.element.append(canvas, this.key, this.timeBar, this.layerBar);
    this.orbit.addEventListener('change', () => this.draw());
    canvas.addEventListener('webglcontextrestored', () => this.draw());
    new ResizeObserver(() => {
      this.fit();
      this.draw();
    }).observe(canvas);
  }

  show(exhibit: Exhibit): void {
    const current = this.staged.get(exhibit) ?? this.stage(exhibit);
    const { layers, camera, target } = current;
    const { clip } = exhibit.unpacked;
    this.current = current;
    this.frame = exhibit.frame ?? clip.times.length - 1;
    this.scene.clear().add(...this.lights.objects, ...layers.map(({ object }) => object));
    Object.assign(this.orbit, { object: camera, target }).update();
    for (const { slider } of layers) slider?.set(slider.initial);
    this.timeInputs.replaceChildren(
      ...timeInputs(clip, this.frame, (frame) => {
        this.frame = frame;
        this.update();
      }),
    );
    const inputs = layers.flatMap((layer) => layerInputs(layer, () => this.update()));
    this.layerBar.replaceChildren(...inputs, element('button', { onclick: () => this.save() }, 'Save PNG'));
    this.fit();
    this.update();
  }

  /** After a layer has changed. */
  update(): void {
    const shown = this.shownLayers();
    for (const { show } of shown) show?.(this.frame);
    this.current?.exhibit.setTranslucent?.(shown.some(({ isInsideBodies }) => isInsideBodies?.()));
    this.key.replaceChildren(...this.legends().map(legendLine));
    this.draw();
  }

  /** Where a point is drawn, in pixels from the canvas's corner, and its distance from the camera. */
  project(point: three.Vector3): { x: number; y: number; depth: number } {
    const camera = this.orbit.object as three.Camera;
    const { x, y } = point.clone().project(camera);
    const { clientWidth, clientHeight } = this.canvas;
    return {
      x: ((1 + x) * clientWidth) / 2,
      y: ((1 - y) * clientHeight) / 2,
      depth: point.distanceTo(camera.position),
    };
  }

  private stage(exhibit: Exhibit): Staged {
    const [bounds, camera] = [boundsOf(exhibit.layers), uprightCamera()];
    camera.aspect = this.canvas.clientWidth / this.canvas.clientHeight;
    frameCamera(camera, bounds, exhibit.direction ?? USUAL_DIRECTION);
    const layers = [...exhibit.layers, ...planeLayers(exhibit.unpacked, bounds)];
    const staged = { exhibit, layers, bounds, camera, target: bounds.center.clone() };
    this.staged.set(exhibit, staged);
    return staged;
  }

  private shownLayers(): Layer[] {
    return this.current?.layers.filter(({ object }) => object.visible) ?? [];
  }

  private legends(): Legend[] {
    return this.shownLayers().flatMap(({ legend }) => legend ?? []);
  }

  private fit(pixelRatio = window.devicePixelRatio): void {
    if (!this.current) return;
    const [{ clientWidth, clientHeight }, { camera }] = [this.canvas, this.current];
    this.renderer.setDrawingBufferSize(clientWidth, clientHeight, pixelRatio);
    camera.aspect = clientWidth / clientHeight;
    camera.updateProjectionMatrix();
  }

  private render(): void {
    if (!this.current) return;
    const { bounds, camera, target } = this.current;
    this.lights.aimAt(bounds, camera.position.clone().sub(target));
    this.renderer.render(this.scene, camera);
  }

  private draw(): void {
    if (this.isDue) return;
    this.isDue = true;
    requestAnimationFrame(() => {
      this.isDue = false;
      this.render();
    });
  }

  private save(): void {
    this.fit(SAVED_PIXEL_RATIO);
    this.render();
    savePicture(this.canvas, this.legends());
    this.fit();
    this.draw();
  }
}

function uprightCamera(): three.PerspectiveCamera {
  const camera = new three.PerspectiveCamera(28);
  camera.up.set(0, 0, 1);
  return camera;
}
