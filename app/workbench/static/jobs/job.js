// One job, followed live.

import { events, path, Problem, read, send } from "../api/requests.js";
import { cureInForm, trainAgainLink } from "../datasets/again.js";
import { curlButton, reporting } from "../ui/actions.js";
import { fill, h } from "../ui/dom.js";
import { download } from "../ui/files.js";
import { count, duration, metricName, metricValue, moment, number } from "../ui/format.js";
import { disclosure } from "../ui/forms.js";
import {
  badge, busy, card, facts, failure, heading, link, nextStep, note, warnings,
} from "../ui/parts.js";
import { elapsed, metricOf, purpose, standing, tallies } from "./describe.js";
import { searchCard } from "./heat-map.js";
import { violationChart } from "./violation.js";

const RETRY_MILLISECONDS = 2000;
const STAGES = {
  queued: "Waiting for a free worker…",
  validating: "Scoring on held-out rows…",
  fitting: "Solving…",
  scoring: "Predicting…",
};
const ENDINGS = {
  cancelled: "It was cancelled, and left nothing behind.",
  time_limit: "The time ran out before the solver had finished. The model is the best so far.",
  stalled: "The solver stopped short of its tolerance.",
  incomplete: "Some candidates or folds were not scored.",
};

function figures(job) {
  const { progress: now } = job;
  const metric = metricOf(job);
  const part = ([name, done, all]) => [name, `${count(done)} of ${count(all)}`];
  const lead = job.status === "succeeded" ? "" : " so far";
  const scored = `${job.request.search ? "Best" : "Cross-validated"} ${metricName(metric)}${lead}`;
  const solves = job.kind !== "batch" && (!job.finished_at || now.iterations > 0);
  const pairs = [
    ["Time", elapsed(job)],
    job.seconds_left >= 1 && ["Left, roughly", duration(job.seconds_left)],
    ...tallies(job).map(part),
    now.best_score !== null && [scored, metricValue(metric, now.best_score)],
    now.boundaries > 1 && !now.cells && part(["Boundaries", now.boundaries_done, now.boundaries]),
    solves && ["Steps", count(now.iterations)],
    solves && ["KKT violation", number(now.kkt_violation, 3)],
  ];
  const [name, value, max] = (!job.finished_at && tallies(job)[0]) || [];
  const bar = name && h("progress", { value, max, "aria-label": name });
  return job.started_at && [facts(pairs, "figures"), bar];
}

function outcome(job, cure) {
  if (job.error) return failure(new Problem(job.error), cure);
  if (!job.finished_at) {
    const reason = job.waiting_for && note(`It waits for: ${job.waiting_for}`);
    return [busy(STAGES[job.progress.stage]), reason];
  }
  return standing(job) in ENDINGS && note(ENDINGS[standing(job)]);
}

function requestDetails({ kind, model, request: json }) {
  const address = kind === "batch" ? path`/v1/models/${model}/batches` : "/v1/jobs";
  const again = curlButton("run it again", () => ({ method: "POST", path: address, json }));
  const text = h("pre", {}, JSON.stringify(json, null, 2));
  return disclosure("The request", text, h("div", {}, again));
}

function results({ kind, request, model, output }) {
  if (kind !== "batch") {
    return [trainAgainLink(request), model && nextStep(path`/models/${model}`, "Open the model")];
  }
  if (!output) return link(path`/models/${model}`, "Back to the model");
  const file = { path: path`/v1/datasets/${output}/file` };
  const name = `${request.name?.replace(/\.csv$/, "") ?? "predictions"}.csv`;
  const onclick = reporting(() => download(file, name));
  return [
    curlButton("download the predictions", () => file),
    link(path`/datasets/${output}`, "See the rows"),
    h("button", { class: "primary", onclick }, "Download the predictions"),
  ];
}

async function follow(address, show, lost, signal) {
  while (!signal.aborted) {
    try {
      for await (const job of events({ path: `${address}/events` }, signal)) {
        show(job);
        if (job.finished_at) return;
      }
    } catch (error) {
      if (error.status < 500) return lost(failure(error));
    }
    lost(busy("The connection was lost. Trying again…"));
    await new Promise((resolve) => setTimeout(resolve, RETRY_MILLISECONDS));
  }
}

export async function jobView({ id, signal }) {
  const first = await read(path`/v1/jobs/${id}`);
  const address = path`/v1/jobs/${first.id}`;
  const cancelling = { method: "POST", path: `${address}/cancel` };
  const [status, actions, state, numbers, notices] = ["row", "row", "slot", "slot", "slot"].map(
    (kind) => h("div", { class: kind }),
  );
  const chart = violationChart(first.request.params?.tol ?? 0.001);
  const search = first.request.search && searchCard(address, metricOf(first));
  const isBatch = first.kind === "batch";
  const { dataset } = first.request; // a batch's warnings are about how that was read
  const cure = cureInForm(isBatch ? { dataset, validation: {} } : first.request);
  let latest, shownPhase;

  function buttons(job) {
    if (job.finished_at) return results(job);
    const cancel = h("button", { onclick: reporting(() => send(cancelling)) }, "Cancel");
    const again = !isBatch && trainAgainLink(job.request);
    return [curlButton("cancel the job", () => cancelling), again, cancel];
  }

  function show(job) {
    // Redrawing a button at every event would take it from under the pointer or the keyboard.
    const phase = `${job.status} ${job.progress.stage} ${job.warnings.length} ${job.waiting_for}`;
    if (phase !== shownPhase) {
      fill(status, badge(standing(job)));
      fill(actions, buttons(job));
      fill(state, outcome(job, cure));
      fill(notices, warnings(job.warnings, cure));
    }
    [latest, shownPhase] = [job, phase];
    fill(numbers, figures(job));
    chart.add(job.progress);
    search?.update(job);
  }

  function lost(message) {
    shownPhase = null;
    fill(state, message);
  }

  show(first);
  if (!first.finished_at) {
    // A long fold sends no events, and the clock must not wait for one.
    const clock = setInterval(() => fill(numbers, figures(latest)), 1000);
    follow(address, show, lost, signal).finally(() => clearInterval(clock));
  }
  const watch = curlButton("follow the job", () => ({ path: `${address}/events` }));
  return [
    heading(
      isBatch ? `Predicting with ${first.model}` : `Training ${first.request.model ?? "a model"}`,
      [purpose(first), moment(first.created_at), first.id].join(" · "),
      actions,
    ),
    card("Progress", [watch, status], state, numbers, chart.element, requestDetails(first)),
    search?.element,
    notices,
  ];
}
