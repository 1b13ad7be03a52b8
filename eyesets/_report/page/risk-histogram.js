// The histogram of a label's risks, with its threshold and the mistakes that follow from it.
import { HIGH, RED, TOP, WIDTH, line, text } from "drawing.js";
import { html, refill } from "elements.js";
import { figureOf } from "figure.js";
import { histogramOf } from "histogram.js";
import { FALSE_NEGATIVE, FALSE_POSITIVE, riskRows, titled } from "labels.js";
import { ratesAt } from "metrics.js";
import { watch } from "state.js";
import { capitalised, counted, fixed } from "text.js";
import { outcomeLink, thresholdControls } from "threshold.js";

function figure({ label, field, colouring, chosen, scored, base }, items, threshold) {
  const options = { conditions: scored, base, ends: label.ends };
  const { parts, xOf } = histogramOf(field, items, colouring, options);
  const dashed = { class: "threshold", "stroke-dasharray": "4 2" };
  const cut = line(`M${xOf(threshold)} ${TOP - 4}v${HIGH + 4}`, RED, dashed);
  const named = (y) => text(WIDTH / 2, y + 4, "middle", `Threshold ${threshold}`, { fill: RED });
  const [note, legend] = [colouring.keyOnThePage(), [...colouring.legendToSave(), named]];
  return figureOf({ title: titled(label, "risks"), note, legend, chosen }, parts, cut);
}

function ratesInWords({ label, base }, items, threshold) {
  const rates = Object.entries(ratesAt(threshold, riskRows(label, items)));
  const words = capitalised(rates.map(([name, rate]) => `${name} ${fixed(rate)}`).join(", "));
  const link = (outcome) => outcomeLink(label, outcome, items, counted, base);
  return [words, "; ", link(FALSE_NEGATIVE), " and ", link(FALSE_POSITIVE), "."];
}

export function riskHistogram(risks) {
  const [plot, rates] = [html("div"), html("small", { class: "rates" })];
  const { slider, box } = thresholdControls(risks.label, titled(risks.label, "threshold"));
  const exactly = html("small", {}, "Positive at or above ", box);
  const element = html("div", { class: "risks" }, plot, slider, exactly, rates);
  watch(
    () => [risks.items(), risks.label.threshold()],
    (items, threshold) => {
      element.hidden = !items;
      refill(plot, items && figure(risks, items, threshold));
      refill(rates, items && ratesInWords(risks, items, threshold));
    },
  );
  return element;
}
