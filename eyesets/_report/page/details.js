// What the open case shows beside its picture: its values, its copies and its patient's cases.
import { cases, column, copiesOf, patients, volumeOf } from "cases.js";
import { is, meeting } from "conditions.js";
import { casesOf, someOf } from "copies.js";
import { html, tableOf } from "elements.js";
import { amount, fieldByKey, inWords, isLabel, isResult, knownFields } from "fields.js";
import { OUTCOMES, hasManyLabels, labels, nameOf, predictedLabels } from "labels.js";
import { wholeCountLink } from "links.js";
import { counted, listing } from "text.js";

const MOST_OTHERS = 8;

/** A risk has six digits, or all of them if it would otherwise seem to equal the threshold. */
function riskInWords(field, risk) {
  const short = Number(risk.toPrecision(6));
  return String(short === labels.find(({ key }) => key === field.label).threshold() ? risk : short);
}

function inFull(field, item) {
  const value = field.values[item];
  if (value === null) return inWords(field, value);
  if (field.kind === "share") return value ? `${amount(field, value)} of the frame` : "none";
  return field.kind === "risk" ? riskInWords(field, value) : inWords(field, value);
}

export function valuesOf(item) {
  const isInItsOwnTable = (field) => hasManyLabels && (isLabel(field) || isResult(field));
  const isEmpty = (field) => field.key.startsWith(":") && field.values[item] === null;
  const rank = (field) =>
    field.key === ":split" ? 0 : isLabel(field) ? 1 : isResult(field) ? 2 : 3;
  const shown = knownFields.filter((field) => !isInItsOwnTable(field) && !isEmpty(field));
  const rowOf = (field) =>
    html("tr", {}, html("th", {}, field.title), html("td", {}, inFull(field, item)));
  return html("table", { id: "values" }, shown.sort((a, b) => rank(a) - rank(b)).map(rowOf));
}

/** The findings that are absent, and not predicted either, are folded away. */
export function labelsOf(item) {
  const isPredicted = predictedLabels.some(({ prediction }) => column(prediction)[item] !== null);
  const rowOf = (label) => {
    const [truth, guess] = [label.key, label.prediction].map((key) => fieldByKey.get(key));
    const outcome = OUTCOMES[label.outcome?.values[item]];
    const prediction = guess && [inFull(guess, item), outcome && `, ${outcome}`];
    return [nameOf(label), inFull(truth, item), ...(isPredicted ? [prediction] : [])];
  };
  const isAbsent = ({ isFinding, key, outcome }) =>
    isFinding && column(key)[item] === 0 && !outcome?.values[item];
  const [absent, others] = [labels.filter(isAbsent), labels.filter((label) => !isAbsent(label))];
  const table = (some) =>
    tableOf(["label", "truth", ...(isPredicted ? ["prediction"] : [])], some.map(rowOf));
  const summary = html("summary", {}, counted(absent.length, "absent finding"));
  return html(
    "div",
    { id: "case-labels" },
    others.length && table(others),
    absent.length && html("details", {}, summary, table(absent)),
  );
}

export function copiesSection(item) {
  const group = copiesOf(item);
  if (!group) return null;
  const others = casesOf(group).filter((other) => other !== item);
  return [
    html("h3", {}, group.leak ? "Copies, across splits" : "Copies"),
    html("small", {}, `${listing(group.ids, MOST_OTHERS)}: ${group.words}`),
    someOf(others, MOST_OTHERS, { id: "copies-of-case" }),
  ];
}

export function patientSection(item) {
  if (patients[item] === null) return null;
  const ofThePatient = [is(fieldByKey.get("patient_id"), patients[item])];
  const [all, own] = [meeting(ofThePatient, cases), new Set(volumeOf(item) ?? [item])];
  const others = all.filter((other) => !own.has(other));
  if (!others.length) return null;
  const link = wholeCountLink(counted(all.length, "case"), ofThePatient);
  const heading = html("h3", {}, `Patient ${patients[item]}: `, link);
  return [heading, someOf(others, MOST_OTHERS, { id: "same-patient" })];
}
