// The plots are of all cases. A bar or a cell links to its cases, and a point opens its case.
const [BINS, MOST_POINTS] = [20, 3000];
const [LEFT, TOP, WIDE, HIGH] = [40, 8, 240, 150];
const SHAPES = ["m-3 0a3 3 0 1 0 6 0a3 3 0 1 0-6 0", "m0-4l3.6 6.4h-7.2z", "m-2.7-2.7h5.4v5.4h-5.4z", "m0-4l4 4l-4 4l-4-4z"];
const COLOURS = ["#0072b2", "#e69f00", "#222", "#cc79a7", "#009e73", "#d55e00", "#56b4e9"];

const colourOf = (label) => COLOURS[data.labels.indexOf(label) % COLOURS.length];
const text = (x, y, anchor, words) => svg("text", { x, y, "text-anchor": anchor }, String(words));

// Labels differ in shape as well as in colour.
const markOf = (label, x, y) =>
  svg("path", { d: `M${x} ${y}${SHAPES[data.labels.indexOf(label) % SHAPES.length]}`, fill: colourOf(label) });

function pointOf(item, x, y) {
  const link = svg("a", { href: addressOf({ case: item[":id"] }), tabindex: -1, class: "point" },
    svg("title", {}, item[":id"]), markOf(item[":label"], x, y));
  return opening(item[":id"], link);
}

function figureOf(title, note, ...parts) {
  const plot = svg("svg", { viewBox: "0 0 300 180", role: "group", "aria-label": `Plot of ${title}` }, parts);
  return html("figure", {}, html("figcaption", {}, html("b", {}, title), html("small", {}, note)), plot);
}

const thinned = (items) => items.filter((_, index) => index % Math.ceil(items.length / MOST_POINTS) === 0);

function histogram(field) {
  const [key, isShare] = [field.key, field.kind === "share"];
  const items = cases.filter((item) => item[key] !== null && (!isShare || item[key] > 0));
  if (!items.length) return null;
  items.sort((a, b) => a[key] - b[key]);
  const [toAxis, fromAxis] = isShare ? [Math.log10, (power) => 10 ** power] : [Number, Number];
  const [low, high] = [items[0], items.at(-1)].map((item) => toAxis(item[key]));
  const bins = Array.from({ length: BINS }, () => []);
  for (const item of items) {
    bins[Math.min(Math.floor((BINS * (toAxis(item[key]) - low)) / (high - low || 1)), BINS - 1)].push(item);
  }
  const tallest = Math.max(...bins.map((bin) => bin.length));
  const bars = bins.map((bin, index) => bin.length && barOf(field, bin, LEFT + (WIDE * index) / BINS, tallest));
  const ticks = (high > low ? [0, 0.5, 1] : [0]).map((share) =>
    text(LEFT + WIDE * share, 174, "middle", bare(field, Number(fromAxis(low + share * (high - low)).toPrecision(3)))));
  const median = (items[(items.length - 1) >> 1][key] + items[items.length >> 1][key]) / 2;
  const note = `${isShare ? "Of the frame, log scale. " : ""}${items.length} cases, median ${amount(field, median)}.`;
  return figureOf(field.title, note, svg("path", { class: "axis", d: `M${LEFT} ${TOP}v${HIGH}h${WIDE}` }),
    text(LEFT - 5, TOP + 8, "end", tallest), text(LEFT - 5, TOP + HIGH, "end", 0), bars, ticks);
}

function barOf(field, bin, x, tallest) {
  const [low, high, width] = [bin[0][field.key], bin.at(-1)[field.key], WIDE / BINS];
  const words = `${bin.length} with ${field.title} ${amount(field, low)} to ${amount(field, high)}`;
  let y = TOP + HIGH;
  const parts = data.labels.map((label) => {
    const height = (HIGH * bin.filter((item) => item[":label"] === label).length) / tallest;
    y -= height;
    return height && svg("rect", { x, y, width: width - 1, height, fill: colourOf(label) });
  });
  // The whole column can be clicked, since a bar of one case is hard to hit.
  const column = svg("rect", { x, y: TOP, width, height: HIGH, class: "column" });
  const href = addressOf({ range: `${low}~${high}~${field.key}` });
  return svg("a", { href, class: "bar", "aria-label": words }, svg("title", {}, words), column, parts);
}

function squarePlot(title, note, corners, ...parts) {
  const [left, right, bottom] = [75, 75 + HIGH, TOP + HIGH];
  return figureOf(title, note, svg("path", { class: "axis", d: `M${left} ${TOP}H${right}V${bottom}H${left}z` }),
    text(left - 5, TOP + 8, "end", corners[0]), text(left, 174, "middle", corners[1]),
    text(right, 174, "middle", corners[2]), svg("g", { transform: `translate(${left} ${TOP})` }, parts));
}

function pointPlot(name) {
  const items = cases.filter((item) => item[`${name}_x`] !== null);
  const points = thinned(items).map((item) =>
    pointOf(item, (HIGH * item[`${name}_x`]) / item.width, (HIGH * item[`${name}_y`]) / item.height));
  const note = `Within the frame. ${points.length} of ${items.length} visible ones.`;
  return items.length && squarePlot(`${name} position`, note, ["top", "left", "right"], points);
}

function rocCurve({ prefix, classes, truth, risk }) {
  const items = cases.filter((item) => item[risk] !== null && classes.includes(item[truth]));
  items.sort((a, b) => b[risk] - a[risk]);
  const isPositive = (item) => item[truth] === classes[1];
  const positives = items.filter(isPositive).length;
  if (!positives || positives === items.length) return null;
  const corners = new Map();
  let hits = 0;
  items.forEach((item, index) => {
    hits += isPositive(item);
    const x = (index + 1 - hits) / (items.length - positives);
    corners.set(item[risk], [HIGH * x, HIGH * (1 - hits / positives)]); // Ties share one.
  });
  return squarePlot(`${prefix}ROC curve`, "Sensitivity over 1 − specificity. Each point is a case.", [1, 0, 1],
    svg("path", { class: "chance", d: `M0 ${HIGH}L${HIGH} 0` }),
    svg("path", { class: "curve", d: `M0 ${HIGH}L${[...corners.values()].join(" ")}` }),
    thinned(items).map((item) => pointOf(item, ...corners.get(item[risk]))));
}

function confusionMatrix({ prefix, classes, truth, guess: predicted }) {
  const cell = (label, guess) => {
    const count = cases.filter((item) => item[truth] === label && item[predicted] === guess).length;
    const link = html("a", { href: addressOf({ [truth === ":label" ? "label" : truth]: label, [predicted]: guess }) }, String(count));
    return html("td", { class: label === guess ? "right" : count ? "wrong" : "" }, count ? link : "0");
  };
  const header = html("tr", {}, html("th", {}, "true \\ predicted"), classes.map((name) => html("th", {}, name)));
  const rows = classes.map((label) =>
    html("tr", {}, html("th", {}, label), classes.map((guess) => cell(label, guess))));
  return html("figure", { class: "scroll" }, html("figcaption", {}, html("b", {}, prefix ? `${prefix}confusion matrix` : "Confusion matrix")),
    html("table", { class: "confusion", ...(truth === ":label" && { id: "confusion" }) }, header, rows));
}

filled(byId("legend"), {}, [
  data.tasks.length && data.labels.map((label) => html("span", {}, svg("svg", { viewBox: "0 0 10 10" }, markOf(label, 5, 5)), label)),
  html("span", { class: "muted" }, "A bar or a point leads to its cases."),
]);
filled(byId("figures"), {}, [fields.filter((field) => field.plotted).map(histogram), data.points.map(pointPlot)]);
for (const task of data.tasks) {
  if (fieldByKey.has(task.risk)) filled(byId("label-plot"), {}, [rocCurve(task)]);
  if (fieldByKey.has(task.guess)) filled(byId("label-plot"), {}, [confusionMatrix(task)]);
}
