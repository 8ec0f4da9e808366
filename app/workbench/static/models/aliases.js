// Promoting a version, and rolling back.

import { path, read, send } from "../api/requests.js";
import { curlButton, reporting } from "../ui/actions.js";
import { openDialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { counted, metricName, metricValue, moment, NONE } from "../ui/format.js";
import { field, select } from "../ui/forms.js";
import { card, note, slot } from "../ui/parts.js";
import { table } from "../ui/tables.js";
import { metricSelect, question } from "./datasets.js";
import { NAME_PATTERN, NAME_RULE } from "./names.js";
import { caveats } from "./notices.js";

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

/** The version to go back to. One that was rolled back from is not offered again. */
function fallback(moves, versions) {
  const held = [moves.at(-1)?.previous];
  for (const { version } of moves.toReversed()) {
    if (version === null) held.length = 0;
    else if (held.includes(version)) held.length = held.indexOf(version) + 1;
    else held.push(version);
  }
  return held.slice(0, -1).findLast((each) => versions.some(({ version }) => version === each));
}

export function aliasesCard({ model }, versions, options, refresh) {
  const address = (alias) => path`/v1/models/${model.name}/aliases/${alias}`;
  const value = aliasesOf(versions)[0] ?? "champion";
  const alias = h("input", { value, required: true, pattern: NAME_PATTERN, title: NAME_RULE });
  const version = select({}, versions.map((each) => each.version), model.version);
  const condition = select({}, [["", "No condition"], ...options]);
  const metric = metricSelect(model);
  const holderOf = (name) => versions.find(({ aliases }) => aliases.includes(name))?.version ?? 0;
  const request = () => ({
    method: "PUT",
    path: address(alias.value),
    json: {
      version: Number(version.value),
      if_better_on: condition.value || undefined,
      metric: (condition.value && metric.value) || undefined,
      if_held_by: holderOf(alias.value),
    },
  });
  const histories = slot();
  const showAll = () => Promise.all(aliasesOf(versions).map(history));

  /** The service refuses it if the alias has moved since this page showed it. */
  function change(asked) {
    const reload = async () => ((versions = await refresh()), showAll());
    return send(asked).finally(() => histories.show(reload));
  }

  async function promote() {
    try {
      const { alias: name, version: now, comparison } = await change(request());
      const why = comparison ? `, with ${evidence(comparison)}` : "";
      const said = `${model.name}@${name} is now version ${now}${why}.`;
      const outcome = h("p", { class: "notice good", role: "status" }, said);
      return [outcome, caveats(comparison?.warnings ?? [])];
    } catch (error) {
      if (!error.comparison) throw error;
      const { models: [holder, rival], better, warnings } = error.comparison;
      const verdict = `${rival} is ${better ? "worse" : "not clearly better"} than ${holder}`;
      const said = `The alias stays. ${verdict}: ${evidence(error.comparison)}.`;
      return [h("p", { class: "notice", role: "status" }, said), caveats(warnings)];
    }
  }

  function confirmed(action, name, consequence, asked) {
    return reporting(async () => {
      const text = h("p", {}, `${model.name}@${name} ${consequence}.`);
      if (!(await openDialog(`${action} @${name}?`, action, text))) return;
      entry.dispatchEvent(new Event("input")); // what the last promotion said no longer holds
      await change({ path: address(name), ...asked });
    });
  }

  async function history(name) {
    const { items } = await read(`${address(name)}/history`, { limit: MOST_MOVES });
    const [guard, earlier] = [{ if_held_by: holderOf(name) }, fallback(items, versions)];
    const back = confirmed("Roll back", name, `will be answered by version ${earlier} again`, {
      method: "PUT",
      json: { version: earlier, ...guard },
    });
    const remove = confirmed("Remove", name, "will no longer answer the programs that ask for it", {
      method: "DELETE",
      query: guard,
    });
    const buttons = [
      earlier && h("button", { onclick: back }, `Roll back to version ${earlier}`),
      h("button", { onclick: remove }, `Remove @${name}`),
    ];
    const title = h("h3", {}, `@${name} is version ${holderOf(name)}`);
    return [
      h("div", { class: "row spread ruled" }, title, h("div", { class: "row" }, buttons)),
      items.length > 0 && table(`History of @${name}`, MOVES, items),
    ];
  }

  histories.show(showAll);
  const controls = { Alias: alias, Version: version, "Only if better on": condition, By: metric };
  const fields = Object.entries(controls).map(([label, control]) => field(label, control));
  const [entry, outcome] = question(fields, "Promote", promote);
  return card(
    "Promote",
    curlButton("move the alias", request),
    note(`A program that asks for ${model.name}@${value} gets whichever version has that alias.`),
    [entry, outcome, histories.element],
  );
}
