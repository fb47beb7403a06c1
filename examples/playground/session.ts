/** Keeps a page's results in step with its mesh and its controls. */
import { GaltonError, type MeshArrays, readMesh } from 'galton-physics';
import mug from '../mug.obj?raw';
import { element, labelSliders, setStale } from './page.ts';

const MESH_NAME = /\.(obj|stl|ply|off|gltf|glb|dae)$/i;

/** One simulation with the present settings. */
export interface Run {
  readonly signal: AbortSignal;
  progress(text: string): void;
  /** Tells of something that the run has worked around. */
  complain(text: string): void;
}

/** A mesh that is ready to be simulated. */
export interface Subject {
  /** Puts it in the views. */
  show(): void;
  /** Gives its warnings. */
  simulate(run: Run): Promise<readonly string[]>;
  dispose(): Promise<unknown>;
}

export class Session {
  private subject: Subject | undefined;
  private running = new AbortController();
  private latestFile: File | undefined;
  /** The lines of the status. A problem stays until the next thing that the user does. */
  private readonly lines = { reading: '', progress: '', problem: '', warnings: '' };

  /** `open` must reject a mesh that cannot be simulated. */
  constructor(private readonly open: (mesh: MeshArrays) => Promise<Subject>) {}

  start(): void {
    const chooser = element<HTMLInputElement>('#file');
    chooser.addEventListener('change', () => {
      this.load([...(chooser.files ?? [])]);
      chooser.value = '';
    });
    element('#settings').addEventListener('input', () => this.update());
    addEventListener('dragover', (event) => event.preventDefault());
    addEventListener('drop', (event) => {
      event.preventDefault();
      this.load([...(event.dataTransfer?.files ?? [])]);
    });
    labelSliders();
    this.load([new File([mug], 'mug.obj')]);
  }

  /** The present mesh and its run go on until the new one has proved sound. */
  private async load(files: readonly File[]): Promise<void> {
    const file = files.find(({ name }) => MESH_NAME.test(name)) ?? files.at(0);
    if (!file) return;
    this.latestFile = file;
    this.say({ reading: `Preparing ${file.name}…`, problem: '' });
    try {
      const subject = await this.open(await readMesh(file, files));
      const unused = file === this.latestFile ? this.subject : subject;
      if (unused !== subject) this.adopt(subject, file.name);
      await unused?.dispose();
    } catch (error) {
      if (file === this.latestFile) this.fail(error, `${file.name} was not loaded. `);
    } finally {
      if (file === this.latestFile) this.say({ reading: '' });
    }
  }

  private adopt(subject: Subject, name: string): void {
    this.subject = subject;
    element('#mesh-name').textContent = name;
    subject.show();
    this.update();
  }

  /** Aborts the run under way, since only the latest settings matter. */
  private async update(): Promise<void> {
    labelSliders();
    setStale(true);
    this.running.abort();
    this.running = new AbortController();
    const { signal } = this.running;
    const say = (lines: Partial<Session['lines']>): void => void (signal.aborted || this.say(lines));
    say({ progress: 'Working…', problem: '', warnings: '' });
    try {
      const run = {
        signal,
        progress: (progress: string) => say({ progress }),
        complain: (problem: string) => say({ problem }),
      };
      say({ warnings: [...new Set(await this.subject?.simulate(run))].join('\n\n') });
    } catch (error) {
      if (!signal.aborted) this.fail(error);
    } finally {
      say({ progress: '' });
    }
  }

  /** An error that is not Galton's own is a bug, and goes on to the console. */
  private fail(error: unknown, preface = ''): void {
    this.say({ problem: preface + (error instanceof Error ? error.message : String(error)) });
    if (!(error instanceof GaltonError)) throw error;
  }

  private say(changes: Partial<Session['lines']>): void {
    const { reading, progress, problem, warnings } = Object.assign(this.lines, changes);
    document.body.dataset.state = reading || progress ? 'working' : problem ? 'failed' : 'done';
    element('#problem').textContent = problem;
    element('#progress').textContent = [reading, progress, warnings].filter(Boolean).join('\n');
  }
}
