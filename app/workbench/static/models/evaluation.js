// A model against a dataset: how well it does there, and how far the rows have moved.

import { send } from "../api/requests.js";
import { reporting } from "../ui/actions.js";
import { h, set } from "../ui/dom.js";
import { download } from "../ui/files.js";
import { cell, count, counted, fixed, percent } from "../ui/format.js";
import { field, numberInput, select } from "../ui/forms.js";
import { card, note, warnings } from "../ui/parts.js";
import { table } from "../ui/tables.js";
import { cureOf } from "./again.js";
import { meterColumn } from "./bars.js";
import { classLabel, positiveOf } from "./classes.js";
import { datasetCard, datasetOptions } from "./datasets.js";
import { metricsView } from "./metrics.js";
import { caveats } from "./notices.js";
import { valueColumns } from "./rows.js";

const MOST_COLUMNS = 50;

/** Its options are positions, so that 1 and "1" each go back as they came. */
function classSelect(model) {
  const options = model.classes.map((label, at) => [at, cell(label)]);
  if (positiveOf(model) === null) options.unshift(["", "Mean of all"]);
  return select({}, options, model.classes.indexOf(positiveOf(model)));
}

function reworded(notice, { n_seen: seen, training_score: isTrainingScore }) {
  const outcome = isTrainingScore
    ? "Expect it to do worse on new ones."
    : `The figures leave out ${counted(seen, "such row")}.`;
  const detail = `It was trained on rows of this dataset. ${outcome}`;
  return notice.code === "training-rows" ? { ...notice, detail } : notice;
}

function answered({ answered: share, accuracy }) {
  const right = accuracy >= 0 ? `, and was right on ${percent(accuracy)} of those` : "";
  return `It answered ${percent(share)} of the rows${right}. The figures below count all rows.`;
}

function evaluationCard(subject, options) {
  const { model, address } = subject;
  const positive = model.classes && classSelect(model);
  return datasetCard(options, {
    title: "Evaluate",
    about: "How well it does on a dataset that has the true answers.",
    action: "Evaluate",
    purpose: "evaluate",
    controls: positive && field("Class", positive),
    request: (dataset) => ({
      method: "POST",
      path: `${address}/evaluate`,
      json: { dataset, positive: model.classes?.[positive.value] },
    }),
    async answer(request, name) {
      const reply = await send(request);
      const notices = reply.warnings.map((notice) => reworded(notice, reply));
      return [
        h("h3", {}, reply.training_score ? `Training score on ${name}` : `On ${name}`),
        caveats(notices, cureOf(subject, request.json.dataset)),
        reply.abstain && note(answered(reply.abstain)),
        metricsView(model, reply.metrics, reply.positive ?? null),
      ];
    },
  });
}

const verdict = ({ drifted }) => (drifted ? h("span", { class: "wrong-side" }, "yes") : "no");

const DRIFT_COLUMNS = [
  { title: "Column", value: (each) => each.column },
  { title: "Drifted", value: verdict },
  { title: "Shift", numeric: true, value: (each) => fixed(each.shift) },
  meterColumn((each) => each.shift),
  { title: "Unfamiliar rows", numeric: true, value: (each) => percent(each.unfamiliar) },
];

function driftCard(subject, options) {
  const { model, address } = subject;
  // The profile of the training rows came with the origin.
  if (!model.origin) {
    return card("Drift", [], note("It keeps no profile of its training rows to compare with."));
  }
  return datasetCard(options, {
    title: "Drift",
    about: "How far each column has moved from the training rows. It needs no true answers.",
    action: "Measure drift",
    purpose: "measure drift",
    request: (dataset) => ({ method: "POST", path: `${address}/drift`, json: { dataset } }),
    async answer(request, name) {
      const { items, total, warnings: notices } = await send(request);
      const drifted = items.filter((each) => each.drifted);
      const shown = [...new Set([...drifted, ...items])].slice(0, MOST_COLUMNS);
      return [
        h("h3", {}, `${count(drifted.length)} of ${counted(total, "column")} drifted in ${name}`),
        table("Drift by column", DRIFT_COLUMNS, shown),
        note("A shift is the largest change in the share of rows with some values, from 0 to 1."),
        caveats(notices, cureOf(subject, request.json.dataset)),
      ];
    },
  });
}

function labellingCard({ model, address, inputs }, options) {
  const size = numberInput({ value: 100, min: 1, max: 5000, step: 1, required: true });
  return datasetCard(options, {
    title: "Rows to label next",
    about: "Of rows with no answer yet, those that would teach the next version most.",
    action: "Choose rows",
    purpose: "choose rows to label",
    controls: field("How many", size),
    request: (dataset) => ({
      method: "POST",
      path: `${address}/to-label`,
      json: { dataset, n: Number(size.value) },
    }),
    async answer(request) {
      const { items, warnings: notices } = await send(request);
      const guess = { title: "Best guess", value: (each) => classLabel(model, each.prediction) };
      const own = inputs.filter(({ name }) => Object.hasOwn(items[0]?.x ?? {}, name));
      const sheet = { ...request, headers: { Accept: "text/csv" } };
      const onclick = reporting(() => download(sheet, `${model.name} to label.csv`));
      const button = h("button", { class: "primary" }, `Download ${counted(items.length, "row")}`);
      return [
        items.length > 0 && [
          table("The first rows to label", [guess, ...valueColumns(own)], items.slice(0, 5)),
          h("div", { class: "row" }, set(button, { onclick }), note("Fill in its last column.")),
        ],
        warnings(notices),
      ];
    },
  });
}

export async function newDataTab(subject) {
  const options = await datasetOptions(subject.model);
  return [evaluationCard, driftCard, labellingCard].map((build) => build(subject, options));
}
