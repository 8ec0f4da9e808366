// Promoting a version, and rolling back.

import { path, read, send } from "../api/requests.js";
import { curlButton, reporting } from "../ui/actions.js";
import { openDialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { counted, metricName, metricValue, moment, NONE } from "../ui/format.js";
import { field, select } from "../ui/forms.js";
import { card, note, slot } from "../ui/parts.js";
import { table } from "../ui/tables.js";
import { question } from "./datasets.js";
import { NAME_PATTERN, NAME_RULE } from "./names.js";

const MOST_MOVES = 20;

export const aliasTags = ({ aliases }) =>
  aliases.map((alias) => [h("span", { class: "badge active" }, `@${alias}`), " "]);

const aliasesOf = (versions) => versions.flatMap((each) => each.aliases).sort();

function evidence({ metric, scores: [before, after], n_seen: seen }) {
  const value = (score) => metricValue(metric, score);
  const without = seen ? `, leaving out ${counted(seen, "training row")}` : "";
  return `${metricName(metric)} ${value(after)} against ${value(before)}${without}`;
}

const versionName = (version) => (version === null ? NONE : `Version ${version}`);

const MOVES = [
  { title: "Moved", value: (each) => moment(each.moved_at) },
  { title: "To", value: (each) => versionName(each.version) },
  { title: "From", value: (each) => versionName(each.previous) },
  { title: "Compared", value: ({ comparison }) => (comparison ? evidence(comparison) : NONE) },
];

export function aliasesCard({ model }, versions, options, refresh) {
  const address = (alias) => path`/v1/models/${model.name}/aliases/${alias}`;
  const value = aliasesOf(versions)[0] ?? "champion";
  const alias = h("input", { value, required: true, pattern: NAME_PATTERN, title: NAME_RULE });
  const version = select({}, versions.map((each) => each.version), model.version);
  const condition = select({}, [["", "No condition"], ...options]);
  const request = () => ({
    method: "PUT",
    path: address(alias.value),
    json: { version: Number(version.value), if_better_on: condition.value || undefined },
  });
  const histories = slot();
  const showAll = (versions) =>
    Promise.all(aliasesOf(versions).map((each) => history(each, versions)));

  async function promote() {
    try {
      const moved = await send(request());
      await histories.load(async () => showAll(await refresh()));
      const why = moved.comparison && `, with ${evidence(moved.comparison)}`;
      const said = [`${model.name}@${moved.alias} is now version ${moved.version}`, why, "."];
      return h("p", { class: "notice good", role: "status" }, said);
    } catch (error) {
      if (!error.comparison) throw error;
      const { models: [holder, rival], better } = error.comparison;
      const verdict = `${rival} is ${better ? "worse" : "not clearly better"} than ${holder}`;
      const said = `The alias stays. ${verdict}: ${evidence(error.comparison)}.`;
      return h("p", { class: "notice", role: "status" }, said);
    }
  }

  async function rollBack(alias, version) {
    const text = h("p", {}, `${model.name}@${alias} will be answered by version ${version} again.`);
    if (!(await openDialog(`Roll back @${alias}?`, "Roll back", text))) return;
    entry.dispatchEvent(new Event("input")); // what the last promotion said no longer holds
    await send({ method: "PUT", path: address(alias), json: { version } });
    await histories.load(async () => showAll(await refresh()));
  }

  async function history(alias, versions) {
    const { items } = await read(`${address(alias)}/history`, { limit: MOST_MOVES });
    const holder = versions.find((each) => each.aliases.includes(alias));
    const earlier = versions.find((each) => each.version === items[0]?.previous)?.version;
    const onclick = reporting(() => rollBack(alias, earlier));
    const undo = earlier && h("button", { onclick }, `Roll back to version ${earlier}`);
    const title = h("h3", {}, `@${alias} is version ${holder.version}`);
    return [
      h("div", { class: "row spread ruled" }, title, undo),
      items.length > 0 && table(`History of @${alias}`, MOVES, items),
    ];
  }

  histories.load(() => showAll(versions));
  const controls = { Alias: alias, Version: version, "Only if better on": condition };
  const fields = Object.entries(controls).map(([label, control]) => field(label, control));
  const [entry, outcome] = question(fields, "Promote", promote);
  return card(
    "Promote",
    curlButton("move the alias", request),
    note(`A program that asks for ${model.name}@${value} gets whichever version has that alias.`),
    [entry, outcome, histories.element],
  );
}
