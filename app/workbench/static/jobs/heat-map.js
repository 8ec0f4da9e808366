// A search's candidates: C across, and whatever else varies down.

import { send } from "../api/requests.js";
import { curlButton } from "../ui/actions.js";
import { h } from "../ui/dom.js";
import {
  count, LOWER_IS_BETTER, metricName, metricValue, number, setting, words,
} from "../ui/format.js";
import { heatCell, matrix } from "../ui/matrix.js";
import { card, note, slot } from "../ui/parts.js";

const ACROSS = ["C", "lambda", "nu"];

const exact = (trial, names) => JSON.stringify(names.map((name) => trial.params[name]));

function describe(trial, names) {
  return names.map((name) => `${name} ${setting(trial.params[name])}`).join(", ");
}

/** One trial for each distinct combination of these parameters, in rising order. */
function levels(trials, names) {
  const order = (a, b) => {
    const name = names.find((name) => exact(a, [name]) !== exact(b, [name]));
    const [first, second] = [a.params[name], b.params[name]];
    const numeric = typeof first === "number" && typeof second === "number";
    return numeric ? first - second : setting(first).localeCompare(setting(second));
  };
  return [...new Map(trials.map((trial) => [exact(trial, names), trial])).values()].sort(order);
}

function heatMap(title, trials, metric, best) {
  const names = Object.keys(trials[0].params);
  const across = [ACROSS.find((name) => names.includes(name)) ?? names.at(-1)];
  const down = names.filter((name) => name !== across[0]);
  const placed = new Map(trials.map((trial) => [exact(trial, down) + exact(trial, across), trial]));

  const merit = (trial) => (LOWER_IS_BETTER.includes(metric) ? -1 : 1) * trial.mean.toFixed(12);
  const scored = trials.filter((trial) => trial.status === "succeeded");
  // Shading by rank keeps the good candidates apart, however bad the worst one is.
  const ranks = [...new Set(scored.map(merit))].sort((a, b) => a - b);

  function cell(row, column) {
    const trial = placed.get(exact(row, down) + exact(column, across));
    if (!trial) return h("td", { class: "unscored" });
    if (trial.status !== "succeeded") {
      const text = trial.status === "queued" ? "…" : words(trial.status);
      return h("td", { class: "unscored", title: trial.error?.detail }, text);
    }
    const heat = (ranks.indexOf(merit(trial)) + 1) / ranks.length;
    const title = `${describe(trial, names)}: ${number(trial.mean)} ± ${number(trial.std, 2)}`;
    return heatCell(metricValue(metric, trial.mean), heat, { title, chosen: trial === best });
  }

  const axis = (names) => ({
    title: names.join(", "),
    items: levels(trials, names),
    label: (trial) => names.map((name) => setting(trial.params[name])).join(", "),
  });
  return matrix(title, axis(down), axis(across), cell);
}

/** A race has a map for each of its samples, since scores on different rows do not compare. */
function findings(trials, { status, progress }, metric) {
  const isBest = ({ number, mean }) =>
    (progress.best_trial ?? number) === number && mean !== null && mean === progress.best_score;
  const best = trials.find(isBest);
  const samples = Map.groupBy(trials, (trial) => trial.rows);
  const isRace = trials.some((trial) => trial.rows);
  const maps = [...samples].map(([rows, own]) => {
    const title = rows ? `On ${count(rows)} rows` : "On all rows";
    const map = heatMap(title, own, metric, best);
    return h("div", { class: "stack" }, isRace && h("h3", {}, title), map);
  });
  const winner = best && h("strong", {}, describe(best, Object.keys(best.params)));
  const lead = status === "succeeded" ? "The best is " : "Leading so far: ";
  return [
    best && h("p", {}, lead, winner, `, at ${metricValue(metric, best.mean)}.`),
    isRace && note("This is a race: each round doubles the sample, and keeps the best few."),
    h("div", { class: "rounds" }, maps),
    note(`Mean ${metricName(metric)} on held-out rows. Darker is better; blank was not tried.`),
  ];
}

export function searchCard(jobAddress, metric) {
  const request = { path: `${jobAddress}/trials`, query: { limit: 10000 } };
  const { element, load } = slot();
  let shown;

  function update(job) {
    const { progress, finished_at: finished } = job;
    const state = `${progress.trials_done} ${progress.trials} ${finished}`;
    if (state === shown || (element.ariaBusy && !finished)) return;
    shown = state;
    load(async () => findings((await send(request)).items, job, metric));
  }

  const actions = curlButton("list the candidates", () => request);
  return { element: card("Search", actions, element), update };
}
