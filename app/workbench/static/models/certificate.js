import { curlButton } from "../ui/actions.js";
import { fill, h } from "../ui/dom.js";
import { count, counted, duration, kernelName, number, setting, words } from "../ui/format.js";
import { badge, card, facts, note } from "../ui/parts.js";

const MEANINGS = {
  optimal:
    "No model with these settings can have a primal objective below the dual. " +
    "Both were computed afresh after the solve, over every training row.",
  stationary:
    "The solver converged, but this kernel is not known to be positive semidefinite, " +
    "so a better model may exist.",
  time_limit: "Time ran out. This is the best model found by then; the gap bounds its shortfall.",
  stalled: "The solver could get no closer. Scale the columns, lower C or raise the tolerance.",
};

const UNFINISHED = {
  time_limit: ["Training ran out of time", "This is the best model by then, and it may be poor."],
  stalled: ["Training stalled", "This model may be poor. Scale the columns, or lower C."],
};

/** A title and some advice, if the fit ended short of the optimum. */
export const unfinished = ({ certificate }) => UNFINISHED[certificate?.status];

export function fitBadge({ certificate }) {
  const text = { time_limit: "ran out of time", undefined: "imported" }[certificate?.status];
  const element = badge(certificate?.status ?? "none");
  return text ? fill(element, text) : element;
}

function proof(certificate, tolerance) {
  const { status, scope, primal, dual, relative_gap: gap, kkt_violation: violation } = certificate;
  const inCells = scope === "cells" && "This holds for each cell, and not for all rows at once.";
  return [
    note(MEANINGS[status], " ", inCells),
    facts([
      ["Primal objective", number(primal, 7)],
      ["Dual objective", number(dual, 7)],
      ["Relative gap", number(gap, 2)],
      ["KKT violation", [number(violation, 2), h("small", {}, ` of ${number(tolerance)} allowed`)]],
    ]),
  ];
}

function settings({ params: { kernel, tol, ...params }, scaling, target_scaling, certificate }) {
  // An imported file does not say how it was trained.
  const known = ([name]) => certificate || ["gamma", "degree", "coef0"].includes(name);
  const given = Object.entries(params).filter(([, value]) => value !== false && value !== null);
  const all = [["kernel", kernelName(kernel)], ...given.filter(known), ["scaling", scaling]];
  if (target_scaling) all.push(["target_scaling", target_scaling]);
  const title = (name) => (name === "cells" ? "rows in a cell" : words(name));
  return facts(all.map(([name, value]) => [title(name), setting(value)]));
}

function size(model, boundaries) {
  const width = boundaries.length === 1 && boundaries[0].margin_width;
  const ofRows = model.n_rows && h("small", {}, ` of ${counted(model.n_rows, "row")}`);
  return facts([
    ["Support vectors", [count(model.n_support), ofRows]],
    ["Features", count(model.n_features)],
    model.cells && ["Cells", count(model.cells)],
    width && ["Margin width", number(width)],
    model.fit_seconds && ["Solved in", duration(model.fit_seconds)],
  ]);
}

export function certificateCard({ model, address }, boundaries) {
  const { certificate } = model;
  return card(
    "Certificate",
    [curlButton("read the model", () => ({ path: address })), fitBadge(model)],
    certificate
      ? proof(certificate, model.params.tol)
      : note("This model was imported without its training rows, so nothing can be proved of it."),
    h("h3", {}, "Size"),
    size(model, boundaries),
    h("h3", {}, "Settings"),
    settings(model),
  );
}
