// Sums and searches over long lists.

/** @template T @param {T[]} items @param {(item: T) => number} value */
export const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);

/** @template T @param {T[]} items @param {(item: T) => number} value */
export const greatest = (items, value) => items.reduce((most, item) => Math.max(most, value(item)), 0);

/** @param {number} part @param {number} whole */
export const ratio = (part, whole) => (whole > 0 ? part / whole : 0);

/** @param {number} value @param {number} least @param {number} most */
export const clamp = (value, least, most) => Math.max(least, Math.min(most, value));

/** @template T @param {T[]} items @param {number} size */
export const chunks = (items, size) =>
  Array.from({ length: Math.ceil(items.length / size) }, (_, index) => items.slice(index * size, (index + 1) * size));

/**
 * The first index from `low` to `high` whose value is above `value`, or `high`.
 * @param {ArrayLike<number>} sorted @param {number} value @param {number} low @param {number} high
 */
export function firstAbove(sorted, value, low, high) {
  let [from, to] = [low, high];
  while (from < to) {
    const middle = (from + to) >>> 1;
    if (sorted[middle] > value) to = middle;
    else from = middle + 1;
  }
  return from;
}
