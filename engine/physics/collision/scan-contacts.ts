/**
 * The contacts of a scan with a box or a mesh. Each shape's point shell is tested against the other's distance field, four
 * nodes of its sphere tree or four points at a time (Barbič and James 2008). A scan's field is interpolated, so two scans
 * need no search for nearest triangles.
 */
import {
  Bool,
  blockScratch,
  bool,
  choose,
  type Float,
  float,
  forEachLane,
  HUGE,
  type Int,
  laneOf,
  loopWhile,
  repeat,
  soloFunction,
  struct,
  Vec3,
  variable,
  vec3,
  when,
  wideVariable,
} from '../../kernel/index.ts';
import { adaptiveFieldOf, type Interpolated } from './adaptive-field.ts';
import {
  addCandidate,
  type ContactQuery,
  contactQuery,
  motionInFrameOf,
  reductionWeightsOf,
} from './candidates.ts';
import { SAFE_FRACTION, TOLERANCE } from './collider.ts';
import { DistanceField, fieldKinds } from './field.ts';
import { distanceBoundsOf } from './mesh-field.ts';
import { sampleBox } from './primitives.ts';
import {
  halfSizeOf,
  isKind,
  isScan,
  isSheet,
  type Placement,
  placement,
  shapes,
  shellPoints,
  sphereTrees,
  Transform,
} from './tables.ts';
import { WorkQueue } from './traversal.ts';

/** A shape's distance at four points in its frame: a quick lower bound, and the value. If it has `refine`, that is a bound too. */
interface FieldLookup {
  bound(points: Vec3): Float;
  at(points: Vec3): Interpolated;
  refine?(point: Vec3, cutoff: Float): { distance: Float; normal: Vec3 };
}

function gridBoundOf({ shape, stretch }: Placement): FieldLookup['bound'] {
  const [unscaled, inverseScale] = [distanceBoundsOf(shape), stretch.x.reciprocal()];
  return (points) => unscaled(points.scale(inverseScale)).mul(stretch.x);
}

const LOOKUPS = {
  scan: (placed: Placement): FieldLookup => ({
    bound: gridBoundOf(placed),
    at: adaptiveFieldOf(placed.shape, placed.stretch.x),
  }),
  box(placed: Placement): FieldLookup {
    const halfSize = halfSizeOf(placed);
    return {
      bound: (points) => sampleBox(points, halfSize).distance,
      at(points) {
        const { distance, normal } = sampleBox(points, halfSize);
        return { distance, normal: () => normal };
      },
    };
  },
  mesh(placed: Placement): FieldLookup {
    const [field, bound] = [new DistanceField(placed, ['mesh']), gridBoundOf(placed)];
    return {
      bound,
      at: (points) => ({ distance: bound(points), normal: () => Vec3.ZERO }),
      refine: (point, cutoff) => field.sample(point, { cutoff }),
    };
  },
};

/** A point within an edge is left to its neighbour if the edge descends towards the field by more than 30°. */
const MAX_EDGE_SLOPE = 0.5;

/** A point that is this many times `TOLERANCE.touch` away may yet meet another feature, so its normal cone is not applied. */
const FAR = 2;

/** The fraction of its radius within which a tree's entry is opened for the sake of the clearance. */
const OPENING = 0.4;

/** The contacts of the last four points, in the frame of the pair's second body. */
const found = blockScratch('shellContacts', 1, {
  point: vec3,
  normal: vec3,
  gap: float,
  predictedGap: float,
});

/** Adds the candidates of one shape's shell, and gives a lower bound on the gap of all its other points. */
const shellAgainst = (kind: keyof typeof LOOKUPS) =>
  soloFunction(
    `shellAgainst_${kind}`,
    { contactQuery, reversed: bool },
    float,
    ({ contactQuery: query, reversed }) => {
      const { first, second, margin, size } = query;
      const owner = choose(placement, reversed, second, first);
      const other = choose(placement, reversed, first, second);
      const field = LOOKUPS[kind](other);
      const toField = Transform.between(owner, other);
      const stretched = toField.stretched(owner.stretch);
      const weights = reductionWeightsOf(query);
      const { shift, rotationVector } = motionInFrameOf(other, query, reversed);
      const [maxScale, angle] = [owner.stretch.maxComponent(), rotationVector.length()];
      const displacementAt = (points: Vec3): Vec3 => shift.add(rotationVector.cross(points));
      const inset = size.mul(TOLERANCE.inset).min(shapes.get(owner.shape).thickness.mul(0.25));
      const clearance = wideVariable(float, HUGE);

      const nodes = new WorkQueue(shapes.get(owner.shape).shellTree);

      /**
       * A sphere about the middle of an entry's path contains all of that path. For a better clearance, an entry is also
       * opened if its gap is small beside its radius.
       */
      function testNode(block: Int): void {
        const entries = sphereTrees.getBlock(block);
        const [centers, radii] = [stretched.apply(entries.center), entries.radius.mul(maxScale)];
        const halfway = displacementAt(centers).scale(0.5);
        const gaps = field
          .bound(centers.add(halfway))
          .sub(radii)
          .sub(halfway.length())
          .sub(radii.max(0).mul(angle));
        const enter = gaps.lt(margin.add(radii.mul(OPENING).min(query.wantedClearance)));
        clearance.update((least) => least.min(enter.select(HUGE, gaps)));
        nodes.pushChildren(block, enter);
      }

      function testPoints(block: Int): void {
        const points = stretched.apply(shellPoints.getBlock(block).point);
        const displacement = displacementAt(points);
        const range = margin.add(displacement.length());
        const looked = field.at(points);
        const isNear = looked.distance.lt(range);
        clearance.update((least) =>
          least.min(isNear.select(HUGE, looked.distance.mul(SAFE_FRACTION).max(margin))),
        );
        when(isNear.any(), () => {
          const { outward: ownOutward, edgeDirection, minCosine } = shellPoints.getBlock(block);
          const outward = toField.rotation.apply(ownOutward);
          const { distance: gap, normal: gradient } = field.refine
            ? refined(field.refine, points, outward.scale(inset.neg()), range.add(inset), isNear)
            : { distance: looked.distance, normal: looked.normal() };
          const along = toField.rotation.apply(edgeDirection);
          const normal = gradient.perpendicularTo(along).normalize();
          const predictedGap = gap.add(normal.dot(displacement));
          const cone = gap.lt(size.mul(FAR * TOLERANCE.touch)).select(minCosine.max(0), 0);
          const isFacing = outward.dot(normal).neg().gt(cone).or(isSheet(owner));
          const touches = isNear
            .and(gap.min(predictedGap).lt(margin))
            .and(isFacing)
            .and(gradient.dot(along).abs().lt(MAX_EDGE_SLOPE));
          clearance.update((least) =>
            least.min(isNear.and(touches.not()).select(gap.min(range).max(margin), HUGE)),
          );
          when(touches.any(), () => {
            const contact = wideVariable(struct({ point: vec3, normal: vec3 }), { point: points, normal });
            when(reversed, () =>
              contact.set({
                point: toField.applyInverse(points.sub(normal.scale(gap))),
                normal: toField.rotation.applyTransposed(normal).neg(),
              }),
            );
            found.setBlock(0, { ...contact.get(), gap, predictedGap });
            forEachLane(touches, (lane) => addCandidate(found.get(lane), weights));
          });
        });
      }

      loopWhile(nodes.hasMore, () => {
        const child = nodes.pop();
        when(
          child.lt(0),
          () => testPoints(child.complement()),
          () => testNode(child),
        );
      });
      return clearance.get().minLane();
    },
  );

const exact = blockScratch('exactSamples', 1, { distance: float, normal: vec3 });

/** As in probe-contact.ts, a mesh is sampled at an `offset` into the point's own body. A sheet has no inside to tell a point that has crossed it. */
function refined(
  refine: NonNullable<FieldLookup['refine']>,
  points: Vec3,
  offset: Vec3,
  range: Float,
  isNear: Bool,
) {
  exact.setBlock(0, { distance: HUGE, normal: Vec3.ZERO });
  forEachLane(isNear, (lane) =>
    exact.set(lane, refine(laneOf(vec3, points.add(offset), lane), range.lane(lane))),
  );
  const { distance, normal } = exact.getBlock(0);
  return { distance: distance.sub(normal.dot(offset)), normal };
}

const AGAINST = { scan: shellAgainst('scan'), box: shellAgainst('box'), mesh: shellAgainst('mesh') };

const hasShell = ({ shape }: Placement): Bool => shapes.get(shape).shellTree.ge(0);

/** Whether `addScanContacts` is for this pair. */
export const isScanPair = ({ first, second }: ContactQuery): Bool =>
  fieldKinds.get().includes('mesh')
    ? isScan(first).or(isScan(second)).and(hasShell(first)).and(hasShell(second))
    : Bool.of(false);

/** Adds the candidates, and gives a lower bound on the gap everywhere else. */
export function addScanContacts(query: ContactQuery): Float {
  const clearance = variable(float, HUGE);
  repeat(2, (pass) => {
    const reversed = pass.eq(1);
    const other = choose(placement, reversed, query.first, query.second);
    const against = (kind: keyof typeof AGAINST) => (): void =>
      clearance.update((least) =>
        least.min(
          AGAINST[kind]({
            contactQuery: { ...query, wantedClearance: query.wantedClearance.min(least) },
            reversed,
          }),
        ),
      );
    when(isScan(other), against('scan'), () =>
      when(fieldKinds.get().includes('box') && isKind(other, 'box'), against('box'), against('mesh')),
    );
  });
  return clearance.get();
}
