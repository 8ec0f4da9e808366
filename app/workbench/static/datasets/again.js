// The way back from a job or a model to the form that asks for it.

import { path } from "../api/requests.js";
import { set } from "../ui/dom.js";
import { link } from "../ui/parts.js";

/** The training form, filled from a job's request. Of several datasets, the first is shown. */
export function formRoute(request) {
  const [dataset] = [request.dataset].flat();
  return `${path`/datasets/${dataset}`}?request=${encodeURIComponent(JSON.stringify(request))}`;
}

/** For `warnings` and `failure`: a message's buttons lead to their controls in that form. */
export function cureInForm(request) {
  return ({ name, value }) => {
    const option = value === undefined ? name : `${name}=${value}`;
    location.hash = `${formRoute(request)}&option=${encodeURIComponent(option)}`;
  };
}

export function trainAgainLink(request, text = "Edit and train again") {
  return set(link(formRoute(request), text), { class: "button" });
}
