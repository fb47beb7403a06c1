/** A bucket sort, for the many numbers of a smooth density. It takes linear time on those, where the built-in sort does not. */

/** A bucket with more numbers than this is left to the built-in sort. */
const MAX_INSERTED = 24;

/** The least of some numbers, each times a sign. */
function leastOf(numbers: Float64Array, sign: 1 | -1): number {
  let least = Infinity;
  for (let i = 0; i < numbers.length; i++) if (sign * numbers[i] < least) least = sign * numbers[i];
  return least;
}

function bucketsOf(numbers: Float64Array, least: number, perUnit: number): Int32Array {
  const buckets = new Int32Array(numbers.length);
  for (let i = 0; i < numbers.length; i++) buckets[i] = (numbers[i] - least) * perUnit;
  return buckets;
}

/** By bucket: how many numbers it and those before it have. */
function endsOf(buckets: Int32Array): Int32Array {
  const ends = new Int32Array(buckets.length + 1);
  for (let i = 0; i < buckets.length; i++) ends[buckets[i]]++;
  for (let bucket = 1; bucket < ends.length; bucket++) ends[bucket] += ends[bucket - 1];
  return ends;
}

/** Each bucket is filled from its end, so the `ends` become the starts. */
function dealt(numbers: Float64Array, buckets: Int32Array, ends: Int32Array): Float64Array {
  const result = new Float64Array(numbers.length);
  for (let i = 0; i < numbers.length; i++) result[--ends[buckets[i]]] = numbers[i];
  return result;
}

function insertionSort(numbers: Float64Array, from: number, to: number): void {
  for (let i = from + 1; i < to; i++) {
    const number = numbers[i];
    let place = i;
    for (; place > from && numbers[place - 1] > number; place--) numbers[place] = numbers[place - 1];
    numbers[place] = number;
  }
}

/** Finite numbers in ascending order. They are dealt into as many equal buckets as there are numbers. */
export function sorted(numbers: Float64Array): Float64Array {
  const [least, greatest] = [leastOf(numbers, 1), -leastOf(numbers, -1)];
  const perUnit = (numbers.length - 1) / (greatest - least);
  if (!(perUnit > 0 && perUnit < Infinity)) return numbers.toSorted();
  const buckets = bucketsOf(numbers, least, perUnit);
  const bounds = endsOf(buckets);
  const result = dealt(numbers, buckets, bounds);
  for (let bucket = 0; bucket < numbers.length; bucket++) {
    const from = bounds[bucket];
    const to = bounds[bucket + 1];
    if (to - from > MAX_INSERTED) result.subarray(from, to).sort();
    else insertionSort(result, from, to);
  }
  return result;
}
