/** The sum Σ w x xᵀ over a stream of long vectors, from which their covariance follows. */

/** The vectors of one update. Singly, each would stream the whole matrix through the processor's cache. */
const RANK = 32;

export class OuterProducts {
  /** The lower triangle, by rows, without the pending vectors. */
  private readonly rows: Float64Array[];
  /** √w x, by coordinate and then vector. */
  private readonly pending: Float64Array;
  private count = 0;

  constructor(private readonly length: number) {
    this.rows = Array.from({ length }, (_, row) => new Float64Array(row + 1));
    this.pending = new Float64Array(length * RANK);
  }

  add(vector: Float64Array, weight: number): void {
    const root = Math.sqrt(weight);
    for (let i = 0; i < this.length; i++) this.pending[i * RANK + this.count] = root * vector[i];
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

  private addPendingTo(rows: readonly Float64Array[]): void {
    const { pending } = this;
    // Fixed bodies add nothing.
    const moving = [...rows.keys()].filter((i) =>
      pending.subarray(i * RANK, (i + 1) * RANK).some((x) => x !== 0),
    );
    for (const [position, i] of moving.entries()) {
      const row = rows[i];
      for (let k = 0; k <= position; k++) {
        let a = i * RANK;
        let b = moving[k] * RANK;
        // Two sums, so that one addition need not wait for the last.
        let even = 0;
        let odd = 0;
        for (const end = a + RANK; a < end; a += 2, b += 2) {
          even += pending[a] * pending[b];
          odd += pending[a + 1] * pending[b + 1];
        }
        row[moving[k]] += even + odd;
      }
    }
  }
}
