// A job in a few words.

import { duration, kernelName } from "../ui/format.js";

// Warnings that a plain "queued" or "succeeded" would hide, the gravest first.
const CAVEATS = [
  ["no-workers", "queued", "no_worker"],
  ["time-limit", "succeeded", "time_limit"],
  ["stalled", "succeeded", "stalled"],
  ["unfinished-trials", "succeeded", "incomplete"],
];

export function standing({ status, warnings }) {
  const holds = ([code, of]) => of === status && warnings.some((each) => each.code === code);
  return CAVEATS.find(holds)?.[2] ?? status;
}

const taskOf = ({ request, choices }) =>
  request.task ?? choices.find(({ subject }) => subject === "task")?.choice ?? "classification";

export function purpose(job) {
  if (job.kind === "batch") return "batch of predictions";
  const { params, search, validation } = job.request;
  const kernel = search?.kernel ? "several kernels" : kernelName(params?.kernel);
  const judged = validation && (validation.holdout ? "holdout" : "cross-validated");
  const parts = [taskOf(job), kernel, params?.cells && "cells", search ? "search" : judged];
  return parts.filter(Boolean).join(" · ");
}

export function elapsed({ started_at: start, finished_at: end }) {
  const seconds = Math.max(0, ((end ? new Date(end) : new Date()) - new Date(start)) / 1000);
  if (!start || end) return duration(start && seconds);
  const [minutes, rest] = [Math.floor(seconds / 60), Math.floor(seconds % 60)];
  return minutes ? `${minutes} min ${rest} s` : `${rest} s`;
}

export function metricOf(job) {
  const usual = taskOf(job) === "regression" ? "r2" : "accuracy";
  return job.progress.metric ?? job.request.validation?.metric ?? usual;
}

/** The parts of its work that can be counted, as [name, done, all]. */
export function tallies({ progress: now }) {
  return [
    now.rows > 0 && ["Rows", now.rows_done, now.rows],
    now.cells > 0 && ["Cells", now.cells_done, now.cells],
    now.trials > 1 && ["Candidates", now.trials_done, now.trials],
  ].filter(Boolean);
}
