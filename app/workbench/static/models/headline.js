// What to know before anything else: how good the model is, and whether to believe that.

import { h } from "../ui/dom.js";
import { counted, metricName, metricRange, metricValue, number } from "../ui/format.js";
import { disclosure } from "../ui/forms.js";
import { facts, note } from "../ui/parts.js";
import { table } from "../ui/tables.js";
import { againLink, cureOf } from "./again.js";
import { unfinished } from "./certificate.js";
import { referenceOf } from "./names.js";
import { caveats } from "./notices.js";

const USUAL_SECONDS = 3600;

function split({ validation: { folds, time, holdout, n_rows: scored }, origin }) {
  const rows = scored ? counted(scored, "row") : "the training rows";
  if (typeof holdout === "number") {
    const share = `${number(100 * holdout)}%`;
    const part = time ? `the latest ${share} by ${time}` : `a random ${share}`;
    return `${rows} that training never saw: ${part}`;
  }
  if (holdout) return `the ${rows} of the holdout ${origin?.holdout?.name ?? holdout}`;
  if (time) return `${rows} in ${folds} periods of ${time}, each by a model of earlier rows`;
  return `${rows} in ${folds} folds, each by a model of the other folds`;
}

function measured(model) {
  const { metric, mean, interval, baseline, metrics, group } = model.validation;
  // Either of these can be made as high as one likes, at the cost of the other.
  const price = { recall: "precision", precision: "recall" }[metric];
  const pairs = [
    [`Held-out ${metricName(metric)}`, metricValue(metric, mean)],
    interval && ["95% interval", metricRange(metric, interval)],
    baseline !== null && ["Baseline", metricValue(metric, baseline)],
    price && metrics?.[price] >= 0 && [`At a ${price} of`, metricValue(price, metrics[price])],
  ];
  const method = note(
    `Measured on ${split(model)}.`,
    group && ` Rows with the same ${group} were kept together.`,
    baseline !== null && " The baseline is a model that ignores its input.",
  );
  return [facts(pairs, "figures lead"), method];
}

function unmeasured(subject) {
  const { task, positive, normal, certificate } = subject.model;
  const lacksLabels = task === "novelty" && positive === null && normal === null;
  let why = "It was trained without validation.";
  if (lacksLabels) why = "It was trained without labelled anomalies to be judged by.";
  if (!certificate) why = "It was imported, and its file does not say how good it is.";
  const { validation } = subject.origin.request;
  const cure = certificate && !lacksLabels && { validation: validation || {} };
  return h(
    "div",
    { class: "row spread" },
    h("div", {}, h("h2", {}, "No held-out score"), note(why, " Try it under New data.")),
    cure && againLink(subject, cure, "Train again with validation"),
  );
}

function stopped(subject) {
  const { model } = subject;
  const [title, advice] = unfinished(model) ?? [];
  const resumable = model.certificate?.status === "time_limit" && !model.cells;
  const limit = Math.max(USUAL_SECONDS, 2 * (subject.origin.request.time_limit ?? USUAL_SECONDS));
  const more = { warm_start: referenceOf(model), time_limit: limit };
  const again = resumable && againLink(subject, more, "Go on training");
  const text = h("p", {}, h("strong", {}, `${title}. `), advice);
  return title && h("div", { class: "notice bad row spread", role: "status" }, text, again);
}

function choices({ choices: made }) {
  const columns = [
    { title: "About", value: (each) => each.subject },
    { title: "Choice", value: (each) => each.choice },
    { title: "Reason", value: (each) => each.reason },
  ];
  const title = `${counted(made.length, "choice")} made for you`;
  return made.length > 0 && disclosure(title, table("Choices", columns, made));
}

export function headline(subject) {
  const { model } = subject;
  return [
    stopped(subject),
    h(
      "section",
      { class: "card", "aria-label": "Held-out score" },
      model.validation ? measured(model) : unmeasured(subject),
      caveats(model.warnings, cureOf(subject)),
      choices(model),
    ),
  ];
}
