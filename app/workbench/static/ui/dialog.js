import { h } from "./dom.js";

/** A modal question. Resolves to whether it was answered with `action`, which may be null. */
export function openDialog(title, action, content) {
  const close = h("button", { type: "button", onclick: () => dialog.close() }, "Close");
  const agree = action && h("button", { class: "primary", value: "agreed" }, action);
  const buttons = h("div", { class: "row" }, agree, close);
  const body = [h("h2", {}, title), content, buttons];
  const form = h("form", { method: "dialog", class: "stack" }, body);
  const dialog = h("dialog", { "aria-label": title }, form);
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "agreed");
    });
  });
}
