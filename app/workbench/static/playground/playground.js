// Points on a plane, and the margin that the real service finds between them.

import { curlButton } from "../ui/actions.js";
import { fill, h, svg } from "../ui/dom.js";
import { count, number } from "../ui/format.js";
import { choices } from "../ui/forms.js";
import {
  badge, busy, card, facts, failure, heading, nextStep, note, warnings,
} from "../ui/parts.js";
import { board, marker, ring } from "./board.js";
import { controls } from "./controls.js";
import { allowEditing } from "./editing.js";
import { readState, saveState } from "./state.js";
import { solve, trainingRequest } from "./trainer.js";

const icon = (shape) => svg("svg", { class: "icon", viewBox: "-14 -14 28 28" }, shape);

function legend() {
  const line = (kind) => svg("path", { class: kind, d: "M-14 0H14" });
  const entries = [
    [line("boundary"), "Boundary"],
    [line("margin"), "Margin"],
    [ring(), "Support vector"],
  ];
  return entries.map(([shape, name]) => h("span", { class: "key" }, icon(shape), name));
}

function formula({ weights: [across, up], bias }) {
  const rounded = (value) => Number(value.toFixed(3));
  const term = (value) => `${value < 0 ? "−" : "+"} ${number(Math.abs(value), 3)}`;
  return `${number(rounded(across), 3)} x₁ ${term(rounded(up))} x₂ ${term(rounded(bias))}`;
}

function findings({ boundary, vectors, predictions }, points) {
  const wrong = points.filter(({ label }, at) => label !== predictions[at]);
  return facts([
    ["Margin width", number(boundary.margin_width, 3)],
    ["Support vectors", `${count(vectors.length)} of ${count(points.length)}`],
    ["Misclassified", count(wrong.length)],
    boundary.weights && ["Score", formula(boundary)],
    ["Certificate", badge(boundary.certificate.status)],
  ]);
}

function refusal(error) {
  if (!error.rows) return failure(error);
  const message = "No boundary of this kernel parts the ringed points. Try a soft margin.";
  return failure({ title: error.title, message });
}

export function playgroundView({ query, signal }) {
  let state = readState(query);
  let rings = new Map();
  let solving = false;
  const field = board();
  const settings = controls(change);
  const result = h("div", { class: "stack", role: "status", "aria-label": "Result" });
  const classes = [-1, 1].map((label) => [label, [icon(marker(label)), `Class ${number(label)}`]]);
  const adding = choices("A click adds", "label", classes, -1);

  function waiting({ status, warnings: notices }) {
    const text = status === "queued" ? "Waiting for a free worker…" : "Solving…";
    fill(result, busy(text), warnings(notices.filter(({ code }) => code === "no-workers")));
  }

  async function outcome(asked) {
    if (new Set(asked.points.map(({ label }) => label)).size < 2) {
      return { text: note("Add a point of each class, and a margin appears between them.") };
    }
    try {
      const found = await solve(asked, waiting, signal);
      const rows = found.vectors.map(({ row }) => row);
      return { text: findings(found, asked.points), scores: found.scores, rows, kind: "ring" };
    } catch (error) {
      return { text: refusal(error), rows: error.rows, kind: "ring conflict" };
    }
  }

  // One job at a time. Whatever changes meanwhile is solved next, in its latest form.
  async function catchUp() {
    solving = true;
    result.ariaBusy = "true";
    for (let asked; asked !== state && !signal.aborted; ) {
      const { text, scores = null, rows = [], kind } = await outcome((asked = state));
      rings = new Map(rows.map((row) => [asked.points[row], kind]));
      fill(result, text);
      field.showScores(scores);
      field.showPoints(state.points, rings);
    }
    result.ariaBusy = null;
    solving = false;
  }

  function show() {
    settings.show(state);
    field.showPoints(state.points, rings);
    if (!solving) catchUp();
  }

  // Browsers limit how often the URL may change, so it waits until a drag has settled.
  function change(changes, settled) {
    if (Object.entries(changes).some(([name, value]) => state[name] !== value)) {
      state = { ...state, ...changes };
      show();
    }
    if (settled) saveState(state);
  }

  allowEditing(
    field,
    () => state.points,
    () => Number(adding.querySelector(":checked").value),
    (points, settled) => change({ points }, settled),
  );
  show();
  const clear = h("button", { onclick: () => change({ points: [] }, true) }, "Clear");
  const tools = h("div", { class: "row inline" }, adding, clear);
  const below = h("div", { class: "row spread" }, tools, h("div", { class: "row" }, legend()));
  const stage = h("div", { class: "stack" }, field.element, below);
  const curl = curlButton("train on these points", () => trainingRequest(state));
  return [
    heading(
      "Playground",
      "Click to add a point, drag one to move it, click one to remove it. Nothing here is kept.",
      nextStep("/datasets", "Use your own data"),
    ),
    h("div", { class: "split" }, stage, card("The widest margin", curl, settings.element, result)),
  ];
}
