// With many labels, a table with one row for each. It also chooses the label that is plotted.
import { data } from "cases.js";
import { is } from "conditions.js";
import { byId, html, on, optionOf, refill, tableOf } from "elements.js";
import { fieldByKey } from "fields.js";
import {
  FALSE_NEGATIVE,
  FALSE_POSITIVE,
  OUTCOMES,
  chosenLabel,
  labels,
  nameOf,
  riskLabels,
  thresholds,
} from "labels.js";
import { countLink } from "links.js";
import { canCompute, scoreOf } from "metrics.js";
import { grouped } from "numbers.js";
import { matches } from "selection.js";
import { cached, change, changed, watch } from "state.js";
import { fixed, thousands } from "text.js";
import { outcomeLink } from "threshold.js";

const MOST_METRICS = 2;
const choose = (key) => change({ label: key });

/** A finding is counted where it is present. Any other label has a count for each class. */
function classCounts(label, items) {
  const field = fieldByKey.get(label.key);
  const byClass = grouped(items, (item) => field.values[item]);
  const countOf = (value) =>
    byClass.has(value) ? countLink(thousands(byClass.get(value).length), [is(field, value)]) : "0";
  if (label.isFinding) return countOf(1);
  return field.classes.map((name, value) => [value && ", ", `${name}: `, countOf(value)]);
}

/** Returns a label's chief metrics by their names without its prefix. */
function metricsOf({ key, prefix }) {
  const isOwn = (metric) => metric.label === key && canCompute(metric);
  const chief = (data.scores?.metrics ?? []).filter(isOwn).slice(0, MOST_METRICS);
  return new Map(chief.map((metric) => [metric.name.slice(prefix.length), metric]));
}

const metrics = labels.map(metricsOf);
const kinds = [...new Set(metrics.flatMap((own) => [...own.keys()]))];
const outcomes = riskLabels.length ? [FALSE_NEGATIVE, FALSE_POSITIVE] : [];

const cellsWithoutThreshold = cached(
  () => [matches()],
  (items) =>
    labels.map((label, n) => [
      classCounts(label, items),
      ...kinds.map((kind) =>
        metrics[n].has(kind) ? fixed(scoreOf(metrics[n].get(kind), items).value) : "-",
      ),
    ]),
);

/** The link also chooses its label, so that the captions give that label's risk. */
const mistakesLink = (label, outcome, items) =>
  outcomeLink(label, outcome, items, thousands, () => changed({ label: label.key }));

function buttonOf(label, isChosen) {
  const button = html("button", { class: "choice", "aria-pressed": isChosen }, nameOf(label));
  return on(button, "click", () => choose(label.key));
}

function draw(items, chosen) {
  const rows = labels.map((label, n) => [
    buttonOf(label, label === chosen),
    ...cellsWithoutThreshold()[n],
    ...outcomes.map((outcome) => label.sides && mistakesLink(label, outcome, items)),
  ]);
  const headers = ["label", "cases", ...kinds, ...outcomes.map((n) => `${OUTCOMES[n]}s`)];
  refill(byId("label-table"), tableOf(headers, rows));
  byId("chosen-label").value = chosen.key;
}

export function showLabels() {
  byId("chosen-label").append(...labels.map((label) => optionOf(label.key, nameOf(label))));
  on(byId("chosen-label"), "change", ({ target }) => choose(target.value));
  watch(() => [matches(), chosenLabel(), ...thresholds()], draw);
}
