// Puts numbers and lists into words.

export const thousands = (count) => count.toLocaleString("en");
export const counted = (count, noun) => `${thousands(count)} ${noun}${count === 1 ? "" : "s"}`;
export const capitalised = (words) => words.slice(0, 1).toUpperCase() + words.slice(1);

/** Returns a metric as `eyesets score` prints it. */
export function fixed(value) {
  if (!Number.isFinite(value)) return "not scored";
  // Only an odd number of 32nds lies exactly halfway. Python rounds it to even, and toFixed up.
  const isHalfway = Math.abs(value * 32) % 2 === 1;
  const nearest = isHalfway ? Math.round(value * 5000) / 5000 : value;
  return nearest.toFixed(4).replace(/^-(0\.0+)$/, "$1");
}

/** Returns a computed number with three digits, or with one decimal if that is more. */
export const rounded = (number) =>
  String(Number(Math.abs(number) >= 10 ? number.toFixed(1) : number.toPrecision(3)));

/** Removes the noise of binary arithmetic, as in 0.30000000000000004. */
export const tidied = (number) => Number(number.toPrecision(15));

export function listing(items, most) {
  const rest = items.length > most ? ` and ${items.length - most} more` : "";
  return items.slice(0, most).join(", ") + rest;
}
