// One job, followed live.

import { events, path, Problem, read, send } from "../api/requests.js";
import { curlButton, reporting } from "../ui/actions.js";
import { fill, h } from "../ui/dom.js";
import { count, metricName, metricValue, moment, NONE, number } from "../ui/format.js";
import { disclosure } from "../ui/forms.js";
import {
  badge, busy, card, facts, failure, heading, link, nextStep, note, warnings,
} from "../ui/parts.js";
import { elapsed, metricOf, purpose } from "./describe.js";
import { searchCard } from "./heat-map.js";
import { violationChart } from "./violation.js";

const RETRY_MILLISECONDS = 2000;
const STAGES = {
  queued: "Waiting for a free worker…",
  validating: "Scoring on held-out rows…",
  fitting: "Solving on all rows…",
};

function figures(job) {
  const { progress: now } = job;
  const metric = metricOf(job);
  const part = (done, all) => `${count(done)} of ${count(all)}`;
  const best = now.best_score === null ? NONE : metricValue(metric, now.best_score);
  const pairs = [
    ["Time", elapsed(job)],
    now.trials > 1 && ["Candidates", part(now.trials_done, now.trials)],
    now.trials > 0 && [`Best ${metricName(metric)}`, best],
    now.boundaries > 1 && ["Boundaries", part(now.boundaries_done, now.boundaries)],
    ["Steps", count(now.iterations)],
    ["KKT violation", number(now.kkt_violation, 3)],
  ];
  return job.started_at && facts(pairs, "figures");
}

function outcome(job) {
  if (job.error) return failure(new Problem(job.error));
  if (job.status === "cancelled") return note("It was cancelled, and left no model.");
  return !job.finished_at && busy(STAGES[job.progress.stage]);
}

function requestDetails({ request: json }) {
  const again = curlButton("run it again", () => ({ method: "POST", path: "/v1/jobs", json }));
  const text = h("pre", {}, JSON.stringify(json, null, 2));
  return disclosure("The request", text, h("div", {}, again));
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
  let shownPhase;

  function buttons(job) {
    if (job.model) return nextStep(path`/models/${job.model}`, "Open the model");
    if (job.finished_at) return link(path`/datasets/${job.request.dataset}`, "Back to the dataset");
    const cancel = h("button", { onclick: reporting(() => send(cancelling)) }, "Cancel");
    return [curlButton("cancel the job", () => cancelling), cancel];
  }

  function show(job) {
    // Redrawing a button at every event would take it from under the pointer or the keyboard.
    const phase = `${job.status} ${job.progress.stage}`;
    if (phase !== shownPhase) {
      fill(status, badge(job.status));
      fill(actions, buttons(job));
      fill(state, outcome(job));
      fill(notices, warnings(job.warnings));
    }
    shownPhase = phase;
    fill(numbers, figures(job));
    chart.add(job.progress);
    search?.update(job);
  }

  function lost(message) {
    shownPhase = null;
    fill(state, message);
  }

  show(first);
  if (!first.finished_at) follow(address, show, lost, signal);
  const watch = curlButton("follow the job", () => ({ path: `${address}/events` }));
  return [
    heading(
      `Training ${first.request.model ?? "a model"}`,
      [purpose(first), moment(first.created_at), first.id].join(" · "),
      actions,
    ),
    card("Progress", [watch, status], state, numbers, chart.element, requestDetails(first)),
    search?.element,
    notices,
  ];
}
