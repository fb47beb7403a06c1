/** The sum Σ w x xᵀ over a stream of long vectors, from which their covariance follows. */

/** The vectors of one update. Singly, each would stream the whole matrix through the processor's cache. */
const RANK = 32;

export class OuterProducts {
  /** The lower triangle, by rows, without the pending vectors. */
  private readonly rows: Float64Array[];
  /** By coordinate and then vector. */
  private readonly pending: Float64Array;
  private readonly weights = new Float64Array(RANK);
  private readonly weighted = new Float64Array(RANK);
  /** The coordinates that have not always been zero, as those of fixed bodies are, in ascending order. */
  private readonly moving: number[] = [];
  private readonly isMoving: Uint8Array;
  private count = 0;

  constructor(private readonly length: number) {
    this.rows = Array.from({ length }, (_, row) => new Float64Array(row + 1));
    this.pending = new Float64Array(length * RANK);
    this.isMoving = new Uint8Array(length);
  }

  add(vector: Float64Array, weight: number): void {
    const { pending, isMoving, count } = this;
    this.weights[count] = weight;
    for (let i = 0; i < this.length; i++) {
      if (vector[i] === 0) continue;
      pending[i * RANK + count] = vector[i];
      if (!isMoving[i]) this.startMoving(i);
    }
    if (++this.count < RANK) return;
    this.addPendingTo(this.rows);
    this.pending.fill(0);
    this.count = 0;
  }

  /** The lower triangle, by rows. */
  sums(): Float64Array[] {
    const rows = this.rows.map((row) => row.slice());
    this.addPendingTo(rows);
    return rows;
  }

  private startMoving(coordinate: number): void {
    this.isMoving[coordinate] = 1;
    const { moving } = this;
    moving.splice(moving.findLastIndex((other) => other < coordinate) + 1, 0, coordinate);
  }

  private addPendingTo(rows: readonly Float64Array[]): void {
    const { pending, weights, moving, weighted } = this;
    for (let position = 0; position < moving.length; position++) {
      const i = moving[position];
      const row = rows[i];
      for (let v = 0; v < RANK; v++) weighted[v] = weights[v] * pending[i * RANK + v];
      // Each entry is summed in the order of the vectors, as in stored results. Two entries overlap their additions.
      for (let k = 0; k <= position; k += 2) {
        const a = moving[k];
        const b = moving[Math.min(k + 1, position)];
        let ofA = row[a];
        let ofB = row[b];
        for (let v = 0; v < RANK; v++) {
          ofA += weighted[v] * pending[a * RANK + v];
          ofB += weighted[v] * pending[b * RANK + v];
        }
        row[a] = ofA;
        row[b] = ofB;
      }
    }
  }
}
