/** The two things that a grasp report shows in 3D: all candidates with one's hand, and a replay. */

import * as three from 'three';
import type { Candidate, GraspData, ReplayData } from '../../grasp/data.ts';
import { POSE_SIZE, type ViewData } from '../../view-data.ts';
import { UP } from '../backdrop.ts';
import { reachOf, solidsOf } from '../bodies.ts';
import { cloudLayers, cloudOf, sideViewOf } from '../clouds.ts';
import { cornersOf, floatsOf, type Layer, matte, poseAt, setPose, UnpackedClip, veil } from '../layer.ts';
import { type Exhibit, USUAL_DIRECTION } from '../stage.ts';
import { forceLayer } from './forces.ts';
import { Markers, orientationOf } from './markers.ts';

const COLOURS = {
  object: '#e6dfd2',
  guessed: '#bfe3dc',
  neighbour: '#b9c0c8',
  fixed: '#aab3bd',
  hand: '#aeb9c6',
  edge: '#39434f',
  path: '#8e5ea2',
};
/** The hand and the fixed bodies must not hide what they surround. */
const OPACITY = { fixed: 0.33, hand: 0.5, edge: 0.6 };

const radiusOf = (unpacked: UnpackedClip, body: number): number =>
  unpacked.boxOf(body).getBoundingSphere(new three.Sphere()).radius;

const bodiesWhere = (unpacked: UnpackedClip, roles: readonly string[]): number[] =>
  solidsOf(unpacked).filter((body) => roles.includes(unpacked.view.bodies[body].role));

/** In degrees: flatter edges are not drawn in an outline. */
const OUTLINE_ANGLE = 35;
const EDGE = new three.LineBasicMaterial({ color: COLOURS.edge, transparent: true, opacity: OPACITY.edge });
const OUTLINES = new WeakMap<three.BufferGeometry, three.EdgesGeometry>();

function outlineOf(geometry: three.BufferGeometry): three.LineSegments {
  const edges = OUTLINES.get(geometry) ?? new three.EdgesGeometry(geometry, OUTLINE_ANGLE);
  OUTLINES.set(geometry, edges);
  return Object.assign(new three.LineSegments(edges, EDGE), { renderOrder: 2 });
}

interface BodyLook {
  readonly colour: string;
  readonly opacity?: number;
  poseOf?(body: number, frame: number): three.Matrix4;
}

function layerOf(name: string, unpacked: UnpackedClip, bodies: readonly number[], look: BodyLook): Layer[] {
  const { colour, opacity = 1, poseOf = (body, frame) => unpacked.poseOf(body, frame) } = look;
  // Faces are drawn a little behind their edges.
  const material = Object.assign(matte(colour, opacity), {
    polygonOffset: true,
    polygonOffsetFactor: 1,
    polygonOffsetUnits: 1,
  });
  const groups = bodies.map((body) => {
    const meshOf = (own: three.Material) => new three.Mesh(unpacked.geometryOf(body), own);
    const meshes =
      opacity < 1
        ? [...veil(meshOf, material), outlineOf(unpacked.geometryOf(body))]
        : [Object.assign(meshOf(material), { castShadow: true })];
    return new three.Object3D().add(...meshes);
  });
  const show = (frame: number): void => {
    for (const [i, group] of groups.entries()) setPose(group, poseOf(bodies[i], frame));
  };
  return groups.length > 0 ? [{ name, object: new three.Group().add(...groups), show }] : [];
}

/** Everything but the hand. The camera keeps `objects` in view in some frames. */
function sceneLayers(unpacked: UnpackedClip, objects: readonly number[], frames: readonly number[]): Layer[] {
  const extent = objects.flatMap((body) => frames.flatMap((frame) => reachOf(unpacked, body, frame)));
  const neighbours = bodiesWhere(unpacked, ['free', 'driven']).filter((body) => !objects.includes(body));
  return [
    ...layerOf(objects.length > 1 ? 'objects' : 'object', unpacked, objects, {
      colour: objects.some((body) => cloudOf(unpacked, body)) ? COLOURS.guessed : COLOURS.object,
    }).map((layer) => ({ ...layer, extent })),
    ...layerOf('neighbours', unpacked, neighbours, { colour: COLOURS.neighbour }),
    ...layerOf('surroundings', unpacked, bodiesWhere(unpacked, ['fixed']), {
      colour: COLOURS.fixed,
      opacity: OPACITY.fixed,
    }),
  ];
}

const handLayers = (unpacked: UnpackedClip, poseOf?: BodyLook['poseOf']): Layer[] =>
  layerOf('hand', unpacked, bodiesWhere(unpacked, ['hand']), {
    colour: COLOURS.hand,
    opacity: OPACITY.hand,
    ...(poseOf && { poseOf }),
  });

/** In radians about the vertical: how far the camera is from square on to the fingers, for a hand from above and a level one. */
const SLANT = { fromAbove: 0.3, level: 0.9 };

/**
 * Nearly square on to the plane in which the fingers close, so that neither hides the other, and a little from above. For a hand
 * from above, the left finger is then on the left. A hand from the side is kept behind the object, and seen more from its flank.
 */
function directionFor(candidate: Candidate, { closingAxis }: GraspData['hand']): three.Vector3 {
  const orientation = orientationOf(candidate);
  const level = new three.Vector3(...closingAxis).applyQuaternion(orientation).cross(UP);
  if (level.length() < 0.5) return USUAL_DIRECTION;
  const facing = level.normalize().dot(new three.Vector3(0, 0, 1).applyQuaternion(orientation));
  if (facing < -0.5) level.negate();
  const slant = three.MathUtils.lerp(SLANT.fromAbove, SLANT.level, facing ** 2);
  return level.applyAxisAngle(UP, slant).setZ(0.45).normalize();
}

/** The camera keeps so much of the hand in view, about the point between its pads. All of it would dwarf the object. */
const OF_HAND = 0.7;

function extentOfHand(
  unpacked: UnpackedClip,
  pads: three.Vector3,
  poseOf: (body: number) => three.Matrix4,
): three.Vector3[] {
  return bodiesWhere(unpacked, ['hand']).flatMap((body) =>
    cornersOf(unpacked.boxOf(body)).map((corner) =>
      corner.applyMatrix4(poseOf(body)).lerp(pads, 1 - OF_HAND),
    ),
  );
}

const baseOf = (candidate: Candidate): three.Matrix4 =>
  new three.Matrix4()
    .makeRotationFromQuaternion(orientationOf(candidate))
    .setPosition(...candidate.pose.position);

const firstOfHandIn = ({ bodies }: ViewData): number => bodies.findIndex(({ role }) => role === 'hand');

/** By frame, the point between the pads. */
const pathOf = (unpacked: UnpackedClip, { center }: GraspData['hand']): three.Vector3[] =>
  unpacked.clip.times.map((_, frame) =>
    new three.Vector3(...center).applyMatrix4(unpacked.poseOf(firstOfHandIn(unpacked.view), frame)),
  );

function pathLayer(pathNow: () => three.Vector3[]): Layer {
  const line = new three.Line(undefined, new three.LineBasicMaterial({ color: COLOURS.path }));
  function show(): void {
    line.geometry.dispose();
    line.geometry = new three.BufferGeometry().setFromPoints(pathNow());
  }
  return { name: 'path', object: line, legend: { text: "the hand's path", colours: [COLOURS.path] }, show };
}

export class Overview {
  readonly exhibit: Exhibit;
  readonly markers: Markers;
  private picked: Candidate;

  constructor(view: ViewData, data: GraspData) {
    const { candidates, hand } = data;
    const unpacked = new UnpackedClip(view, view.clip);
    const objects = [...new Set(candidates.map(({ object }) => object))];
    const firstOfHand = firstOfHandIn(view);
    const poseOf = (body: number): three.Matrix4 =>
      baseOf(this.picked).multiply(
        poseAt(floatsOf(hand.postures[this.picked.posture]), (body - firstOfHand) * POSE_SIZE),
      );
    this.picked = candidates[0];
    const extent = extentOfHand(
      unpacked,
      new three.Vector3(...hand.center).applyMatrix4(baseOf(this.picked)),
      poseOf,
    );
    this.markers = new Markers(data, Math.max(...objects.map((body) => radiusOf(unpacked, body))));
    this.exhibit = {
      unpacked,
      layers: [
        ...sceneLayers(unpacked, objects, [0]),
        ...(data.measure === 'succeeds' ? [this.planLayer(view, data)] : []),
        ...cloudLayers(unpacked, true),
        this.markers.layer,
        ...handLayers(unpacked, poseOf).map((layer) => ({ ...layer, extent })),
      ],
      direction: sideViewOf(unpacked, candidates[0].object) ?? directionFor(candidates[0], hand),
    };
  }

  follow(listed: readonly Candidate[], picked: Candidate): void {
    this.picked = picked;
    this.markers.follow(listed, picked);
  }

  /** The path of a whole plan, as the picked candidate's commonest ending has it. */
  private planLayer(view: ViewData, { replays, hand }: GraspData): Layer {
    const pathNow = (): three.Vector3[] => {
      const replay = this.picked.endings
        .map(({ ending }) => replays.find((own) => own.grasp === this.picked.grasp && own.ending === ending))
        .find(Boolean);
      return replay ? pathOf(new UnpackedClip(view, replay.clip), hand) : [];
    };
    return { ...pathLayer(pathNow), extent: pathNow() };
  }
}

/** A smooth body has no sharp edges, so its outline is where its surface turns away from the camera. */
const SILHOUETTE = new three.ShaderMaterial({
  uniforms: { colour: { value: new three.Color(COLOURS.edge).convertLinearToSRGB() } },
  vertexShader: `
    varying float facing;
    void main() {
      vec4 inView = modelViewMatrix * vec4(position, 1.0);
      facing = dot(normalize(normalMatrix * normal), normalize(inView.xyz));
      gl_Position = projectionMatrix * inView;
    }`,
  fragmentShader: `
    uniform vec3 colour;
    varying float facing;
    void main() {
      gl_FragColor = vec4(colour, ${OPACITY.edge} * (1.0 - smoothstep(1.0, 2.5, abs(facing) / max(fwidth(facing), 1e-6))));
    }`,
  transparent: true,
  depthWrite: false,
  side: three.DoubleSide,
});

/** The object's outline at its mean pose, which is what the grasp was aimed at. */
function expectedLayer(nominal: UnpackedClip, object: number): Layer {
  const geometry = nominal.geometryOf(object);
  const outline = new three.Group().add(outlineOf(geometry), new three.Mesh(geometry, SILHOUETTE));
  setPose(outline, nominal.poseOf(object, 0));
  return {
    name: 'mean pose',
    object: outline,
    legend: { text: 'outline of the mean pose', colours: [COLOURS.edge] },
  };
}

/** In its radii: the camera does not follow an object that has gone farther from the pads. */
const FOLLOWED = 1.5;

export function replayExhibit(
  view: ViewData,
  { hand }: GraspData,
  candidate: Candidate,
  replay: ReplayData,
): Exhibit {
  const unpacked = new UnpackedClip(view, replay.clip);
  const [path, radius] = [pathOf(unpacked, hand), radiusOf(unpacked, candidate.object)];
  const extent = extentOfHand(unpacked, path[replay.keyFrame], (body) =>
    unpacked.poseOf(body, replay.keyFrame),
  );
  const isNear = (frame: number): boolean =>
    reachOf(unpacked, candidate.object, frame).some(
      (corner) => corner.distanceTo(path[frame]) < FOLLOWED * radius,
    );
  const framed = [0, replay.keyFrame, ...[...path.keys()].filter(isNear)];
  return {
    unpacked,
    layers: [
      ...sceneLayers(unpacked, [candidate.object], framed),
      ...cloudLayers(unpacked, false),
      pathLayer(() => path),
      ...handLayers(unpacked).map((layer) => ({ ...layer, extent })),
      forceLayer(replay, radius),
      expectedLayer(new UnpackedClip(view, view.clip), candidate.object),
    ],
    direction: directionFor(candidate, hand),
    frame: replay.keyFrame,
  };
}
