// What to know before anything else: how good the model is, and whether to believe that.

import { h } from "../ui/dom.js";
import { counted, metricName, metricRange, metricValue, number } from "../ui/format.js";
import { disclosure } from "../ui/forms.js";
import { facts, note, warnings } from "../ui/parts.js";
import { againLink } from "./again.js";
import { unfinished } from "./certificate.js";
import { referenceOf } from "./names.js";

// These put the held-out figure itself in doubt, so they are not folded away.
const GRAVE = ["no-better-than-baseline", "holdout-overlaps", "threshold-missed"];
const SAID_ABOVE = ["time-limit", "stalled"];
const USUAL_SECONDS = 3600;

function method({ validation, origin }) {
  const { folds, group, time, holdout, n_rows: n } = validation;
  const rows = n ? counted(n, "row") : "rows";
  const whole = group ? ` Rows with the same ${group} were kept together.` : "";
  if (typeof holdout === "number") {
    const part = `${time ? "the latest" : "a random"} ${number(100 * holdout)}%`;
    return `Measured on ${rows} that training never saw: ${part}${time ? ` by ${time}` : ""}.${whole}`;
  }
  if (holdout) {
    const name = origin?.holdout?.name ?? holdout;
    return `Measured on the ${rows} of the holdout ${name}.${whole}`;
  }
  if (time) {
    return `Measured on ${rows} in ${folds} periods of ${time}, each by a model of earlier rows.${whole}`;
  }
  return `Measured on ${rows} in ${folds} folds, each by a model of the other folds.${whole}`;
}

function measured(model) {
  const { metric, mean, interval, baseline, metrics } = model.validation;
  // Either of these can be made as high as one likes, at the cost of the other.
  const price = { recall: "precision", precision: "recall" }[metric];
  const pairs = [
    [`Held-out ${metricName(metric)}`, metricValue(metric, mean)],
    interval && ["95% interval", metricRange(metric, interval)],
    baseline !== null && ["Baseline", metricValue(metric, baseline)],
    price && metrics?.[price] >= 0 && [`At a ${price} of`, metricValue(price, metrics[price])],
  ];
  const meaning = baseline === null ? "" : " The baseline is a model that ignores its input.";
  return [facts(pairs, "figures lead"), note(method(model), meaning)];
}

function unmeasured(subject) {
  const { task, positive, normal, certificate } = subject.model;
  const lacksLabels = task === "novelty" && positive === null && normal === null;
  let why = "It was trained without validation.";
  if (lacksLabels) why = "It was trained without labelled anomalies to be judged by.";
  if (!certificate) why = "It was imported, and its file does not say how good it is.";
  const cure = certificate && !lacksLabels && { validation: subject.origin.request.validation ?? {} };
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

export function headline(subject) {
  const { model } = subject;
  const notices = model.warnings.filter(({ code }) => !SAID_ABOVE.includes(code));
  const grave = notices.filter(({ code }) => GRAVE.includes(code));
  const others = notices.filter((each) => !grave.includes(each));
  const summary = `${counted(others.length, "warning")} from training`;
  return [
    stopped(subject),
    h(
      "section",
      { class: "card", "aria-label": "Held-out score" },
      model.validation ? measured(model) : unmeasured(subject),
      warnings(grave),
      others.length > 0 && disclosure(summary, warnings(others)),
    ),
  ];
}
