// The metrics of `eyesets score`, computed for the cases that pass the filters. Each metric takes
// a row for each case, such as [truth, risk], and returns NaN where it is undefined.
const meanOf = (rows, term) => sum(rows.map(term)) / rows.length;
const isPositive = ([truth]) => truth === 1;

// Returns a map from each risk, highest first, to its false and true positive rates. Tied risks share one point.
function rocCorners(rows) {
  const positives = rows.filter(isPositive).length;
  const corners = new Map([[Infinity, [0, 0]]]);
  let hits = 0;
  [...rows].sort((a, b) => b[1] - a[1]).forEach(([truth, risk], index) => {
    hits += truth;
    corners.set(risk, [(index + 1 - hits) / (rows.length - positives), hits / positives]);
  });
  return corners;
}

const rocSteps = (rows) => [...rocCorners(rows).values()].map((end, n, all) => [all[n - 1], end]).slice(1);

const logitsOf = (rows) => rows.map(([, risk]) => Math.min(Math.max(risk, 1e-7), 1 - 1e-7)).map((risk) => Math.log(risk / (1 - risk)));

// Returns the number to add to each logit so that the mean risk is the share of positives, found by bisection.
function calibrationIntercept(rows) {
  const [logits, positives] = [logitsOf(rows), rows.filter(isPositive).length];
  let shift = 0;
  for (let step = 25; step > 1e-7; step /= 2) shift += sum(logits.map((x) => 1 / (1 + Math.exp(-shift - x)))) < positives ? step : -step;
  return positives > 0 && positives < rows.length ? shift : NaN;
}

// Returns the slope of a logistic regression of the truth on the logits, fitted by Newton's method.
function calibrationSlope(rows) {
  const logits = logitsOf(rows);
  const [low, high] = [0, 1].map((wanted) => ascending(logits.filter((_, n) => rows[n][0] === wanted)));
  let [intercept, slope] = [0, 0];
  for (let step = 0; step < 50 && low.at(-1) > high[0] && high.at(-1) > low[0]; step++) {
    const fitted = logits.map((x) => 1 / (1 + Math.exp(-intercept - slope * x)));
    const [a, b, c] = [0, 1, 2].map((power) => sum(logits.map((x, n) => x ** power * fitted[n] * (1 - fitted[n]))));
    const [u, v] = [0, 1].map((power) => sum(logits.map((x, n) => x ** power * (rows[n][0] - fitted[n]))));
    const moves = [c * u - b * v, a * v - b * u].map((part) => part / (a * c - b * b));
    [intercept, slope] = [intercept + moves[0], slope + moves[1]];
    if (moves.every((move) => Math.abs(move) < 1e-5)) return slope;
  }
  return NaN;
}

const meanOfDefined = (values) => meanOf(values.filter(Number.isFinite), (value) => value);
const classesIn = (numbers) => [...new Set(numbers)];

const STATISTICS = {
  mean: (rows) => meanOf(rows, ([value]) => value),
  mean_of_means: (rows) => meanOfDefined(rows[0].map((_, n) => meanOfDefined(rows.map((row) => row[n])))),
  accuracy: (rows) => meanOf(rows, ([truth, guess]) => truth === Math.round(guess)),
  auc: (rows) => sum(rocSteps(rows).map(([[x0, y0], [x1, y1]]) => ((x1 - x0) * (y0 + y1)) / 2)),
  sensitivity_at_specificity_85(rows) {
    const [[x0, y0], [x1, y1]] = rocSteps(rows).find(([, [x]]) => !(x <= 1 - 0.85));
    return y0 + ((y1 - y0) * (1 - 0.85 - x0)) / (x1 - x0);
  },
  kappa(rows) {
    if (rows.every(([truth]) => truth === rows[0][0])) return NaN;
    const byChance = meanOf(rows, ([a, b]) => a * a + b * b) - 2 * meanOf(rows, ([a]) => a) * meanOf(rows, ([, b]) => b);
    return 1 - meanOf(rows, ([a, b]) => (a - b) ** 2) / byChance;
  },
  f1: (rows) => (2 * meanOf(rows, ([a, b]) => a * b)) / meanOf(rows, ([a, b]) => a + b),
  class_sensitivity: (rows, { number }) => meanOf(rows.filter(([truth]) => truth === number), ([, guess]) => guess === number),
  balanced_accuracy: (rows) => meanOf(classesIn(rows.map(([truth]) => truth)), (number) => STATISTICS.class_sensitivity(rows, { number })),
  macro_f1: (rows) => meanOf(classesIn(rows.flat()), (number) => STATISTICS.f1(rows.map((row) => row.map((each) => Number(each === number))))),
  macro_auc: (rows) => meanOfDefined(rows[0].slice(1).map((_, n) => STATISTICS.auc(rows.map((row) => [Number(row[0] === n), row[n + 1]])))),
  brier: (rows) => meanOf(rows, ([truth, risk]) => (truth - risk) ** 2),
  calibration_intercept: calibrationIntercept,
  calibration_slope: calibrationSlope,
};

function ratesAt(threshold, rows) {
  const right = ([truth, risk]) => Number(risk >= threshold) === truth;
  const among = (test) => meanOf(rows.filter(test), right);
  return {
    sensitivity: among(isPositive),
    specificity: among((row) => !isPositive(row)),
    ppv: among(([, risk]) => risk >= threshold),
    npv: among(([, risk]) => risk < threshold),
  };
}

// Returns null for a metric that needs more than the page holds, such as every pixel.
function scoreOf({ statistic, keys, ...settings }, items) {
  if (!Object.hasOwn(STATISTICS, statistic)) return null;
  // In the mean over layers, a case counts for the layers that it has.
  const counts = (row) => (statistic === "mean_of_means" ? !row.every(Number.isNaN) : !row.some(Number.isNaN));
  const rows = items.map((item) => keys.map((key) => Number(item[key] ?? NaN))).filter(counts);
  return { value: rows.length ? STATISTICS[statistic](rows, settings) : NaN, n: rows.length };
}

const fixed = (value) => (Number.isFinite(value) ? value.toFixed(4) : "not scored");
