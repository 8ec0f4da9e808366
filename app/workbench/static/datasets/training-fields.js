// The training form's controls: the user's questions in sight, and the textbook's in sections.

import { h } from "../ui/dom.js";
import { count, KERNELS, metricName, moment } from "../ui/format.js";
import { checkbox, disclosure, field, numberInput, select, wide } from "../ui/forms.js";
import { LABELS } from "../ui/options.js";
import { goals } from "./goal.js";

const TASKS = [
  ["", "From the column"],
  ["classification", "Classification"],
  ["regression", "Regression"],
  ["novelty", "Novelty detection"],
];
const TUNINGS = [
  ["", "No search"],
  ["auto", "Search for the best"],
  ["grid", "Search a grid of my own"],
];
const MARGINS = [["soft", "Soft, with C"], ["nu", "Soft, with nu"], ["hard", "Hard"]];
const JUDGES = [
  ["", "What suits the table"],
  ["folds", "Cross-validation"],
  ["share", "A share of the rows, held out"],
  ["dataset", "Another dataset"],
  ["none", "Nothing"],
];
const FOR_CLASSES = "accuracy balanced_accuracy f1 precision recall roc_auc average_precision";
export const METRICS = {
  classification: [...FOR_CLASSES.split(" "), "log_loss", "brier"],
  novelty: FOR_CLASSES.split(" "),
  regression: ["r2", "rmse", "mae", "mape"],
};
const HINTS = {
  C: "The price of an error. Higher fits these rows more closely; lower is smoother.",
  gamma: "Higher shortens each row's reach, so that the model bends more tightly.",
  nu: "The most rows, as a share, that may fall inside the margin or be flagged.",
  epsilon: "Errors up to this size are free. It is in the scaled target's units.",
  group: "Rows that share a value, such as a patient, stay together.",
  time: "Rows are then scored by a model of earlier ones.",
  positive: "The one that the goal, precision and recall are about.",
  labels: "One on each line, such as M = male.",
};
const AUTO = ["", "Automatic"];
const NUMBER = String.raw`(\d*\.?\d+([eE][+\-]?\d+)?|scale)`;
const LIST = {
  pattern: String.raw`\s*${NUMBER}(,?\s+${NUMBER})*\s*`,
  title: "Write the values with spaces between them, such as 0.1 1 10.",
};

function labelled(control, label = LABELS[control.name]) {
  const hint = HINTS[control.name];
  return hint ? wide(field(label, control, hint)) : field(label, control);
}

const choose = (name, options, label) => labelled(select({ name }, options), label);
const text = (name, attributes, label) => labelled(h("input", { name, ...attributes }), label);
const tick = (name, value) => checkbox(LABELS[name], { name, value, "aria-label": LABELS[name] });
const grid = (...fields) => h("div", { class: "fields" }, fields);

function amount(name, attributes, label) {
  return labelled(numberInput({ name, min: 0, ...attributes }), label);
}

function kernelSection() {
  const cells = tick("cells", "auto");
  cells.append(h("small", {}, "Local SVMs: far faster past 100,000 rows."));
  return grid(
    wide(choose("kernel", [["", "Chosen for the table"], ...KERNELS])),
    wide(choose("margin", MARGINS)),
    wide(choose("search", TUNINGS)),
    amount("C", { placeholder: "From the data" }),
    amount("nu", { placeholder: "Automatic", max: 1 }),
    amount("gamma", { placeholder: "From the data" }),
    text("Cs", { value: "0.1 1 10 100", ...LIST }, "Values of C"),
    text("gammas", { value: "0.01 0.1 1", ...LIST }, "Values of gamma"),
    amount("degree", { placeholder: "3", step: 1 }),
    amount("coef0", { placeholder: "0", min: null }),
    amount("epsilon", { placeholder: "0.1" }),
    cells,
  );
}

function validationSection({ n_rows: rows }, columns, holdouts) {
  const metrics = [...METRICS.classification, ...METRICS.regression];
  const describe = ({ id, name, n_rows: size, created_at: created }) => [
    id,
    created ? `${name}, ${count(size)} rows, ${moment(created)}` : id,
  ];
  const others = [["", "Choose a dataset"], ...holdouts.map(describe)];
  const share = rows > 500_000 ? 0.05 : rows > 100_000 ? 0.1 : 0.2;
  return grid(
    wide(choose("validation", JUDGES)),
    amount("holdout", { value: share, max: 1, required: true }),
    wide(labelled(select({ name: "holdoutDataset", required: true }, others), "Holdout dataset")),
    amount("folds", { placeholder: "5", min: 2, max: 100, step: 1 }),
    wide(choose("metric", [AUTO, ...metrics.map((each) => [each, metricName(each)])])),
    choose("group", columns("number", "category", "text", "date").with(0, AUTO)),
    choose("time", columns("number", "date").with(0, AUTO)),
  );
}

function goalFields() {
  const required = true;
  return [
    wide(choose("threshold", goals("it"))),
    amount("share", { value: 80, max: 100, required }, "At least, in %"),
    amount("score", { value: 0, min: null, required }, "Score"),
    amount("false_positive", { value: 1, required }, "A false alarm costs"),
    amount("false_negative", { value: 10, required }, "A miss costs"),
  ];
}

function taskSection() {
  return grid(
    wide(choose("task", TASKS)),
    text("anomalous", {}, "Anomalous label"),
    text("normal", { placeholder: "Or name this" }),
    text("positive", { placeholder: "Yes, or the rarer" }),
    labelled(h("textarea", { name: "labels", rows: 2 })),
    tick("class_weight", "balanced"),
    tick("probability", "true"),
  );
}

function furtherSection(columns) {
  return grid(
    choose("scaling", [AUTO, "none", "standard", "minmax", "maxabs", "learned"]),
    choose("solver", [AUTO, "smo", "qp"]),
    amount("tol", { placeholder: "0.001", max: 1 }),
    amount("time_limit", { placeholder: "3600" }),
    wide(choose("weight", columns("number"))),
    wide(text("warm_start", { placeholder: "None, or a version such as name@2" })),
    wide(text("text_model", { placeholder: "The operator's first, or false" })),
    tick("target_scaling", "log"),
  );
}

/** `holdouts` are the datasets that a model may be judged on. */
export function trainingFields(dataset, holdouts, nameField) {
  const names = (some) => some.map(({ name }) => name);
  const columns = (...types) => [
    ["", "None"],
    ...names(dataset.columns.filter(({ type }) => types.includes(type))),
  ];
  const targets = [["", "Choose a column"], ...names(dataset.columns)];
  return [
    grid(
      wide(labelled(select({ name: "target" }, targets, dataset.default_target))),
      goalFields(),
      nameField,
    ),
    disclosure("Task and classes", taskSection()),
    disclosure("Kernel and tuning", kernelSection()),
    disclosure("Validation", validationSection(dataset, columns, holdouts)),
    disclosure("More settings", furtherSection(columns)),
  ];
}
