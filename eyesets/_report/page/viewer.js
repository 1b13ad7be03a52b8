// The full-screen view of one case.
import { splitAndLabels, summaryOf } from "captions.js";
import { caseById, data, ids, picturesOf } from "cases.js";
import { copiesSection, labelsOf, patientSection, valuesOf } from "details.js";
import { byId, html, isInGallery, on, refill } from "elements.js";
import { focusTile } from "gallery.js";
import { hasManyLabels, thresholds } from "labels.js";
import { opening } from "links.js";
import { frameOf, pictureOf } from "picture.js";
import { matches } from "selection.js";
import { ZOOM_STEP, fit, pan, putOnStage, showView, zoomBy } from "stage.js";
import { adjust, change, state, watch } from "state.js";
import { checkboxes, toggleAll } from "switches.js";
import { thousands } from "text.js";
import { pairedVolume, showPlaceInVolume } from "volumes.js";

const PAN_STEP = 80;
const viewer = byId("viewer");
let opened = null;

function closeUpOf(item, pictures) {
  const caption = html("figcaption", {}, html("small", {}, "The disc, close up"));
  return html(
    "figure",
    { id: "close-up" },
    pictureOf(item, pictures, { closeUp: pictures.closeUp }),
    caption,
  );
}

function open(item) {
  const pictures = picturesOf(item);
  const volume = pictures?.scans && pairedVolume(pictures);
  opened = { item, pictures, volume };
  byId("case-id").textContent = ids[item];
  refill(
    byId("details"),
    html(
      "p",
      { id: "summary" },
      html("b", {}, splitAndLabels(item)),
      html("small", {}, summaryOf(item)),
    ),
    data.isOct && pictures && html("small", { id: "scale" }, pictures.scale),
    volume?.figure,
    pictures?.closeUp && closeUpOf(item, pictures),
    hasManyLabels && labelsOf(item),
    valuesOf(item),
    copiesSection(item),
    patientSection(item),
  );
  showPlaceInVolume(item);
  if (!viewer.open) viewer.showModal();
}

function close() {
  const index = matches().indexOf(opened.item);
  opened = null;
  viewer.close();
  if (isInGallery() && index >= 0) focusTile(index);
}

function fillTheStage({ item, pictures, volume }, isLarge) {
  if (volume && isLarge)
    putOnStage(
      volume.large,
      pictures.scanSize,
      "This B-scan is scaled and compressed for the page.",
    );
  else putOnStage(pictureOf(item, pictures), frameOf(item, pictures), pictures?.clarity);
}

function showPosition({ item }, items) {
  const index = items.indexOf(item);
  byId("position").textContent =
    index < 0 ? "not among the matches" : `${thousands(index + 1)} of ${thousands(items.length)}`;
  byId("previous").setAttribute("aria-disabled", index <= 0);
  byId("next").setAttribute("aria-disabled", index === items.length - 1);
}

function step(by) {
  const item = matches()[matches().indexOf(opened.item) + by];
  if (item !== undefined) adjust({ case: ids[item], zoom: null });
}

const ACTIONS = {
  previous: () => step(-1),
  next: () => step(1),
  close: () => change(opening(null)),
  "zoom-in": () => zoomBy(ZOOM_STEP),
  "zoom-out": () => zoomBy(1 / ZOOM_STEP),
  "zoom-fit": fit,
  bare: toggleAll,
};
const KEYS = {
  ArrowLeft: "previous",
  ArrowRight: "next",
  Escape: "close",
  "+": "zoom-in",
  "=": "zoom-in",
  "-": "zoom-out",
  0: "zoom-fit",
  o: "bare",
  O: "bare",
};
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

for (const [id, action] of Object.entries(ACTIONS)) on(byId(id), "click", action);
on(viewer, "cancel", ACTIONS.close);
byId("viewer-layers").append(...checkboxes());
addEventListener("keydown", (event) => {
  const arrow = ARROWS[event.key];
  if (!opened || event.ctrlKey || event.metaKey || event.altKey) return;
  if (arrow && event.target.type === "range") return;
  if (arrow && event.shiftKey) pan(...arrow.map((sign) => PAN_STEP * sign));
  else if (KEYS[event.key]) ACTIONS[KEYS[event.key]]();
  else return;
  event.preventDefault();
});

watch(
  () => [state.get("case"), ...thresholds()],
  (id) => {
    if (caseById.has(id)) open(caseById.get(id));
    else if (opened) close();
    byId("unknown-case").hidden = id === null || caseById.has(id);
    byId("unknown-case").textContent =
      `This build has no case "${id}". The link may be for another build.`;
  },
);
const watchTheOpenCase = (inputs, draw) =>
  watch(
    () => [opened, ...inputs()],
    (...all) => opened && draw(...all),
  );
watchTheOpenCase(() => [state.has("large")], fillTheStage);
watchTheOpenCase(
  () => [state.get("scan"), state.has("large")],
  ({ volume }) => volume?.update(),
);
watchTheOpenCase(() => [state.get("zoom")], showView);
watchTheOpenCase(() => [matches()], showPosition);
watchTheOpenCase(
  () => [state.has("bare")],
  (_, isBare) => byId("bare").setAttribute("aria-pressed", isBare),
);
