// The controls of a label's threshold, and the counts of mistakes that follow it.
import { is } from "conditions.js";
import { html, on } from "elements.js";
import { OUTCOMES } from "labels.js";
import { countLink } from "links.js";
import { adjust, watch } from "state.js";

const STEPS = 200;

/** The controls stay in place while all else is drawn again, so that a drag is not cut short. */
export function thresholdControls(label, name, afterwards) {
  const [low, high] = label.ends;
  const slider = html("input", {
    type: "range",
    min: low,
    max: high,
    step: (high - low) / STEPS,
    "aria-label": name,
  });
  const box = html("input", { type: "number", step: "any", "aria-label": "Exact value" });
  for (const input of [slider, box]) {
    on(input, "input", () => {
      if (!input.value) return;
      adjust({ [label.thresholdKey]: input.value });
      afterwards?.();
    });
  }
  watch(
    () => [label.threshold()],
    (threshold) => {
      for (const input of [slider, box])
        if (input.valueAsNumber !== threshold) input.value = threshold;
    },
  );
  return { slider, box };
}

/** `inWords` gives the link's text for a count. A count of 0 is no link. */
export function outcomeLink(label, outcome, items, inWords, base) {
  const { values } = label.outcome;
  const count = items.filter((item) => values[item] === outcome).length;
  const words = inWords(count, OUTCOMES[outcome]);
  return count ? countLink(words, [is(label.outcome, outcome)], base) : words;
}
