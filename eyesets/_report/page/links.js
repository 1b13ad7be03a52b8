// Links that open a case, or the cases behind a count.
import { ids } from "cases.js";
import { html, on, scrollToSection } from "elements.js";
import { withoutConditions } from "selection.js";
import { addressOf, changed, state, visit, watch } from "state.js";

const targets = new WeakMap();

/** `target()` returns the state to show. The href follows it, so the link works in a new tab. */
function linking(link, target, afterwards) {
  targets.set(link, target);
  link.setAttribute("href", addressOf(target()));
  return on(link, "click", (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    visit(target());
    afterwards?.();
  });
}

/** Returns the changes that open a case as a whole. Null closes the open case. */
export const opening = (item) => ({ case: ids[item] ?? null, scan: null, large: null, zoom: null });

export const caseLink = (item, ...children) =>
  linking(html("a", { "data-id": ids[item] }, children), () => changed(opening(item)));

export function withConditions(conditions, base = state) {
  const next = changed({}, base);
  for (const [key, text] of conditions)
    if (!next.getAll(key).includes(text)) next.append(key, text);
  return next;
}

/**
 * Makes a link open the cases that it counts. It adds its conditions to those of `base()`, and
 * never replaces one. So a count of the matching cases stays true under any filter.
 */
export function counting(link, conditions, base = () => state) {
  const target = () => withConditions(conditions, changed(opening(null), base()));
  return linking(link, target, () => scrollToSection("gallery"));
}

export const countLink = (words, conditions, base) =>
  counting(html("a", {}, words), conditions, base);

/** Returns a link for a count of the whole build, which drops the view's filters. */
export const wholeCountLink = (words, conditions) =>
  countLink(words, conditions, withoutConditions);

for (const link of document.querySelectorAll("a[data-conditions]")) {
  counting(link, JSON.parse(link.dataset.conditions), withoutConditions);
}

watch(
  () => [String(changed(opening(null)))],
  () => {
    for (const link of document.querySelectorAll("a")) {
      if (targets.has(link)) link.setAttribute("href", addressOf(targets.get(link)()));
    }
  },
);
