// The API key, which is kept for this tab alone.

import { openDialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { field } from "../ui/forms.js";
import { failure } from "../ui/parts.js";

const STORED = "widemargin-key";
const button = document.querySelector("#change-key");
let asking = null;

export function currentKey() {
  return sessionStorage.getItem(STORED);
}

/** Whether a key was given. Requests that are refused together share one question. */
export function askForKey(refused) {
  asking ??= ask(refused).finally(() => (asking = null));
  return asking;
}

async function ask(refused) {
  // A header can hold nothing but visible ASCII.
  const pattern = String.raw`\s*[!-~]+\s*`;
  const input = h("input", { type: "password", required: true, autocomplete: "off", pattern });
  const command = h("code", {}, "widemargin keys create --scope write");
  const agreed = await openDialog("This service needs an API key", "Use this key", [
    refused && failure({ message: "That key is unknown or revoked." }),
    h("p", {}, "Make one with ", command, ". It is forgotten when you close this tab."),
    field("API key", input),
  ]);
  if (agreed) sessionStorage.setItem(STORED, input.value.trim());
  button.hidden = !currentKey();
  return agreed;
}

export function watchKeyButton(onChange) {
  button.hidden = !currentKey();
  button.addEventListener("click", async () => (await askForKey(false)) && onChange());
}
