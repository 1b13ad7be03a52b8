// The plots of the matching cases' numbers and points.
import { column, data } from "cases.js";
import { Colouring, thinned } from "colouring.js";
import { has, range } from "conditions.js";
import { HIGH } from "drawing.js";
import { byId, html, refill } from "elements.js";
import { amount, fieldByKey, knownFields, numberOf } from "fields.js";
import { figureOf } from "figure.js";
import { histogramOf } from "histogram.js";
import { chosenLabel } from "labels.js";
import { countLink } from "links.js";
import { ascending } from "numbers.js";
import { matches } from "selection.js";
import { fromZeroToOne, inSquare } from "square.js";
import { watch } from "state.js";
import { counted, thousands, tidied } from "text.js";

function numberPlot(field, colouring) {
  const numberAt = (item) => numberOf(field, field.values[item]);
  // A case without a mask has no area to plot.
  const items = matches().filter((item) =>
    field.kind === "share" ? numberAt(item) : numberAt(item) !== null,
  );
  if (!items.length) return null;
  const numbers = ascending(items.map(numberAt));
  const [lower, upper] = [numbers[(numbers.length - 1) >> 1], numbers[numbers.length >> 1]];
  // Nothing lies halfway between a number and a text such as "90+".
  const median = field.spans ? lower : tidied((lower + upper) / 2);
  const note = [
    countLink(counted(items.length, "case"), [range(field, numbers)]),
    `, median ${amount(field, median)}.`,
  ];
  const about = { title: field.title, note, legend: colouring.legendToSave() };
  return figureOf(about, histogramOf(field, items, colouring).parts);
}

function pointPlot(name, colouring) {
  const field = fieldByKey.get(`${name}_x`);
  const items = matches().filter((item) => field.values[item] !== null);
  if (!items.length) return null;
  const placeOf = (item, axis, side) =>
    (HIGH * column(`${name}_${axis}`)[item]) / column(side)[item];
  // Sorted by place, so that a saved plot does not keep the order of the cases.
  const points = thinned(items)
    .map((item) => [item, placeOf(item, "x", "width"), placeOf(item, "y", "height")])
    .sort((a, b) => a[1] - b[1] || a[2] - b[2])
    .map((point) => colouring.pointOf(...point));
  const drawn =
    points.length < items.length ? `, of which ${thousands(points.length)} are drawn` : "";
  const note = [countLink(counted(items.length, "case"), [has(field)]), `${drawn}.`];
  const down = {
    title: "y, as a share of the height",
    ticks: [0, 0.5, 1].map((at) => [at, 1 - at]),
  };
  const about = { title: `${name} position`, note, legend: colouring.legendToSave() };
  return figureOf(about, inSquare(fromZeroToOne("x, as a share of the width"), down, points));
}

watch(
  () => [matches(), chosenLabel()],
  (_, label) => {
    const colouring = new Colouring(label && fieldByKey.get(label.key));
    const figures = [
      ...knownFields.filter((field) => field.plotted).map((field) => numberPlot(field, colouring)),
      ...data.points.map((name) => pointPlot(name, colouring)),
    ].filter(Boolean);
    refill(byId("figures"), figures);
    const muted = (words) => html("span", { class: "muted" }, words);
    const key = [label?.prefix && `${colouring.field.title}: `, colouring.keyOnThePage()];
    refill(
      byId("legend"),
      figures.length
        ? [key, muted("Click a bar or a point to see its cases.")]
        : muted("These cases have no numbers to plot."),
    );
  },
);
