/** Which of a cloud's points or pixels are the object's. */

import { type Field, listNames } from '../field.ts';
import { sizeOf } from '../typed-arrays.ts';
import type { NumberArray } from './sources.ts';

export const MASK_NAMES = ['mask', 'segmap', 'seg', 'labels'];

/** With more values than this, an image is a picture or a soft mask, and not one of labels. */
const MAX_LABELS = 256;

/** A label for each point. A colour counts as the number 0xRRGGBB, unless it is grey, and as 0 where it is transparent. */
function labelsOf({ shape, values, bits }: NumberArray): ArrayLike<number> {
  const channels = bits !== undefined || (shape.length === 3 && shape[0] > 1) ? shape[2] : 1;
  if (channels === 1) return values;
  return Float64Array.from({ length: values.length / channels }, (_, i) => {
    const [red, green, blue] = [0, 1, 2].map(
      (channel) => values[i * channels + (channels < 3 ? 0 : channel)],
    );
    if (channels % 2 === 0 && values[(i + 1) * channels - 1] === 0) return 0;
    return red === green && green === blue ? red : 65_536 * red + 256 * green + blue;
  });
}

/** 1 for each point of the object. `layout` is the cloud's rows and columns, or its number of points. */
export function readMask(
  array: NumberArray,
  segment: number | undefined,
  layout: readonly number[],
  field: Field,
): Uint8Array {
  const [labels, lengths] = [labelsOf(array), array.shape.filter((length) => length > 1)];
  const isTurned = layout.length === 2 && lengths.length >= 2 && lengths[0] !== layout[0];
  if (labels.length !== sizeOf(layout) || isTurned)
    throw field
      .at('mask')
      .error(
        `its size is ${lengths.slice(0, 2).reverse().join(' × ')}, and the cloud's is ${layout.toReversed().join(' × ')}`,
        'Give a mask with one entry for each pixel or point',
      );
  const found = new Set<number>();
  for (let i = 0; i < labels.length && found.size <= MAX_LABELS; i++) if (labels[i] > 0) found.add(labels[i]);
  const known = [...found].sort((a, b) => a - b);
  if (known.length === 0 && segment !== 0)
    throw field.at('mask').error('it is empty', "Make it nonzero at the object's pixels or points");
  const names = listNames(known.map(String));
  if (segment === undefined && known.length > 1)
    throw field
      .at('segment')
      .error(
        `this is missing, and the mask has the labels ${names}`,
        "Give the object's label, or a mask of only two values",
      );
  const wanted = segment ?? known[0];
  const mask = new Uint8Array(labels.length).map((_, i) => Number(labels[i] === wanted));
  if (!mask.includes(1))
    throw field.at('segment').error(`the mask has no label ${wanted}`, `Use one of ${names}`);
  return mask;
}
