// Files to and from the user's disk.

import { respond } from "../api/requests.js";
import { h } from "./dom.js";

/** Saves the reply, by default under the service's name for it. A link could not carry the key. */
export async function download(request, name) {
  const response = await respond(request);
  name ??= /filename="([^"]+)"/.exec(response.headers.get("Content-Disposition"))[1];
  const href = URL.createObjectURL(await response.blob());
  h("a", { href, download: name }).click();
  URL.revokeObjectURL(href);
  return name;
}

/** An unseen input, to be put in a label. `take` gets each file that is chosen. */
export function fileInput(take, attributes) {
  function onchange({ target }) {
    for (const file of target.files) take(file);
    target.value = ""; // or choosing the same file again, once it is mended, would do nothing
  }
  return h("input", { type: "file", class: "unseen", onchange, ...attributes });
}
