// The cases that meet the view's conditions, in the view's order.
import { cases, isIn } from "cases.js";
import { conditionsIn, fieldIn, meeting } from "conditions.js";
import { fieldByKey, isScored, numberOf } from "fields.js";
import { cached, changed, state } from "state.js";

const lacksPictures = isIn("without pictures");
export const hasAllPictures = !cases.some(lacksPictures);

export const conditions = () => conditionsIn(state);
export const withoutConditions = () =>
  changed(Object.fromEntries(conditions().map(([key]) => [key, null])));

/** Returns "", "pictures", or a field's key after "+" for rising or "-" for falling. */
export const sortOrder = () =>
  state.get("sort") ?? (isScored ? "-:mistake" : hasAllPictures ? "" : "pictures");
export const sortField = () => fieldByKey.get(sortOrder().slice(1));

const sortedCases = cached(
  () => [sortOrder(), sortField()],
  (order, field) => {
    if (order === "pictures") return [...cases].sort((a, b) => lacksPictures(a) - lacksPictures(b));
    if (!field) return cases;
    const numbers = field.values.map((value) => numberOf(field, value));
    const sign = order.startsWith("-") ? -1 : 1;
    const known = cases.filter((item) => numbers[item] !== null);
    known.sort((a, b) => sign * (numbers[a] - numbers[b]));
    return known.concat(cases.filter((item) => numbers[item] === null));
  },
);

/**
 * Returns a function that gives the cases that meet the conditions which `chosen()` returns.
 * It gives the very same list until they change, or until a threshold changes the values they test.
 */
export const selecting = (chosen) =>
  cached(
    () => [
      sortedCases(),
      JSON.stringify(chosen()),
      ...chosen().map(([key]) => fieldIn(key)?.values),
    ],
    (items) => meeting(chosen(), items),
  );

export const matches = selecting(conditions);
