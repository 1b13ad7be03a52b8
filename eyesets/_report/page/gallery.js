// The grid of cases, of which only the rows in view are drawn.
import { captionOf, summaryOf } from "captions.js";
import { ids, picturesOf } from "cases.js";
import { byId, html, on } from "elements.js";
import { chosenLabel, thresholds } from "labels.js";
import { caseLink } from "links.js";
import { pictureOf } from "picture.js";
import { matches } from "selection.js";
import { watch } from "state.js";

const [GAP, LEAST_SIDE, SCANS_IN_A_TILE] = [14, 220, 3];
const grid = byId("samples");
const tiles = new Map();
let [width, across, side, rowHeight] = [0, 0, 0, 0];

function measure() {
  width = grid.clientWidth;
  across = Math.max(Math.floor((width + GAP) / (LEAST_SIDE + GAP)), 2);
  side = (width - GAP * (across - 1)) / across;
  rowHeight = side + GAP;
}

function drawAfresh() {
  if (grid.clientWidth !== width) measure();
  tiles.clear();
  grid.replaceChildren();
  placeTiles();
  drawVisible();
}

const rowsAbove = () => Math.max(-grid.getBoundingClientRect().top / rowHeight, 0);

function drawVisible() {
  const first = Math.max(Math.floor(rowsAbove()) - 1, 0) * across;
  const last = Math.min(
    first + (Math.ceil(innerHeight / rowHeight) + 3) * across,
    matches().length,
  );
  for (const [index, tile] of tiles) {
    if (index >= first && index < last) continue;
    tile.remove();
    tiles.delete(index);
  }
  // Tiles are inserted in the order of the cases, so that the Tab key follows that order.
  for (let index = last - 1; index >= first; index--) {
    if (tiles.has(index)) continue;
    tiles.set(index, tileAt(index));
    grid.insertBefore(tiles.get(index), tiles.get(index + 1) ?? null);
  }
  placeTiles();
}

/** All rows have the height of the tallest tile so far. If that grows, the view keeps its row. */
function placeTiles() {
  const tallest = Math.max(...[...tiles.values()].map((tile) => tile.offsetHeight + GAP));
  const growth = Math.max(tallest - rowHeight, 0);
  const shift = growth * Math.ceil(rowsAbove());
  rowHeight += growth;
  grid.style.height = `${Math.ceil(matches().length / across) * rowHeight}px`;
  for (const [index, tile] of tiles) tile.style.top = `${Math.floor(index / across) * rowHeight}px`;
  if (shift) scrollBy(0, shift);
}

function tileAt(index) {
  const item = matches()[index];
  const pictures = picturesOf(item);
  const strip = pictures?.scans && scanStrip(item, pictures);
  const link = caseLink(item, pictureOf(item, pictures, { isSmall: true }), strip);
  on(link, "keydown", (event) => {
    const move = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -across, ArrowDown: across }[event.key];
    if (!move || event.altKey || matches()[index + move] === undefined) return;
    event.preventDefault();
    focusTile(index + move);
  });
  const style = `left:${(index % across) * (side + GAP)}px;width:${side}px`;
  return html("figure", { style }, link, captionOf(item, summaryOf(item)));
}

function scanStrip(item, { scans, enFace }) {
  const count = Math.min(SCANS_IN_A_TILE, scans.length);
  const scanAt = (_, n) => scans[Math.floor(((n + 0.5) * scans.length) / count)];
  const image = (src, name) => html("img", { src, alt: `${name} of ${ids[item]}` });
  const images = Array.from({ length: count }, scanAt).map(({ picture, number }) =>
    image(picture, `B-scan ${number}`),
  );
  return html("div", { class: "scans" }, images, image(enFace, "en face"));
}

export function focusTile(index) {
  if (!tiles.has(index)) {
    const top = grid.getBoundingClientRect().top + Math.floor(index / across) * rowHeight;
    scrollBy(0, top - innerHeight / 3);
    drawVisible();
  }
  tiles.get(index).querySelector("a").focus();
}

watch(
  () => [matches()],
  (items) => {
    byId("empty").hidden = items.length > 0;
    drawAfresh();
  },
);
watch(
  () => [chosenLabel(), ...thresholds()],
  () => {
    for (const [index, tile] of tiles) {
      tile.lastChild.replaceWith(captionOf(matches()[index], summaryOf(matches()[index])));
    }
    placeTiles();
  },
);
addEventListener("scroll", drawVisible);
addEventListener("resize", drawVisible);
const onResize = () => (grid.clientWidth === width ? drawVisible() : drawAfresh());
new ResizeObserver(onResize).observe(document.body);
