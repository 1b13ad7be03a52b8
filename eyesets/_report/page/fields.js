// A field is a column with a title, by which cases can be shown, filtered and sorted.
import { column, data } from "cases.js";
import { labels, riskLabels } from "labels.js";
import { rounded, tidied } from "text.js";

const [FAR, NO_VALUE] = [1e300, "no value"];
const stored = [{ key: ":split", title: "split", kind: "text", classes: [] }, ...data.fields];

const all = [
  ...stored.map((field) => ({ ...field, values: column(field.key) })),
  ...riskLabels.map((label) => label.outcome),
];
const isThePages = (field) => field.key.startsWith(":");
const taken = new Set(all.filter(isThePages).map(({ title }) => title));

export const fields = all.map((field) =>
  !isThePages(field) && taken.has(field.title)
    ? { ...field, title: `${field.title} in the build` }
    : field,
);
export const fieldByKey = new Map(fields.map((field) => [field.key, field]));
export const knownFields = fields.filter(({ values }) => values.some((value) => value !== null));
export const isScored = fieldByKey.has(":mistake");
export const isNumber = (field) => field.kind !== "text";
export const isLabel = (field) => labels.some(({ key }) => key === field.key);
export const isResult = (field) => Boolean(field.label) && isThePages(field);

/** Returns the lowest and highest number that a value stands for. They differ for "90+". */
export function spanOf(field, value) {
  if (!field.spans) return value === null ? null : [value, value];
  return value !== null && Object.hasOwn(field.spans, value) ? field.spans[value] : null;
}

/** Returns the number by which a value is sorted and plotted: 90 for "90+", and 17 for "<18". */
export function numberOf(field, value) {
  if (!field.spans) return value;
  const span = spanOf(field, value);
  const end = span?.find((each) => Math.abs(each) < FAR);
  if (end === undefined) return null;
  // The span of "<18" ends at the last float below 18.
  const bound = tidied(end);
  return span[0] < span[1] && Number.isInteger(bound) ? bound + Math.sign(end - bound) : end;
}

/** Returns a value as the address has it. An empty text is never a value, and stands for null. */
export const textOf = (field, value) =>
  value === null ? "" : field.classes.length ? field.classes[value] : String(value);

/** Returns a number with its unit. Only computed numbers are rounded. */
export function amount(field, number) {
  if (field.kind === "share") return `${rounded(100 * number)}%`;
  const texts = Object.keys(field.spans ?? {}).filter((text) => numberOf(field, text) === number);
  if (texts.length) return texts.join(" or ");
  const isRounded = field.kind === "measure" || field.kind === "risk";
  return `${isRounded ? rounded(number) : number} ${field.unit}`.trim();
}

export const missingIn = (field) => (field.label && !isResult(field) ? "unlabelled" : NO_VALUE);

export function inWords(field, value) {
  if (value === null) return missingIn(field);
  return isNumber(field) && !field.spans ? amount(field, value) : textOf(field, value);
}

/** Returns a value's name among the others. Brackets tell a missing value from any class. */
export const choiceOf = (field, value) =>
  value === null ? `(${missingIn(field)})` : textOf(field, value);

const alphabetically = new Intl.Collator("en", { numeric: true }).compare;

/** Returns distinct values in their natural order, with null last. */
export function inOrder(values) {
  const known = [...values].filter((value) => value !== null);
  known.sort((a, b) =>
    typeof a === "number" && typeof b === "number" ? a - b : alphabetically(a, b),
  );
  return known.length < [...values].length ? [...known, null] : known;
}
