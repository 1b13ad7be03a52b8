// Draws a case's picture with its masks and points, as an SVG in the picture's own pixels.
import { column, data, ids } from "cases.js";
import { html, svg } from "elements.js";
import { switched } from "switches.js";
import { capitalised } from "text.js";

const sizeOf = (item) => ({ width: column("width")[item], height: column("height")[item] });

/** Returns the size at which a picture is drawn. A B-scan's pixels need not be square. */
export function frameOf(item, pictures) {
  const { width, height } = sizeOf(item);
  return { width, height: pictures?.height ?? height };
}

const imageOf = (href, place) => svg("image", { href, ...place, preserveAspectRatio: "none" });

/** `closeUp` chooses a part of the picture. With `isSmall`, small copies do where there are any. */
export function pictureOf(item, pictures, { closeUp, isSmall } = {}) {
  if (!pictures) return html("div", { class: "picture missing" }, "Picture left out");
  const [size, frame] = [sizeOf(item), frameOf(item, pictures)];
  const stretch = frame.height / size.height;
  const [x, y, width, height] = closeUp?.box ?? [0, 0, frame.width, frame.height];
  const photograph = closeUp?.picture
    ? imageOf(closeUp.picture, { x, y, width, height })
    : imageOf((isSmall && pictures.small) || pictures.photograph, size);
  const tintOf = (layer) =>
    asLayer(imageOf((isSmall && layer.small) || layer.picture, size), layer);
  const inStyle = (style) => pictures.layers.filter((layer) => layer.style === style);
  // The opacity is set on the whole group, so that the tints' colours do not mix.
  const tints = svg("g", { class: "tints" }, inStyle("tint").map(tintOf));
  const outlines = svg("g", { class: "outlines" }, inStyle("outline").map(strokeOf));
  const layers = [photograph, inStyle("area").map(areaOf), tints, outlines];
  const name = `${capitalised(data.noun)} ${ids[item]}`;
  return svg(
    "svg",
    { class: "picture", viewBox: `${x} ${y} ${width} ${height}`, role: "img", "aria-label": name },
    svg("g", { transform: `scale(1 ${stretch})` }, layers),
    data.points.map((point) => pointOf(item, point, frame, stretch)),
  );
}

function asLayer(element, { switches }) {
  element.dataset.layer = switches[0];
  element.classList.toggle("predicted", switches.includes(":predicted"));
  return switched(element, switches);
}

const areaOf = (layer) =>
  asLayer(svg("path", { d: layer.path, class: "area", fill: layer.colour }), layer);

/** A dark edge keeps a light line visible on the bright disc. */
function strokeOf(layer) {
  if (!layer.path) return null;
  const edge = svg("path", { d: layer.path, class: "edge" });
  return [edge, asLayer(svg("path", { d: layer.path, stroke: layer.colour }), layer)];
}

/** The true point is a cross. The predicted one is a ring, with a line to the truth. */
function pointOf(item, name, frame, stretch) {
  const arm = Math.max(frame.width, frame.height) / 50;
  // A point's coordinates refer to pixel centres, but SVG counts from pixel corners.
  const placeIn = (...keys) => {
    const [x, y] = keys.map((key) => column(key)[item]);
    return x !== null && `${x + 0.5} ${(y + 0.5) * stretch}`;
  };
  const truth = placeIn(`${name}_x`, `${name}_y`);
  const guess = placeIn(`:${name}_x_pred`, `:${name}_y_pred`);
  const cross = `M${truth}m${-arm} 0h${2 * arm}m${-arm} ${-arm}v${2 * arm}`;
  const halves = [2 * arm, -2 * arm].map((across) => `a${arm} ${arm} 0 1 0 ${across} 0`);
  const ring = `M${guess}m${-arm} 0${halves.join("")}${truth ? `M${truth}L${guess}` : ""}`;
  return [
    truth && strokeOf({ path: cross, colour: "#fff", switches: [name] }),
    guess && strokeOf({ path: ring, colour: "#fff", switches: [name, ":predicted"] }),
  ];
}
