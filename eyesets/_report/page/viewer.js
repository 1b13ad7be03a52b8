// The full-screen view of one case. Zooming and panning change the viewBox of its SVG.
const [viewer, stage] = [byId("viewer"), byId("stage")];
const [ZOOM_STEP, MOST_ZOOM, MOST_OTHERS] = [1.5, 32, 8];
let opened = null;
let view = null;
let frame = null;
let showScan = null;

function openCase(item) {
  const pictures = picturesOf(item);
  [opened, showScan] = [item, null];
  byId("case-id").textContent = item[":id"];
  refill(byId("details"),
    html("p", { id: "summary" }, html("b", {}, splitAndLabels(item)), html("small", {}, summaryOf(item))),
    data.isOct && pictures && html("small", { id: "scale" }, pictures.scale),
    pictures?.scans && scanSlider(pictures),
    pictures?.closeUp && html("figure", { id: "close-up" }, pictureOf(item, pictures, pictures.closeUp),
      html("figcaption", {}, html("small", {}, "The disc, close up"))),
    valuesOf(item),
    twinsOf(item),
    othersOfThePatient(item));
  showPlaceInVolume(item);
  if (!viewer.open) viewer.showModal();
  putOnStage(pictureOf(item, pictures), frameOf(item));
}

// This slider lies outside the details, because those are replaced while it is dragged.
function showPlaceInVolume(item) {
  const scans = volumes.get(volumeOf(item));
  byId("in-volume").hidden = !scans;
  if (!scans) return;
  Object.assign(byId("slice"), { max: scans.length - 1, value: scans.indexOf(item) });
  const link = linking(html("a", {}, `volume ${volumeOf(item)}`), { ...opening(null), "is:volume_id": volumeOf(item) });
  refill(byId("in-volume").querySelector("small"), `One of ${counted(scans.length, "B-scan")} in `, link, ".");
}
byId("slice").addEventListener("input", ({ target }) => {
  change({ case: volumes.get(volumeOf(opened))[target.value][":id"] }, { replace: true });
});

function putOnStage(picture, size) {
  stage.replaceChildren(picture);
  frame = size;
  fit();
}

function valuesOf(item) {
  const known = fields.filter(({ key }) => !key.startsWith(":") || item[key] !== null);
  const rows = known.map((field) => [field.title, inWords(field, item[field.key])]);
  const pairs = [["split", item[":split"]], ...data.tasks.slice(0, 1).map(({ title }) => [title, item[":label"]]), ...rows];
  return html("table", { id: "values" }, pairs.map(([name, value]) => html("tr", {}, html("th", {}, name), html("td", {}, value))));
}

function twinsOf(item) {
  const group = groupById.get(item[":id"]);
  const others = group?.ids.filter((id) => id !== item[":id"]);
  return group && [
    html("h3", {}, group.leak ? "Copies, across splits" : "Copies"),
    html("small", {}, group.words),
    someOf(others, MOST_OTHERS, { id: "copies-of-case" }),
  ];
}

function othersOfThePatient(item) {
  const own = new Set(volumes.get(volumeOf(item)) ?? [item]);
  const others = cases.filter((other) => !own.has(other) && patientOf(item) !== null && patientOf(other) === patientOf(item));
  return others.length && [
    html("h3", {}, `Patient ${patientOf(item)}: ${counted(others.length, "other case")}`),
    someOf(others.map((other) => other[":id"]), MOST_OTHERS, { id: "same-patient" }),
  ];
}

function scanSlider(pictures) {
  const { scans, scanCount, scanSize, enFace, scale } = pictures;
  const [image, caption, marker] = [html("img", { id: "scan" }), html("small"), html("i")];
  const slider = html("input", { type: "range", min: 0, max: scans.length - 1, "aria-label": "B-scan" });
  const [button, large] = [html("button"), svg("image", { ...scanSize, preserveAspectRatio: "none" })];
  showScan = () => {
    const away = scans.map(({ number }) => Math.abs(number - state.get("scan")));
    slider.value = state.has("scan") ? Math.max(away.indexOf(Math.min(...away)), 0) : scans.length >> 1;
    const { number, picture } = scans[slider.value];
    Object.assign(image, { src: picture, alt: `B-scan ${number}` });
    large.setAttribute("href", picture);
    const part = scans.length < scanCount ? `, of which this page has ${scans.length}` : "";
    caption.textContent = `B-scan ${number} (0 to ${scanCount - 1}${part}). ${scale}`;
    marker.style.top = `${(100 * (number + 0.5)) / scanCount}%`;
    button.textContent = state.has("large") ? "Show the photograph" : "Enlarge";
    if (state.has("large") && frame !== scanSize) putOnStage(svg("svg", { class: "picture", role: "img", "aria-label": "Enlarged scan" }, large), scanSize);
    if (!state.has("large") && frame === scanSize) putOnStage(pictureOf(opened, pictures), frameOf(opened));
  };
  const toggle = () => change({ scan: scans[slider.value].number, large: state.has("large") ? null : "scan" }, { replace: true });
  slider.addEventListener("input", () => change({ scan: scans[slider.value].number }, { replace: true }));
  for (const element of [image, button]) element.addEventListener("click", toggle);
  const front = html("div", { id: "en-face" }, html("img", { src: enFace, alt: "en face" }), marker);
  return html("figure", { id: "volume" }, image, front, html("div", {}, slider, caption, button));
}

function setView(zoom, x, y) {
  const [width, height] = [frame.width / zoom, frame.height / zoom];
  const within = (value, side) => Math.min(Math.max(value, 0), side);
  view = zoom === 1 ? { zoom, x: width / 2, y: height / 2 } : { zoom, x: within(x, frame.width), y: within(y, frame.height) };
  stage.firstChild.setAttribute("viewBox", `${view.x - width / 2} ${view.y - height / 2} ${width} ${height}`);
  byId("zoom").textContent = `${zoom.toFixed(1)}×`;
}

const fit = () => setView(1);

function pixelsPerScreenPixel() {
  const { width, height } = stage.getBoundingClientRect();
  return Math.max(frame.width / width, frame.height / height) / view.zoom;
}

function pan(dx, dy) {
  const scale = pixelsPerScreenPixel();
  setView(view.zoom, view.x + dx * scale, view.y + dy * scale);
}

// Zooms so that the point under the pointer stays in place.
function zoomBy(factor, pointer) {
  const zoom = Math.min(Math.max(view.zoom * factor, 1), MOST_ZOOM);
  const { left, top, width, height } = stage.getBoundingClientRect();
  const shift = pointer ? pixelsPerScreenPixel() * (1 - view.zoom / zoom) : 0;
  const [dx, dy] = pointer ? [pointer.clientX - left - width / 2, pointer.clientY - top - height / 2] : [0, 0];
  setView(zoom, view.x + dx * shift, view.y + dy * shift);
}

function step(by) {
  const item = matches[matches.indexOf(opened) + by];
  if (item) change({ case: item[":id"] }, { replace: true });
}

function toggleOutlines() {
  change({ hide: hiddenLayers().length ? [] : [...data.masks.map(([name]) => name), ...data.points] }, { replace: true });
}

const actions = {
  previous: () => step(-1),
  next: () => step(1),
  close: () => change(opening(null)),
  "zoom-in": () => zoomBy(ZOOM_STEP),
  "zoom-out": () => zoomBy(1 / ZOOM_STEP),
  "zoom-fit": fit,
};
for (const [id, action] of Object.entries(actions)) byId(id).addEventListener("click", action);
byId("viewer-layers").append(...layerSwitches(false));

addEventListener("keydown", (event) => {
  if (!opened || event.ctrlKey || event.metaKey || event.altKey) return;
  const arrow = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
  const id = { "+": "zoom-in", "=": "zoom-in", "-": "zoom-out", 0: "zoom-fit", Escape: "close" }[event.key];
  if (arrow && event.target.type === "range") return;
  if (arrow && event.shiftKey) pan(80 * arrow[0], 80 * arrow[1]);
  else if (arrow?.[0]) step(arrow[0]);
  else if (id) actions[id]();
  else if (event.key.toLowerCase() === "o") toggleOutlines();
  else return;
  event.preventDefault();
});
viewer.addEventListener("cancel", actions.close);

const pointers = new Map();
stage.addEventListener("pointerdown", (event) => {
  stage.setPointerCapture(event.pointerId);
  pointers.set(event.pointerId, event);
});
stage.addEventListener("pointermove", (event) => {
  const before = pointers.get(event.pointerId);
  if (!before) return;
  const other = [...pointers.values()].find((pointer) => pointer !== before);
  const apart = (pointer) => Math.hypot(pointer.clientX - other.clientX, pointer.clientY - other.clientY) || 1;
  if (other) zoomBy(apart(event) / apart(before), other);
  else pan(before.clientX - event.clientX, before.clientY - event.clientY);
  pointers.set(event.pointerId, event);
});
stage.addEventListener("lostpointercapture", (event) => pointers.delete(event.pointerId));
stage.addEventListener("dblclick", (event) => zoomBy(ZOOM_STEP ** 2, event));
stage.addEventListener("wheel", (event) => {
  event.preventDefault();
  zoomBy(ZOOM_STEP ** Math.max(Math.min(-event.deltaY / 100, 1), -1), event);
}, { passive: false });

listeners.push(() => {
  const [item, before] = [caseById.get(state.get("case")), opened];
  if (item) {
    if (item !== before) openCase(item);
    showScan?.();
    const index = matches.indexOf(item);
    byId("position").textContent = index < 0 ? "not among the matches" : `${index + 1} of ${matches.length}`;
    byId("previous").setAttribute("aria-disabled", index <= 0);
    byId("next").setAttribute("aria-disabled", index === matches.length - 1);
  } else if (before) {
    opened = null;
    viewer.close();
    if (isInGallery() && matches.includes(before)) focusTile(matches.indexOf(before));
  }
});
