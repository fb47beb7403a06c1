const SLAB_SIZE = 2 ** 13;
let slab = { buffer: new ArrayBuffer(0), used: SLAB_SIZE };

/** A typed array with a buffer of its own costs more to make than a small matrix does to multiply, so they share slabs. */
export function zeros(length: number): Float64Array {
  if (length >= SLAB_SIZE / 8) return new Float64Array(length);
  if (slab.used + length >= SLAB_SIZE) slab = { buffer: new ArrayBuffer(8 * SLAB_SIZE), used: 0 };
  slab.used += length;
  return new Float64Array(slab.buffer, 8 * (slab.used - length), length);
}

/**
 * A row-major matrix. The surrogates multiply many small ones, which is several times faster so than on arrays of
 * arrays, as mathjs has them.
 */
export class Dense {
  constructor(
    readonly rows: number,
    readonly columns: number,
    readonly data = zeros(rows * columns),
  ) {}

  static of(rows: readonly ArrayLike<number>[], columns = rows[0].length): Dense {
    const matrix = new Dense(rows.length, columns);
    for (let i = 0; i < rows.length; i++)
      for (let j = 0; j < columns; j++) matrix.data[i * columns + j] = rows[i][j];
    return matrix;
  }

  /** The rows of matrices of one width, one under another. */
  static stacked(parts: readonly Dense[]): Dense {
    const whole = new Dense(
      parts.reduce((sum, { rows }) => sum + rows, 0),
      parts[0].columns,
    );
    let at = 0;
    for (const { data } of parts) {
      whole.data.set(data, at);
      at += data.length;
    }
    return whole;
  }

  at(row: number, column: number): number {
    return this.data[row * this.columns + column];
  }

  set(row: number, column: number, value: number): void {
    this.data[row * this.columns + column] = value;
  }

  /** A view, not a copy. */
  row(index: number): Float64Array {
    return this.data.subarray(index * this.columns, (index + 1) * this.columns);
  }

  toRows(): number[][] {
    const rows: number[][] = [];
    for (let i = 0; i < this.rows; i++) {
      const row = Array<number>(this.columns);
      for (let j = 0; j < this.columns; j++) row[j] = this.at(i, j);
      rows.push(row);
    }
    return rows;
  }

  /** An index may stand for a `run` of several rows. */
  pickRows(indices: readonly number[], run = 1): Dense {
    const picked = new Dense(indices.length * run, this.columns);
    const length = run * this.columns;
    for (let i = 0; i < indices.length; i++)
      for (let j = 0; j < length; j++) picked.data[i * length + j] = this.data[indices[i] * length + j];
    return picked;
  }

  /** So many columns, from `first` on. */
  sliceColumns(first: number, count: number): Dense {
    const slice = new Dense(this.rows, count);
    for (let i = 0; i < slice.rows; i++)
      for (let j = 0; j < count; j++) slice.set(i, j, this.at(i, first + j));
    return slice;
  }

  transposed(): Dense {
    const result = new Dense(this.columns, this.rows);
    for (let i = 0; i < this.rows; i++)
      for (let j = 0; j < this.columns; j++) result.set(j, i, this.at(i, j));
    return result;
  }

  scaled(factor: number): Dense {
    return new Dense(this.rows, this.columns).plus(this, factor);
  }

  plus(other: Dense, factor = 1): Dense {
    const sum = new Dense(this.rows, this.columns);
    for (let i = 0; i < sum.data.length; i++) sum.data[i] = this.data[i] + factor * other.data[i];
    return sum;
  }

  times(other: Dense): Dense {
    const product = new Dense(this.rows, other.columns);
    for (let i = 0; i < this.rows; i++)
      for (let k = 0; k < this.columns; k++) product.addToRow(i, this.at(i, k), other, k);
    return product;
  }

  /** Adds a multiple of a row of `other`. */
  addToRow(row: number, factor: number, other: Dense, otherRow: number): void {
    if (factor === 0) return;
    const { columns, data } = this;
    for (let j = 0; j < columns; j++) data[row * columns + j] += factor * other.data[otherRow * columns + j];
  }

  /** Between two rows. */
  squaredDistance(a: number, b: number): number {
    let sum = 0;
    for (let j = 0; j < this.columns; j++) sum += (this.at(a, j) - this.at(b, j)) ** 2;
    return sum;
  }
}
