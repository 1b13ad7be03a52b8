// Puts numbers and lists into words.

export const thousands = (count) => count.toLocaleString("en");
export const counted = (count, noun) => `${thousands(count)} ${noun}${count === 1 ? "" : "s"}`;
export const capitalised = (words) => words.slice(0, 1).toUpperCase() + words.slice(1);

/** Returns a metric as `eyesets score` prints it. */
export const fixed = (value) =>
  Number.isFinite(value) ? value.toFixed(4).replace(/^-(0\.0+)$/, "$1") : "not scored";

/** Returns a computed number with three digits, or with one decimal if that is more. */
export const rounded = (number) =>
  String(Number(Math.abs(number) >= 10 ? number.toFixed(1) : number.toPrecision(3)));

/** Removes the noise of binary arithmetic, as in 0.30000000000000004. */
export const tidied = (number) => Number(number.toPrecision(15));

export function listing(items, most) {
  const rest = items.length > most ? ` and ${items.length - most} more` : "";
  return items.slice(0, most).join(", ") + rest;
}
