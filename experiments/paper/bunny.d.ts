declare module 'bunny' {
  /** The Stanford Bunny in 3,674 triangles, with y up. */
  const bunny: { readonly positions: number[][]; readonly cells: number[][] };
  export default bunny;
}
