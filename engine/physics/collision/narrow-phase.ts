/**
 * The narrow phase of `implicit` contact, which finds where two surfaces touch or are about to. In general, the
 * probes of each shape are tested against the other's distance field. Planes, scans and pairs of unions have methods of
 * their own.
 */

import {
  Bool,
  bool,
  choose,
  type Float,
  float,
  HUGE,
  int,
  repeat,
  soloFunction,
  struct,
  Vec3,
  variable,
  vec3,
  when,
  wideVariable,
} from '../../kernel/index.ts';
import {
  distanceTo,
  isOnNearInterval,
  type NearRegion,
  nearRegion,
  nearRegionOf,
  passesThrough,
  WHOLE_SPACE,
} from './box-mesh.ts';
import {
  addCandidate,
  type ContactQuery,
  clearCandidates,
  contactQuery,
  motionInFrameOf,
  reduceCandidates,
  reductionWeightsOf,
} from './candidates.ts';
import { TOLERANCE } from './collider.ts';
import { isCylinder, mayHaveCylinders, probeFieldFrom } from './cylinder.ts';
import { DistanceField, fieldKinds, mayHaveUnions } from './field.ts';
import { addPlaneContacts, supportPlaneOf } from './plane-contacts.ts';
import type { ProbeQuery } from './probe-contact.ts';
import { addScanContacts, isScanPair } from './scan-contacts.ts';
import { correctSeamContacts, type OtherBodies } from './seams.ts';
import {
  boundingRadiusOf,
  type FieldKind,
  isKind,
  isSheet,
  type Placement,
  placement,
  probes,
  roundRadiusOf,
  shapes,
  Transform,
} from './tables.ts';
import { walkSphereTree } from './traversal.ts';
import { addUnionContacts } from './union-contacts.ts';

const boundedKinds = (): FieldKind[] => fieldKinds.get().filter((kind) => kind !== 'plane');

const mayMeetBoxAndMesh = (): boolean => boundedKinds().includes('box') && boundedKinds().includes('mesh');

const isUnion = (placed: Placement): Bool => (mayHaveUnions() ? isKind(placed, 'union') : Bool.of(false));

/** A union's sphere is tested as a ball, and its contacts are then moved from its centre to its surface. */
const asSphereOfUnion = (probing: ProbeQuery, radius: Float, outward: Vec3): ProbeQuery => ({
  ...probing,
  radius: probing.inUnion.select(radius, probing.radius),
  report({ point, normal, gap, flat }) {
    // The spheres' inner sides must not trap a body that has penetrated the shell.
    const fromBehind = probing.inUnion.and(gap.lt(probing.inset.neg())).and(normal.dot(outward).gt(0));
    const onSurface = point.sub(normal.scale(probing.inUnion.select(radius, 0)));
    when(fromBehind.not(), () => probing.report({ point: onSurface, normal, gap, flat }));
  },
});

/** Adds the candidates of one shape's probes, and gives a lower bound on the gap of all its other probes. */
const probeOneWay = soloFunction(
  'probeOneWay',
  { contactQuery, reversed: bool, near: nearRegion },
  float,
  (args) => {
    const { first, second, margin, size } = args.contactQuery;
    const { reversed } = args;
    const owner = choose(placement, reversed, second, first);
    const other = choose(placement, reversed, first, second);
    const field = new DistanceField(other, boundedKinds());
    const toField = Transform.between(owner, other);
    const { probeTree, thickness } = shapes.get(owner.shape);
    const weights = reductionWeightsOf(args.contactQuery);

    const { shift, rotationVector, forcedShift } = motionInFrameOf(other, args.contactQuery, reversed);
    const displacementAt = (point: Vec3): Vec3 => shift.add(rotationVector.cross(point));

    const inSheet = field.mayBe('mesh') ? isSheet(owner) : Bool.of(false);
    const probing: ProbeQuery = {
      field,
      radius: roundRadiusOf(owner),
      inUnion: isUnion(owner),
      inSheet,
      inset: inSheet.select(size.mul(TOLERANCE.touch), size.mul(TOLERANCE.inset).min(thickness.mul(0.25))),
      slop: size.mul(TOLERANCE.slop),
      margin,
      displacementAt,
      forcedShift,
      report({ point, normal, gap }) {
        const predictedGap = gap.add(normal.dot(displacementAt(point)));
        when(gap.min(predictedGap).lt(margin), () => {
          const contact = variable(struct({ point: vec3, normal: vec3 }), { point, normal });
          when(reversed, () =>
            contact.set({
              point: toField.applyInverse(point.sub(normal.scale(gap))),
              normal: toField.rotation.applyTransposed(normal).neg(),
            }),
          );
          addCandidate({ ...contact.get(), gap, predictedGap }, weights);
        });
      },
    };

    const { stretch } = owner;
    const ofBox = isKind(owner, 'box');
    const [maxScale, angle] = [stretch.maxComponent(), rotationVector.length()];
    const clearance = wideVariable(float, HUGE);
    walkSphereTree(probeTree, (entries) => {
      const centers = toField.apply(entries.center.times(stretch));
      const radii = entries.radius.mul(maxScale);
      const travels = displacementAt(centers).length().add(radii.max(0).mul(angle));
      const gaps = field.distanceBound(centers).sub(radii);
      const isNear = gaps.lt(margin.add(travels));
      const enter = mayMeetBoxAndMesh()
        ? isNear.and(
            distanceTo(args.near, choose(vec3, ofBox, entries.center.times(stretch), centers))
              .sub(radii)
              .lt(margin.add(travels)),
          )
        : isNear;
      // A near leaf that yields no candidate has a gap of at least the margin.
      clearance.update((least) =>
        least.min(enter.and(entries.child.ge(0)).select(HUGE, isNear.select(gaps.max(margin), gaps))),
      );
      return {
        enter,
        visit(lane, item) {
          const probe = probes.get(item);
          const { start, direction, length, outward } = probe;
          const edge = toField.rotation.apply(direction.times(stretch).scale(length));
          const from = toField.apply(start.times(stretch));
          const mayTouch = variable(bool, true);
          when(mayMeetBoxAndMesh(), () =>
            when(
              ofBox.and(field.is('mesh')),
              () => mayTouch.set(isOnNearInterval(probe, stretch)),
              () => mayTouch.set(passesThrough(args.near, from, edge, margin.add(travels.lane(lane)))),
            ),
          );
          // A sheet's outside is the side on which the other body's centre lies.
          const normal = toField.rotation.apply(outward);
          const placed = {
            start: from,
            direction: edge.normalize(),
            length: edge.length(),
            outward: normal.scale(inSheet.and(normal.dot(from).gt(0)).select(-1, 1)),
            inFace: probe.inFace,
          };
          when(mayTouch.get(), () =>
            probeFieldFrom(
              owner,
              toField,
              { ...placed, outward: choose(vec3, probing.inUnion, Vec3.ZERO, placed.outward) },
              mayHaveUnions() ? asSphereOfUnion(probing, radii.lane(lane), placed.outward) : probing,
              travels.lane(lane),
            ),
          );
        },
      };
    });
    return clearance.get().minLane();
  },
);

/** The greatest gap that a contact of this query can have. */
const rangeOf = ({ first, shift, rotationVector, margin }: ContactQuery): Float =>
  margin.add(shift.length()).add(rotationVector.length().mul(boundingRadiusOf(first)));

/** For a box and a mesh, the region of the box that is near the mesh. For other pairs it is everywhere. */
function nearRegionIn(query: ContactQuery): NearRegion {
  const { first, second, size } = query;
  const found = variable(nearRegion, WHOLE_SPACE);
  const boxFirst = isKind(first, 'box').and(isKind(second, 'mesh'));
  when(mayMeetBoxAndMesh() && boxFirst.or(isKind(first, 'mesh').and(isKind(second, 'box'))), () => {
    found.set(
      nearRegionOf({
        box: choose(placement, boxFirst, first, second),
        mesh: choose(placement, boxFirst, second, first),
        range: rangeOf(query),
        slop: size.mul(TOLERANCE.inset),
      }),
    );
  });
  return found.get();
}

/** A cylinder's rotation about its own axis leaves its surface in place. */
function withoutRoll(query: ContactQuery): ContactQuery {
  if (!mayHaveCylinders()) return query;
  const { first, rotationVector } = query;
  return {
    ...query,
    rotationVector: choose(
      vec3,
      isCylinder(first),
      rotationVector.perpendicularTo(first.orientation.rotate(Vec3.Z)),
      rotationVector,
    ),
  };
}

/** Leaves the contacts in the candidates, and returns a lower bound on the gap everywhere else. */
export function findSurfaceContacts(request: ContactQuery, others: OtherBodies): Float {
  const query = withoutRoll(request);
  const clearance = variable(float, HUGE);
  clearCandidates();
  function probeSurfaces(): void {
    const near = nearRegionIn(query);
    // The probes of a round shape or a union cover all of it, so only other shapes need testing in both directions.
    const passes = choose(
      int,
      near.low.x.gt(near.high.x),
      0,
      choose(int, isUnion(query.first), 1, choose(int, isKind(query.first, 'round'), 1, 2)),
    );
    repeat(passes, (pass) => {
      const found = probeOneWay({ contactQuery: query, reversed: pass.eq(1), near });
      clearance.update((least) => least.min(found));
    });
    clearance.update((least) => passes.eq(0).select(near.gap, least.max(near.gap)));
  }
  const plane = supportPlaneOf(query);
  const isOverFace = Bool.of(boundedKinds().length === 0 || plane.validTravel.gt(rangeOf(query)));
  when(
    isOverFace,
    () => clearance.set(addPlaneContacts(query, plane).min(plane.validTravel)),
    () =>
      when(
        isUnion(query.first).and(isUnion(query.second)),
        () => clearance.set(addUnionContacts({ contactQuery: query })),
        () => when(isScanPair(query), () => clearance.set(addScanContacts(query)), probeSurfaces),
      ),
  );
  reduceCandidates(reductionWeightsOf(query));
  when(isOverFace.not(), () => correctSeamContacts(query, others));
  return clearance.get();
}
