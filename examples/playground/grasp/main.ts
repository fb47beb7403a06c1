/** The second page: grasps of a mesh, coloured at once by the analytic score, and then by sampling. */
import { type MeshArrays, type PreparedGrasp, prepareGrasp } from 'galton-physics';
import { type NormalizedMesh, normalize } from '../mesh.ts';
import { element, numberIn, setStale } from '../page.ts';
import { type Run, Session, type Subject } from '../session.ts';
import { GRADIENT } from './colours.ts';
import { type Finding, ranked, showAgreement, showTable, valueOfFinding } from './figures.ts';
import { readChanges, SIZE, taskOf } from './task.ts';
import { type Candidate, GraspView } from './view.ts';

/** So many candidates are sampled at a time, and then change colour. */
const BATCH = 8;

const view = new GraspView(element('#candidates canvas'));
element('#ramp').style.background = GRADIENT;

function showFindings(findings: readonly Finding[], source: string): void {
  view.colour(findings.map(valueOfFinding), ranked(findings)[0].grasp);
  showTable(findings);
  showAgreement(findings);
  element('#source').textContent = source;
  setStale(false);
}

/** The candidates are generated once, so that a slider only changes their colours. */
class Grasps implements Subject {
  private constructor(
    private readonly mesh: NormalizedMesh,
    private readonly prepared: PreparedGrasp,
    private readonly candidates: readonly Candidate[],
  ) {}

  static async open(given: MeshArrays): Promise<Grasps> {
    const mesh = normalize(given, SIZE.length, SIZE.width);
    const prepared = await prepareGrasp(taskOf(mesh), { backend: 'cpu' });
    try {
      const { grasps } = await prepared.run({ method: 'analytic' });
      return new Grasps(
        mesh,
        prepared,
        grasps.map(({ position, orientation, opening }) => ({ position, orientation, opening })),
      );
    } catch (error) {
      await prepared.dispose();
      throw error;
    }
  }

  show(): void {
    view.setMesh(this.mesh, this.candidates);
  }

  async simulate({ signal, progress }: Run): Promise<string[]> {
    const { prepared, candidates } = this;
    const [changes, samples] = [readChanges(), numberIn('samples')];
    const scores = await prepared.run({ method: 'analytic', grasps: candidates, changes, signal });
    signal.throwIfAborted();
    const findings: Finding[] = scores.grasps.map((scored, grasp) => ({ grasp, scored }));
    showFindings(findings, `by the analytic score, in ${Math.ceil(1000 * scores.seconds.simulate)} ms`);

    const [order, warnings] = [ranked(findings), [...scores.warnings]];
    for (let first = 0; first < order.length; first += BATCH) {
      const batch = order.slice(first, first + BATCH);
      progress(`Sampling: ${first} of ${order.length} candidates`);
      const grasps = batch.map(({ grasp }) => candidates[grasp]);
      const result = await prepared.run({ grasps, samples, stepCheck: false, changes, signal });
      signal.throwIfAborted();
      for (const [i, finding] of batch.entries()) finding.verdict = result.grasps[i];
      warnings.push(...result.warnings);
      const done = first + batch.length;
      showFindings(
        findings,
        done < order.length
          ? `${done} by sampling, and the others by the analytic score`
          : `by ${samples} samples of each`,
      );
    }
    return warnings;
  }

  dispose(): Promise<void> {
    return this.prepared.dispose();
  }
}

new Session(Grasps.open).start();
