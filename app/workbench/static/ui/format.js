// Values as people read them.

export const NONE = "–";

const minus = (text) => text.replaceAll("-", "−");

/** A measured number, to a few significant digits. */
export function number(value, digits = 4) {
  if (value === null || value === undefined) return NONE;
  const size = Math.abs(value);
  if (size && (size < 1e-3 || size >= 1e9)) {
    return minus(value.toExponential(1).replace(".0e", "e").replace("e+", "e"));
  }
  const whole = size >= 10 ** digits;
  const options = whole ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: digits };
  return minus((value || 0).toLocaleString("en", options));
}

const threeDecimals = (value) => value.toFixed(3).replace("-0.000", "0.000");

/** With three decimals where that is enough, so that a column lines up. */
export function fixed(value) {
  if (value === null || value === undefined) return NONE;
  const size = Math.abs(value);
  return size >= 1e4 || (size > 1e-9 && size < 1e-3) ? number(value) : minus(threeDecimals(value));
}

export const signed = (value) => (value > 0 ? "+" : "") + fixed(value);

export const count = (value) => value?.toLocaleString("en") ?? NONE;

export const counted = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

export const percent = (share) => minus(`${(100 * share).toFixed(1)}%`);

/** A user's own value, unrounded. */
export const cell = (value) => (value === null || value === undefined ? NONE : String(value));

export const words = (slug) => slug.replaceAll("_", " ");

export function duration(seconds) {
  if (seconds === null || seconds === undefined) return NONE;
  if (seconds < 1) return `${number(1000 * seconds, 2)} ms`;
  return seconds < 120 ? `${number(seconds, 2)} s` : `${number(seconds / 60, 2)} min`;
}

export function moment(timestamp) {
  return new Date(timestamp).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });
}

const METRICS = {
  roc_auc: "ROC AUC",
  f1: "F1",
  brier: "Brier score",
  rmse: "RMSE",
  mae: "MAE",
  mape: "MAPE",
  r2: "R²",
};

export const LOWER_IS_BETTER = ["rmse", "mae", "mape", "cost", "log_loss", "brier"];

export const metricName = (metric) => METRICS[metric] ?? words(metric);

export function metricValue(metric, value) {
  if (["rmse", "mae", "max_error"].includes(metric)) return number(value);
  return /accuracy|share|mape|^precision|recall/.test(metric) ? percent(value) : fixed(value);
}

export const metricRange = (metric, ends) =>
  ends.map((end) => metricValue(metric, end)).join(" to ");

export function setting(value) {
  if (typeof value === "number") return number(value);
  return typeof value === "string" ? value : JSON.stringify(value);
}

export const KERNELS = [
  ["rbf", "RBF"],
  ["linear", "Linear"],
  ["poly", "Polynomial"],
  ["laplacian", "Laplacian"],
  ["sigmoid", "Sigmoid"],
  ["precomputed", "Precomputed"],
];

export const kernelName = (kernel) => new Map(KERNELS).get(kernel);

/** A class in a sentence. One such as 1 or yes says nothing without its column. */
export const className = (target, label) =>
  /^(-?[\d.]+|yes|no|y|n|true|false)$/i.test(label) ? `${target ?? "y"} = ${label}` : `${label}`;
