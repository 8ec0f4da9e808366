// Files on their way in, from a drop anywhere on the page or from the chooser.

import { path, send } from "../api/requests.js";

/** The {file, options} behind each dataset that this page uploaded, so it can be read again. */
export const sources = new Map();

let dropped = null;

export function uploadRequest(file, options) {
  const name = file.name.replace(/\p{Cc}/gu, "").slice(0, 255);
  return { method: "POST", path: "/v1/datasets", query: { name, ...options }, file };
}

/** The new dataset's route. */
export async function upload(file, options = {}) {
  const { id } = await send(uploadRequest(file, options));
  sources.set(id, { file, options });
  return path`/datasets/${id}`;
}

export function takeDroppedFile() {
  const file = dropped;
  dropped = null;
  return file;
}

export function acceptDrops() {
  const highlight = (on) => document.body.classList.toggle("dropping", on);
  const hasFiles = (event) => event.dataTransfer.types.includes("Files");
  addEventListener("dragover", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    highlight(true);
  });
  addEventListener("dragleave", (event) => event.relatedTarget || highlight(false));
  addEventListener("drop", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    highlight(false);
    [dropped] = event.dataTransfer.files;
    // Setting the hash would do nothing if the list of datasets were already shown.
    history.pushState(null, "", "#/datasets");
    dispatchEvent(new Event("hashchange"));
  });
}
