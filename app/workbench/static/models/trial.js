// Try a row, and see why it gets its prediction.

import { read, send } from "../api/requests.js";
import { curlButton } from "../ui/actions.js";
import { h } from "../ui/dom.js";
import { form } from "../ui/forms.js";
import { card, note, slot, warnings } from "../ui/parts.js";
import { explanation } from "./explanation.js";
import { rowEditor } from "./row-editor.js";

const TOP = 6;

export function trialCard({ model, address, inputs }) {
  const editor = rowEditor(inputs);
  const outcome = slot();
  outcome.element.ariaLive = "polite";
  const asking = (route, more) => ({
    method: "POST",
    path: `${address}/${route}`,
    json: { X: [editor.row()], ...more },
  });
  const request = () => asking("explain", { top: TOP });

  async function explained() {
    const reply = await send(request());
    return [explanation(model, reply.items[0]), warnings(reply.warnings)];
  }
  const explain = () => outcome.load(explained);

  function tryRow(row) {
    editor.show(row);
    button.focus({ preventScroll: true });
    element.scrollIntoView();
    explain();
  }

  // A real row is a better start than an empty form.
  outcome.load(async () => {
    const { items } = await read(`${address}/support-vectors`, { limit: 10 });
    const vector = items.find(({ x }) => !Object.values(x).includes(null)) ?? items[0];
    if (!vector) return note("Fill in a row to see its prediction.");
    editor.show(vector.x);
    return explained();
  });

  const button = h("button", {}, "Predict and explain");
  const entry = form(
    { class: "stack", onchange: () => entry.checkValidity() && explain() },
    explain,
    editor.element,
    h("div", { class: "row" }, button, curlButton("predict", () => asking("predict"))),
  );
  const both = h("div", { class: "split reversed" }, entry, outcome.element);
  const element = card("Try a row", curlButton("explain", request), both);
  return { element, tryRow };
}
