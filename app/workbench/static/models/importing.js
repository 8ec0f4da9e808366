// A model file on its way in.

import { path, read, send } from "../api/requests.js";
import { openDialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { field } from "../ui/forms.js";
import { busy, failure } from "../ui/parts.js";
import { NAME_PATTERN, NAME_RULE, routeOf } from "./names.js";

// Native; LIBSVM; and a zip whose first member, named from byte 30 on, is a model or its ranges.
const SIGNATURE = /^WIDEMARGIN.\0|^\s*svm_type\s|^PK\x03\x04.{26}[ -~]+\.(model|range)/s;
const ENDINGS = /(-\d+)?(\.(widemargin|\w*model|txt|zip|gz))*$/;

async function firstBytes(stream) {
  const reader = stream.getReader();
  const { value = new Uint8Array() } = await reader.read();
  await reader.cancel();
  return String.fromCharCode(...value.subarray(0, 300)).replace("\xef\xbb\xbf", "");
}

export async function isModelFile(file) {
  try {
    const head = await firstBytes(file.stream());
    if (!head.startsWith("\x1f\x8b")) return SIGNATURE.test(head);
    const unpacked = file.stream().pipeThrough(new DecompressionStream("gzip"));
    return SIGNATURE.test(await firstBytes(unpacked));
  } catch {
    return false; // its upload will say what is wrong with it
  }
}

async function askForName(file) {
  const { items } = await read("/v1/models", { limit: 1000 });
  const value = file.name.replace(ENDINGS, "").replace(/[^\w.-]+/g, "-").replace(/^[_.-]+/, "");
  const rules = { required: true, pattern: NAME_PATTERN, title: NAME_RULE };
  const input = h("input", { value, ...rules, oninput: tell });
  const notice = h("p", { class: "notice", role: "status" });

  function tell() {
    const taken = items.find(({ name }) => name === input.value);
    notice.hidden = !taken;
    notice.textContent =
      taken && `That name is taken. This file will be served in place of version ${taken.version}.`;
  }

  tell();
  const content = [field("Model name", input, NAME_RULE), notice];
  return (await openDialog(`Import ${file.name}`, "Import", content)) && input.value;
}

/** Asks for a name, and goes to the new model's page. It shows its own failures. */
export async function importModel(file) {
  const waiting = busy(`Importing ${file.name}…`);
  try {
    const name = await askForName(file);
    if (!name) return;
    document.querySelector(".heading")?.after(waiting);
    const request = { method: "POST", path: path`/v1/models/${name}/versions`, file };
    location.hash = routeOf(await send(request));
  } catch (error) {
    openDialog(`${file.name} was not imported`, null, failure(error));
  } finally {
    waiting.remove();
  }
}
