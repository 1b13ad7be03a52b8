// The grid of cases, of which only the rows in view are drawn.
const grid = byId("samples");
const [GAP, SCANS_IN_A_TILE, CAPTIONS_MEASURED] = [14, 3, 30];
const tiles = new Map();
let layout = null;

function measure() {
  const width = grid.clientWidth;
  const across = Math.max(Math.floor((width + GAP) / (220 + GAP)), 2);
  const side = (width - GAP * (across - 1)) / across;
  layout = { width, across, side, step: side * (data.hasVolumes ? 1.25 : 1) + captionHeight(side) + GAP };
  grid.style.height = `${Math.ceil(matches.length / across) * layout.step}px`;
  tiles.clear();
  grid.replaceChildren();
}

// Returns the height of the tallest caption, since all tiles have the same height.
function captionHeight(width) {
  const lengths = matches.map((item) => [(item[":id"] + splitAndLabels(item) + summaryOf(item)).length, item]);
  const longest = lengths.sort((a, b) => b[0] - a[0]).slice(0, CAPTIONS_MEASURED);
  const probes = longest.map(([, item]) => html("figure", { style: `width:${width}px` }, captionOf(item, summaryOf(item))));
  grid.replaceChildren(...probes);
  return Math.max(0, ...probes.map((probe) => probe.offsetHeight));
}

function drawVisible() {
  const { across, step } = layout;
  const first = Math.max(Math.floor(-grid.getBoundingClientRect().top / step) - 1, 0) * across;
  const last = Math.min(first + (Math.ceil(innerHeight / step) + 3) * across, matches.length);
  for (const [index, tile] of tiles) {
    if (index < first || index >= last) tile.remove(), tiles.delete(index);
  }
  // Tiles are inserted in the order of the cases, so that the Tab key follows that order.
  for (let index = last - 1; index >= first; index--) {
    if (tiles.has(index)) continue;
    tiles.set(index, tileAt(index));
    grid.insertBefore(tiles.get(index), tiles.get(index + 1) ?? null);
  }
}

function tileAt(index) {
  const [item, { across, side, step }] = [matches[index], layout];
  const pictures = picturesOf(item);
  const link = linkTo(item[":id"], pictureOf(item, pictures), pictures?.scans && scanStrip(item, pictures));
  const tile = html("figure", {}, link, captionOf(item, summaryOf(item)));
  const [left, top] = [(index % across) * (side + GAP), Math.floor(index / across) * step];
  tile.style.cssText = `left:${left}px;top:${top}px;width:${side}px`;
  link.addEventListener("keydown", (event) => {
    const move = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -across, ArrowDown: across }[event.key];
    if (!move || event.altKey || !matches[index + move]) return;
    event.preventDefault();
    focusTile(index + move);
  });
  return tile;
}

function scanStrip(item, { scans, enFace }) {
  const count = Math.min(SCANS_IN_A_TILE, scans.length);
  const chosen = Array.from({ length: count }, (_, n) => scans[Math.floor(((n + 0.5) * scans.length) / count)]);
  const image = (src, name) => html("img", { src, alt: `${name} of ${item[":id"]}` });
  const images = chosen.map((scan) => image(scan.picture, `B-scan ${scan.number}`));
  return html("div", { class: "scans" }, images, image(enFace, "en face"));
}

const resultFields = fields.filter(({ key }) => /^:((.*:)?(risk|guess)|.*_dice|.*_distance)$/.test(key));

function summaryOf(item) {
  const results = resultFields.filter((field) => item[field.key] !== null);
  const areas = fields.filter((field) => field.kind === "share" && item[field.key]);
  const ratios = data.ratios.map((name) => fieldByKey.get(name));
  return [...new Set([sortField(), ...(results.length ? results : [...ratios, ...areas])])]
    .filter((field) => field && item[field.key] !== null)
    .map((field) => {
      const value = item[field.key];
      return `${field.title} ${isNumber(field) ? amount(field, value) : value}`;
    })
    .join(", ");
}

function focusTile(index) {
  if (!tiles.has(index)) {
    const top = grid.getBoundingClientRect().top + Math.floor(index / layout.across) * layout.step;
    scrollBy(0, top - innerHeight / 3);
    drawVisible();
  }
  tiles.get(index).querySelector("a").focus();
}

listeners.push(({ isNew }) => {
  if (!isNew) return;
  byId("empty").hidden = matches.length > 0;
  measure();
  drawVisible();
});
addEventListener("scroll", drawVisible);
new ResizeObserver(() => {
  if (grid.clientWidth !== layout.width) measure();
  drawVisible();
}).observe(document.body);
addEventListener("resize", drawVisible);
