// Files on their way in, from a drop anywhere on the page or from the chooser.

import { send } from "../api/requests.js";
import { importModel, isModelFile } from "../models/importing.js";

/** The file behind each dataset that this page uploaded, so that it can be read again. */
export const sources = new Map();

const waiting = [];
let receiver = null;

export function uploadRequest(file, options) {
  const name = file.name.replace(/\p{Cc}/gu, "").slice(0, 255);
  return { method: "POST", path: "/v1/datasets", query: { name, ...options }, file };
}

export async function upload(file, options = {}) {
  const dataset = await send(uploadRequest(file, options));
  sources.set(dataset.id, file);
  return dataset;
}

/** Until `signal` fires, `take` gets each file of data, starting with those that wait. */
export function receiveFiles(take, signal) {
  receiver = take;
  signal.addEventListener("abort", () => (receiver = null));
  for (const file of waiting.splice(0)) take(file);
}

/** Models are imported, and the rest go to the list of datasets. */
export async function accept(files) {
  const areModels = await Promise.all(files.map(isModelFile));
  for (const file of files.filter((_, at) => !areModels[at])) {
    if (receiver) receiver(file);
    else waiting.push(file);
  }
  if (waiting.length) location.hash = "/datasets";
  for (const file of files.filter((_, at) => areModels[at])) await importModel(file);
}

export function acceptDrops() {
  const highlight = (on) => document.body.classList.toggle("dropping", on);
  const hasFiles = (event) => event.dataTransfer.types.includes("Files");
  addEventListener("dragover", (event) => {
    if (!hasFiles(event)) return;
    highlight(!event.defaultPrevented); // a part of the page may want the file for itself
    event.preventDefault();
  });
  addEventListener("dragleave", (event) => event.relatedTarget || highlight(false));
  addEventListener("drop", () => highlight(false), { capture: true });
  addEventListener("drop", (event) => {
    if (!hasFiles(event) || event.defaultPrevented) return;
    event.preventDefault();
    accept([...event.dataTransfer.files]);
  });
}
