// The API's options, by the labels of their controls. A control is named after its option.

export const READING = {
  format: "Format",
  delimiter: "Delimiter",
  quotes: "Quotes wrap values",
  decimal: "Decimal mark",
  header: "Header row",
  skip_rows: "Lines to skip",
  keep_rows: "Keep units and totals",
  encoding: "Encoding",
  sheet: "Worksheet",
  date_order: "Dates start with",
  missing: "Marks for a gap",
  usual_missing: "NA and ? are gaps",
  index_base: "First LIBSVM index",
  n_features: "LIBSVM features",
  types: "Column to retype",
};

export const LABELS = {
  ...READING,
  target: "Column to predict",
  task: "Task",
  model: "Model name",
  normal: "Normal label",
  drop: "Learn from",
  use: "Learn from",
  columns: "Learn from",
  text: "Learn from",
  transforms: "Use as",
  kernel: "Kernel",
  margin: "Margin",
  search: "Tuning",
  C: "C",
  nu: "nu",
  gamma: "gamma",
  degree: "degree",
  coef0: "coef0",
  epsilon: "epsilon",
  cells: "Train in cells",
  validation: "Judge it by",
  folds: "Folds",
  holdout: "Share held out",
  metric: "Score by",
  group: "Group column",
  time: "Time column",
  positive: "Positive class",
  threshold: "Goal",
  abstain: "Goal",
  labels: "Labels that mean the same",
  text_model: "Pretrained text encoder",
  class_weight: "Balance the classes",
  probability: "Fit probabilities",
  target_scaling: "Learn the log of the target",
  scaling: "Scaling",
  weight: "Row weights",
  solver: "Solver",
  tol: "Tolerance",
  time_limit: "Time limit in seconds",
  warm_start: "Model to start from",
};

// As messages write them: `drop`, `validation.group`, `quotes=false` or `"cells": "auto"`.
const MENTION = /^"?(?:(?:params|validation)\.)?(\w+)"?(?:=(.+)|: (.+))?$/s;

/** The {name, value} that a message means, if a control sets it. It may give no value. */
export function mentioned(text) {
  const [, name, plain, json] = MENTION.exec(text) ?? [];
  if (!Object.hasOwn(LABELS, name)) return null;
  if (json?.startsWith("{")) return mentioned(json.slice(1, -1)); // "validation": {"folds": 2}
  return { name, value: plain ?? json?.replaceAll('"', "") };
}

const ANSWERS = { true: "Yes", false: "No", dmy: "The day", mdy: "The month" };
const TICKED = ["cells", "class_weight", "probability"];

export function caption({ name, value }) {
  if (value === undefined || TICKED.includes(name)) return LABELS[name];
  if (name === "types") return value.replace(/:(\w+)$/, " as $1");
  return `${LABELS[name]}: ${ANSWERS[value] ?? value}`;
}
