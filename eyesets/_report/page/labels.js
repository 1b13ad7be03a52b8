// The labels, and what a threshold makes of each predicted risk.
import { column, data } from "cases.js";
import { endsOf } from "numbers.js";
import { cached, state } from "state.js";
import { capitalised } from "text.js";

/** An outcome's number is twice the true class plus the predicted class. */
export const OUTCOMES = ["true negative", "false positive", "false negative", "true positive"];
export const [FALSE_POSITIVE, FALSE_NEGATIVE] = [1, 2];

/** Adds `ends`, the range of the risks, `threshold()`, and the field `outcome` that follows it. */
function withThreshold(label) {
  const [truths, risks] = [column(label.truth), column(label.prediction)];
  const [lowest, highest] = endsOf(risks.filter((risk) => risk !== null));
  const ends = [Math.min(Math.floor(lowest), 0), Math.max(Math.ceil(highest), 1)];
  const thresholdKey = `threshold:${label.key}`;
  const threshold = () => {
    const stated = parseFloat(state.get(thresholdKey));
    return Number.isFinite(stated) ? stated : ends[0] < 0 ? 0 : ends[1] / 2;
  };
  const outcomes = cached(
    () => [threshold()],
    (cut) =>
      truths.map((truth, item) => (truth === null ? null : 2 * truth + (risks[item] >= cut))),
  );
  const outcome = {
    key: `:${label.key}_outcome`,
    title: `${label.prefix}outcome`,
    kind: "text",
    classes: OUTCOMES,
    label: label.key,
    get values() {
      return outcomes();
    },
  };
  return { ...label, ends, thresholdKey, threshold, outcome };
}

export const labels = data.labels.map((label) => (label.sides ? withThreshold(label) : label));
export const predictedLabels = labels.filter((label) => label.prediction);
export const riskLabels = labels.filter((label) => label.sides);
export const thresholds = () => riskLabels.map((label) => label.threshold());
export const hasManyLabels = labels.length >= data.manyLabels;

export const nameOf = ({ prefix }) => prefix.trim() || "label";
export const titled = ({ prefix }, title) => (prefix ? prefix + title : capitalised(title));

/** Returns the label that colours the plots. Among many labels, the reader chooses it. */
export const chosenLabel = () =>
  labels.find(({ key }) => key === state.get("label")) ??
  (hasManyLabels ? predictedLabels[0] : null) ??
  labels[0];

/** Returns whether a label's results are shown in full. Of many, only the chosen label's are. */
export const isInView = (key) =>
  !key || predictedLabels.length < data.manyLabels || key === chosenLabel().key;

/** Returns the truth and the risk of each of these cases that has both. */
export function riskRows(label, items) {
  const [truths, risks] = [column(label.truth), column(label.prediction)];
  return items.filter((item) => truths[item] !== null).map((item) => [truths[item], risks[item]]);
}
