// The few words under a case's picture. The open case has all its values.
import { column, data, ids } from "cases.js";
import { html } from "elements.js";
import { fieldByKey, inWords, isResult, knownFields } from "fields.js";
import {
  FALSE_NEGATIVE,
  FALSE_POSITIVE,
  OUTCOMES,
  hasManyLabels,
  isInView,
  labels,
  nameOf,
  riskLabels,
} from "labels.js";
import { sortField } from "selection.js";
import { listing } from "text.js";

const [MOST_LABELS, MOST_VALUES, MOST_ERRORS] = [6, 4, 3];

/** Of the findings, only those that are present are named. */
function labelsInWords(item) {
  const known = labels.filter(({ key }) => column(key)[item] !== null);
  if (!known.length) return "unlabelled";
  const named = known.flatMap(({ key, prefix, isFinding }) => {
    if (isFinding) return column(key)[item] ? prefix.trim() : [];
    const name = inWords(fieldByKey.get(key), column(key)[item]);
    return (prefix || (/^\d+$/.test(name) ? "class " : "")) + name;
  });
  const unknown = labels.filter((label) => !known.includes(label)).map(nameOf);
  const gaps = unknown.length ? `; unlabelled: ${listing(unknown, MOST_ERRORS)}` : "";
  return (listing(named, MOST_LABELS) || "no finding") + gaps;
}

export const splitAndLabels = (item) =>
  [column(":split")[item], ...(labels.length ? [labelsInWords(item)] : [])].join(", ");

const predictions = new Set(labels.map((label) => label.prediction));
const results = knownFields.filter(
  (field) =>
    predictions.has(field.key) || (!isResult(field) && /^:.*_(dice|distance)$/.test(field.key)),
);
const ratios = data.ratios.map((name) => fieldByKey.get(name));
const areas = knownFields.filter((field) => field.kind === "share");

/** Among many labels, names those that the model got wrong. */
function errorsInWords(item) {
  return [FALSE_NEGATIVE, FALSE_POSITIVE].flatMap((outcome) => {
    const wrong = riskLabels.filter((label) => label.outcome.values[item] === outcome);
    return wrong.length ? `${OUTCOMES[outcome]}: ${listing(wrong.map(nameOf), MOST_ERRORS)}` : [];
  });
}

function shortTitleOf(field) {
  const label = riskLabels.find(({ prediction }) => prediction === field.key);
  return label ? `${label.prefix}risk` : field.title;
}

export function summaryOf(item) {
  const isKnown = (field) => field && field.values[item] !== null;
  const predicted = results.filter((field) => isKnown(field) && isInView(field.label));
  const measured = [...ratios, ...areas.filter((field) => field.values[item])];
  const shown = [...new Set([sortField(), ...(predicted.length ? predicted : measured)])];
  const values = shown
    .filter(isKnown)
    .map((field) => `${shortTitleOf(field)} ${inWords(field, field.values[item])}`);
  const parts = [listing(values, MOST_VALUES), ...(hasManyLabels ? errorsInWords(item) : [])];
  return parts.filter(Boolean).join("; ");
}

export function captionOf(item, summary) {
  const title = html("div", {}, html("b", {}, ids[item]), ` ${splitAndLabels(item)}`);
  return html("figcaption", {}, title, summary && html("small", {}, summary));
}
