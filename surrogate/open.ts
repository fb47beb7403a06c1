import type { Backend } from '../engine/kernel/backend.ts';
import type { Model } from '../engine/model.ts';
import type { SurrogateMethod } from '../engine/outcome.ts';
import type { Surrogate } from './surrogate.ts';

type Opener = (model: Model, backend: Backend) => Promise<Surrogate>;

/** Loaded when first used. */
const OPENERS: Record<SurrogateMethod, () => Promise<Opener>> = {
  isotropic: async () => (await import('./isotropic.ts')).openIsotropic,
  linearized: async () => (await import('./linearized.ts')).openLinearized,
  mixture: async () => (await import('./mixture/mixture.ts')).openMixture,
  analytic: async () => (await import('./analytic/analytic.ts')).openAnalytic,
};

export async function openSurrogate(
  method: SurrogateMethod,
  model: Model,
  backend: Backend,
): Promise<Surrogate> {
  const open = await OPENERS[method]();
  return open(model, backend);
}
