// A condition is a pair of a key and a text in the address, such as ["is:site", "north"]. A case
// is shown if it meets all the conditions, and there may be any number of each kind.
import { column, data, ids, isIn, patients } from "cases.js";
import { amount, fieldByKey, missingIn, numberOf, spanOf, textOf } from "fields.js";
import { countsIn } from "metrics.js";
import { endsOf } from "numbers.js";

export const is = (field, value) => [`is:${field.key}`, textOf(field, value)];
export const has = (field) => [`has:${field.key}`, "value"];

/** Selects the numbers from the lowest to the highest of these. */
export const range = (field, numbers) => [`range:${field.key}`, endsOf(numbers).join("~")];

/** Selects the values from `low` to under `high`. A text such as "90+" must fit as a whole. */
export const band = (field, low, high) => [`band:${field.key}`, `${low}~${high}`];

export function bandInWords(low, high) {
  if (low === -Infinity) return `under ${high}`;
  return high === Infinity ? `${low} or more` : `${low} to under ${high}`;
}

export const folded = (text) => String(text).trim().normalize().toLowerCase();
const namesOf = (item) => [ids[item], patients[item]].filter((name) => name !== null);
const limitsIn = (text) => text.split("~").map(Number);

/** Each kind returns the condition in words, and a test of a value. */
const ON_A_FIELD = {
  is: (field, text) => ({
    words: text || missingIn(field),
    accepts: (value) => textOf(field, value) === text,
  }),
  has: () => ({ words: "known", accepts: (value) => value !== null }),
  range(field, text) {
    const [low, high] = limitsIn(text);
    const isInside = (number) => number !== null && low <= number && number <= high;
    return {
      words: [...new Set([amount(field, low), amount(field, high)])].join(" to "),
      accepts: (value) => isInside(numberOf(field, value)),
    };
  },
  band(field, text) {
    const [low, high] = limitsIn(text);
    const isInside = (span) => span !== null && low <= span[0] && span[1] < high;
    return { words: bandInWords(low, high), accepts: (value) => isInside(spanOf(field, value)) };
  },
};

/** Each kind returns the condition in words, and a test of a case. The search box has no words. */
const ON_A_CASE = {
  in: (title) => ({ words: title, passes: isIn(title) }),
  mask(text) {
    const [word, ...name] = text.split(" ");
    const areas = column(`${name.join(" ")}_fraction`);
    return {
      words: text,
      passes: (item) => (word === "with" ? areas[item] > 0 : areas[item] === 0),
    };
  },
  metric(name) {
    const metric = data.scores?.metrics.find((each) => each.name === name);
    return { words: `counted in ${name}`, passes: metric ? countsIn(metric) : () => false };
  },
  search(text) {
    const part = folded(text);
    return { passes: (item) => namesOf(item).some((name) => folded(name).includes(part)) };
  },
  named: (text) => ({ passes: (item) => namesOf(item).some((name) => String(name) === text) }),
};

const kindOf = (key) => key.split(":")[0];
export const fieldIn = (key) => fieldByKey.get(key.slice(key.indexOf(":") + 1));

export const conditionsIn = (values) =>
  [...values].filter(
    ([key]) => Object.hasOwn(ON_A_CASE, key) || Object.hasOwn(ON_A_FIELD, kindOf(key)),
  );

/** Returns a condition's `words`, and `passes`, which tests a case. */
export function meaningOf([key, text]) {
  if (Object.hasOwn(ON_A_CASE, key)) return ON_A_CASE[key](text);
  const field = fieldIn(key);
  if (!field) return { words: `${key}, which this build lacks`, passes: () => false };
  const [{ words, accepts }, { values }] = [ON_A_FIELD[kindOf(key)](field, text), field];
  return { words: `${field.title}: ${words}`, passes: (item) => accepts(values[item]) };
}

export function meeting(conditions, items) {
  const tests = conditions.map((condition) => meaningOf(condition).passes);
  return items.filter((item) => tests.every((passes) => passes(item)));
}
