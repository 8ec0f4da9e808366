// One version of a model. Its cards share a `subject`: {model, address, inputs, boundaries}.

import { path, read } from "../api/requests.js";
import { deleteButton } from "../ui/actions.js";
import { h } from "../ui/dom.js";
import {
  count, counted, duration, kernelName, metricName, metricValue, moment, number,
} from "../ui/format.js";
import { disclosure } from "../ui/forms.js";
import { facts, heading, link, warnings } from "../ui/parts.js";
import { certificateCard } from "./certificate.js";
import { evaluationCard } from "./evaluation.js";
import { exportCard } from "./export.js";
import { plotCard } from "./plot.js";
import { supportCard } from "./support.js";
import { trialCard } from "./trial.js";

const LISTED = { limit: 1000 };

function purpose({ task, classes, target }) {
  if (task === "novelty") return "Detects novel rows";
  if (task === "regression") return `Predicts ${target ?? "a number"}`;
  return `Predicts ${target ?? "a label"}, one of ${count(classes.length)} classes`;
}

function summary(model) {
  const aliases = model.aliases.map((alias) => `@${alias}`);
  const kernel = `${kernelName(model.params.kernel)} kernel`;
  return [purpose(model), kernel, moment(model.created_at), ...aliases].join(" · ");
}

function figures({ model, boundaries }) {
  const { validation, n_rows: rows } = model;
  const width = boundaries.length === 1 && boundaries[0].margin_width;
  const ofRows = rows && h("small", {}, ` of ${counted(rows, "row")}`);
  const pairs = [
    validation && [
      `Held-out ${metricName(validation.metric)}`,
      metricValue(validation.metric, validation.mean),
    ],
    typeof validation?.baseline === "number" && [
      "Baseline",
      metricValue(validation.metric, validation.baseline),
    ],
    ["Support vectors", [count(model.n_support), ofRows]],
    ["Features", count(model.n_features)],
    width && ["Margin width", number(width)],
    model.fit_seconds && ["Solved in", duration(model.fit_seconds)],
  ];
  return facts(pairs, "figures");
}

function versionLinks({ name, version }, versions) {
  const numbers = versions.map((each) => each.version);
  const older = numbers.find((each) => each < version);
  const newer = numbers.findLast((each) => each > version);
  return [
    older && link(path`/models/${name}@${older}`, `← Version ${older}`),
    newer && link(path`/models/${name}@${newer}`, `Version ${newer} →`),
  ];
}

export async function modelView({ id, signal }) {
  const model = await read(path`/v1/models/${id}`);
  const reference = `${model.name}@${model.version}`;
  const address = path`/v1/models/${reference}`;
  const [inputs, boundaries, versions, jobs] = await Promise.all([
    read(`${address}/inputs`, LISTED),
    read(`${address}/boundaries`, LISTED),
    read(path`/v1/models/${model.name}/versions`, LISTED),
    read("/v1/jobs", { status: "succeeded", ...LISTED }),
  ]);
  const job = jobs.items.find((each) => each.model === reference);
  const subject = { model, address, inputs: inputs.items, boundaries: boundaries.items };
  const trial = trialCard(subject);
  return [
    heading(
      reference,
      summary(model),
      versionLinks(model, versions.items),
      job && link(path`/jobs/${job.id}`, job.request.search ? "Its search" : "Its job"),
      deleteButton(reference, "This cannot be undone.", address, "/models"),
    ),
    figures(subject),
    model.warnings.length > 0 &&
      disclosure(counted(model.warnings.length, "warning"), warnings(model.warnings)),
    h("div", { class: "split" }, plotCard(subject, signal), certificateCard(subject)),
    trial.element,
    evaluationCard(subject, job?.request.dataset),
    supportCard(subject, trial.tryRow),
    exportCard(subject),
  ];
}
