// What to know before anything else: how good the model is, and whether to believe that.

import { h } from "../ui/dom.js";
import { className, counted, metricName, metricRange, metricValue, number } from "../ui/format.js";
import { disclosure } from "../ui/forms.js";
import { facts, note } from "../ui/parts.js";
import { table } from "../ui/tables.js";
import { againLink, cureOf } from "./again.js";
import { unfinished } from "./certificate.js";
import { positiveOf } from "./classes.js";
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
  return `${rows} in ${counted(folds, "fold")}, each by a model that had not seen it`;
}

/** What it is good for, in one sentence. */
function gist(model) {
  const { task, target, abstain, threshold, validation: { metrics, metric, baseline } } = model;
  const [what, about] = [target ?? "label", (share) => `about ${Math.round(100 * share)}%`];
  if (abstain) {
    const right = abstain.accuracy === null ? "" : `, and is right on ${about(abstain.accuracy)}`;
    return `It answers ${about(abstain.answered)} of new rows${right && `${right} of those`}.`;
  }
  if (task === "regression") {
    return `It predicts ${what} for a new row, and is off by ${number(metrics.mae, 3)} on average.`;
  }
  const name = task === "novelty" ? "the anomalies" : className(target, positiveOf(model));
  const finds =
    positiveOf(model) !== null &&
    metrics.recall >= 0 &&
    `finds ${about(metrics.recall)} of ${name}, and ${about(metrics.precision ?? 0)} of its ` +
      "alarms are right";
  if (finds && (threshold || task === "novelty")) return `Among new rows it ${finds}.`;
  const guess = metric === "accuracy" && baseline !== null;
  const rival = guess ? `, where always guessing the commonest gets ${about(baseline)}` : "";
  const right = `It gets ${what} right for ${about(metrics.accuracy)} of new rows${rival}.`;
  return finds ? `${right} It ${finds}.` : right;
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
    model.abstain && " These figures count the rows that it would decline too.",
    baseline !== null && " The baseline is a model that ignores its input.",
  );
  const sentence = metrics && h("p", { class: "gist" }, gist(model));
  return [sentence, facts(pairs, "figures lead"), method];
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
