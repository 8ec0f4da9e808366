// Shows the view that the URL's hash names.

import { watchKeyButton } from "./api/key.js";
import { datasetView } from "./datasets/dataset.js";
import { datasetsView } from "./datasets/list.js";
import { acceptDrops } from "./datasets/upload.js";
import { jobView } from "./jobs/job.js";
import { jobsView } from "./jobs/list.js";
import { modelsView } from "./models/list.js";
import { modelView } from "./models/model.js";
import { playgroundView } from "./playground/playground.js";
import { fill, h } from "./ui/dom.js";
import { failure, heading } from "./ui/parts.js";

// A view takes {id, query, signal} and gives its content. The signal fires when the user leaves,
// and the window's event "viewshown" once the content is on the page.
const VIEWS = new Map([
  ["datasets", { all: datasetsView, one: datasetView }],
  ["jobs", { all: jobsView, one: jobView }],
  ["models", { all: modelsView, one: modelView }],
  ["playground", { all: playgroundView }],
]);

const main = document.querySelector("main");
let visit;

async function content(signal) {
  const [path, search] = location.hash.replace(/^#\/?/, "").split("?");
  let [section, id] = path.split("/").map(decodeURIComponent);
  if (!section) {
    section = "datasets";
    history.replaceState(null, "", `#/${section}`);
  }
  for (const link of document.querySelectorAll(".masthead nav a")) {
    link.ariaCurrent = link.hash === `#/${section}` ? "page" : null;
  }
  const view = VIEWS.get(section)?.[id ? "one" : "all"];
  if (!view) throw new Error("There is no such page. Choose a section above.");
  return view({ id, query: new URLSearchParams(search), signal });
}

function trouble(error) {
  const retry = h("button", { onclick: show }, "Try again");
  return [heading("This page cannot be shown"), failure(error), h("div", {}, retry)];
}

async function show() {
  visit?.abort();
  const { signal } = (visit = new AbortController());
  main.ariaBusy = "true";
  const shown = await content(signal).catch(trouble);
  if (signal.aborted) return;
  fill(main, shown);
  main.ariaBusy = null;
  const title = main.querySelector("h1");
  document.title = `${title.textContent} · widemargin`;
  title.focus({ preventScroll: true });
  scrollTo(0, 0);
  dispatchEvent(new Event("viewshown"));
}

addEventListener("hashchange", show);
watchKeyButton(show);
acceptDrops();
show();
