/** The script in a report. */

import type { ViewData } from '../view-data.ts';
import { bodyLayers, ghostLayers, hullLayers, sphereLayers } from './bodies.ts';
import { cloudLayers } from './clouds.ts';
import { Explorer } from './grasp/explorer.ts';
import { UnpackedClip } from './layer.ts';
import { particleLayer, surfaceLayer } from './particles.ts';
import { type Exhibit, Stage } from './stage.ts';

function exhibitOf(view: ViewData): Exhibit {
  const { clip } = view;
  const unpacked = new UnpackedClip(view, clip);
  const { layers: bodies, setTranslucent } = bodyLayers(unpacked);
  const layers = [
    ...bodies,
    ...ghostLayers(unpacked),
    ...cloudLayers(unpacked, false),
    ...hullLayers(unpacked),
    ...(clip.particles ? [particleLayer(clip.particles)] : []),
    ...(clip.surfaces ?? []).map(surfaceLayer),
    ...sphereLayers(unpacked),
  ];
  return { unpacked, layers, setTranslucent };
}

const container = document.getElementById('view') ?? document.body;
const view: ViewData = JSON.parse(document.getElementById('view-data')?.textContent ?? '');
if (view.grasps) new Explorer(container, view, view.grasps).open();
else Stage.openIn(container)?.show(exhibitOf(view));
