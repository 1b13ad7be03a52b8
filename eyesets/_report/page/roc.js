// The ROC curve, with its AUC and the place of the threshold.
import { data } from "cases.js";
import { thinned } from "colouring.js";
import { HEIGHT, INK, LINE, RED, WIDTH, fitting, line, text } from "drawing.js";
import { html, refill, svg } from "elements.js";
import { figureOf } from "figure.js";
import { riskRows, titled } from "labels.js";
import { countLink } from "links.js";
import { auc, isPositive, ratesAt, rocCorners } from "metrics.js";
import { diagonal, fromZeroToOne, inSquare, placeOf } from "square.js";
import { cached, watch } from "state.js";
import { counted, fixed } from "text.js";

/** Returns all that does not depend on the threshold, or null unless both classes occur. */
function curveOf({ label, field, colouring }, items) {
  const rows = riskRows(label, items);
  if (rows.every(isPositive) || !rows.some(isPositive)) return null;
  const corners = rocCorners(rows);
  const inShort = (corner) => placeOf(corner).map((at) => Number(at.toFixed(2)));
  const [, ...places] = new Set([...corners.values()].map((corner) => inShort(corner).join()));
  const path = `M${placeOf([0, 0]).join(" ")}L${places.join(" ")}`;
  const pointOf = (item) => colouring.pointOf(item, ...placeOf(corners.get(field.values[item])));
  const points = svg("g", { class: "unsaved" }, thinned(items).map(pointOf));
  const curve = line(path, INK, { class: "curve", "stroke-width": 1.5 });
  return { rows, area: auc(rows), parts: [diagonal(), curve, points] };
}

function textBelow(words, fill, row) {
  const looks = { fill, ...fitting(words, WIDTH) };
  return text(WIDTH / 2, HEIGHT + LINE * row, "middle", words, looks);
}

function figure({ label, colouring, chosen, scored, base }, { rows, area, parts }, threshold) {
  const { sensitivity, specificity } = ratesAt(threshold, rows);
  const [cx, cy] = placeOf([1 - specificity, sensitivity]);
  const ring = svg("circle", { cx, cy, r: 5, fill: "none", stroke: RED, "stroke-width": 2 });
  const [x, y] = ["1 − specificity", "sensitivity"].map(fromZeroToOne);
  const [negative, positive] = label.sides;
  const rates = `sensitivity ${fixed(sensitivity)}, specificity ${fixed(specificity)}`;
  const note = [colouring.keyOnThePage(), countLink(counted(rows.length, "case"), scored, base)];
  return figureOf(
    { title: titled(label, "ROC curve"), note, chosen, size: [WIDTH, HEIGHT + 3 * LINE + 6] },
    inSquare(x, y, parts, ring),
    textBelow(
      `AUC ${fixed(area)} on ${counted(rows.length, "case")} of ${data.scores.split}`,
      INK,
      1,
    ),
    textBelow(`Positive: ${positive}. Negative: ${negative}`, INK, 2),
    textBelow(`Threshold ${threshold}: ${rates}`, RED, 3),
  );
}

export function rocPlot(risks) {
  const element = html("div");
  const curve = cached(
    () => [risks.items()],
    (items) => items && curveOf(risks, items),
  );
  watch(
    () => [curve(), risks.label.threshold()],
    (drawn, threshold) => refill(element, drawn && figure(risks, drawn, threshold)),
  );
  return element;
}
