// The fields of a request that the form cannot show. They are listed, and sent as they came.

import { fill, h } from "../ui/dom.js";

const GROUPS = ["params", "validation", "search", "transforms"];
const LISTS = ["drop", "use", "text"];
const DEFAULTS = { scaling: "auto", solver: "auto", margin: "soft" };

const isObject = (value) => value?.constructor === Object;

function saysNothing(name, value) {
  const isEmpty = typeof value === "object" && Object.keys(value ?? {}).length === 0;
  const isOff = value === false && !["time", "group", "floor", "text_model"].includes(name);
  return isEmpty || isOff || value === DEFAULTS[name];
}

/** Each {group, name, value} of `asked` that is not in `made`, the form's own version of it. */
function leftOver(asked, made, group) {
  return Object.entries(asked).flatMap(([name, value]) => {
    if (!group && GROUPS.includes(name) && isObject(value)) {
      return leftOver(value, made[name] ?? {}, name);
    }
    if (LISTS.includes(name)) value = value?.filter((each) => !made[name]?.includes(each)) ?? null;
    else if (name === "dataset" ? !Array.isArray(value) : made[name] !== undefined) return [];
    return saysNothing(name, value) ? [] : [{ group, name, value }];
  });
}

/** Whether the field was added. It gives way to a control, and goes with its search or folds. */
function add(request, { group, name, value }) {
  if (group === "transforms") request.transforms ??= {};
  const place = group ? request[group] : request;
  if (!isObject(place)) return false;
  if (LISTS.includes(name)) place[name] = [...new Set([...(place[name] ?? []), ...value])];
  else if (name === "dataset" || place[name] === undefined) place[name] = value;
  else return false;
  return true;
}

export function keptFields(onRemove) {
  const list = h("ul");
  const element = h("div", { class: "kept", hidden: true }, h("h3", {}, "Also sent"), list);
  const lines = new Map();

  function line(entry) {
    const name = [entry.group, entry.name].filter(Boolean).join(".");
    function onclick() {
      lines.get(entry).remove();
      lines.delete(entry);
      onRemove();
    }
    const attributes = { type: "button", class: "quiet", "aria-label": `Remove ${name}`, onclick };
    const text = h("code", {}, `${name}: ${JSON.stringify(entry.value)}`);
    return h("li", {}, text, h("button", attributes, "Remove"));
  }

  function keep(asked, made) {
    for (const entry of leftOver(asked, made)) lines.set(entry, line(entry));
    fill(list, [...lines.values()]);
  }

  /** Completes the form's request, and shows just what it has added. */
  function addTo(request) {
    for (const [entry, item] of lines) item.hidden = !add(request, entry);
    element.hidden = [...lines.values()].every((item) => item.hidden);
    return request;
  }

  /** The request's own list of columns to use, or to forget. */
  const listed = (name) => [...lines.keys()].find((each) => each.name === name)?.value;

  return { element, keep, addTo, listed };
}
