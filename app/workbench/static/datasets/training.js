// The form that queues a job on a dataset.

import { path, send } from "../api/requests.js";
import { curlButton } from "../ui/actions.js";
import { h, set } from "../ui/dom.js";
import { KERNELS, metricName } from "../ui/format.js";
import {
  checkbox, disclosure, field, filledIn, form, numberInput, offer, select,
} from "../ui/forms.js";
import { card, slot } from "../ui/parts.js";
import { applicable, jobRequest } from "./job-request.js";

const TASKS = [
  ["classification", "Classification"],
  ["regression", "Regression"],
  ["novelty", "Novelty detection"],
];
const TUNINGS = [
  ["none", "Use these parameters"],
  ["validate", "Use these, and cross-validate"],
  ["auto", "Search for the best"],
  ["grid", "Search a grid of my own"],
];
const MARGINS = [["soft", "Soft, with C"], ["nu", "Soft, with nu"], ["hard", "Hard"]];
const AUTO = ["", "auto"];

function suggestedName({ name }) {
  const stem = name.split(".")[0].replace(/[^\w-]+/g, "-");
  return stem.replace(/^[-_]+|-+$/g, "").slice(0, 100);
}

/** Only a first guess, which the form shows. A few whole numbers are usually labels. */
function likelyTask({ type, min, max }) {
  const fewWhole = Number.isInteger(min) && Number.isInteger(max) && max - min <= 26;
  return type === "number" && !fewWhole ? "regression" : "classification";
}

function mainFields(dataset) {
  const names = dataset.columns.map((column) => column.name);
  const targets = [["", "Choose a column"], ...names];
  const wide = (element) => set(element, { class: "field wide" });
  const list = (name, value) => h("input", { name, value, required: true });
  return [
    field("Target", select({ name: "target" }, targets, dataset.default_target)),
    field("Task", select({ name: "task" }, TASKS)),
    field("Kernel", select({ name: "kernel" }, KERNELS)),
    field("Margin", select({ name: "margin" }, MARGINS)),
    wide(field("Tuning", select({ name: "tuning" }, TUNINGS))),
    field("C", numberInput({ name: "C", placeholder: "1" })),
    field("nu", numberInput({ name: "nu", value: 0.1, required: true })),
    field("gamma", numberInput({ name: "gamma", placeholder: "from the data" })),
    field("Values of C", list("Cs", "0.1 1 10 100")),
    field("Values of gamma", list("gammas", "0.01 0.1 1")),
    field("degree", numberInput({ name: "degree", placeholder: "3", step: 1 })),
    field("coef0", numberInput({ name: "coef0", placeholder: "0" })),
    field("epsilon", numberInput({ name: "epsilon", placeholder: "0.1" })),
    wide(field("Model name", h("input", { name: "model", value: suggestedName(dataset) }))),
  ];
}

function furtherFields({ columns }) {
  const numbers = columns.filter(({ type }) => type === "number").map(({ name }) => name);
  const metrics = (name, all) => select({ name }, all.map((each) => [each, metricName(each)]));
  const forClasses = ["accuracy", "balanced_accuracy", "f1", "precision", "recall", "roc_auc"];
  return [
    field("Folds", numberInput({ name: "folds", placeholder: "5", step: 1 })),
    field("Score by", metrics("classMetric", forClasses)),
    field("Score by", metrics("regressionMetric", ["r2", "rmse", "mae"])),
    field("Scaling", select({ name: "scaling" }, [AUTO, "none", "standard", "minmax", "maxabs"])),
    field("Row weights", select({ name: "weight" }, [["", "None"], ...numbers])),
    field("Solver", select({ name: "solver" }, [AUTO, "smo", "qp"])),
    field("Tolerance", numberInput({ name: "tol", placeholder: "0.001" })),
    field("Time limit in seconds", numberInput({ name: "time_limit", placeholder: "3600" })),
    checkbox("Balance the classes", { name: "balanced" }),
    checkbox("Fit probabilities", { name: "probability" }),
  ];
}

/** `reserve` is told which columns are the target and the weights. */
export function trainingCard(dataset, dropped, reserve, signal) {
  const outcome = slot();
  const request = () => jobRequest(dataset, dropped, filledIn(element));

  async function train() {
    // A job that ends at once has no progress worth watching.
    const job = await send({ ...request(), headers: { Prefer: "wait=1" } });
    if (signal.aborted) return;
    const done = job.model && !job.request.search;
    location.hash = done ? path`/models/${job.model}` : path`/jobs/${job.id}`;
  }

  function adapt(changed) {
    const { target, task, kernel, margin, tuning, weight } = element.elements;
    const column = dataset.columns.find(({ name }) => name === target.value);
    if (changed === target && column && task.value !== "novelty") task.value = likelyTask(column);
    const values = [task, kernel, margin, tuning].map(({ name, value }) => [name, value]);
    for (const [name, applies] of Object.entries(applicable(Object.fromEntries(values)))) {
      offer(element.elements[name], applies);
    }
    target.required = task.value !== "novelty";
    target.previousSibling.textContent = target.required ? "Target" : "Labels, to leave out";
    reserve([target.value, weight.value]);
  }

  const element = form(
    { class: "stack", onchange: (event) => adapt(event.target) },
    () => outcome.element.ariaBusy || outcome.load(train),
    h("div", { class: "fields" }, mainFields(dataset)),
    disclosure("More settings", h("div", { class: "fields" }, furtherFields(dataset))),
    outcome.element,
    h("button", { class: "primary" }, "Train"),
  );
  adapt(element.elements.target);
  return card("Train a model", curlButton("train", request), element);
}
