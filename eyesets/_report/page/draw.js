// Helpers that create elements and draw a case's picture.
// Text from the data only becomes a text node or an attribute, so it is never parsed as HTML.
function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  for (const child of children.flat(Infinity)) if (child) element.append(child);
  return element;
}

const html = (tag, attributes = {}, ...children) =>
  filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// Returns how many times higher than wide a pixel is drawn. A B-scan with a scale gets its true proportions.
const stretchOf = ({ mm_per_pixel_x: x, mm_per_pixel_y: y }) => (data.isOct && x && y ? y / x : 1);
const frameOf = (item) => ({ width: item.width, height: item.height * stretchOf(item) });

function pictureOf(item, pictures, { box, picture } = {}) {
  if (!pictures) return html("div", { class: "picture missing" }, "Picture left out");
  const [[x, y, width, height], stretch] = [box ?? [0, 0, item.width, item.height], stretchOf(item)];
  const label = `${capitalised(data.noun)} ${item[":id"]}`;
  return svg(
    "svg",
    { class: "picture", viewBox: `${x} ${y * stretch} ${width} ${height * stretch}`, role: "img", "aria-label": label },
    svg(
      "g",
      { transform: `scale(1 ${stretch})` },
      svg("image", { href: picture ?? pictures.photograph, x, y, width, height, preserveAspectRatio: "none" }),
      tintsOf(item, pictures),
      outlinesOf(pictures),
    ),
    pointsOf(item),
  );
}

// The opacity is set on the whole group, so that one tint covers another and their colours do not mix.
function tintsOf({ width, height }, { tints, predictedTints }) {
  const layers = (addresses, kind) =>
    data.masks.filter(([name]) => Object.hasOwn(addresses, name)).reverse().map(([name]) =>
      svg("image", { href: addresses[name], width, height, preserveAspectRatio: "none", "data-layer": name, class: kind }));
  return svg("g", { class: "tints" }, [...layers(tints, ""), ...layers(predictedTints, "predicted")].map(withVisibility));
}

function strokeOf(name, d, stroke, isPrediction) {
  return d && [
    // A dark edge keeps a light outline visible on the bright disc.
    svg("path", { d, class: isPrediction ? "edge dashed" : "edge" }),
    withVisibility(svg("path", { d, stroke, "data-layer": name, class: isPrediction ? "predicted" : "" })),
  ];
}

function outlinesOf({ outlines, predicted }) {
  const strokes = (paths, name, colour) => Object.hasOwn(paths, name) && strokeOf(name, paths[name], colour, paths === predicted);
  return svg("g", { class: "outlines" }, data.masks.map((mask) => [strokes(outlines, ...mask), strokes(predicted, ...mask)]));
}

function pointsOf(item) {
  const { width, height } = frameOf(item);
  const arm = Math.max(width, height) / 50;
  // A point's coordinates refer to pixel centres, but SVG counts from pixel corners. That is the reason for the 0.5.
  const at = (x, y) => (Number.isFinite(x) ? `M${x + 0.5} ${(y + 0.5) * stretchOf(item)}` : "");
  const ring = `m${-arm} 0a${arm} ${arm} 0 1 0 ${2 * arm} 0a${arm} ${arm} 0 1 0 ${-2 * arm} 0`;
  return data.points.map((name) => {
    const [truth, guess] = [at(item[`${name}_x`], item[`${name}_y`]), at(item[`:${name}_x_pred`], item[`:${name}_y_pred`])];
    return [
      strokeOf(name, truth && `${truth}m${-arm} 0h${2 * arm}m${-arm} ${-arm}v${2 * arm}`, "#fff", false),
      strokeOf(name, guess && `${guess}${ring}${truth && truth + guess.replace("M", "L")}`, "#fff", true),
    ];
  });
}

function withVisibility(layer) {
  const names = [layer.dataset.layer, ...(layer.classList.contains("predicted") ? [":predicted"] : [])];
  layer.toggleAttribute("hidden", names.some((name) => hiddenLayers().includes(name)));
  return layer;
}

// A link changes some values and keeps the rest of the view. Its href is kept current, so that it also works in a new tab.
const changesOfLinks = new WeakMap();
function linking(link, values, options) {
  changesOfLinks.set(link, values);
  link.setAttribute("href", addressOf(changed(values)));
  link.addEventListener("click", (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    change(values, options);
  });
  return link;
}

const opening = (id) => ({ case: id, scan: null, large: null });
const linkTo = (id, ...children) => linking(html("a", { "data-id": id }, children), opening(id));

function captionOf(item, ...lines) {
  const title = html("div", {}, html("b", {}, item[":id"]), ` ${splitAndLabels(item)}`);
  return html("figcaption", {}, title, lines.map((line) => html("small", {}, line)));
}

function thumbnailOf(id) {
  const item = caseById.get(id);
  return html("figure", {}, linkTo(id, pictureOf(item, picturesOf(item))), captionOf(item));
}

const tableOf = (header, rows) =>
  html("table", {}, html("thead", {}, html("tr", {}, header.map((cell) => html("th", { scope: "col" }, cell)))),
    html("tbody", {}, rows.map((row) => html("tr", {}, row.map((cell) => html("td", {}, cell))))));

function refill(element, ...children) {
  element.replaceChildren();
  filled(element, {}, children);
}

listeners.push(() => {
  document.querySelectorAll("[data-layer]").forEach(withVisibility);
  for (const link of document.querySelectorAll("a")) {
    if (changesOfLinks.has(link)) link.setAttribute("href", addressOf(changed(changesOfLinks.get(link))));
  }
});
