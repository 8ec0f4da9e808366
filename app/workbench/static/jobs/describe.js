// A job in a few words.

import { duration, kernelName } from "../ui/format.js";

export function purpose({ request: { task = "classification", params, search, validation } }) {
  const kernel = search?.kernel ? "several kernels" : kernelName(params?.kernel ?? "rbf");
  const tuning = search ? "search" : validation && "cross-validated";
  return [task, kernel, tuning].filter(Boolean).join(" · ");
}

export function elapsed({ started_at: start, finished_at: end }) {
  const seconds = ((end ? new Date(end) : new Date()) - new Date(start)) / 1000;
  return duration(start && Math.max(0, seconds));
}

export function metricOf({ request, progress }) {
  const usual = request.task === "regression" ? "r2" : "accuracy";
  return progress.metric ?? request.validation?.metric ?? usual;
}
