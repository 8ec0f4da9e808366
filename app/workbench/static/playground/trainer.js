// Trains on the playground's points, and leaves nothing behind.

import { path, Problem, read, send } from "../api/requests.js";
import { GRID } from "./contours.js";
import { MOST_POINTS } from "./state.js";

const WAIT = { Prefer: "wait=1" };

// Every name is remembered for its version numbers, so a page keeps to one, which nobody else has.
const NAME = `playground-${crypto.getRandomValues(new BigUint64Array(1))[0].toString(36)}`;

export function trainingRequest({ points, kernel, C, gamma, hard }) {
  const params = {
    kernel,
    ...(hard ? { margin: "hard" } : { C }),
    ...(kernel !== "linear" && { gamma }),
    ...(kernel === "poly" && { degree: 2, coef0: 1 }),
  };
  const dataset = { X: points.map(({ x, y }) => [x, y]), y: points.map(({ label }) => label) };
  const json = { dataset, params, scaling: "none", time_limit: 5, temporary: true };
  return { method: "POST", path: "/v1/jobs", headers: WAIT, json };
}

async function finishedJob(state, onWait, signal) {
  const request = trainingRequest(state);
  let job = await send({ ...request, json: { ...request.json, model: NAME } });
  while (!job.finished_at) {
    const address = path`/v1/jobs/${job.id}`;
    onWait(job);
    const cancel = { method: "POST", path: `${address}/cancel` };
    job = await send(signal.aborted ? cancel : { path: address, headers: WAIT });
  }
  if (job.model) return job;
  throw job.error ? new Problem(job.error) : new Error("The job was cancelled.");
}

/** All that is drawn of a model. The model itself is deleted once it has been read. */
export async function solve(state, onWait, signal) {
  const job = await finishedJob(state, onWait, signal);
  const address = path`/v1/models/${job.model}`;
  const query = { include: "scores" };
  const X = [...GRID, ...state.points.map(({ x, y }) => [x, y])];
  try {
    const [{ scores, predictions }, boundaries, vectors] = await Promise.all([
      send({ method: "POST", path: `${address}/predict`, query, json: { X } }),
      read(`${address}/boundaries`),
      read(`${address}/support-vectors`, { limit: MOST_POINTS }),
    ]);
    return {
      scores: scores.slice(0, GRID.length),
      predictions: predictions.slice(GRID.length),
      boundary: boundaries.items[0],
      vectors: vectors.items,
    };
  } finally {
    await send({ method: "DELETE", path: address });
  }
}
