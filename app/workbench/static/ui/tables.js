// Tables. A column is {title, value(item), numeric}.

import { read } from "../api/requests.js";
import { h } from "./dom.js";
import { count } from "./format.js";
import { slot } from "./parts.js";

export function scroller(name, ...content) {
  return h("div", { class: "scroller", role: "group", "aria-label": name, tabindex: 0 }, content);
}

export function table(name, columns, items) {
  const shown = columns.filter(Boolean);
  const align = (column) => column.numeric && "numeric";
  const titles = shown.map((each) => h("th", { scope: "col", class: align(each) }, each.title));
  const row = (item) => shown.map((each) => h("td", { class: align(each) }, each.value(item)));
  const body = h("tbody", {}, items.map((item) => h("tr", {}, row(item))));
  return scroller(name, h("table", {}, h("thead", {}, h("tr", {}, titles)), body));
}

/** One of the API's lists, a page at a time. `request()` is asked again at each `restart`. */
export function pages(request, limit, render) {
  const { element, show } = slot();
  const range = h("span", { class: "note" });
  const previous = h("button", { onclick: () => turn(offset - limit) }, "Previous");
  const next = h("button", { onclick: () => turn(offset + limit) }, "Next");
  const pager = h("div", { class: "row pager", hidden: true }, range, previous, next);
  let offset = 0;

  function turn(to) {
    offset = to;
    return show(async () => {
      const { path, query } = request();
      const { items, total } = await read(path, { ...query, limit, offset });
      range.textContent = `${count(to + 1)}–${count(to + items.length)} of ${count(total)}`;
      pager.hidden = total <= limit;
      previous.disabled = to === 0;
      next.disabled = to + limit >= total;
      return render(items, to);
    });
  }

  /** The same page anew, with the keyboard where it was. */
  async function refresh() {
    const stops = () => [...element.querySelectorAll("a, button, [tabindex]")];
    const [focused, place] = [document.activeElement, stops().indexOf(document.activeElement)];
    await turn(offset);
    if (place < 0 || document.activeElement !== document.body) return;
    const same = focused.href && stops().find(({ href }) => href === focused.href);
    (same || stops()[place])?.focus({ preventScroll: true });
  }

  turn(0);
  const whole = h("div", { class: "stack" }, element, pager);
  return { element: whole, restart: () => turn(0), refresh };
}
