// The sliders through a volume: one whose B-scans are cases, or one that lies beside a photograph.
import { column, ids, volumeOf } from "cases.js";
import { is } from "conditions.js";
import { byId, html, on, refill, svg } from "elements.js";
import { fieldByKey } from "fields.js";
import { wholeCountLink } from "links.js";
import { adjust, state } from "state.js";
import { counted } from "text.js";

/** This slider lies outside the details, because those are replaced while it is dragged. */
export function showPlaceInVolume(item) {
  const [scans, slider] = [volumeOf(item), byId("slice")];
  byId("in-volume").hidden = !scans;
  if (!scans) return;
  Object.assign(slider, { max: scans.length - 1, value: scans.indexOf(item) });
  slider.oninput = () => adjust({ case: ids[scans[slider.value]] });
  const name = column("volume_id")[item];
  const words = `${counted(scans.length, "B-scan")} in volume ${name}`;
  const link = wholeCountLink(words, [is(fieldByKey.get("volume_id"), name)]);
  refill(byId("in-volume").querySelector("small"), "One of ", link, ".");
}

/** Returns the slider's `figure`, a `large` picture for the stage, and `update` for a new state. */
export function pairedVolume({ scans, scanCount, scanSize, enFace, scale }) {
  const [image, caption, marker, button] = [
    html("img", { id: "scan" }),
    html("small"),
    html("i"),
    html("button"),
  ];
  const slider = html("input", {
    type: "range",
    min: 0,
    max: scans.length - 1,
    "aria-label": "B-scan",
  });
  const largeImage = svg("image", { ...scanSize, preserveAspectRatio: "none" });

  function update() {
    const away = scans.map(({ number }) => Math.abs(number - state.get("scan")));
    slider.value = state.has("scan")
      ? Math.max(away.indexOf(Math.min(...away)), 0)
      : scans.length >> 1;
    const { number, picture } = scans[slider.value];
    Object.assign(image, { src: picture, alt: `B-scan ${number}` });
    largeImage.setAttribute("href", picture);
    const part = scans.length < scanCount ? `, of which this page has ${scans.length}` : "";
    caption.textContent = `B-scan ${number} (0 to ${scanCount - 1}${part}). ${scale}`;
    marker.style.top = `${(100 * (number + 0.5)) / scanCount}%`;
    button.textContent = state.has("large") ? "Show the photograph" : "Enlarge";
  }

  const chosen = () => ({ scan: scans[slider.value].number });
  const toggle = () =>
    adjust({ ...chosen(), large: state.has("large") ? null : "scan", zoom: null });
  on(slider, "input", () => adjust(chosen()));
  for (const element of [image, button]) on(element, "click", toggle);
  const front = html(
    "div",
    { id: "en-face" },
    html("img", { src: enFace, alt: "en face" }),
    marker,
  );
  return {
    figure: html(
      "figure",
      { id: "volume" },
      image,
      front,
      html("div", {}, slider, caption, button),
    ),
    large: svg("svg", { class: "picture", role: "img", "aria-label": "Enlarged scan" }, largeImage),
    update,
  };
}
