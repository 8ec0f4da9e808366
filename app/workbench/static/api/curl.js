// A request as a command for a POSIX shell.

import { currentKey } from "./key.js";
import { address } from "./requests.js";

function quoted(text) {
  return /^[\w@%+:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", String.raw`'\''`)}'`;
}

/** JSON leaves some control characters as they are, and a terminal would act on them. */
function printable(json) {
  const escaped = (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return JSON.stringify(json).replace(/[\x7f-\x9f]/g, escaped);
}

export function curl(request) {
  const { method, headers = {}, json, file, save } = request;
  const lines = [`curl ${method ? `-X ${method} ` : ""}${quoted(address(request))}`];
  if (currentKey()) lines.push('-H "Authorization: Bearer $WIDEMARGIN_API_KEY"');
  for (const [name, value] of Object.entries(headers)) {
    lines.push(`-H ${quoted(`${name}: ${value}`)}`);
  }
  if (json) lines.push("-H 'Content-Type: application/json'", `-d ${quoted(printable(json))}`);
  // Without the ./ a file named "-" would mean standard input.
  if (file) lines.push(`--data-binary ${quoted(`@./${file.name}`)}`);
  if (save) lines.push("--fail --remote-name --remote-header-name");
  return lines.join(" \\\n  ");
}
