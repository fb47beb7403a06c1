/** The forces of a replay: a dot at each centre of pressure, and an arrow that pushes on it. They are drawn over the bodies. */

import * as three from 'three';
import { amount } from '../../format.ts';
import { FORCE_KINDS, FORCE_SIZE, type ReplayData } from '../../grasp/data.ts';
import { RED } from '../../palette.ts';
import { element } from '../controls.ts';
import { floatsOf, type Layer, range } from '../layer.ts';

export const FORCE_LOOKS = {
  grip: { text: 'force of the grip', colour: '#1f5fae' },
  unintended: { text: 'unintended force', colour: RED },
  surroundings: { text: 'force of the surroundings', colour: '#3d7a45' },
} as const;

/** As shares of the object's radius. The longest arrow is that of the replay's greatest force. */
const SIZE = { longest: 0.75, shaft: 0.016, head: 0.12, dot: 0.04 };
/** A label's height as a share of the view's, and in pixels of its texture. Smaller shares of the greatest force have none. */
const LABEL = { height: 0.022, pixels: 96, least: 0.05 };

const SHAFT = new three.CylinderGeometry(1, 1, 1, 10).rotateX(Math.PI / 2).translate(0, 0, -0.5);
const HEAD = new three.ConeGeometry(0.4, 1, 16).rotateX(Math.PI / 2).translate(0, 0, -0.5);
const DOT = new three.SphereGeometry(1, 14, 10);
const ON_TOP = { depthTest: false, transparent: true };

const labels = new Map<string, three.SpriteMaterial>();

function labelMaterial(text: string, colour: string): three.SpriteMaterial {
  const known = labels.get(text + colour);
  if (known) return known;
  const canvas = element('canvas', { width: 3 * LABEL.pixels, height: LABEL.pixels });
  const context = canvas.getContext('2d');
  if (context) {
    Object.assign(context, {
      font: `600 ${0.7 * LABEL.pixels}px system-ui, sans-serif`,
      textAlign: 'center',
      textBaseline: 'middle',
    });
    Object.assign(context, {
      fillStyle: colour,
      strokeStyle: 'white',
      lineWidth: LABEL.pixels / 6,
      lineJoin: 'round',
    });
    context.strokeText(text, canvas.width / 2, canvas.height / 2);
    context.fillText(text, canvas.width / 2, canvas.height / 2);
  }
  const map = Object.assign(new three.CanvasTexture(canvas), { colorSpace: three.SRGBColorSpace });
  const material = new three.SpriteMaterial({ map, sizeAttenuation: false, ...ON_TOP });
  labels.set(text + colour, material);
  return material;
}

export function forceLayer({ forces: packed, keyFrame }: ReplayData, radius: number): Layer {
  const numbers = floatsOf(packed);
  const forces = range(numbers.length / FORCE_SIZE).map((i) => ({
    point: new three.Vector3().fromArray(numbers, i * FORCE_SIZE),
    force: new three.Vector3().fromArray(numbers, i * FORCE_SIZE + 3),
    frame: numbers[i * FORCE_SIZE + 6],
    look: FORCE_LOOKS[FORCE_KINDS[numbers[i * FORCE_SIZE + 7]]],
  }));
  const greatest = forces.reduce((most, { force }) => Math.max(most, force.length()), 0);
  const looks = [...new Set(forces.map(({ look }) => look))];
  const materials = new Map(
    looks.map((look) => [look, new three.MeshBasicMaterial({ color: look.colour, ...ON_TOP })]),
  );

  function arrowOf({ point, force, look }: (typeof forces)[number]): three.Object3D {
    const [dot, head, shaft] = [DOT, HEAD, SHAFT].map(
      (geometry) => new three.Mesh(geometry, materials.get(look)),
    );
    const share = force.length() / greatest;
    const length = SIZE.longest * share;
    const headLength = Math.min(SIZE.head, length);
    dot.scale.setScalar(SIZE.dot);
    head.translateZ(-SIZE.dot).scale.setScalar(headLength);
    shaft.translateZ(-SIZE.dot - headLength).scale.set(SIZE.shaft, SIZE.shaft, length - headLength || 1e-6);
    const label = new three.Sprite(labelMaterial(amount(force.length(), 'N'), look.colour));
    label
      .translateZ(-length - 2 * SIZE.head)
      .scale.set(3, 1, 1)
      .multiplyScalar(LABEL.height / radius);
    label.visible = share >= LABEL.least;
    const arrow = new three.Group().add(dot, head, shaft, label);
    arrow.renderOrder = 3;
    arrow.position.copy(point);
    arrow.quaternion.setFromUnitVectors(new three.Vector3(0, 0, 1), force.clone().normalize());
    arrow.scale.setScalar(radius);
    return arrow;
  }

  const object = new three.Group();
  return {
    name: 'forces',
    object,
    // The labels at the frame that the replay opens on.
    extent: forces
      .filter(({ frame }) => frame === keyFrame)
      .map(({ point, force }) => {
        const reach = radius * ((SIZE.longest * force.length()) / greatest + 3 * SIZE.head);
        return force.clone().setLength(-reach).add(point);
      }),
    legend: looks.map(({ text, colour }) => ({ text, colours: [colour] })),
    show(frame) {
      object.clear();
      for (const own of forces) if (own.frame === frame) object.add(arrowOf(own));
    },
  };
}
