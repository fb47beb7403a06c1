/** The first page: a surrogate beside sampling, on a mesh that is tossed onto a table. */
import {
  BackendError,
  type BodyState,
  type MeshArrays,
  type PreparedScene,
  prepare,
  type SurrogateOutcome,
} from 'galton-physics';
import { type NormalizedMesh, normalize } from '../mesh.ts';
import { control, element, numberIn, setStale } from '../page.ts';
import { type Run, Session, type Subject } from '../session.ts';
import { showCost, showDistance, showStatistics } from './figures.ts';
import { marginals } from './marginals.ts';
import { gaussiansOf, SIZE, sceneOf, uncertaintyOf } from './scene.ts';
import { Views } from './views.ts';

const views = new Views(element('#surrogate canvas'), element('#sampling canvas'));

/** Meshes are packed and kernels compiled once, so that a slider only changes numbers. */
class Toss implements Subject {
  private onGpu: Promise<PreparedScene> | undefined;

  private constructor(
    private readonly mesh: NormalizedMesh,
    private readonly onCpu: PreparedScene,
  ) {}

  static async open(given: MeshArrays): Promise<Toss> {
    const mesh = normalize(given, SIZE);
    return new Toss(mesh, await prepare(sceneOf(mesh), { backend: 'cpu' }));
  }

  show(): void {
    views.setMesh(this.mesh);
  }

  async simulate(run: Run): Promise<string[]> {
    const { signal, progress } = run;
    const sigmas = {
      position: numberIn('position') / 1000,
      orientation: (numberIn('orientation') * Math.PI) / 180,
      velocity: numberIn('velocity'),
      friction: numberIn('friction'),
    };
    const changes = { bodies: { object: uncertaintyOf(this.mesh, sigmas) } };

    // A few dozen rollouts would not fill a GPU.
    const method = control('method').value as SurrogateOutcome['method'];
    const surrogate = await this.onCpu.run({ method, changes, signal });
    signal.throwIfAborted();
    const gaussians = gaussiansOf(surrogate);
    views.showGaussians(gaussians);
    showCost(surrogate);
    setStale(false, 'surrogate');

    const states: BodyState[] = [];
    const sampled = await (await this.sampler(run)).run({
      ...{ samples: numberIn('samples'), changes, signal },
      onSample: ({ status, bodies }) => void (status === 'ok' && states.push(bodies.object)),
      onProgress: ({ completed, total }) => progress(`Sampling: ${completed} of ${total}`),
    });
    signal.throwIfAborted();
    views.showSamples(states);
    showCost(sampled);
    showStatistics([surrogate, sampled]);
    showDistance(surrogate, sampled);
    element('#marginals').replaceChildren(...marginals(states, gaussians));
    setStale(false);
    // The surrogate's doubts about itself are left out, since the verdict measures what they guess at.
    return [...sampled.warnings];
  }

  dispose(): Promise<unknown> {
    return Promise.allSettled([this.onCpu.dispose(), this.onGpu?.then((handle) => handle.dispose())]);
  }

  /** Where WebGPU cannot be had, the menu goes back to the CPU. */
  private async sampler({ signal, complain }: Run): Promise<PreparedScene> {
    if (control('backend').value === 'cpu') return this.onCpu;
    this.onGpu ??= prepare(sceneOf(this.mesh), { backend: 'gpu' });
    try {
      return await this.onGpu;
    } catch (error) {
      this.onGpu = undefined;
      if (signal.aborted || !(error instanceof BackendError)) throw error;
      control('backend').value = 'cpu';
      complain(`The samples are from WASM workers. ${error.message}`);
      return this.onCpu;
    }
  }
}

new Session(Toss.open).start();
