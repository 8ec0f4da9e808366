// The user's own rows in a table. An item has its values in `x`.

import { h } from "../ui/dom.js";
import { cell } from "../ui/format.js";

const MOST_COLUMNS = 30;

/** A LIBSVM row leaves out its zeros. */
export const valueIn = (row, name) => (Object.hasOwn(row, name) ? row[name] : 0);

export function valueColumn({ name, type }) {
  const value = ({ x }) => {
    const text = cell(valueIn(x, name));
    return type === "text" ? h("span", { class: "prose", title: text }, text) : text;
  };
  return { title: name, numeric: type === "number", value };
}

export function valueColumns(columns) {
  if (columns.length <= MOST_COLUMNS) return columns.map(valueColumn);
  const some = ({ x }) => Object.entries(x).filter(([, value]) => value !== 0).slice(0, 6);
  const text = (item) => some(item).map(([name, value]) => `${name} ${cell(value)}`);
  return [{ title: "Its first values", value: (item) => text(item).join(", ") }];
}

/** `remark(item)` is to be said beside the explanation. */
export function explainColumn({ tryRow }, remark) {
  const value = (item) =>
    h("button", { class: "quiet", onclick: () => tryRow(item.x, remark?.(item)) }, "Explain");
  return { title: h("span", { class: "unseen" }, "Action"), value };
}
