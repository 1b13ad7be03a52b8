// A plot with its caption, and saving it as an SVG file.
import { meaningOf } from "conditions.js";
import { FONT, HEIGHT, INK, LINE, MUTED, WIDTH, fitting, text } from "drawing.js";
import { filled, html, on, svg } from "elements.js";
import { conditions } from "selection.js";

const NAMES_A_CASE = /^(search|named|is:patient_id|is:volume_id)$/;

/**
 * `legend` has a function for each line that a saved plot adds, which draws it at a height.
 * `chosen()` returns the conditions that the plotted cases meet.
 */
export function figureOf(about, ...parts) {
  const { title, note, legend = [], size = [WIDTH, HEIGHT], chosen = conditions } = about;
  const frame = {
    viewBox: `0 0 ${size.join(" ")}`,
    role: "group",
    "aria-label": `Plot of ${title}`,
  };
  const plot = svg("svg", { ...frame, fill: MUTED, ...FONT }, parts);
  const button = html("button", { "aria-label": `Save ${title} as SVG` }, "Save SVG");
  on(button, "click", () =>
    save(plot, title, size, [...legend, ...filterLines(chosen(), size[0])]),
  );
  const caption = html("figcaption", {}, button, html("b", {}, title), html("small", {}, note));
  return html("figure", { class: "plot" }, caption, plot);
}

/** Without these lines, a saved plot of some cases would pass for one of all. */
function filterLines(chosen, width) {
  return chosen.map((condition) => (y) => {
    const which = NAMES_A_CASE.test(condition[0]) ? "by id" : meaningOf(condition).words;
    const words = `Filter: ${which}`;
    return text(width / 2, y + 4, "middle", words, fitting(words, width - 8));
  });
}

/** Returns a copy with only what can be seen. Tooltips and links would carry the cases' values. */
function visiblePartOf(plot) {
  const copy = plot.cloneNode(true);
  for (const element of copy.querySelectorAll("title, .unsaved")) element.remove();
  for (const link of copy.querySelectorAll("a")) link.replaceWith(...link.children);
  return copy;
}

function save(plot, title, [width, height], lines) {
  const [copy, top] = [visiblePartOf(plot), -20];
  const whole = height - top + LINE * lines.length + 4;
  const heading = text(width / 2, -6, "middle", title, { fill: INK, ...fitting(title, width - 8) });
  copy.prepend(svg("rect", { y: top, width, height: whole, fill: "#fff" }), heading);
  const frame = { viewBox: `0 ${top} ${width} ${whole}`, width: 2 * width, height: 2 * whole };
  const below = lines.map((draw, n) => draw(height + 8 + LINE * n));
  // XML cannot hold control characters.
  const content = new XMLSerializer()
    .serializeToString(filled(copy, frame, below))
    .replace(/\p{Cc}/gu, " ");
  const download = `${title.replace(/[^\p{L}\p{N}]+/gu, "-")}.svg`;
  const href = `data:image/svg+xml;charset=utf-8,${encodeURIComponent(content)}`;
  html("a", { download, href }).click();
}
