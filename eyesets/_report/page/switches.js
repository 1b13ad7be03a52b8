// Which masks and points are shown. "hide" lists the unticked ones, and "bare" hides them all.
import { data } from "cases.js";
import { html, on } from "elements.js";
import { adjust, state, watch } from "state.js";

const unticked = () => state.getAll("hide");
const choice = () => [JSON.stringify(unticked()), state.has("bare")];

export const toggleAll = () => adjust({ bare: state.has("bare") ? null : "yes" });

function showOrHide(layer) {
  const isUnticked = JSON.parse(layer.dataset.switches).some((name) => unticked().includes(name));
  layer.toggleAttribute("hidden", isUnticked || state.has("bare"));
  return layer;
}

/** Makes an element show only while all these switches are ticked. */
export function switched(layer, names) {
  layer.dataset.switches = JSON.stringify(names);
  return showOrHide(layer);
}

function checkboxOf({ name, title, colour }) {
  const box = on(html("input", { type: "checkbox" }), "change", () => {
    const others = unticked().filter((other) => other !== name);
    adjust({ hide: box.checked ? others : [...others, name], bare: null });
  });
  const kind = name === ":predicted" ? "dashed" : name === ":agreed" || data.isOct ? "filled" : "";
  const label = html(
    "label",
    { class: "layer" },
    box,
    html("i", { class: kind, style: `color:${colour}` }),
    title,
  );
  watch(choice, (_, isBare) => {
    box.checked = !unticked().includes(name);
    label.classList.toggle("off", isBare);
  });
  return label;
}

export const checkboxes = () => data.switches.map(checkboxOf);

watch(choice, () => document.querySelectorAll("[data-switches]").forEach(showOrHide));
