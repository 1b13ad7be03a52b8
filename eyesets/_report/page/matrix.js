// The confusion matrix. It is an SVG and not a table, so that it can be saved.
import { is } from "conditions.js";
import { INK, text, widthOf } from "drawing.js";
import { html, refill, svg } from "elements.js";
import { fieldByKey } from "fields.js";
import { figureOf } from "figure.js";
import { isInView, titled } from "labels.js";
import { counting } from "links.js";
import { matches } from "selection.js";
import { watch } from "state.js";
import { thousands } from "text.js";

const [LEAST_CELL, MARGIN, ON_THE_PAGE] = [34, 28, 1.25];
const FILLS = { right: "#d3eee4", wrong: "#f9d9d5", empty: "#f6f7f9" };

function countsOf(truth, guess, items) {
  const counts = truth.classes.map(() => truth.classes.map(() => 0));
  for (const item of items) {
    const [row, place] = [truth.values[item], guess.values[item]];
    if (row !== null && place !== null) counts[row][place]++;
  }
  return counts;
}

function confusionMatrix(label, items) {
  const [truth, guess] = [label.key, label.prediction].map((key) => fieldByKey.get(key));
  const [names, counts] = [truth.classes, countsOf(truth, guess, items)];
  const widest = (texts) => Math.max(...texts.map(widthOf));
  const cell = Math.max(LEAST_CELL, widest(counts.flat().map(thousands)) + 4);
  const [left, side, fitBelow] = [
    MARGIN + widest(names),
    cell * names.length,
    widest(names) < cell,
  ];

  function cellOf(count, row, place) {
    const [x, y] = [left + cell * place, cell * row];
    const kind = row === place ? "right" : count ? "wrong" : "empty";
    const parts = [
      svg("rect", { x, y, width: cell - 1, height: cell - 1, fill: FILLS[kind] }),
      text(x + cell / 2, y + cell / 2 + 4, "middle", thousands(count), count ? { fill: INK } : {}),
    ];
    const words = `${thousands(count)} of class ${names[row]}, predicted as ${names[place]}`;
    const link = svg("a", { "aria-label": words }, svg("title", {}, words));
    if (count) link.append(...parts);
    return svg(
      "g",
      { class: kind },
      count ? counting(link, [is(truth, row), is(guess, place)]) : parts,
    );
  }

  const turned = { transform: "rotate(-90)" };
  const below = (name, x) =>
    fitBelow ? text(x, side + 14, "middle", name) : text(-side - 6, x + 4, "end", name, turned);
  const size = [left + side + 8, side + (fitBelow ? MARGIN + 12 : left)];
  const figure = figureOf(
    { title: titled(label, "confusion matrix"), note: "Click a cell to see its cases.", size },
    svg(
      "g",
      { class: "confusion" },
      counts.map((row, n) => row.map((count, place) => cellOf(count, n, place))),
    ),
    names.map((name, n) => text(left - 6, cell * (n + 0.5) + 4, "end", name)),
    names.map((name, n) => below(name, left + cell * (n + 0.5))),
    text(-side / 2, 12, "middle", "true class", { fill: INK, ...turned }),
    text(left + side / 2, size[1] - 6, "middle", "predicted class", { fill: INK }),
  );
  figure.classList.add("matrix");
  figure.style.setProperty("--width", `${ON_THE_PAGE * size[0]}px`);
  return figure;
}

export function matrixPlot(label) {
  const element = html("div");
  watch(
    () => [isInView(label.key) && matches()],
    (items) => refill(element, items && confusionMatrix(label, items)),
  );
  return element;
}
