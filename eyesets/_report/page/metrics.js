// The metrics of `eyesets score`, for any of the cases. Each statistic takes a row for each case,
// such as [truth, risk], and returns NaN where it is undefined.
import { column } from "cases.js";
import { clamped, endsOf, meanOf, sum } from "numbers.js";

export const isPositive = ([truth]) => truth === 1;
const isDefined = (number) => !Number.isNaN(number);
const meanOfDefined = (numbers) => meanOf(numbers.filter(isDefined), Number);
const distinct = (numbers) => [...new Set(numbers)];
const sigmoid = (logit) => 1 / (1 + Math.exp(-logit));
const byFallingRisk = (rows) => [...rows].sort((a, b) => b[1] - a[1]);

/** Returns a map from each risk, highest first, to its false and true positive rates. */
export function rocCorners(rows) {
  const positives = rows.filter(isPositive).length;
  const corners = new Map([[Infinity, [0, 0]]]);
  let hits = 0;
  for (const [index, [truth, risk]] of byFallingRisk(rows).entries()) {
    hits += truth;
    corners.set(risk, [(index + 1 - hits) / (rows.length - positives), hits / positives]);
  }
  return corners;
}

function rocSteps(rows) {
  const corners = [...rocCorners(rows).values()];
  return corners.slice(1).map((end, n) => [corners[n], end]);
}

export const auc = (rows) =>
  rows.length
    ? sum(rocSteps(rows).map(([[x0, y0], [x1, y1]]) => ((x1 - x0) * (y0 + y1)) / 2))
    : NaN;

function averagePrecision(rows) {
  const precisions = new Map();
  let hits = 0;
  for (const [index, [truth, risk]] of byFallingRisk(rows).entries()) {
    hits += truth;
    precisions.set(risk, hits / (index + 1));
  }
  return meanOf(rows.filter(isPositive), ([, risk]) => precisions.get(risk));
}

function sensitivityAtSpecificity85(rows) {
  const [[x0, y0], [x1, y1]] = rocSteps(rows).find(([, [x]]) => !(x <= 1 - 0.85));
  return y0 + ((y1 - y0) * (1 - 0.85 - x0)) / (x1 - x0);
}

const logitsOf = (rows) =>
  rows.map(([, risk]) => clamped(risk, 1e-7, 1 - 1e-7)).map((risk) => Math.log(risk / (1 - risk)));

/** Finds, by bisection, the shift of the logits that makes the mean risk the share of positives. */
function calibrationIntercept(rows) {
  const [logits, positives] = [logitsOf(rows), rows.filter(isPositive).length];
  let shift = 0;
  for (let step = 25; step > 1e-7; step /= 2) {
    shift += sum(logits.map((logit) => sigmoid(shift + logit))) < positives ? step : -step;
  }
  return positives > 0 && positives < rows.length ? shift : NaN;
}

/** Fits a logistic regression of the truth on the logits by Newton's method. */
function calibrationSlope(rows) {
  const logits = logitsOf(rows);
  const endsIn = (truth) => endsOf(logits.filter((_, n) => rows[n][0] === truth));
  const [negative, positive] = [0, 1].map(endsIn);
  if (negative[1] <= positive[0] || positive[1] <= negative[0]) return NaN;
  let [intercept, slope] = [0, 0];
  for (let step = 0; step < 50; step++) {
    const fitted = logits.map((logit) => sigmoid(intercept + slope * logit));
    const moment = (power, weight) => sum(logits.map((logit, n) => logit ** power * weight(n)));
    const [a, b, c] = [0, 1, 2].map((power) => moment(power, (n) => fitted[n] * (1 - fitted[n])));
    const [u, v] = [0, 1].map((power) => moment(power, (n) => rows[n][0] - fitted[n]));
    const moves = [c * u - b * v, a * v - b * u].map((part) => part / (a * c - b * b));
    [intercept, slope] = [intercept + moves[0], slope + moves[1]];
    if (moves.every((move) => Math.abs(move) < 1e-5)) return slope;
  }
  return NaN;
}

function kappa(rows) {
  if (rows.every(([truth]) => truth === rows[0][0])) return NaN;
  const [truths, guesses] = [0, 1].map((side) => meanOf(rows, (row) => row[side]));
  const byChance = meanOf(rows, ([a, b]) => a * a + b * b) - 2 * truths * guesses;
  return 1 - meanOf(rows, ([a, b]) => (a - b) ** 2) / byChance;
}

const f1 = (rows) => (2 * meanOf(rows, ([a, b]) => a * b)) / meanOf(rows, ([a, b]) => a + b);

function classSensitivity(rows, { number }) {
  const members = rows.filter(([truth]) => truth === number);
  return meanOf(members, ([, guess]) => guess === number);
}

function balancedAccuracy(rows) {
  const classes = distinct(rows.map(([truth]) => truth));
  return meanOf(classes, (number) => classSensitivity(rows, { number }));
}

function macroF1(rows) {
  const against = (number) => rows.map((row) => row.map((each) => Number(each === number)));
  return meanOf(distinct(rows.flat()), (number) => f1(against(number)));
}

function macroAuc(rows) {
  const against = (number) => rows.map((row) => [Number(row[0] === number), row[number + 1]]);
  return meanOfDefined(rows[0].slice(1).map((_, number) => auc(against(number))));
}

/** Each row has the truth and the risk of one label after another. */
function meanOverLabels(rows, { each }) {
  const starts = [...rows[0].keys()].filter((n) => n % 2 === 0);
  const pairsAt = (n) =>
    rows.map((row) => row.slice(n, n + 2)).filter(([truth]) => isDefined(truth));
  return meanOfDefined(starts.map((n) => STATISTICS[each.statistic](pairsAt(n))));
}

const meanOfMeans = (rows) =>
  meanOfDefined(rows[0].map((_, n) => meanOfDefined(rows.map((row) => row[n]))));

const STATISTICS = {
  accuracy: (rows) => meanOf(rows, ([truth, guess]) => truth === Math.round(guess)),
  auc,
  average_precision: averagePrecision,
  balanced_accuracy: balancedAccuracy,
  brier: (rows) => meanOf(rows, ([truth, risk]) => (truth - risk) ** 2),
  calibration_intercept: calibrationIntercept,
  calibration_slope: calibrationSlope,
  class_sensitivity: classSensitivity,
  f1,
  kappa,
  macro_auc: macroAuc,
  macro_f1: macroF1,
  mean: (rows) => meanOf(rows, ([value]) => value),
  mean_of_means: meanOfMeans,
  mean_over_labels: meanOverLabels,
  sensitivity_at_specificity_85: sensitivityAtSpecificity85,
};

/** Some metrics need more than the page holds, such as every pixel. */
export const canCompute = (metric) => Object.hasOwn(STATISTICS, metric.statistic);

/** Returns a test of whether a case counts. In a mean over layers or labels, one is enough. */
export function countsIn({ statistic, keys }) {
  const columns = keys.map(column);
  const knownIn = (item) => (values) => values[item] !== null;
  if (statistic === "mean_of_means") return (item) => columns.some(knownIn(item));
  if (statistic !== "mean_over_labels") return (item) => columns.every(knownIn(item));
  const truths = columns.filter((_, n) => n % 2 === 0);
  return (item) => truths.some(knownIn(item));
}

export function scoreOf(metric, items) {
  const columns = metric.keys.map(column);
  const rowOf = (item) => columns.map((values) => Number(values[item] ?? NaN));
  const rows = items.filter(countsIn(metric)).map(rowOf);
  return { value: rows.length ? STATISTICS[metric.statistic](rows, metric) : NaN, n: rows.length };
}

export function ratesAt(threshold, rows) {
  const isRight = ([truth, risk]) => Number(risk >= threshold) === truth;
  const among = (test) => meanOf(rows.filter(test), isRight);
  return {
    sensitivity: among(isPositive),
    specificity: among((row) => !isPositive(row)),
    ppv: among(([, risk]) => risk >= threshold),
    npv: among(([, risk]) => risk < threshold),
  };
}
