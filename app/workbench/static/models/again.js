// From a model back to the training form.

import { path, read } from "../api/requests.js";
import { cureInForm, formRoute, trainAgainLink } from "../datasets/again.js";
import { reporting } from "../ui/actions.js";
import { openDialog } from "../ui/dialog.js";
import { h, set } from "../ui/dom.js";
import { field } from "../ui/forms.js";
import { datasetOptions, datasetSelect, noDatasets } from "./datasets.js";
import { referenceOf } from "./names.js";

/** The job that made a model, as {job, request}. Without one, its own settings are the request. */
export async function originOf(model) {
  if (model.origin) return model.origin;
  // The first release kept no origin, but its job may still be here.
  const jobs = model.certificate && (await read("/v1/jobs", { status: "succeeded", limit: 1000 }));
  const made = (job) => job.kind === "training" && job.model === referenceOf(model);
  const job = jobs?.items.find(made);
  if (job) return { job: job.id, request: job.request };
  const { task, target, params, scaling } = model;
  return { request: { task, target: target ?? undefined, params, scaling } };
}

async function isHere(dataset) {
  const [id] = [dataset].flat();
  const gone = (error) => (error.status === 404 ? false : Promise.reject(error));
  return id && read(path`/v1/datasets/${id}`).catch(gone);
}

async function askForDataset(model) {
  const options = await datasetOptions(model);
  const chooser = datasetSelect(options);
  const content = [
    h("p", {}, "This model's training rows are not here. Its settings can be used on others."),
    options.length ? field("Dataset", chooser) : noDatasets(),
  ];
  const action = options.length ? "Continue" : null;
  return (await openDialog("Train it again", action, content)) && chooser.value;
}

const requestOf = ({ model, origin }) => ({ ...origin.request, model: model.name });

/** The request on a dataset that is here, or null if the user gives none. */
async function placed(model, request) {
  const dataset = (await isHere(request.dataset)) ? request.dataset : await askForDataset(model);
  return dataset ? { ...request, dataset } : null;
}

/** A link to the training form, filled with the model's request and some `changes` to it. */
export function againLink(subject, changes, text) {
  const request = { ...requestOf(subject), ...changes };
  const follow = reporting(async () => {
    const found = await placed(subject.model, request);
    if (found) location.hash = formRoute(found);
  });
  function onclick(event) {
    event.preventDefault();
    follow();
  }
  return set(trainAgainLink(request, text), { onclick });
}

/** Leads from an option in a message to its control, by default on the model's own dataset. */
export function cureOf(subject, dataset = subject.origin.request.dataset) {
  async function go(option) {
    const found = await placed(subject.model, { ...requestOf(subject), dataset });
    if (found) cureInForm(found)(option);
  }
  return (option) => reporting(() => go(option))();
}
