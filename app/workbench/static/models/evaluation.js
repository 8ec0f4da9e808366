// A model against a dataset: its metrics and confusion matrix.

import { path, read, send } from "../api/requests.js";
import { curlButton } from "../ui/actions.js";
import { h } from "../ui/dom.js";
import { cell, count, counted, metricName, metricValue } from "../ui/format.js";
import { field, form, select } from "../ui/forms.js";
import { heatCell, matrix } from "../ui/matrix.js";
import { card, empty, facts, link, note, slot, warnings } from "../ui/parts.js";

// Rows times support vectors. More than this takes the service seconds, so it waits to be asked.
const MOST_UNASKED_WORK = 2e8;
const MOST_LABELS = 60;
const SHOWN = [
  "accuracy", "balanced_accuracy", "precision", "recall", "f1", "roc_auc",
  "r2", "rmse", "mae", "max_error", "inside_share",
];

function confusion({ labels, confusion_matrix: counts }) {
  if (labels.length > MOST_LABELS) return note("The matrix is too large to draw; curl gives it.");
  const axis = (title) => ({ title, items: [...labels.keys()], label: (at) => cell(labels[at]) });
  const totals = counts.map((row) => row.reduce((sum, each) => sum + each));
  return matrix("Confusion matrix", axis("True"), axis("Predicted"), (truth, predicted) => {
    const rows = counts[truth][predicted];
    if (!rows) return h("td", { class: "unscored" }, 0);
    const heat = Math.max(rows / totals[truth], 0.25);
    return heatCell(count(rows), heat, { wrong: truth !== predicted });
  });
}

function result({ metrics, n_rows: rows, warnings: notices }, trainedOn) {
  const present = SHOWN.filter((name) => typeof metrics[name] === "number");
  const pairs = present.map((name) => [metricName(name), metricValue(name, metrics[name])]);
  const caveat = trainedOn ? " that it was trained on. Expect it to do worse on new ones" : "";
  return [
    note(`On ${counted(rows, "row")}${caveat}.`),
    metrics.labels
      ? h("div", { class: "split reversed" }, facts(pairs), confusion(metrics))
      : facts(pairs, "figures"),
    !trainedOn && warnings(notices),
  ];
}

export function evaluationCard({ model, address }, trainingId) {
  const [body, outcome] = [slot(), slot()];
  const chooser = select({ required: true }, [["", "Choose a dataset"]]);
  const request = () => ({
    method: "POST",
    path: `${address}/evaluate`,
    json: { dataset: chooser.value },
  });

  function evaluate() {
    const trainedOn = chooser.value === trainingId;
    outcome.load(async () => result(await send(request()), trainedOn));
  }

  body.load(async () => {
    const { items } = await read("/v1/datasets", { limit: 200 });
    // Rows sent inline with a job are in no list, and a deleted dataset is gone.
    const training =
      items.find(({ id }) => id === trainingId) ??
      (trainingId && (await read(path`/v1/datasets/${trainingId}`).catch(() => null)));
    const others = items.filter((each) => each !== training);
    if (!training && !others.length) {
      return empty(link("/datasets", "Upload a dataset"), " to measure this model on it.");
    }
    if (training) chooser.add(new Option("The training rows", training.id, true, true));
    for (const { id, name } of others) chooser.add(new Option(name, id));
    if (training && training.n_rows * model.n_support <= MOST_UNASKED_WORK) evaluate();
    const controls = [field("Dataset", chooser), h("button", {}, "Evaluate")];
    return [form({ class: "row controls" }, evaluate, controls), outcome.element];
  });
  return card("How well it does", curlButton("evaluate", request), body.element);
}
