// The bar's drop-down filters, its order, and a button for each condition that removes it.
import { cases, data } from "cases.js";
import { is, meaningOf } from "conditions.js";
import {
  byId,
  filled,
  html,
  isInGallery,
  on,
  optionOf,
  refill,
  scrollToSection,
} from "elements.js";
import { choiceOf, fieldByKey, inOrder, isNumber, isResult, knownFields } from "fields.js";
import { hasManyLabels, labels, nameOf } from "labels.js";
import { withConditions } from "links.js";
import { conditions, hasAllPictures, matches, sortOrder, withoutConditions } from "selection.js";
import { change, changed, state, visit, watch } from "state.js";
import { checkboxes } from "switches.js";
import { capitalised, counted, thousands } from "text.js";

const [MOST_CHOICES, FEW_MEASUREMENTS] = [200, 12];
const isChosen = ([key, text]) => state.getAll(key).includes(text);

/** A reader who is looking at the scores stays there, to see them change. */
function filterTo(next) {
  const stays = data.scores && !isInGallery();
  visit(next);
  if (!stays) scrollToSection("gallery");
}

function without(dropped) {
  const next = changed({});
  for (const [key, text] of dropped) {
    const others = next.getAll(key).filter((other) => other !== text);
    next.delete(key);
    for (const other of others) next.append(key, other);
  }
  return next;
}

function labelled(title, control) {
  control.id ||= `filter-${byId("filters").children.length}`;
  const label = html("label", { for: control.id }, capitalised(title));
  byId("filters").append(html("span", {}, label, control));
}

/** Each choice is a title and a condition. With `addsUp`, a choice joins the earlier ones. */
function addDropDown(title, choices, { id = "", addsUp = false } = {}) {
  const options = choices.map(([words]) => optionOf(words, words));
  const select = html("select", { id }, optionOf("", addsUp ? "choose" : "all"), options);
  const offered = choices.map(([, condition]) => condition);
  on(select, "change", () => {
    const condition = offered[select.selectedIndex - 1];
    filterTo(withConditions(condition ? [condition] : [], addsUp ? state : without(offered)));
  });
  watch(
    () => [state],
    () => (select.selectedIndex = addsUp ? 0 : offered.findIndex(isChosen) + 1),
  );
  labelled(title, select);
}

/** A drop-down of thousands of values would be slow, and of no use. */
function addTextBox(field) {
  const box = html("input", { type: "text", placeholder: "whole value" });
  const key = `is:${field.key}`;
  on(box, "change", () => filterTo(changed({ [key]: box.value.trim() || null })));
  watch(
    () => [state.get(key)],
    (text) => (box.value = text ?? ""),
  );
  labelled(field.title, box);
}

function addFieldFilter(field, id) {
  if (isNumber(field) && (field.kind !== "number" || field.unit)) return;
  // Another threshold gives other outcomes, so a result offers all its classes.
  const values = new Set([...field.values, ...(isResult(field) ? field.classes.keys() : [])]);
  // A measurement has too many values, but whole numbers may be codes.
  const areWhole = [...values].every((value) => Number.isInteger(value ?? 0));
  const areFew = values.size <= Math.min(FEW_MEASUREMENTS, cases.length / 2);
  if (isNumber(field) && !(field.spans || areWhole || areFew)) return;
  if (values.size > MOST_CHOICES) addTextBox(field);
  else if (values.size > 1 || id) {
    const choices = inOrder(values).map((value) => [choiceOf(field, value), is(field, value)]);
    addDropDown(field.title, choices, { id });
  }
}

const choicesOfKind = (kind, texts) => texts.map((text) => [text, [kind, text]]);

function addFilters() {
  const split = fieldByKey.get(":split");
  const splits = data.splits.map((name) => [name, is(split, name)]);
  addDropDown("split", splits, { id: "split" });
  const findings = hasManyLabels ? labels.filter((label) => label.isFinding) : [];
  const [first] = labels.filter((label) => !findings.includes(label));
  if (first) addFieldFilter(fieldByKey.get(first.key), "label");
  if (findings.length) {
    const choicesOf = (word, value) =>
      findings.map((label) => [`${word} ${nameOf(label)}`, is(fieldByKey.get(label.key), value)]);
    addDropDown("finding", [...choicesOf("with", 1), ...choicesOf("without", 0)], { addsUp: true });
  }
  const masks = data.masks.flatMap((name) => [`with ${name}`, `without ${name}`]);
  if (masks.length) addDropDown("mask", choicesOfKind("mask", masks), { id: "mask" });
  addDropDown("leaks", choicesOfKind("in", data.leakFilters));
  const done = new Set([split, first, ...findings].map((each) => each?.key));
  for (const field of knownFields) {
    if (!done.has(field.key) && !(hasManyLabels && isResult(field))) addFieldFilter(field);
  }
  byId("filters").append(...checkboxes());
}

function addOrders() {
  const ordersOf = ({ key, title }) => [
    optionOf(`-${key}`, key === ":mistake" ? "Worst prediction first" : `Largest ${title}`),
    optionOf(`+${key}`, key === ":mistake" ? "Best prediction first" : `Smallest ${title}`),
  ];
  filled(
    byId("sort"),
    {},
    !hasAllPictures && optionOf("pictures", "Cases with pictures first"),
    optionOf("", "In the build's order"),
    knownFields.filter(isNumber).map(ordersOf),
  );
  on(byId("sort"), "change", ({ target }) => {
    change({ sort: target.value });
    scrollToSection("gallery");
  });
  watch(
    () => [sortOrder()],
    (order) => (byId("sort").value = order),
  );
}

function chipOf(condition) {
  const { words } = meaningOf(condition);
  const chip = html("button", { class: "chip", title: "Remove this filter" }, `${words} ×`);
  return words && on(chip, "click", () => filterTo(without([condition])));
}

addFilters();
addOrders();
for (const button of [byId("clear"), byId("empty").querySelector("button")]) {
  on(button, "click", () => filterTo(withoutConditions()));
}
on(byId("show-filters"), "click", ({ target }) => {
  target.setAttribute("aria-expanded", byId("bar").classList.toggle("open"));
});
watch(
  () => [matches()],
  (items) => {
    refill(byId("chips"), conditions().map(chipOf));
    byId("clear").hidden = !conditions().length;
    byId("shown").value = `${thousands(items.length)} of ${counted(cases.length, "case")}`;
  },
);
