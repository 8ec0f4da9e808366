// One version of a model. Its parts share a `subject`:
// {model, address, inputs, origin, signal, tryRow(row, remark), showAliases(model)}.

import { path, read } from "../api/requests.js";
import { deleteButton } from "../ui/actions.js";
import { fill, h } from "../ui/dom.js";
import { count, counted, moment } from "../ui/format.js";
import { heading, link } from "../ui/parts.js";
import { tabs } from "../ui/tabs.js";
import { againLink, originOf } from "./again.js";
import { aliasTags } from "./aliases.js";
import { newDataTab } from "./evaluation.js";
import { exportCard } from "./export.js";
import { headline } from "./headline.js";
import { importModel, isModelFile } from "./importing.js";
import { inspectionTab } from "./inspection.js";
import { learnedTab } from "./learned.js";
import { kindOf, referenceOf } from "./names.js";
import { qualityTab } from "./quality.js";
import { scoringCard } from "./scoring.js";
import { trialCard } from "./trial.js";
import { versionsTab } from "./versions.js";

function purpose({ task, classes, target }) {
  if (task === "novelty") return "Detects novel rows";
  if (task === "regression") return `Predicts ${target ?? "a number"}`;
  return `Predicts ${target ?? "a label"}, one of ${count(classes.length)} classes`;
}

function summary(model) {
  const cells = model.cells ? ` in ${counted(model.cells, "cell")}` : "";
  const kernel = `${kindOf(model)}${cells}`;
  return [purpose(model), kernel, moment(model.created_at)].join(" · ");
}

/** Anywhere on this page, a dropped table is rows to predict, and no new dataset. */
function takeDrops(score, signal) {
  function ondrop(event) {
    const { files } = event.dataTransfer;
    if (!files.length) return;
    event.preventDefault();
    event.stopPropagation();
    [...files].forEach(async (file) => ((await isModelFile(file)) ? importModel : score)(file));
  }
  addEventListener("drop", ondrop, { capture: true, signal });
}

export async function modelView({ id, query, signal }) {
  const model = await read(path`/v1/models/${id}`);
  const reference = referenceOf(model);
  const address = path`/v1/models/${reference}`;
  const [{ items: inputs }, origin] = await Promise.all([
    read(`${address}/inputs`, { limit: 1000 }),
    originOf(model),
  ]);
  const aliases = h("span", {}, aliasTags(model));
  const showAliases = (now) => fill(aliases, aliasTags(now));
  const tryRow = (...given) => parts.open("predict").then(() => trial.tryRow(...given));
  const subject = { model, address, inputs, origin, signal, tryRow, showAliases };
  let scoring, trial;

  function predictTab() {
    [scoring, trial] = [scoringCard(subject), trialCard(subject)];
    return [scoring.element, trial.element];
  }

  const tab = (id, title, build) => ({ id, title, content: () => build(subject) });
  const offered = [
    model.params.kernel !== "precomputed" && tab("learned", "Learned", learnedTab),
    model.validation?.metrics && tab("quality", "Quality", qualityTab),
    tab("predict", "Predict", predictTab),
    tab("inspect", "Inspect", inspectionTab),
    tab("new-data", "New data", newDataTab),
    tab("versions", "Versions", versionsTab),
    tab("export", "Export", exportCard),
  ];
  const parts = tabs("This model", offered, query.get("tab"));
  parts.element.classList.add("model-page");
  takeDrops((file) => parts.open("predict").then(() => scoring.score(file)), signal);
  const madeBy = origin.request.search ? "Its search" : "Its job";
  return [
    heading(
      reference,
      [summary(model), " ", aliases],
      origin.job && link(path`/jobs/${origin.job}`, madeBy),
      againLink(subject),
      deleteButton(reference, "This cannot be undone.", address, "/models"),
    ),
    headline(subject),
    parts.element,
  ];
}
