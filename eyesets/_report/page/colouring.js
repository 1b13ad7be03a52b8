// Gives each class of a field a colour and a shape, so that colour alone is never needed.
import { cases, ids } from "cases.js";
import { LEFT, WIDE, fitting, text } from "drawing.js";
import { filled, html, on, svg } from "elements.js";
import { choiceOf, inOrder } from "fields.js";
import { opening } from "links.js";
import { change } from "state.js";

const MOST_POINTS = 3000;
const COLOURS = ["#0072b2", "#e69f00", "#222", "#cc79a7", "#009e73", "#d55e00", "#56b4e9"];
const UNKNOWN = "#8b94a1";
const SHAPES = [
  "m-3 0a3 3 0 1 0 6 0a3 3 0 1 0-6 0",
  "m0-4l3.6 6.4h-7.2z",
  "m-2.7-2.7h5.4v5.4h-5.4z",
  "m0-4l4 4l-4 4l-4-4z",
];

/** Returns some of the items, evenly spread, if there are too many to draw as points. */
export const thinned = (items) =>
  items.filter((_, index) => index % Math.ceil(items.length / MOST_POINTS) === 0);

export class Colouring {
  /** Without a field, all cases have one colour. `classes` are those to list in the legend. */
  constructor(field, classes) {
    this.field = field;
    this.values = field?.values ?? cases.map(() => 0);
    this.classes = classes ?? inOrder(new Set(this.values));
    this.listed = field ? this.classes : [];
  }

  colourOf(value) {
    return value === null ? UNKNOWN : COLOURS[value % COLOURS.length];
  }

  markOf(value, x, y) {
    const shape = SHAPES[(value ?? SHAPES.length - 1) % SHAPES.length];
    return svg("path", {
      d: `M${x.toFixed(2)} ${y.toFixed(2)}${shape}`,
      fill: this.colourOf(value),
    });
  }

  /** Returns a case's mark, which opens the case. */
  pointOf(item, x, y) {
    const mark = this.markOf(this.values[item], x, y);
    filled(mark, { class: "point", opacity: 0.65 }, svg("title", {}, ids[item]));
    return on(mark, "click", () => change(opening(item)));
  }

  keyOnThePage() {
    return this.listed.map((value) => {
      const mark = svg("svg", { viewBox: "0 0 10 10" }, this.markOf(value, 5, 5));
      return html("span", { class: "key" }, mark, choiceOf(this.field, value));
    });
  }

  legendToSave() {
    return this.listed.map((value) => (y) => {
      const words = `${this.field.title}: ${choiceOf(this.field, value)}`;
      return [
        this.markOf(value, LEFT, y),
        text(LEFT + 9, y + 4, "start", words, fitting(words, WIDE)),
      ];
    });
  }
}
