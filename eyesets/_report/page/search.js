// The search box. Typing shows the ids that contain the text, and Enter prefers a whole id.
import { caseById, cases, ids, patients } from "cases.js";
import { folded, meeting } from "conditions.js";
import { byId, filled, on, refill, scrollToSection } from "elements.js";
import { caseLink, opening, wholeCountLink } from "links.js";
import { matches } from "selection.js";
import { adjust, change, state, watch } from "state.js";
import { counted } from "text.js";

const box = byId("search");
const title = patients.some((patient) => patient !== null)
  ? "Search by id or patient"
  : "Search by id";
filled(box, { placeholder: title, "aria-label": title });

const plain = (name) => folded(name).replace(/^0+(?=\d)/, "");

/** Returns the name that equals the text, or else the only one that differs in case or zeros. */
function wholeName(text) {
  const [names, wanted] = [
    [...ids, ...patients].filter((name) => name !== null).map(String),
    plain(text),
  ];
  const alike = [...new Set(names.filter((name) => plain(name) === wanted))];
  return alike.includes(text) ? text : alike.length === 1 ? alike[0] : null;
}

const casesOfThePatient = (name) => cases.filter((item) => String(patients[item] ?? "") === name);

/** A name may be one case's id and another case's patient. Then the reader has to choose. */
const hasTwoMeanings = (name) =>
  caseById.has(name) &&
  casesOfThePatient(name).length > 0 &&
  String(patients[caseById.get(name)]) !== name;

function openWhatIsNamed(text) {
  const name = wholeName(text);
  const ofThePatient = name === null ? [] : casesOfThePatient(name);
  if (ofThePatient.length) adjust({ search: null, named: name });
  const item = caseById.get(name) ?? matches()[0] ?? ofThePatient[0];
  if (item !== undefined && !hasTwoMeanings(name)) change(opening(item));
}

function choiceBetweenMeanings(name) {
  const count = counted(casesOfThePatient(name).length, "case");
  return [
    `"${name}" is the id of a case, and of another patient. Open `,
    caseLink(caseById.get(name), `the case ${name}`),
    ", or show ",
    wholeCountLink(`the ${count} of the patient ${name}`, [["is:patient_id", name]]),
    ".",
  ];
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
watch(
  () => [state.get("named")],
  (name) => {
    byId("two-meanings").hidden = !hasTwoMeanings(name);
    refill(byId("two-meanings"), hasTwoMeanings(name) && choiceBetweenMeanings(name));
  },
);
