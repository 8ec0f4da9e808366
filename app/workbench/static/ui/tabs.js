// Parts of a view, shown one at a time. The URL's `tab` names the open one.

import { h } from "./dom.js";
import { slot } from "./parts.js";

/** A tab is {id, title, content()}. It is built when first opened, and then keeps its state. */
export function tabs(name, offered, chosen) {
  const routeTo = (id) => `${location.hash.split("?")[0]}?tab=${id}`;
  const all = offered.filter(Boolean).map((tab) => {
    function onclick(event) {
      if (event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      open(tab.id);
    }
    return { ...tab, panel: slot(), link: h("a", { href: routeTo(tab.id), onclick }, tab.title) };
  });

  function show(id) {
    const wanted = all.find((tab) => tab.id === id) ?? all[0];
    for (const tab of all) {
      tab.panel.element.hidden = tab !== wanted;
      tab.link.ariaCurrent = tab === wanted ? "true" : null;
    }
    return (wanted.built ??= wanted.panel.show(wanted.content));
  }

  /** Resolves once the tab is built. */
  function open(id) {
    history.replaceState(null, "", routeTo(id));
    return show(id);
  }

  show(chosen);
  const bar = h("nav", { "aria-label": name }, all.map((tab) => tab.link));
  return { element: h("div", { class: "tabs" }, bar, all.map((tab) => tab.panel.element)), open };
}
