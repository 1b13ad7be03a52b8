// The table of scores and the plots of the predicted labels, which follow the filters.
import { calibrationPlot } from "calibration.js";
import { cases, data } from "cases.js";
import { meeting } from "conditions.js";
import { byId, html, isInGallery, refill, scrollToSection, tableOf } from "elements.js";
import { fieldByKey } from "fields.js";
import { isInView, nameOf, predictedLabels, riskLabels } from "labels.js";
import { countLink, wholeCountLink } from "links.js";
import { matrixPlot } from "matrix.js";
import { canCompute, scoreOf } from "metrics.js";
import { riskHistogram } from "risk-histogram.js";
import { risksOf } from "risks.js";
import { rocPlot } from "roc.js";
import { conditions, matches } from "selection.js";
import { cached, state, watch } from "state.js";
import { fixed } from "text.js";
import { thresholdControls } from "threshold.js";

const METRICS_IN_THE_BAR = 2;

export const metricsInView = cached(
  () => data.scores.metrics.map((metric) => isInView(metric.label)),
  (...areInView) => data.scores.metrics.filter((_, n) => areInView[n]),
);

/** Returns a score as `eyesets score` prints it. Its n is a link if the page knows those cases. */
function storedCell(metric, { title, cells }) {
  if (!Object.hasOwn(cells, metric.name)) return "-";
  const { value, low, high, n, isRough } = cells[metric.name];
  const chosen = [canCompute(metric) ? ["metric", metric.name] : ["in", "predicted"]];
  if (data.leakFilters.includes(title)) chosen.push(["in", title]);
  const count = meeting(chosen, cases).length === n ? wholeCountLink(`n=${n}`, chosen) : `n=${n}`;
  return [`${fixed(value)} (${fixed(low)} to ${fixed(high)}, `, count, isRough ? ")*" : ")"];
}

const storedCells = cached(
  () => [metricsInView()],
  (metrics) =>
    metrics.map((metric) => data.scores.table.map((column) => storedCell(metric, column))),
);

function filteredCell(metric, score) {
  if (!Object.hasOwn(data.scores.table[0].cells, metric.name)) return "-";
  if (!score) return "not available with a filter";
  const count = score.n ? countLink(`n=${score.n}`, [["metric", metric.name]]) : "n=0";
  return [`${fixed(score.value)} (`, count, ")"];
}

function drawTable(metrics, items) {
  const isFiltered = conditions().length > 0;
  const [whole] = data.scores.table;
  const scores = metrics.map((metric) =>
    isFiltered ? canCompute(metric) && scoreOf(metric, items) : whole.cells[metric.name],
  );
  const defined = metrics
    .map(({ name }, n) => [name, scores[n]?.value])
    .filter(([, value]) => Number.isFinite(value));
  byId("headline").textContent = defined
    .slice(0, METRICS_IN_THE_BAR)
    .map(([name, value]) => `${name} ${fixed(value)}`)
    .join(", ");
  byId("filter-note").hidden = !isFiltered;
  const headers = ["metric", ...data.scores.table.map(({ title }) => title)];
  const rows = metrics.map(({ name }, n) => [name, ...storedCells()[n]]);
  if (isFiltered) {
    headers.splice(1, 1, "filtered cases", `all cases: ${whole.title}`);
    const strong = (cell) => html("b", { class: "filtered" }, cell);
    rows.forEach((row, n) => row.splice(1, 0, strong(filteredCell(metrics[n], scores[n]))));
  }
  refill(byId("score-table"), tableOf(headers, rows, { class: "stacked" }));
}

/** While the gallery lists a label's mistakes, the bar has that label's threshold too. */
function addThresholdToTheBar(label) {
  const keepTheGallery = () => isInGallery() && scrollToSection("gallery");
  const name = `Cut for the list of ${nameOf(label)}`;
  const { slider, box } = thresholdControls(label, name, keepTheGallery);
  const element = html("span", {}, `${label.prefix}threshold`, slider, box);
  watch(
    () => [state.has(`is:${label.outcome.key}`)],
    (isListed) => (isListed ? byId("thresholds").append(element) : element.remove()),
  );
}

export function showScores() {
  if (data.scores.table.length) watch(() => [metricsInView(), matches()], drawTable);
  for (const label of predictedLabels.filter(({ prediction }) => fieldByKey.has(prediction))) {
    const risks = label.sides && risksOf(label);
    byId("label-plot").append(risks ? rocPlot(risks) : matrixPlot(label));
    if (risks) byId("risk-plots").append(riskHistogram(risks));
    if (label.hasProbabilities) byId("risk-plots").append(calibrationPlot(risks));
  }
  riskLabels.forEach(addThresholdToTheBar);
}
