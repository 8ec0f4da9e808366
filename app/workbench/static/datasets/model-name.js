// The new model's name. A name in use serves its newest version, so taking one has effects.

import { path, read } from "../api/requests.js";
import { NAME_PATTERN, NAME_RULE } from "../models/names.js";
import { openDialog } from "../ui/dialog.js";
import { h, set } from "../ui/dom.js";
import { field, wide } from "../ui/forms.js";
import { LABELS } from "../ui/options.js";

const slug = (text) => text.replace(/[^\w-]+/g, "-").replace(/^[-_]+|-+$/g, "").slice(0, 45);

function purposeOf({ task, target }) {
  return task === "novelty" ? "novelty detection" : `a ${task}${target ? ` of ${target}` : ""}`;
}

/** `wanted()` is the form's {task, target}. */
export function modelName(dataset, wanted) {
  const stem = slug(dataset.name.split(".")[0]) || "model";
  const rules = { pattern: NAME_PATTERN, title: NAME_RULE, placeholder: "Made up for you" };
  const input = h("input", { name: "model", value: stem, ...rules });
  const notice = h("small", { role: "status", hidden: true });
  const element = wide(field(LABELS.model, input));
  element.append(notice);
  let [typed, pending] = [false, null];

  async function newest(name) {
    if (!new RegExp(`^(?:${NAME_PATTERN})$`).test(name)) return null;
    const page = await read(path`/v1/models/${name}/versions`, { limit: 1 }).catch((error) => {
      if (error.status !== 404) throw error;
    });
    return page?.items[0];
  }

  /** A task that is left to the service is taken to be the model's own, unless that is novelty. */
  function clashes(model) {
    const { task, target } = wanted();
    if (!model || !(task || target)) return false;
    const likely = task || (model.task === "novelty" ? "classification" : model.task);
    return purposeOf(model) !== purposeOf({ task: likely, target });
  }

  function consequence(model) {
    const what = clashes(model) ? `, which is ${purposeOf(model)}` : "";
    return `The new version will be served in place of ${model.name}@${model.version}${what}.`;
  }

  /** The first name that is free, or that belongs to a model with the same purpose. */
  async function suggestion() {
    const { task, target } = wanted();
    const longer = `${stem}-${(task !== "novelty" && slug(target)) || task}`;
    for (let tries = 0; ; tries++) {
      const name = [stem, longer][tries] ?? `${longer}-${tries}`;
      const model = await newest(name);
      if (!clashes(model)) return [name, model];
    }
  }

  /** With `rename`, a name that the user did not type is chosen afresh. */
  function check(rename) {
    const { value } = input;
    const found = rename && !typed ? suggestion() : newest(value).then((model) => [value, model]);
    const own = (pending = found.catch(() => [value]).then(([name, model]) => {
      if (own !== pending || input.value !== value) return;
      if (name !== value) input.value = name;
      set(notice, { hidden: !model, class: clashes(model) && "reason" });
      notice.textContent = model && consequence(model);
    }));
    return own;
  }

  /** Whether to go on. It asks before a name starts to answer another question. */
  async function confirm() {
    await pending;
    const model = await newest(input.value);
    if (!clashes(model)) return true;
    const text = h("p", {}, `${consequence(model)} Its callers will get another kind of answer.`);
    return openDialog(`Replace ${model.name}?`, "Train under this name", text);
  }

  /** Takes the name in the box as the user's own, unless it could have been suggested. */
  function adopt() {
    const { task, target } = wanted();
    typed = ![stem, `${stem}-${task}`, `${stem}-${slug(target)}`].includes(input.value);
  }

  input.addEventListener("input", () => (typed = true));
  return { element, check, confirm, adopt };
}
