/** Finds where the surfaces of two shapes touch or are about to: the probes of each in the other's field. */
import {
  bool,
  choose,
  type Float,
  float,
  HUGE,
  int,
  repeat,
  soloFunction,
  struct,
  type Vec3,
  variable,
  vec3,
  when,
  wideVariable,
} from '../../kernel/index.ts';
import { addCandidate, clearCandidates, reduceCandidates } from './candidates.ts';
import { Field, fieldKinds } from './field.ts';
import { isKind, placement, Transform } from './placement.ts';
import { addPlaneContacts, groundOf } from './plane-contacts.ts';
import { type Probing, probeField } from './probe-contact.ts';
import { roundingOf, type Search, search, weightsOf } from './search.ts';
import { type FieldKind, probes, shapes } from './tables.ts';
import { TOLERANCE } from './tolerances.ts';
import { walkSphereTree } from './tree-walk.ts';

const boundedKinds = (): FieldKind[] => fieldKinds.get().filter((kind) => kind !== 'plane');

/** Adds the candidates of one shape's probes, and gives a lower bound on the gap of all its other probes. */
const probeOneWay = soloFunction('probeOneWay', { search, reversed: bool }, float, (args) => {
  const { first, second, window, size } = args.search;
  const { reversed } = args;
  const owner = choose(placement, reversed, second, first);
  const other = choose(placement, reversed, first, second);
  const field = new Field(other, boundedKinds());
  const toField = Transform.between(owner, other);
  const { probeTree, thickness } = shapes.get(owner.shape);
  const weights = weightsOf(args.search);

  const intoField = (vector: Vec3): Vec3 =>
    other.orientation.inverse().rotate(vector.scale(reversed.select(-1, 1)));
  const turn = intoField(args.search.turn);
  const shift = intoField(args.search.shift.add(args.search.turn.cross(other.center.sub(first.center))));
  const displacementAt = (point: Vec3): Vec3 => shift.add(turn.cross(point));

  const probing: Probing = {
    field,
    radius: roundingOf(owner),
    inset: size.mul(TOLERANCE.inset).min(thickness.mul(0.25)),
    slop: size.mul(TOLERANCE.slop),
    window,
    displacementAt,
    fall: intoField(args.search.fall),
    report({ point, normal, gap }) {
      const ahead = gap.add(normal.dot(displacementAt(point)));
      when(gap.min(ahead).lt(window), () => {
        const contact = variable(struct({ point: vec3, normal: vec3 }), { point, normal });
        when(reversed, () =>
          contact.set({
            point: toField.applyInverse(point.sub(normal.scale(gap))),
            normal: toField.rotation.applyTransposed(normal).neg(),
          }),
        );
        addCandidate({ ...contact.get(), gap, ahead }, weights);
      });
    },
  };

  const { stretch } = owner;
  const [growth, angle] = [stretch.largest(), turn.length()];
  const clearance = wideVariable(float, HUGE);
  walkSphereTree(probeTree, (entries) => {
    const centers = toField.apply(entries.center.times(stretch));
    const radii = entries.radius.mul(growth);
    const gaps = field.distanceBound(centers).sub(radii);
    const reaches = displacementAt(centers).length().add(radii.max(0).mul(angle));
    const enter = gaps.lt(window.add(reaches));
    // An entered leaf that yields no candidate has a gap of at least the window.
    clearance.update((least) =>
      least.min(enter.select(entries.child.lt(0).select(gaps.max(window), HUGE), gaps)),
    );
    return {
      enter,
      visit(lane, item) {
        const { start, direction, length, outward } = probes.get(item);
        const edge = toField.rotation.apply(direction.times(stretch).scale(length));
        const placed = {
          start: toField.apply(start.times(stretch)),
          direction: edge.normalize(),
          length: edge.length(),
          outward: toField.rotation.apply(outward),
        };
        probeField(placed, probing, reaches.lane(lane));
      },
    };
  });
  return clearance.get().least();
});

/** Leaves the contacts among the candidates, and gives a lower bound on the gap everywhere else. */
export function findSurfaceContacts(query: Search): Float {
  const clearance = variable(float, HUGE);
  clearCandidates();
  // A round shape is all probe, so only two polyhedra need looking at both ways.
  const probeSurfaces = (): void =>
    repeat(choose(int, isKind(query.first, 'round'), 1, 2), (pass) => {
      const found = probeOneWay({ search: query, reversed: pass.eq(1) });
      clearance.update((least) => least.min(found));
    });
  const ground = groundOf(query);
  when(
    boundedKinds().length === 0 || ground.room.gt(query.shift.length().add(query.window)),
    () => clearance.set(addPlaneContacts(query, ground).min(ground.room)),
    probeSurfaces,
  );
  reduceCandidates(weightsOf(query));
  return clearance.get();
}
