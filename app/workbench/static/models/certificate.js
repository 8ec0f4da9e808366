import { curlButton } from "../ui/actions.js";
import { h } from "../ui/dom.js";
import { kernelName, number, setting, words } from "../ui/format.js";
import { badge, card, facts, note } from "../ui/parts.js";

const MEANINGS = {
  optimal:
    "No model with these settings can have a primal objective below the dual. " +
    "Both were computed again from the stored model, on every training row.",
  stationary:
    "The solver converged, but this kernel is not known to be positive semidefinite, " +
    "so a better model may exist.",
  time_limit: "Time ran out. This is the best model found by then; the gap bounds its shortfall.",
  stalled: "The solver could get no closer. Scale the columns, lower C or raise the tolerance.",
};

function proof({ status, primal, dual, relative_gap: gap, kkt_violation: violation }, tolerance) {
  return [
    note(MEANINGS[status]),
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
  const given = Object.entries(params).filter(([, value]) => value !== false);
  const all = [["kernel", kernelName(kernel)], ...given.filter(known), ["scaling", scaling]];
  if (target_scaling) all.push(["target_scaling", target_scaling]);
  return facts(all.map(([name, value]) => [words(name), setting(value)]));
}

export function certificateCard({ model, address }) {
  const { certificate } = model;
  return card(
    "Certificate",
    [curlButton("read the model", () => ({ path: address })), badge(certificate?.status ?? "none")],
    certificate
      ? proof(certificate, model.params.tol)
      : note("This model was imported without its training rows, so nothing can be proved of it."),
    h("h3", {}, "Settings"),
    settings(model),
  );
}
