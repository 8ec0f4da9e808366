// The pieces that every view is made of.

import { fill, h, set } from "./dom.js";
import { caption, mentioned } from "./options.js";

export function heading(title, subtitle, ...actions) {
  const text = h("div", {}, h("h1", { tabindex: -1 }, title), subtitle && h("p", {}, subtitle));
  return h("header", { class: "heading" }, text, h("div", { class: "row" }, actions));
}

export function card(title, actions, ...content) {
  const header = h("header", {}, h("h2", {}, title), h("div", { class: "row" }, actions));
  return h("section", { class: "card", "aria-label": title }, header, content);
}

export const note = (...content) => h("p", { class: "note" }, content);

export const empty = (...content) => h("p", { class: "empty" }, content);

export const busy = (text) => h("p", { class: "busy", role: "status" }, text);

export const link = (route, ...content) => h("a", { href: `#${route}` }, content);

export const nextStep = (route, text) => set(link(route, text), { class: "button primary" });

const TONES = {
  optimal: "good",
  succeeded: "good",
  running: "active",
  failed: "bad",
  stalled: "doubtful",
  stationary: "doubtful",
  time_limit: "doubtful",
  incomplete: "doubtful",
  no_worker: "doubtful",
};

export function badge(status) {
  return h("span", { class: `badge ${TONES[status] ?? ""}` }, status.replace("_", " "));
}

/**
 * The service's messages put options between backticks, and may begin with the one at fault.
 * Given `cure`, each that has a control becomes a button, which calls it with {name, value}.
 */
function message(text, cure) {
  function option(written) {
    const meant = cure && mentioned(written);
    if (!meant) return h("code", {}, written);
    const attributes = { type: "button", class: "cure", title: written };
    return h("button", { ...attributes, onclick: () => cure(meant) }, caption(meant));
  }
  const quoted = (start, name) => (mentioned(name) ? `\`${name}\`:` : start);
  const marked = cure ? text.replace(/^([\w.]+):/, quoted).replaceAll("` in `params`", "`") : text;
  return marked.split(/`([^`]+)`/).map((part, at) => (at % 2 ? option(part) : part));
}

export function failure(error, cure) {
  if (error instanceof TypeError) console.error(error); // the page's own fault: keep its stack
  const title = error.title && h("strong", {}, `${error.title}. `);
  return h("p", { class: "notice bad", role: "alert" }, title, message(error.message, cure));
}

export function warnings(notices, cure) {
  const items = notices.map(({ detail }) => h("li", {}, message(detail, cure)));
  return items.length > 0 && h("ul", { class: "notice", "aria-label": "Warnings" }, items);
}

/** Pairs of a name and a value. They lie side by side if `kind` is "figures" or "values". */
export function facts(pairs, kind = "facts") {
  const entry = ([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value));
  return h("dl", { class: kind }, pairs.filter(Boolean).map(entry));
}

/**
 * An area whose content arrives later. Of overlapping loads, the last one started wins. What is
 * loaded by `show` changes nothing, and so can be tried again if it fails.
 */
export function slot(cure) {
  const element = h("div", { class: "slot" });
  let latest;
  async function load(produce, again) {
    const own = (latest = {});
    element.ariaBusy = "true";
    let content;
    try {
      content = await produce();
    } catch (error) {
      const retry = again && h("div", {}, h("button", { onclick: again }, "Try again"));
      content = [failure(error, cure), retry];
    }
    if (own !== latest) return;
    fill(element, content);
    element.ariaBusy = null;
  }
  const show = (produce) => load(produce, () => show(produce));
  return { element, load, show };
}
