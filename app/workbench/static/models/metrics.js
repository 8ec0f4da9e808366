// Metrics and the confusion matrix, of held-out rows or of a dataset.

import { h } from "../ui/dom.js";
import { count, metricName, metricValue } from "../ui/format.js";
import { heatCell, matrix } from "../ui/matrix.js";
import { facts, note } from "../ui/parts.js";
import { table } from "../ui/tables.js";
import { answer, classLabel } from "./classes.js";

const MOST_LABELS = 30;
const MOST_MIX_UPS = 8;
const SHOWN = [
  "accuracy", "balanced_accuracy", "precision", "recall", "f1", "roc_auc", "average_precision",
  "log_loss", "brier", "cost", "r2", "rmse", "mae", "mape", "max_error", "inside_share",
];

/** Where a matrix would be too large to read, its largest cells off the diagonal. */
function mixUps(model, labels, counts) {
  const all = counts.flatMap((row, truth) => row.map((rows, said) => ({ truth, said, rows })));
  const wrong = all.filter(({ truth, said, rows }) => rows && truth !== said);
  const columns = [
    { title: "Rows", numeric: true, value: ({ rows }) => count(rows) },
    { title: "Most often confused", value: ({ truth }) => classLabel(model, labels[truth]) },
    { title: "Predicted as", value: ({ said }) => classLabel(model, labels[said]) },
  ];
  const worst = wrong.sort((a, b) => b.rows - a.rows).slice(0, MOST_MIX_UPS);
  return worst.length > 0 && table("Commonest mistakes", columns, worst);
}

function confusion(model, { labels, confusion_matrix: counts }) {
  if (labels.length > MOST_LABELS) return mixUps(model, labels, counts);
  const names = labels.map((label) => answer(model, label));
  const axis = (title) => ({ title, items: [...labels.keys()], label: (at) => names[at] });
  const totals = counts.map((row) => row.reduce((sum, each) => sum + each));
  return matrix("Confusion matrix", axis("True"), axis("Predicted"), (truth, predicted) => {
    const rows = counts[truth][predicted];
    if (!rows) return h("td", { class: "unscored" }, 0);
    const heat = Math.max(rows / totals[truth], 0.25);
    return heatCell(count(rows), heat, { wrong: truth !== predicted });
  });
}

function focus(model, positive) {
  if (positive === null) return "Precision, recall and F1 are means over the classes.";
  const name = answer(model, positive);
  const what = model.task === "novelty" ? `the ${name} rows` : `the class ${name}`;
  return `Precision, recall and F1 are those of ${what}.`;
}

/** `beside` takes the matrix's place where there is none. */
export function metricsView(model, metrics, positive, beside) {
  const present = SHOWN.filter((name) => typeof metrics[name] === "number");
  const pairs = present.map((name) => [metricName(name), metricValue(name, metrics[name])]);
  const about = "recall" in metrics && note(focus(model, positive));
  const figure = metrics.labels ? confusion(model, metrics) : beside;
  if (!figure) return [facts(pairs, "figures"), about];
  const list = h("div", { class: "stack" }, facts(pairs), about);
  return h("div", { class: "split reversed" }, list, figure);
}
