// Buttons that several views share.

import { curl } from "../api/curl.js";
import { send } from "../api/requests.js";
import { openDialog } from "./dialog.js";
import { h } from "./dom.js";
import { failure, note } from "./parts.js";

/** A click handler that shows what goes wrong in `action`. */
export function reporting(action) {
  return () => action().catch((error) => openDialog("That did not work", null, failure(error)));
}

/** Copies and shows the command for `request()`, as it stands when the button is pressed. */
export function curlButton(purpose, request) {
  async function copy() {
    const command = curl(request());
    const outcome = note();
    const text = h("pre", { tabindex: 0 }, command);
    openDialog(`To ${purpose} with curl`, null, [text, outcome]);
    try {
      await navigator.clipboard.writeText(command);
      outcome.textContent = "Copied to the clipboard.";
    } catch {
      // Browsers give the clipboard to HTTPS and localhost only.
      getSelection().selectAllChildren(text);
      outcome.textContent = "It is selected: copy it with Ctrl+C or ⌘C.";
    }
  }
  const name = `Copy as curl: ${purpose}`;
  const attributes = { type: "button", class: "quiet curl", "aria-label": name, title: name };
  return h("button", { ...attributes, onclick: reporting(copy) }, "curl");
}

export function deleteButton(name, consequence, path, routeAfter) {
  const request = { method: "DELETE", path };
  async function remove() {
    const command = h("pre", {}, curl(request));
    if (await openDialog(`Delete ${name}?`, "Delete", [h("p", {}, consequence), command])) {
      await send(request);
      location.hash = routeAfter;
    }
  }
  return h("button", { onclick: reporting(remove) }, "Delete");
}
