// What validation found.

import { curlButton } from "../ui/actions.js";
import { metricName, metricValue } from "../ui/format.js";
import { card, note } from "../ui/parts.js";
import { positiveOf } from "./classes.js";
import { metricsView } from "./metrics.js";
import { mistakesCard } from "./mistakes.js";
import { picture } from "./plot.js";
import { thresholdCard } from "./threshold.js";

function heldOutCard({ model, address, signal }) {
  const { metrics, metric, scores, holdout } = model.validation;
  const residuals = { path: `${address}/plot.svg`, query: { kind: "residuals" } };
  const plot = model.task === "regression" && model.inspectable && picture(signal);
  if (plot) plot.draw(residuals, "Plot of the held-out errors");
  const each = scores.map((score) => metricValue(metric, score)).join(", ");
  const relation = holdout
    ? "The other figures are the holdout's."
    : "The score at the top is their mean, and the figures here are of all their rows together.";
  return card(
    "On held-out rows",
    curlButton("read the model", () => ({ path: address })),
    metricsView(model, metrics, positiveOf(model), plot?.element),
    scores.length > 0 && note(`Each fold's ${metricName(metric)}: ${each}. ${relation}`),
  );
}

export function qualityTab(subject) {
  const { task, classes, inspectable } = subject.model;
  if (!inspectable) return heldOutCard(subject);
  const hasTwoSides = task === "novelty" || classes?.length === 2;
  return [heldOutCard(subject), hasTwoSides && thresholdCard(subject), mistakesCard(subject)];
}
