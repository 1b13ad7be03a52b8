// The parts that all plots share, and saving a plot.
// Styles are set as attributes and not in CSS, so that a saved SVG keeps them.
import { filled, html, on, svg } from "elements.js";

export const [LEFT, TOP, WIDE, HIGH] = [52, 10, 228, 150];
export const [WIDTH, HEIGHT, LINE] = [300, 196, 14];
export const [INK, MUTED, FAINT] = ["#1c2430", "#56606e", "#c4cad3"];
export const [BLUE, RED] = ["#0072b2", "#b3261e"];
const FONT = { "font-size": 11, "font-family": "sans-serif" };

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
  const turned = { transform: "rotate(-90)", ...fitting(y.title, HIGH + 2 * TOP) };
  return [
    line(`M${left} ${TOP}v${HIGH}h${width}`, MUTED),
    x.ticks.map(([at]) => line(`M${left + width * at} ${bottom}v3`, MUTED)),
    x.ticks.map(([at, words]) =>
      text(left + width * at, bottom + 15, "middle", words, { class: "tick" }),
    ),
    y.ticks.map(([at, words]) => text(left - 5, bottom + 4 - HIGH * at, "end", words)),
    text(left + width / 2, bottom + 31, "middle", x.title, {
      fill: INK,
      ...fitting(x.title, WIDE + 30),
    }),
    text(-TOP - HIGH / 2, left - 41, "middle", y.title, { fill: INK, ...turned }),
  ];
}

/** `legend` has a function for each line that a saved plot adds, which draws it at a height. */
export function figureOf({ title, note, legend = [], size = [WIDTH, HEIGHT] }, ...parts) {
  const about = {
    viewBox: `0 0 ${size.join(" ")}`,
    role: "group",
    "aria-label": `Plot of ${title}`,
  };
  const plot = svg("svg", { ...about, fill: MUTED, ...FONT }, parts);
  const button = html("button", { "aria-label": `Save ${title} as SVG` }, "Save SVG");
  on(button, "click", () => save(plot, title, size, legend));
  const caption = html("figcaption", {}, button, html("b", {}, title), html("small", {}, note));
  return html("figure", { class: "plot" }, caption, plot);
}

/** Returns a copy with only what can be seen. Tooltips and links would carry the cases' values. */
function visiblePartOf(plot) {
  const copy = plot.cloneNode(true);
  for (const element of copy.querySelectorAll("title, .unsaved")) element.remove();
  for (const link of copy.querySelectorAll("a")) link.replaceWith(...link.children);
  return copy;
}

function save(plot, title, [width, height], legend) {
  const [copy, top] = [visiblePartOf(plot), -20];
  const whole = height - top + LINE * legend.length + 4;
  const heading = text(width / 2, -6, "middle", title, { fill: INK, ...fitting(title, width - 8) });
  copy.prepend(svg("rect", { y: top, width, height: whole, fill: "#fff" }), heading);
  const frame = { viewBox: `0 ${top} ${width} ${whole}`, width: 2 * width, height: 2 * whole };
  filled(
    copy,
    frame,
    legend.map((draw, n) => draw(height + 8 + LINE * n)),
  );
  // XML cannot hold control characters.
  const content = new XMLSerializer().serializeToString(copy).replace(/\p{Cc}/gu, " ");
  const download = `${title.replace(/[^\p{L}\p{N}]+/gu, "-")}.svg`;
  html("a", {
    download,
    href: `data:image/svg+xml;charset=utf-8,${encodeURIComponent(content)}`,
  }).click();
}
