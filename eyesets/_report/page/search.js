// The search box. Typing shows the ids that contain the text, and Enter prefers a whole id.
import { cases, ids, patients } from "cases.js";
import { folded, meeting } from "conditions.js";
import { byId, filled, on, scrollToSection } from "elements.js";
import { opening } from "links.js";
import { matches } from "selection.js";
import { adjust, change, state, watch } from "state.js";

const box = byId("search");
const title = patients.some((patient) => patient !== null)
  ? "Search by id or patient"
  : "Search by id";
filled(box, { placeholder: title, "aria-label": title });

/** Returns the names that equal the text. One that is spelt exactly so rules out the others. */
function wholeNames(names, text) {
  const wanted = folded(text);
  const found = [...new Set(names)]
    .filter((name) => name !== null && folded(name) === wanted)
    .map(String);
  return found.includes(text) ? [text] : found;
}

function openWhatIsNamed(text) {
  const names = wholeNames([...ids, ...patients], text);
  if (names.length !== 1) {
    if (!names.length && matches().length) change(opening(matches()[0]));
    return;
  }
  const named = meeting([["named", names[0]]], cases);
  const byItsId = named.find((item) => ids[item] === names[0]);
  // The text may be one case's id and another case's patient. Then the reader has to choose.
  const isClear =
    byItsId === undefined || named.every((item) => patients[item] === patients[byItsId]);
  const ofPatient = byItsId === undefined || named.length > 1;
  if (ofPatient) adjust({ search: null, named: names[0] });
  if (isClear) change(opening(byItsId ?? matches()[0] ?? named[0]));
}

on(box, "input", () => {
  (state.has("search") ? adjust : change)({ search: box.value || null, named: null });
  scrollToSection("gallery");
});
on(box, "keydown", (event) => {
  if (event.key !== "Enter" || event.isComposing) return;
  event.preventDefault();
  openWhatIsNamed(box.value.trim());
});
addEventListener("keydown", (event) => {
  if (event.key !== "/" || byId("viewer").open) return;
  if (event.target !== box && event.target.type === "text") return;
  const continuesAnId =
    event.target === box && meeting([["search", `${box.value}/`]], cases).length;
  if (continuesAnId) return;
  event.preventDefault();
  scrollToSection("gallery");
  box.focus();
  box.select();
});
watch(
  () => [state.get("search") ?? state.get("named") ?? ""],
  (text) => {
    if (box.value !== text) box.value = text;
  },
);
