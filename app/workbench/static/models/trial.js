// Try a row, and see why it gets its prediction.

import { read, send } from "../api/requests.js";
import { curlButton } from "../ui/actions.js";
import { h } from "../ui/dom.js";
import { percent } from "../ui/format.js";
import { choices, filledIn, form } from "../ui/forms.js";
import { card, facts, note, slot, warnings } from "../ui/parts.js";
import { answer, classLabel } from "./classes.js";
import { withDoubts } from "./doubts.js";
import { reasons, verdict } from "./explanation.js";
import { unsaid } from "./notices.js";
import { rowEditor } from "./row-editor.js";

const TOP = { columns: 8, vectors: 6 };
const MOST_CLASSES = 4;
const WAYS = [["columns", "By column"], ["vectors", "By training row"]];

function likeliest(model, { classes, probabilities: [chances] }) {
  const places = [...classes.keys()].sort((a, b) => chances[b] - chances[a]).slice(0, MOST_CLASSES);
  const pairs = places.map((at) => [classLabel(model, classes[at]), percent(chances[at])]);
  return h("div", { role: "group", "aria-label": "Probabilities" }, facts(pairs, "values"));
}

function doubts(model, { intervals, sets }) {
  const shown = (values) => values.map((each) => answer(model, each));
  const range = intervals && `between ${shown(intervals[0]).join(" and ")}`;
  const among = sets?.[0].length > 1 && `one of ${shown(sets[0]).join(", ")}`;
  const text = range || among;
  return text && h("p", {}, `Probably ${text}. Such answers hold for at least nine rows in ten.`);
}

export function trialCard({ model, address, inputs }) {
  const editor = rowEditor(inputs, (model.columns?.length ?? Infinity) > inputs.length);
  const outcome = slot();
  outcome.element.ariaLive = "polite";
  const { probability, kernel } = model.params;
  const asking = (route, more, query) => ({
    method: "POST",
    path: `${address}/${route}`,
    query,
    json: { X: [editor.row()], ...more },
  });
  const predicting = (more = []) =>
    asking("predict", {}, { include: [...(probability ? ["probabilities"] : []), ...more] });

  function explaining() {
    const { by = "vectors" } = filledIn(entry);
    return asking("explain", { by, top: TOP[by] });
  }

  async function explained() {
    const asked = [send(explaining()), withDoubts(model, (more) => send(predicting(more)))];
    const [{ items: [found], warnings: notices }, predicted] = await Promise.all(asked);
    return [
      verdict(model, found),
      doubts(model, predicted),
      probability && likeliest(model, predicted),
      remark && JSON.stringify(editor.row()) === remarkedRow && warnings([{ detail: remark }]),
      warnings(unsaid(notices)),
      reasons(model, found),
    ];
  }
  const explain = () => outcome.load(explained);
  let [given, remark, remarkedRow] = [false];

  function tryRow(row, said) {
    editor.show(row);
    [given, remark, remarkedRow] = [true, said, JSON.stringify(editor.row())];
    button.focus({ preventScroll: true });
    element.scrollIntoView();
    explain();
  }

  // A real row is a better start than an empty form.
  outcome.load(async () => {
    const vectors = `${address}/support-vectors`;
    const items = model.inspectable ? (await read(vectors, { limit: 10 })).items : [];
    if (given) return;
    const vector = items.find(({ x }) => !Object.values(x).includes(null)) ?? items[0];
    if (!vector) return note("Fill in a row to see its prediction.");
    editor.show(vector.x);
    return explained();
  });

  const ways = model.inspectable ? WAYS : WAYS.slice(0, 1);
  const button = h("button", {}, "Predict and explain");
  const entry = form(
    { class: "stack", onchange: () => entry.checkValidity() && explain() },
    explain,
    editor.element,
    kernel !== "precomputed" && choices("Reasons", "by", ways, "columns"),
    h("div", { class: "row" }, button, curlButton("predict", predicting)),
  );
  const both = h("div", { class: "split reversed" }, entry, outcome.element);
  const element = card("Try a row", curlButton("explain", explaining), both);
  return { element, tryRow };
}
