export interface Collider {
  readonly type: 'plane' | 'sphere' | 'capsule' | 'box' | 'mesh';
}
