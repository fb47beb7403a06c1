/**
 * Prevents ghost collisions at flush seams between bodies, which would trip whatever slides, rolls or lands across
 * them.
 *
 * A pair of bodies cannot tell a seam from an exposed edge. So each contact is checked against the other bodies. If
 * one of them continues the touched surface past the contact, the edge is an internal one, and the contact takes the
 * normal of the shared surface.
 */
import {
  Bool,
  bool,
  choose,
  type Float,
  float,
  type Int,
  int,
  repeat,
  type SymbolicOf,
  scratch,
  soloFunction,
  struct,
  Vec3,
  variable,
  vec3,
  when,
} from '../../kernel/index.ts';
import {
  type Candidate,
  type ContactQuery,
  candidateAt,
  candidateCount,
  reduceCandidates,
  reductionWeightsOf,
  replaceCandidate,
} from './candidates.ts';
import { TOLERANCE } from './collider.ts';
import { isCylinder, isRollingContact, lowestOnCircle } from './cylinder.ts';
import { DistanceField, fieldKinds } from './field.ts';
import {
  boundingRadiusOf,
  type FieldKind,
  halfSizeOf,
  isKind,
  type Placement,
  placement,
  roundRadiusOf,
  shapes,
  Transform,
} from './tables.ts';

/** The world's bodies, from the point of view of one pair. */
export interface OtherBodies {
  readonly count: Int;
  isOfPair(body: Int): Bool;
  placementOf(body: Int): Placement;
  /** Whether it moves as one with the pair's first body, or else its second. */
  movesWith(body: Int, ofFirst: Bool): Bool;
}

const kindsWithEdges = (): FieldKind[] =>
  fieldKinds.get().filter((kind) => kind === 'box' || kind === 'cylinder' || kind === 'mesh');
const kindsWithFaces = (): FieldKind[] => [
  ...fieldKinds.get().filter((kind) => kind === 'plane'),
  ...kindsWithEdges(),
];

const isAmong = (placed: Placement, kinds: readonly FieldKind[]): Bool =>
  kinds.reduce((any, kind) => any.or(isKind(placed, kind)), Bool.of(false));

/** A mesh has no field in a scene where nothing is tested against its triangles. */
const hasField = (placed: Placement): Bool =>
  isKind(placed, 'mesh').not().or(shapes.get(placed.shape).triangleTree.ge(0));

const mayHaveSeams = (placed: Placement): Bool => isAmong(placed, kindsWithEdges()).and(hasField(placed));

/** Normals within 0.8° are those of one surface. */
const PARALLEL_COSINE = 0.9999;

const intoFrameOf = ({ center, orientation }: Placement, point: Vec3): Vec3 =>
  orientation.inverse().rotate(point.sub(center));

const leastDistance = (body: Placement, point: Vec3): Float =>
  new DistanceField(body, kindsWithFaces()).distanceBound(intoFrameOf(body, point)).minLane();

/** A sample that grazes the surface is moved towards the other body by this many times its offset. */
const LIFT = 2;
/** Keeps a sample from lying exactly over a seam, or over an edge between the triangles of a face. */
const JITTER = new Vec3(0.0007, 0.0011, 0.0017);

/** In the world: the points p with normal·p = height. `isFace` is false at an edge or a vertex. */
const surfacePlane = struct({ normal: vec3, height: float, distance: float, isFace: bool });

/** The tangent plane of a body's surface where it is nearest to a point. */
const tangentPlane = soloFunction(
  'tangentPlane',
  { body: placement, point: vec3, cutoff: float },
  surfacePlane,
  ({ body, point, cutoff }) => {
    const sample = new DistanceField(body, kindsWithFaces()).sample(intoFrameOf(body, point), { cutoff });
    const normal = body.orientation.rotate(sample.normal);
    return {
      normal,
      height: normal.dot(point).sub(sample.distance),
      distance: sample.distance,
      isFace: sample.flat.or(sample.rounding.gt(0)),
    };
  },
);

/** One side of a contact: the body `owner`, a point on its contact plane, and its outward normal there. */
interface ContactSide {
  readonly owner: Placement;
  readonly ofFirst: Bool;
  readonly point: Vec3;
  readonly outward: Vec3;
  /** The centre of the pair's other body. */
  readonly otherCenter: Vec3;
}

/** The bodies near a pair, and those of them that adjoin the owner at one contact. At a corner, seven can. */
const [MAX_NEIGHBOURS, MAX_ADJOINING] = [32, 7];
const neighbours = scratch('neighbours', MAX_NEIGHBOURS, { body: int });
const adjoining = scratch('adjoining', MAX_ADJOINING, { body: int });

/** `count` is the number of `neighbours`. */
interface Neighbourhood {
  readonly count: Int;
  readonly others: OtherBodies;
  readonly size: Float;
  /** How far a contact's point may be from its body. */
  readonly maxDistance: Float;
}

/**
 * Calls `found` with the plane of the shared surface, if other bodies adjoin the owner at the contact and the owner
 * is flush with that plane. A wall that stands on a floor rises above it, and is left alone.
 */
function sharedSurface(
  { owner, ofFirst, point, outward, otherCenter }: ContactSide,
  { count: nearby, others: { placementOf, movesWith }, size, maxDistance }: Neighbourhood,
  found: (normal: Vec3, height: Float) => void,
): void {
  const [flush, span] = [size.mul(TOLERANCE.flush), size.mul(TOLERANCE.seam)];
  const cutoff = span.mul(LIFT + 2);
  const onOwner = variable(vec3, point);
  const [isProjected, isAtSeam] = [variable(bool, false), variable(bool, false)];
  const count = variable(int, 0);
  repeat(nearby, (index) => {
    const { body } = neighbours.get(index);
    const other = placementOf(body);
    when(
      leastDistance(other, point)
        .lt(maxDistance)
        .and(movesWith(body, ofFirst))
        .and(count.get().lt(MAX_ADJOINING)),
      () => {
        when(isProjected.get().not(), () => {
          const { normal, distance } = tangentPlane({ body: owner, point, cutoff: maxDistance });
          onOwner.set(point.sub(normal.scale(distance.min(maxDistance))));
          isProjected.set(true);
        });
        const { normal, distance } = tangentPlane({ body: other, point: onOwner.get(), cutoff: span });
        when(distance.lt(span), () => {
          const onOther = onOwner.get().sub(normal.scale(distance.max(0)));
          when(isAtSeam.get().not(), () =>
            isAtSeam.set(tangentPlane({ body: owner, point: onOther, cutoff: flush }).distance.lt(flush)),
          );
          adjoining.set(count.get(), { body });
          count.update((n) => n.add(1));
        });
      },
    );
  });

  when(isAtSeam.get(), () => {
    const from = onOwner.get();
    const nearest = variable(surfacePlane);
    // Faces win ties: just beside a seam, one body's face is nearer than the other's edge by less than the rounding
    // error.
    const rankOf = ({ distance, isFace }: SymbolicOf<typeof surfacePlane>): Float =>
      distance.sub(isFace.select(flush.mul(0.01), 0));
    function sampleAlong(direction: Vec3): void {
      const query = { point: from.add(direction.add(JITTER).scale(span)), cutoff };
      nearest.set(tangentPlane({ body: owner, ...query }));
      repeat(count.get(), (index) => {
        const plane = tangentPlane({ body: placementOf(adjoining.get(index).body), ...query });
        when(rankOf(plane).lt(rankOf(nearest.get())), () => nearest.set(plane));
      });
    }
    sampleAlong(outward);
    // A sample that grazes the surface may be just under it, where an internal face can be the nearest.
    when(nearest.get().distance.lt(flush), () =>
      sampleAlong(outward.add(otherCenter.sub(from).normalize().scale(LIFT))),
    );
    const { normal, height, distance, isFace } = nearest.get();
    when(isFace.and(distance.gt(0)).and(normal.sub(outward).lengthSquared().gt(1e-10)), () => {
      const own = tangentPlane({ body: owner, point: from.add(normal.scale(span)), cutoff });
      const step = normal.dot(from).add(span).sub(own.distance).sub(height);
      when(own.normal.dot(normal).gt(PARALLEL_COSINE).and(step.abs().lt(flush)), () =>
        found(normal, height.add(step)),
      );
    });
  });
}

/** The contact that replaces one at an internal edge. The plane is in the second body's frame. */
function onPlane(
  old: Candidate,
  plane: { normal: Vec3; height: Float; ofFirst: Bool },
  { first, second, shift, rotationVector }: ContactQuery,
): Candidate {
  const toSecond = Transform.between(first, second);
  const rounding = roundRadiusOf(first);
  const contactPoint = variable(
    vec3,
    choose(vec3, plane.ofFirst, old.point.sub(old.normal.scale(old.gap)), old.point),
  );
  when(isCylinder(first).and(plane.ofFirst.not()), () => {
    const [own, radius] = [toSecond.applyInverse(old.point), halfSizeOf(first).x];
    const [was, now] = [old, plane].map(({ normal }) => toSecond.rotation.applyTransposed(normal));
    when(isRollingContact(own, was, radius).and(now.z.abs().lt(PARALLEL_COSINE)), () =>
      contactPoint.set(toSecond.apply(lowestOnCircle(own, now, radius))),
    );
  });
  const gap = plane.normal.dot(contactPoint.get()).sub(plane.height).sub(rounding);
  const point = contactPoint.get().sub(plane.normal.scale(plane.ofFirst.select(gap, 0)));
  const normal = plane.normal.scale(plane.ofFirst.select(-1, 1));
  const travel = shift.add(rotationVector.cross(second.orientation.rotate(point.sub(toSecond.translation))));
  return { point, normal, gap, predictedGap: gap.add(second.orientation.rotate(normal).dot(travel)) };
}

/** Lists the bodies that come near the smaller of a pair, and gives their number. */
function listNeighbours(
  { first, second }: ContactQuery,
  { count, isOfPair, placementOf }: OtherBodies,
  maxDistance: Float,
): Int {
  const smaller = choose(placement, boundingRadiusOf(first).lt(boundingRadiusOf(second)), first, second);
  const range = boundingRadiusOf(smaller).add(maxDistance);
  const listed = variable(int, 0);
  const consider = (body: Int): void => {
    const other = placementOf(body);
    const inRange = isKind(other, 'plane').or(
      other.center.sub(smaller.center).length().lt(boundingRadiusOf(other).add(range)),
    );
    when(inRange.and(isOfPair(body).not()).and(isAmong(other, kindsWithFaces())).and(hasField(other)), () =>
      when(leastDistance(other, smaller.center).lt(range), () => {
        neighbours.set(listed.get(), { body });
        listed.update((n) => n.add(1));
      }),
    );
  };
  repeat(count, consider, () => listed.get().lt(MAX_NEIGHBOURS));
  return listed.get();
}

/** Corrects the candidates that lie at a seam of either body. */
export function correctSeamContacts(query: ContactQuery, others: OtherBodies): void {
  if (kindsWithEdges().length === 0) return;
  const { first, second, size, shift, rotationVector, margin } = query;
  const maxDistance = size
    .mul(TOLERANCE.seam)
    .add(margin)
    .add(shift.length())
    .add(rotationVector.length().mul(size));
  const anyCorrected = variable(bool, false);

  function correct(index: Int, ofFirst: Bool, neighbourhood: Neighbourhood): void {
    const old = candidateAt(index);
    const below = ofFirst.select(0, old.gap.add(roundRadiusOf(first)));
    const contactSide = {
      ofFirst,
      owner: choose(placement, ofFirst, first, second),
      point: second.orientation.rotate(old.point.sub(old.normal.scale(below))).add(second.center),
      outward: second.orientation.rotate(old.normal).scale(ofFirst.select(-1, 1)),
      otherCenter: choose(vec3, ofFirst, second.center, first.center),
    };
    when(mayHaveSeams(contactSide.owner), () =>
      sharedSurface(contactSide, neighbourhood, (normal, height) => {
        const plane = {
          normal: second.orientation.inverse().rotate(normal),
          height: height.sub(normal.dot(second.center)),
          ofFirst,
        };
        const contact = onPlane(old, plane, query);
        when(contact.gap.gt(size.mul(-TOLERANCE.touch)), () => {
          replaceCandidate(index, contact);
          anyCorrected.set(true);
        });
      }),
    );
  }

  when(
    candidateCount()
      .gt(0)
      .and(mayHaveSeams(first).or(mayHaveSeams(second))),
    () => {
      const neighbourhood = {
        count: listNeighbours(query, others, maxDistance),
        others,
        size,
        maxDistance,
      };
      when(neighbourhood.count.gt(0), () =>
        repeat(candidateCount(), (index) => repeat(2, (side) => correct(index, side.eq(0), neighbourhood))),
      );
    },
  );
  when(anyCorrected.get(), () => reduceCandidates(reductionWeightsOf(query)));
}
