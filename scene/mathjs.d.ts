declare module 'mathjs/lib/browser/math.js' {
  const mathjs: { unit(text: string): { toNumber(unit: string): number } };
  export default mathjs;
}
