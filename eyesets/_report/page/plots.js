// Plots of the cases that pass the filters. A bar links to its cases, and a point opens its case.
// Styles are set as attributes and not in CSS, so that a saved SVG keeps them.
const [BINS, MOST_POINTS] = [20, 3000];
const [LEFT, TOP, WIDE, HIGH] = [48, 10, 232, 150];
const [INK, MUTED, FAINT] = ["#1c2430", "#56606e", "#c4cad3"];
const SHAPES = ["m-3 0a3 3 0 1 0 6 0a3 3 0 1 0-6 0", "m0-4l3.6 6.4h-7.2z", "m-2.7-2.7h5.4v5.4h-5.4z", "m0-4l4 4l-4 4l-4-4z"];
const COLOURS = ["#0072b2", "#e69f00", "#222", "#cc79a7", "#009e73", "#d55e00", "#56b4e9"];

// A colouring says which label colours a plot: `truth` is the label's key, and `classes` its classes.
const byFirstLabel = { truth: ":label", classes: data.labels };
const colourOf = ({ classes }, label) => COLOURS[classes.indexOf(label) % COLOURS.length];
const text = (x, y, anchor, words, more = {}) => svg("text", { x, y, "text-anchor": anchor, ...more }, String(words));
const line = (d, stroke, more = {}) => svg("path", { d, stroke, fill: "none", ...more });

// Classes differ in shape as well as in colour, for readers who cannot tell the colours apart.
function markOf(colouring, label, x, y) {
  const shape = SHAPES[colouring.classes.indexOf(label) % SHAPES.length];
  return svg("path", { d: `M${x} ${y}${shape}`, fill: colourOf(colouring, label) });
}

const keyOf = (colouring) =>
  colouring.classes.map((label) => html("span", { class: "key" }, svg("svg", { viewBox: "0 0 10 10" }, markOf(colouring, label, 5, 5)), label));

function pointOf(colouring, item, x, y) {
  const mark = markOf(colouring, item[colouring.truth], x, y);
  return linking(svg("a", { tabindex: -1, class: "point", opacity: 0.65 }, svg("title", {}, item[":id"]), mark), opening(item[":id"]));
}

function figureOf({ title, note, colouring, size = [300, 196] }, ...parts) {
  const looks = { fill: MUTED, "font-size": 11, "font-family": "sans-serif" };
  const plot = svg("svg", { viewBox: `0 0 ${size.join(" ")}`, role: "group", "aria-label": `Plot of ${title}`, ...looks }, parts);
  const button = html("button", { "aria-label": `Save ${title} as SVG` }, "Save SVG");
  button.addEventListener("click", () => save(plot, title, size, colouring));
  return html("figure", { class: "plot" }, html("figcaption", {}, button, html("b", {}, title), html("small", {}, note)), plot);
}

function save(plot, title, [width, height], colouring) {
  const copy = plot.cloneNode(true);
  for (const link of copy.querySelectorAll("a")) link.removeAttribute("href");
  const inWords = (label) => (/^\d+$/.test(label) ? `class ${label}` : label);
  const labels = data.tasks.length && colouring ? colouring.classes : [];
  const key = labels.map((label, n) => [markOf(colouring, label, LEFT, height + 8 + 14 * n), text(LEFT + 9, height + 12 + 14 * n, "start", inWords(label))]);
  height += labels.length && 6 + 14 * labels.length;
  copy.prepend(svg("title", {}, title), svg("rect", { width, height, fill: "#fff" }));
  filled(copy, { viewBox: `0 0 ${width} ${height}`, width: 2 * width, height: 2 * height }, key);
  const content = new XMLSerializer().serializeToString(copy).replace(/[\0-\x1f]/g, " ");
  const download = `${title.replace(/[^\p{L}\p{N}]+/gu, "-")}.svg`;
  html("a", { download, href: `data:image/svg+xml;charset=utf-8,${encodeURIComponent(content)}` }).click();
}

// An axis has a title, and ticks that are evenly spaced from its start to its end.
function axes(left, width, x, y) {
  const share = (ticks, n) => n / Math.max(ticks.length - 1, 1);
  return [
    line(`M${left} ${TOP}v${HIGH}h${width}`, MUTED),
    x.ticks.map((tick, n) => text(left + width * share(x.ticks, n), TOP + HIGH + 14, "middle", tick)),
    y.ticks.map((tick, n) => text(left - 5, TOP + 4 + HIGH * (1 - share(y.ticks, n)), "end", tick)),
    text(left + width / 2, TOP + HIGH + 30, "middle", x.title, { fill: INK }),
    text(-TOP - HIGH / 2, left - 36, "middle", y.title, { fill: INK, transform: "rotate(-90)" }),
  ];
}

const thinned = (items) => items.filter((_, index) => index % Math.ceil(items.length / MOST_POINTS) === 0);

// Returns the bars and the axes. `ends` is the range of the x axis, which defaults to the range of the values.
function histogramParts(field, items, colouring, ends) {
  const isShare = field.kind === "share";
  const [toAxis, fromAxis] = isShare ? [Math.log10, (power) => 10 ** power] : [Number, Number];
  items = [...items].sort((a, b) => numberOf(field, a) - numberOf(field, b));
  const [low, high] = ends ?? [items[0], items.at(-1)].map((item) => toAxis(numberOf(field, item)));
  const bins = Array.from({ length: BINS }, () => []);
  for (const item of items) {
    bins[Math.min(Math.floor((BINS * (toAxis(numberOf(field, item)) - low)) / (high - low || 1)), BINS - 1)].push(item);
  }
  const tallest = Math.max(...bins.map((bin) => bin.length));
  const ticks = (high > low ? [0, 0.5, 1] : [0]).map((share) => bare(field, Number(fromAxis(low + share * (high - low)).toPrecision(3))));
  const unit = isShare ? "share of the frame, log scale" : field.unit;
  return [
    bins.map((bin, index) => bin.length && barOf(field, bin, colouring, LEFT + (WIDE * index) / BINS, tallest)),
    axes(LEFT, WIDE, { title: unit ? `${field.title} (${unit})` : field.title, ticks }, { title: "cases", ticks: [0, tallest] }),
  ];
}

function histogram(field) {
  const items = matches.filter((item) => numberOf(field, item) !== null && (field.kind !== "share" || item[field.key] > 0));
  if (!items.length) return null;
  const numbers = ascending(items.map((item) => numberOf(field, item)));
  const median = (numbers[(numbers.length - 1) >> 1] + numbers[numbers.length >> 1]) / 2;
  const note = `${counted(items.length, "case")}, median ${amount(field, median)}.`;
  return figureOf({ title: field.title, note, colouring: byFirstLabel }, histogramParts(field, items, byFirstLabel));
}

function barOf(field, bin, colouring, x, tallest) {
  const [low, high, width] = [bin[0][field.key], bin.at(-1)[field.key], WIDE / BINS];
  const words = `${bin.length} with ${field.title} ${amount(field, low)} to ${amount(field, high)}`;
  let y = TOP + HIGH;
  const parts = colouring.classes.map((label) => {
    const height = (HIGH * bin.filter((item) => item[colouring.truth] === label).length) / tallest;
    y -= height;
    return height && svg("rect", { x, y, width: width - 1, height, fill: colourOf(colouring, label) });
  });
  // The whole column can be clicked, since a bar of one case is hard to hit.
  const column = svg("rect", { x, y: TOP, width, height: HIGH, class: "column", fill: "none", "pointer-events": "all" });
  const link = svg("a", { class: "bar", "aria-label": words }, svg("title", {}, words), column, parts);
  return linking(link, { range: rangeOf(field, bin) });
}

const fromZeroToOne = (title) => ({ title, ticks: [0, 0.5, 1] });

function squarePlot(about, x, y, ...parts) {
  const left = (300 - HIGH) / 2;
  return figureOf(about, line(`M${left} ${TOP}h${HIGH}v${HIGH}`, FAINT), axes(left, HIGH, x, y),
    svg("g", { transform: `translate(${left} ${TOP})` }, parts));
}

function pointPlot(name) {
  const items = matches.filter((item) => item[`${name}_x`] !== null);
  const points = thinned(items).map((item) =>
    pointOf(byFirstLabel, item, (HIGH * item[`${name}_x`]) / item.width, (HIGH * item[`${name}_y`]) / item.height));
  const note = `${points.length < items.length ? `${points.length} of ` : ""}${counted(items.length, "case")}.`;
  const [x, y] = [fromZeroToOne("x, as a share of the width"), { title: "y, as a share of the height", ticks: [1, 0.5, 0] }];
  return items.length && squarePlot({ title: `${name} position`, note, colouring: byFirstLabel }, x, y, points);
}

listeners.push(({ isNew }) => {
  if (!isNew) return;
  refill(byId("figures"), fields.filter((field) => field.plotted).map(histogram), data.points.map(pointPlot));
  const hint = html("span", { class: "muted" }, byId("figures").children.length ? "Click a bar or a point to see its cases." : "These cases have no numbers to plot.");
  refill(byId("legend"), data.tasks.length && byId("figures").children.length && keyOf(byFirstLabel), hint);
});
