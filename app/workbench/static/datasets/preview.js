// What the service would do with the request as it stands, asked anew after each change.

import { send } from "../api/requests.js";
import { h } from "../ui/dom.js";
import { slot, warnings } from "../ui/parts.js";

const PAUSE_MILLISECONDS = 200;
const SUBJECTS = {
  task: "Task",
  positive: "The class that matters",
  validation: "Judged on",
  copies: "Copies",
  target_scaling: "Scale of the target",
  floor: "Floor",
  class_weight: "Class weights",
  false_alarms: "False alarms",
  text_model: "Text encoder",
  cells: "Rows in a cell",
};

/** A reason that names a field of the request only repeats what was filled in. */
function decision({ subject, choice, reason }) {
  const said = h("strong", {}, `${SUBJECTS[subject] ?? subject}: ${choice}. `);
  return h("li", {}, said, !reason.includes("`") && reason);
}

/** `take(check)` gets each reply, or null, and gives the choices that it has not shown itself. */
export function preview(take, known, cure, signal) {
  const { element, load } = slot();
  let asking;

  function update(json) {
    asking?.abort();
    const either = AbortSignal.any([signal, (asking = new AbortController()).signal]);
    return load(async () => {
      await new Promise((resolve) => setTimeout(resolve, PAUSE_MILLISECONDS));
      try {
        const request = { method: "POST", path: "/v1/jobs/check", json };
        const check = json ? await send(request, either) : null;
        either.throwIfAborted();
        const list = h("ul", { class: "decisions", "aria-label": "Choices" });
        list.append(...take(check).map(decision));
        const isNew = ({ detail }) => !known.some((each) => each.detail === detail);
        return check && [list, warnings(check.warnings.filter(isNew), cure)];
      } catch (error) {
        return !either.aborted && warnings([{ detail: error.message }], cure);
      }
    });
  }

  return { element, update };
}
