/** Candidates in the view. Each is a dot wherever a pad would meet the object, and a stem that points to where the hand comes from. */

import * as three from 'three';
import type { Candidate, GraspData } from '../../grasp/data.ts';
import { GREY, PROBABILITY_RAMP } from '../../palette.ts';
import { instanced, type Layer, matte, rampAt, showInstances } from '../layer.ts';

/** As shares of the radius of a typical object. The dots of more than so many candidates shrink. */
const SIZE = { dot: 0.042, stem: 0.3, stemRadius: 0.008, fullSizeCount: 100, picked: 1.7 };
/** More than these hide the object. */
const FIRST_SHOWN = 200;
/** In pixels: how near a click must be, and how much nearer to the camera counts for one of them, as a share of that radius. */
const REACH = { pixels: 14, depth: 0.15 };

const UNTRIED = new three.Color(GREY);
const Z = new three.Vector3(0, 0, 1);

export const orientationOf = ({
  pose: {
    orientation: { x, y, z, w },
  },
}: Candidate): three.Quaternion => new three.Quaternion(x, y, z, w);

export class Markers {
  readonly layer: Layer;
  private readonly dots: three.InstancedMesh;
  private readonly stems: three.InstancedMesh;
  private listed: readonly Candidate[];
  private picked: Candidate | undefined;
  private limit = FIRST_SHOWN;

  /** `radius` is that of a typical object. */
  constructor(
    { candidates, measure }: GraspData,
    private readonly radius: number,
  ) {
    const { length } = candidates;
    this.listed = candidates;
    this.dots = instanced(
      new three.SphereGeometry(1, length > 1000 ? 8 : 14, length > 1000 ? 6 : 10),
      matte('white'),
      2 * (length + 1),
    );
    const rod = new three.CylinderGeometry(1, 1, 1, 6, 1, true).rotateX(Math.PI / 2).translate(0, 0, -0.5);
    this.stems = instanced(rod, matte('white'), 2 * (length + 1));
    const isScore = measure === 'score';
    this.layer = {
      name: 'candidates',
      object: new three.Group().add(this.dots, this.stems),
      extent: candidates
        .slice(0, FIRST_SHOWN)
        .flatMap((candidate) => this.stemsOf(candidate).map(({ end }) => end)),
      legend: [
        { text: measure, colours: PROBABILITY_RAMP, ends: isScore ? ['0', '1'] : ['0%', '100%'] },
        ...(candidates.some(({ value }) => value === undefined)
          ? [{ text: 'untried', colours: [GREY] }]
          : []),
      ],
      show: () => this.place(),
      ...(length > FIRST_SHOWN && {
        slider: {
          name: 'first rows shown',
          min: 1,
          max: length,
          initial: FIRST_SHOWN,
          set: (limit) => {
            this.limit = limit;
          },
        },
      }),
    };
  }

  /** The view follows the table: its filter, its order and its pick. */
  follow(listed: readonly Candidate[], picked: Candidate): void {
    [this.listed, this.picked] = [listed, picked];
  }

  /** The candidate under a pixel. Of several, it is the one in front. */
  at(
    pixel: three.Vector2,
    project: (point: three.Vector3) => { x: number; y: number; depth: number },
  ): Candidate | undefined {
    if (!this.layer.object.visible) return undefined;
    let [found, least]: [Candidate | undefined, number] = [undefined, Infinity];
    for (const candidate of this.shown())
      for (const stem of this.stemsOf(candidate))
        for (const along of [0, 0.5, 1]) {
          const { x, y, depth } = project(stem.at(along, new three.Vector3()));
          const pixels = Math.hypot(x - pixel.x, y - pixel.y);
          const cost = pixels + depth / (REACH.depth * this.radius);
          if (pixels < REACH.pixels && cost < least) [found, least] = [candidate, cost];
        }
    return found;
  }

  private shown(): Candidate[] {
    return [...new Set([...this.listed.slice(0, this.limit), ...(this.picked ? [this.picked] : [])])];
  }

  private stemsOf(candidate: Candidate): three.Line3[] {
    const back = Z.clone()
      .applyQuaternion(orientationOf(candidate))
      .multiplyScalar(-SIZE.stem * this.radius);
    return candidate.touches.map(
      (touch) => new three.Line3(new three.Vector3(...touch), back.clone().add(new three.Vector3(...touch))),
    );
  }

  private place(): void {
    const shown = this.shown();
    const unit = this.radius * Math.min(1, (SIZE.fullSizeCount / shown.length) ** 0.25);
    let count = 0;
    for (const candidate of shown) {
      const [orientation, colour] = [
        orientationOf(candidate),
        candidate.value === undefined ? UNTRIED : rampAt(PROBABILITY_RAMP, candidate.value),
      ];
      const size = candidate === this.picked ? SIZE.picked * this.radius : unit;
      for (const touch of candidate.touches) {
        const sized = (x: number, z: number) =>
          new three.Matrix4().compose(new three.Vector3(...touch), orientation, new three.Vector3(x, x, z));
        this.dots.setMatrixAt(count, sized(SIZE.dot * size, SIZE.dot * size));
        this.stems.setMatrixAt(count, sized(SIZE.stemRadius * size, SIZE.stem * this.radius));
        for (const mesh of [this.dots, this.stems]) mesh.setColorAt(count, colour);
        count++;
      }
    }
    for (const mesh of [this.dots, this.stems]) showInstances(mesh, count);
  }
}
