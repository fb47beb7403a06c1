/** How a hand's jaws open and close, found from its geometry. The model's frame is the grasp's, with +z approaching. */

import { extent, mean } from 'simple-statistics';
import { invertPose, transformPoint } from '../../../engine/math/pose.ts';
import { barycenter } from '../../../engine/math/simplices.ts';
import {
  add,
  cross,
  dot,
  norm,
  normalize,
  scale,
  subtract,
  type Vector,
  ZERO,
} from '../../../engine/math/vector.ts';
import { pointsOf } from '../../../spherepack/mesh.ts';
import { type Assembly, posed } from '../assembly.ts';
import { pairsWhere } from '../links.ts';
import { surfaceOf } from '../surface.ts';
import { fingersOf } from './fingers.ts';
import type { Stop, Travel } from './travel.ts';

export interface Jaws {
  /** From fully open to fully closed. */
  readonly stops: readonly Stop[];
  /** Of length 1 and square to z, with its larger part positive. */
  readonly closingAxis: Vector;
  /** The greatest distance between the pads. */
  readonly stroke: number;
  /** Between the pads when they are open, and as far along z as their centres are where they meet. */
  readonly center: Vector;
  /** Along z. */
  readonly padLength: number;
  /** The distance between the pads' centres, for coordinates by joint. */
  openingOf(coordinates: readonly number[]): number;
  /** Where the pads are `opening` apart, or as near to that as they go. */
  stopAt(opening: number): Stop;
}

/** A point that moves with a body, in that body's frame. */
interface MaterialPoint {
  readonly body: number;
  readonly point: Vector;
}

const placeOf = ({ body, point }: MaterialPoint, { bodies }: Assembly): Vector =>
  transformPoint(bodies[body], point);

const materialPoint = (body: number, place: Vector, { bodies }: Assembly): MaterialPoint => ({
  body,
  point: transformPoint(invertPose(bodies[body]), place),
});

/** Of the radius of a round fingertip. */
const FACET_SIZE = 0.25;

/** The surface of one body, in its frame. */
interface Part {
  readonly body: number;
  readonly points: readonly Vector[];
  readonly triangles: Uint32Array;
}

const placedPoints = ({ body, points }: Part, { bodies }: Assembly): Vector[] =>
  points.map((point) => transformPoint(bodies[body], point));

function extentOf(parts: readonly Part[], hand: Assembly, axis: Vector): [number, number] {
  return extent(parts.flatMap((part) => placedPoints(part, hand).map((point) => dot(point, axis))));
}

/** The foremost point of some parts. */
function tipOf(parts: readonly Part[], hand: Assembly): MaterialPoint {
  const all = parts.flatMap((part) => placedPoints(part, hand).map((place) => ({ body: part.body, place })));
  const { body, place } = all.reduce((best, other) => (other.place[2] > best.place[2] ? other : best));
  return materialPoint(body, place, hand);
}

const SECTIONS = 200;

/** Evenly spaced planes across z, from the top down. */
interface Sections {
  readonly top: number;
  readonly spacing: number;
}

/** For each section that the parts reach: their point in it that lies farthest along `inward`. */
function innerProfile(parts: readonly Part[], hand: Assembly, { top, spacing }: Sections, inward: Vector) {
  const profile: ({ body: number; depth: number; place: Vector } | undefined)[] = [];
  for (const part of parts) {
    const { body, triangles } = part;
    const points = placedPoints(part, hand);
    for (let corner = 0; corner < triangles.length; corner++) {
      const [from, to] = [
        points[triangles[corner]],
        points[triangles[corner % 3 === 2 ? corner - 2 : corner + 1]],
      ];
      const [first, last] = [(top - from[2]) / spacing, (top - to[2]) / spacing];
      for (let k = Math.max(0, Math.ceil(first)); k < Math.min(last, SECTIONS); k++) {
        const place = add(from, scale(subtract(to, from), (k - first) / (last - first)));
        const depth = dot(place, inward);
        if (depth > (profile[k]?.depth ?? -Infinity)) profile[k] = { body, depth, place };
      }
    }
  }
  return profile;
}

/**
 * As shares of a finger's length: how far from its tip a pad is looked for, how far it may be from flat, and how deep two
 * pads may overlap and still count as meeting.
 */
const PAD = { region: 0.6, flatness: 0.004, overlap: 0.025 };

/** By how much the gap between two pads may grow along them, since a linkage tilts them by a degree or two. */
const TAPERS = Array.from({ length: 41 }, (_, i) => 0.005 * (i - 20));

/** The sections that a flat plate between the jaws would touch, at the taper for which those are most. */
function flatBandOf(gaps: readonly number[], spacing: number, flatness: number): number[] {
  const bands = TAPERS.map((taper) => {
    const levelled = gaps.map((gap, k) => gap - taper * k * spacing);
    const least = Math.min(...levelled);
    return [...gaps.keys()].filter((k) => levelled[k] <= least + flatness);
  });
  return bands.reduce((best, band) => (band.length > best.length ? band : best));
}

/** The middle of the band of heights, nearest to the tips, over which two jaws come closest. */
function padsOf(sides: readonly (readonly Part[])[], hand: Assembly, axis: Vector, base: number) {
  const tip = Math.min(...sides.map((parts) => placeOf(tipOf(parts, hand), hand)[2]));
  const length = tip - base;
  const spacing = (PAD.region * length) / SECTIONS;
  const top = tip - spacing / 2;
  const [near, far] = sides.map((parts, side) =>
    innerProfile(parts, hand, { top, spacing }, scale(axis, side === 0 ? 1 : -1)),
  );
  const gaps = Array.from(
    { length: SECTIONS },
    (_, k) => -(near[k]?.depth ?? -Infinity) - (far[k]?.depth ?? -Infinity),
  );
  const band = flatBandOf(gaps, spacing, PAD.flatness * length);
  const middle = mean(extent(band));
  const nearest = band.reduce((best, k) => (Math.abs(k - middle) < Math.abs(best - middle) ? k : best));
  const height = top - middle * spacing;
  const points = [near[nearest], far[nearest]].flatMap((found) =>
    found ? materialPoint(found.body, [found.place[0], found.place[1], height], hand) : [],
  );
  return {
    points,
    padLength: 2 * (middle - band[0] + 0.5) * spacing,
    isCrossed: Math.min(...gaps) < -PAD.overlap * length,
  };
}

/** Each finger that has collision shapes. A single one closes against the palm. */
function jawPartsOf(assembly: Assembly): Part[][] {
  const fingers = fingersOf(assembly);
  const partsOf = (finger: number | undefined) =>
    assembly.bodies.flatMap(({ shape, collides }, body) => {
      const mesh =
        collides &&
        fingers[body] === finger &&
        shape.shape.type !== 'plane' &&
        surfaceOf(shape.shape, FACET_SIZE);
      return mesh ? { body, points: pointsOf(mesh), triangles: mesh.triangles } : [];
    });
  const jaws = [...new Set(fingers)]
    .flatMap((finger) => (finger === undefined ? [] : [partsOf(finger)]))
    .filter(({ length }) => length > 0);
  return (jaws.length === 1 ? [...jaws, partsOf(undefined)] : jaws).filter(({ length }) => length > 0);
}

/** In metres. Fingertips that move less than this against each other do not grip. */
const LEAST_STROKE = 1e-4;
/** In radians. A direction this close to x or y is that axis, in a file with rounded numbers. */
const ASKEW = 0.005;
/** How far a fingertip may move sideways, as a share of the jaws' motion against each other. */
const MOST_SIDEWAYS = 0.2;

const acrossZ = ([x, y]: Vector): Vector => [x, y, 0];

/** Of the differences between any two vectors. */
const longestDifference = (vectors: readonly Vector[]): Vector =>
  pairsWhere(vectors.length, () => true)
    .map(([a, b]) => subtract(vectors[a], vectors[b]))
    .reduce((longest, other) => (norm(other) > norm(longest) ? other : longest), ZERO);

/** The direction in which two fingertips move most against each other, and the parts on its negative and positive sides. */
function sidesOf(jaws: readonly Part[][], open: Assembly, halfway: Assembly) {
  const tips = jaws.map((parts) => tipOf(parts, open));
  const shifts = tips.map((tip) => acrossZ(subtract(placeOf(tip, halfway), placeOf(tip, open))));
  const across = longestDifference(shifts);
  if (norm(across) < LEAST_STROKE) return undefined;
  const [x, y] = normalize(across).map((part) => (Math.abs(part) < ASKEW ? 0 : part));
  const closingAxis = add(ZERO, scale(normalize([x, y, 0]), Math.sign(Math.abs(x) > Math.abs(y) ? x : y)));
  // Fingers that close on a centre from all round are no jaws.
  if (shifts.some((shift) => norm(cross(shift, closingAxis)) > MOST_SIDEWAYS * norm(across)))
    return undefined;

  const offsets = tips.map((tip) => dot(placeOf(tip, open), closingAxis));
  const signs = offsets.map((offset) => (offset > mean(extent(offsets)) ? 1 : -1));
  const sides = [-1, 1].map((sign) => jaws.filter((_, jaw) => signs[jaw] === sign).flat());
  const spreadIn = (hand: Assembly) =>
    tips.reduce((sum, tip, jaw) => sum + signs[jaw] * dot(placeOf(tip, hand), closingAxis), 0);
  return sides.every(({ length }) => length > 0) ? { closingAxis, sides, spreadIn } : undefined;
}

/** Undefined unless two fingers, or one and the palm, close on each other across z in the course of the travel. */
export function jawsOf(assembly: Assembly, travel: Travel): Jaws | undefined {
  const handAt = (stop: Stop) => posed(assembly, stop.coordinates);
  const jaws = jawPartsOf(assembly);
  const spanAt = (hand: Assembly) =>
    norm(longestDifference(jaws.map((parts) => acrossZ(placeOf(tipOf(parts, hand), hand)))));
  const [low, high] = [travel.stops[0], travel.stops[travel.stops.length - 1]].map(handAt).map(spanAt);
  const stops = high > low ? travel.stops.toReversed() : travel.stops;
  const [open, halfway] = [stops[0], stops[(stops.length - 1) / 2]].map(handAt);
  const found = sidesOf(jaws, open, halfway);
  if (!found) return undefined;
  const { closingAxis, sides, spreadIn } = found;

  // A file may let the jaws pass through each other, so that they press when they meet, and then curl apart again.
  const spreads = stops.map((stop) => spreadIn(handAt(stop)));
  const base = Math.max(...sides.map((parts) => extentOf(parts, open, [0, 0, 1])[0]));
  const padsAt = (stop: Stop) => padsOf(sides, handAt(stop), closingAxis, base);
  const meeting =
    stops.slice(0, spreads.indexOf(Math.min(...spreads)) + 1).findLast((stop) => !padsAt(stop).isCrossed) ??
    stops[0];
  const { points, padLength } = padsAt(meeting);
  if (points.length < 2) return undefined;
  const placesIn = (hand: Assembly) => points.map((point) => placeOf(point, hand));
  function openingOf(coordinates: readonly number[]): number {
    const [near, far] = placesIn(posed(assembly, coordinates));
    return dot(subtract(far, near), closingAxis);
  }
  const openings = stops.map(({ coordinates }) => openingOf(coordinates));
  if (!(openings[0] > LEAST_STROKE)) return undefined;

  const sideways = cross([0, 0, 1], closingAxis);
  const center = [
    scale(closingAxis, dot(barycenter(placesIn(open)), closingAxis)),
    scale(sideways, mean(extentOf(jaws.flat(), open, sideways))),
    scale([0, 0, 1], barycenter(placesIn(handAt(meeting)))[2]),
  ].reduce(add);

  function stopAt(opening: number): Stop {
    const next = openings.findIndex((own) => own <= opening);
    if (next <= 0) return stops[next === 0 ? 0 : stops.length - 1];
    const fraction = (openings[next - 1] - opening) / (openings[next - 1] - openings[next]);
    return travel.between(stops[next - 1], stops[next], fraction);
  }
  return { stops, closingAxis, stroke: openings[0], center, padLength, openingOf, stopAt };
}
