/** Seeded, so that an example repeats: Park and Miller's generator, then Box and Muller's transform. */
export function normals(seed: number): () => number {
  let state = seed;
  function uniform(): number {
    state = (state * 48_271) % 2_147_483_647;
    return state / 2_147_483_647;
  }
  return () => Math.sqrt(-2 * Math.log(uniform())) * Math.cos(2 * Math.PI * uniform());
}
