// The calibration plot, which compares the predicted risks with the observed share of positives.
import { range } from "conditions.js";
import { BLUE, line } from "drawing.js";
import { html, refill, svg } from "elements.js";
import { figureOf } from "figure.js";
import { riskRows, titled } from "labels.js";
import { counting } from "links.js";
import { isPositive } from "metrics.js";
import { inBins, meanOf } from "numbers.js";
import { diagonal, fromZeroToOne, inSquare, placeOf } from "square.js";
import { watch } from "state.js";
import { counted, rounded } from "text.js";

const BINS = 10;
const riskOf = ([, risk]) => risk;
const ratesOf = (rows) => [meanOf(rows, riskOf), meanOf(rows, isPositive)];

function dotOf({ field, scored, base }, rows, total) {
  const [predicted, observed] = ratesOf(rows).map(rounded);
  const words = `${counted(rows.length, "case")}: mean risk ${predicted}, observed ${observed}`;
  const [cx, cy] = placeOf(ratesOf(rows));
  const dot = svg("circle", { cx, cy, r: 2 + 7 * Math.sqrt(rows.length / total), fill: BLUE });
  const link = svg("a", { "aria-label": words }, svg("title", {}, words), dot);
  return counting(link, [...scored, range(field, rows.map(riskOf))], base);
}

function figure(risks, items) {
  const binOf = (row) => Math.min(Math.floor(riskOf(row) * BINS), BINS - 1);
  const bins = inBins(riskRows(risks.label, items), binOf).map(([, rows]) => rows);
  const path = line(`M${bins.map(ratesOf).map(placeOf).join(" ")}`, BLUE);
  const dots = bins.map((rows) => dotOf(risks, rows, items.length));
  const [x, y] = ["mean predicted risk", "observed share of positives"].map(fromZeroToOne);
  const note = "Risks in bins of 0.1. A larger dot has more cases.";
  const about = { title: titled(risks.label, "calibration"), note, chosen: risks.chosen };
  return figureOf(about, inSquare(x, y, diagonal(), path, dots));
}

export function calibrationPlot(risks) {
  const element = html("div", { class: "calibration" });
  watch(
    () => [risks.items()],
    (items) => refill(element, items.length && figure(risks, items)),
  );
  return element;
}
