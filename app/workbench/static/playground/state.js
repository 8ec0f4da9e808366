// The playground's state, which lives in its URL: {set, kernel, C, gamma, hard, points}.

import { placed, SETS } from "./sets.js";

export const KERNELS = ["linear", "rbf", "poly"];
export const POWERS = { C: [-2, 3], gamma: [-2, 1.5] };
export const MOST_POINTS = 300;

function readPoints(text) {
  const triples = text.split("~").map((each) => each.split("_").map(Number));
  const sound = ([x, y, label]) => Number.isFinite(x + y) && Math.abs(label) === 1;
  return triples.filter(sound).slice(0, MOST_POINTS).map((each) => placed(...each));
}

export function readState(query) {
  const set = Object.hasOwn(SETS, query.get("set")) ? query.get("set") : "three";
  const positive = (name) => {
    const [low, high] = POWERS[name];
    return Math.min(Math.max(Number(query.get(name)) || 1, 10 ** low), 10 ** high);
  };
  return {
    set,
    kernel: KERNELS.includes(query.get("kernel")) ? query.get("kernel") : SETS[set].kernel,
    C: positive("C"),
    gamma: positive("gamma"),
    hard: query.has("hard"),
    points: query.has("points") ? readPoints(query.get("points")) : SETS[set].points,
  };
}

export function saveState({ points, hard, ...settings }) {
  let route = `#/playground?${new URLSearchParams(settings)}${hard ? "&hard" : ""}`;
  if (points !== SETS[settings.set].points) {
    route += `&points=${points.map(({ x, y, label }) => `${x}_${y}_${label}`).join("~")}`;
  }
  history.replaceState(null, "", route);
}
