// The open case's large picture. Zooming and panning change the address, and so its viewBox.
import { byId, on } from "elements.js";
import { clamped } from "numbers.js";
import { adjust, state } from "state.js";

export const ZOOM_STEP = 1.5;
const MOST_ZOOM = 32;
const stage = byId("stage");
let frame = null;

/** Returns the zoom, and the middle of the view as shares of the picture's width and height. */
function view() {
  const [zoom, x, y] = (state.get("zoom") ?? "").split("~").map(Number);
  if (!(zoom > 1 && Number.isFinite(x + y))) return { zoom: 1, x: 0.5, y: 0.5 };
  return { zoom: Math.min(zoom, MOST_ZOOM), x: clamped(x, 0, 1), y: clamped(y, 0, 1) };
}

export function showView() {
  const { zoom, x, y } = view();
  const [width, height] = [frame.width / zoom, frame.height / zoom];
  const box = [x * frame.width - width / 2, y * frame.height - height / 2, width, height];
  stage.firstChild.setAttribute("viewBox", box.join(" "));
  byId("zoom").textContent = `${zoom.toFixed(1)}×`;
}

export function putOnStage(picture, size, clarity) {
  stage.replaceChildren(picture);
  byId("clarity").textContent = clarity ?? "";
  frame = size;
  showView();
}

/** Sets the zoom, and moves the middle by some pixels of the screen at the present zoom. */
function move(zoom, dx, dy) {
  const [{ width, height }, now] = [stage.getBoundingClientRect(), view()];
  const scale = Math.max(frame.width / width, frame.height / height) / now.zoom;
  const middle = [now.x + (dx * scale) / frame.width, now.y + (dy * scale) / frame.height];
  const numbers = [zoom, ...middle.map((share) => clamped(share, 0, 1))];
  adjust({ zoom: zoom > 1 ? numbers.map((number) => Number(number.toFixed(5))).join("~") : null });
}

export const fit = () => move(1, 0, 0);
export const pan = (dx, dy) => move(view().zoom, dx, dy);

/** Zooms so that the point under the pointer, or else the middle, stays in place. */
export function zoomBy(factor, pointer) {
  const zoom = clamped(view().zoom * factor, 1, MOST_ZOOM);
  const { left, top, width, height } = stage.getBoundingClientRect();
  const [dx, dy] = pointer
    ? [pointer.clientX - left - width / 2, pointer.clientY - top - height / 2]
    : [0, 0];
  const share = 1 - view().zoom / zoom;
  move(zoom, dx * share, dy * share);
}

const pointers = new Map();
on(stage, "pointerdown", (event) => {
  stage.setPointerCapture(event.pointerId);
  pointers.set(event.pointerId, event);
});
on(stage, "pointermove", (event) => {
  const before = pointers.get(event.pointerId);
  if (!before) return;
  const other = [...pointers.values()].find((pointer) => pointer !== before);
  const apart = ({ clientX, clientY }) =>
    Math.hypot(clientX - other.clientX, clientY - other.clientY) || 1;
  if (other) zoomBy(apart(event) / apart(before), other);
  else pan(before.clientX - event.clientX, before.clientY - event.clientY);
  pointers.set(event.pointerId, event);
});
on(stage, "lostpointercapture", (event) => pointers.delete(event.pointerId));
on(stage, "dblclick", (event) => zoomBy(ZOOM_STEP ** 2, event));
on(stage, "wheel", (event) => {
  event.preventDefault();
  zoomBy(ZOOM_STEP ** clamped(-event.deltaY / 100, -1, 1), event);
});
