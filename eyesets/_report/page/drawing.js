// The parts that all plots share.
// Styles are set as attributes and not in CSS, so that a saved SVG keeps them.
import { svg } from "elements.js";

export const [LEFT, TOP, WIDE, HIGH] = [52, 10, 228, 150];
export const [WIDTH, HEIGHT, LINE] = [300, 196, 14];
export const [INK, MUTED, FAINT] = ["#1c2430", "#56606e", "#c4cad3"];
export const [BLUE, RED] = ["#0072b2", "#b3261e"];
export const FONT = { "font-size": 11, "font-family": "sans-serif" };

const ruler = document.createElement("canvas").getContext("2d");
ruler.font = `${FONT["font-size"]}px ${FONT["font-family"]}`;

/** Returns a text's width, with some room for the fonts of another machine. */
export const widthOf = (words) => 1.08 * ruler.measureText(words).width;

export const text = (x, y, anchor, words, more = {}) =>
  svg("text", { x, y, "text-anchor": anchor, ...more }, String(words));

export const line = (d, stroke, more = {}) => svg("path", { d, stroke, fill: "none", ...more });

/** Returns the attributes that make a text small enough for its room. */
export const fitting = (words, room) => ({
  "font-size": FONT["font-size"] * Math.min(room / widthOf(words), 1),
});

/** An axis has a `title`, and `ticks`, each with its place from 0 to 1 and its text. */
export function axes(left, width, x, y) {
  const bottom = TOP + HIGH;
  const below = ([at, words]) => {
    const middle = Math.min(left + width * at, WIDTH - widthOf(words) / 2);
    return text(middle, bottom + 15, "middle", words, { class: "tick" });
  };
  const turned = { transform: "rotate(-90)", ...fitting(y.title, HIGH + 2 * TOP) };
  return [
    line(`M${left} ${TOP}v${HIGH}h${width}`, MUTED),
    x.ticks.map(([at]) => line(`M${left + width * at} ${bottom}v3`, MUTED)),
    x.ticks.map(below),
    y.ticks.map(([at, words]) => text(left - 5, bottom + 4 - HIGH * at, "end", words)),
    text(left + width / 2, bottom + 31, "middle", x.title, {
      fill: INK,
      ...fitting(x.title, WIDE + 30),
    }),
    text(-TOP - HIGH / 2, left - 41, "middle", y.title, { fill: INK, ...turned }),
  ];
}
