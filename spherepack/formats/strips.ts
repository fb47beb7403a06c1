/** The triangles of a strip, every second one turned so that all face the same way. An index of -1 starts anew. */
export function* stripFaces(indices: ArrayLike<number>): Generator<number[]> {
  let start = 0;
  for (let at = 0; at < indices.length; at++) {
    if (indices[at] === -1) start = at + 1;
    if (at < start + 2) continue;
    const [a, b, c] = [indices[at - 2], indices[at - 1], indices[at]];
    yield (at - start) % 2 === 0 ? [a, b, c] : [b, a, c];
  }
}

export function* fanFaces(indices: ArrayLike<number>): Generator<number[]> {
  for (let at = 2; at < indices.length; at++) yield [indices[0], indices[at - 1], indices[at]];
}

export function* listFaces(indices: ArrayLike<number>): Generator<number[]> {
  for (let at = 2; at < indices.length; at += 3) yield [indices[at - 2], indices[at - 1], indices[at]];
}
