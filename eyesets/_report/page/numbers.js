// Arithmetic on lists of numbers.

export const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
export const meanOf = (rows, term) => sum(rows.map(term)) / rows.length;
export const ascending = (numbers) => Float64Array.from(numbers).sort();
export const clamped = (number, low, high) => Math.min(Math.max(number, low), high);

/** Returns the lowest and the highest number. Unlike Math.min, it takes a list of any length. */
export const endsOf = (numbers) => [
  numbers.reduce((low, number) => Math.min(low, number), Infinity),
  numbers.reduce((high, number) => Math.max(high, number), -Infinity),
];

/** Returns the first of ..., 0.5, 1, 2, 5, 10, 20, ... that is at least `least`. */
export function roundStep(least) {
  const power = Math.floor(Math.log10(least));
  const steps = [1, 2, 5, 10].map((digit) => Number(`${digit}e${power}`));
  return steps.find((step) => step >= least * (1 - 1e-9));
}

/** Returns a map from each key to its items, in the order of first appearance. */
export function grouped(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (groups.has(key)) groups.get(key).push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

/** Returns a pair of a bin's number and its items for each bin that has any, in rising order. */
export const inBins = (items, binOf) => [...grouped(items, binOf)].sort(([a], [b]) => a - b);
