// The table "Scores by", with a row for each value of a field or for each band of its numbers.
import { cases } from "cases.js";
import { band, bandInWords, has, is, meeting } from "conditions.js";
import { byId, filled, html, on, optionOf, refill, tableOf } from "elements.js";
import {
  choiceOf,
  fieldByKey,
  inOrder,
  isNumber,
  isResult,
  knownFields,
  numberOf,
} from "fields.js";
import { hasManyLabels, isInView, riskLabels, riskRows, thresholds } from "labels.js";
import { countLink } from "links.js";
import { canCompute, ratesAt, scoreOf } from "metrics.js";
import { ascending, grouped, roundStep } from "numbers.js";
import { metricsInView } from "scores.js";
import { matches } from "selection.js";
import { adjust, change, state, watch } from "state.js";
import { fixed, thousands, tidied } from "text.js";

const [MOST_GROUPS, FEW_VALUES] = [200, 8];
const hasAScore = () => has(fieldByKey.get(":mistake"));

/** Returns the quartiles of all scored cases as round numbers, or nothing if the values are few. */
function usualCuts(field) {
  const all = meeting([hasAScore()], cases).map((item) => numberOf(field, field.values[item]));
  const numbers = ascending(all.filter((number) => number !== null));
  const distinct = [...new Set(numbers)];
  if (distinct.length <= FEW_VALUES) return [];
  // If most cases share the lowest value, their quartiles would not divide them.
  const spread = numbers[numbers.length >> 1] > numbers[0] ? numbers : distinct;
  const quartiles = [1, 2, 3].map((n) => spread[(n * spread.length) >> 2]);
  const width = quartiles[2] - quartiles[0] || numbers.at(-1) - numbers[0];
  const step = !field.spans && !numbers.every(Number.isInteger) && roundStep(width / 20);
  const cuts = quartiles.map((cut) => tidied(step ? Math.round(cut / step) * step : cut));
  return [...new Set(cuts)].filter((cut) => cut > numbers[0]);
}

function groupsByValue(field, items) {
  const groups = grouped(items, (item) => field.values[item]);
  return inOrder(new Set(groups.keys())).map((value) => ({
    title: choiceOf(field, value),
    members: groups.get(value),
    condition: is(field, value),
  }));
}

/** A text that no band holds as a whole, such as "90+" with a cut at 95, gets a row of its own. */
function groupsByBand(field, items, cuts) {
  const edges = [-Infinity, ...cuts, Infinity];
  const bands = edges.slice(1).map((high, n) => {
    const condition = band(field, edges[n], high);
    return { title: bandInWords(edges[n], high), members: meeting([condition], items), condition };
  });
  const banded = new Set(bands.flatMap(({ members }) => members));
  const others = groupsByValue(
    field,
    items.filter((item) => !banded.has(item)),
  );
  return [...bands.filter(({ members }) => members.length), ...others];
}

/** A metric names its own n if fewer cases count in it than the group has. */
function rowOf({ title, members, condition }, metrics, labels) {
  const chosen = [hasAScore(), condition];
  const cells = metrics.map((metric) => {
    const { value, n } = scoreOf(metric, members);
    const own =
      n && n < members.length && countLink(`n=${n}`, [["metric", metric.name], condition]);
    return [fixed(value), own && [" (", own, ")"]];
  });
  const rates = labels.flatMap((label) =>
    Object.values(ratesAt(label.threshold(), riskRows(label, members))),
  );
  const links = [title, thousands(members.length)].map((words) => countLink(words, chosen));
  return [...links, ...cells, ...rates.map(fixed)];
}

function tableBy(field, cuts) {
  const items = meeting([hasAScore()], matches());
  const groups = cuts.length ? groupsByBand(field, items, cuts) : groupsByValue(field, items);
  const metrics = metricsInView().filter(canCompute);
  const labels = riskLabels.filter(({ key }) => isInView(key));
  const rates = labels.flatMap(({ prefix, threshold }) =>
    Object.keys(ratesAt(0, [])).map((name) => `${prefix}${name} at ${threshold()}`),
  );
  const headers = [field.title, "n (cases)", ...metrics.map(({ name }) => name), ...rates];
  const rest = `These are the first ${MOST_GROUPS} of ${thousands(groups.length)} groups.`;
  return [
    tableOf(
      headers,
      groups.slice(0, MOST_GROUPS).map((group) => rowOf(group, metrics, labels)),
    ),
    groups.length > MOST_GROUPS && html("small", {}, rest),
  ];
}

function draw(field, text, isByValue) {
  const isBanded = Boolean(field) && isNumber(field);
  const usual = isBanded ? usualCuts(field) : [];
  byId("by").value = field?.key ?? "";
  byId("cuts").hidden = !isBanded || isByValue;
  byId("cuts").placeholder = `Cut at ${usual.length ? usual.join(", ") : "numbers, as in 60, 75"}`;
  if (byId("cuts").value !== text) byId("cuts").value = text;
  byId("each-value").checked = isByValue;
  byId("each-value").parentElement.hidden = !usual.length;
  const stated = isBanded
    ? text
        .split(/[,;\s]+/)
        .filter(Boolean)
        .map(Number)
    : [];
  const cuts = isByValue ? [] : stated.length ? [...ascending(new Set(stated))] : usual;
  const complaint = html("small", {}, "Write the cuts as numbers, such as 60, 75.");
  refill(
    byId("by-table"),
    field && (cuts.every(Number.isFinite) ? tableBy(field, cuts) : complaint),
  );
}

export function showScoresByGroup() {
  const differs = ({ values }) => values.some((value) => value !== values[0]);
  const choices = knownFields.filter(
    (field) => differs(field) && !(hasManyLabels && isResult(field)),
  );
  const options = choices.map(({ key, title }) => optionOf(key, title));
  filled(byId("by"), {}, optionOf("", "choose a column"), options);
  on(byId("by"), "change", ({ target }) =>
    change({ by: target.value || null, cuts: null, each: null }),
  );
  on(byId("cuts"), "input", ({ target }) => adjust({ cuts: target.value || null }));
  on(byId("each-value"), "change", ({ target }) =>
    change({ each: target.checked ? "value" : null }),
  );
  watch(
    () => [
      choices.find(({ key }) => key === state.get("by")),
      state.get("cuts") ?? "",
      state.has("each"),
      matches(),
      metricsInView(),
      ...thresholds(),
    ],
    draw,
  );
}
