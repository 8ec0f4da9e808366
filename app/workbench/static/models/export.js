import { curlButton } from "../ui/actions.js";
import { h } from "../ui/dom.js";
import { download } from "../ui/files.js";
import { counted } from "../ui/format.js";
import { checkbox, field, form, select } from "../ui/forms.js";
import { card, note, slot } from "../ui/parts.js";

const FORMATS = [
  ["native", "Native, for another widemargin"],
  ["libsvm", "LIBSVM"],
  ["onnx", "ONNX"],
];

function contents({ holds, params, text, inspectable }, { format, rows }) {
  const isLinear = params.kernel === "linear";
  const hasRoom = format === "native" || (format === "libsvm" && isLinear);
  const of = holds?.columns ? `, in ${counted(holds.columns.length, "column")}` : "";
  const some = `${counted(holds?.rows, "training row")}${of}`;
  let held = isLinear ? "no training row" : `${some}, encoded but readable by anyone who has it`;
  if (rows && hasRoom && inspectable) held = `${some}, with their values and their answers`;
  const names = format === "libsvm" ? "" : ", and the names of columns, categories and classes";
  return `The file will hold ${held}${names}.${text ? " It has the texts' vocabulary." : ""}`;
}

export function exportCard({ model, address }) {
  const outcome = slot();
  const format = select({}, model.cells || model.abstain ? FORMATS.slice(0, 1) : FORMATS);
  const rows = checkbox("With training rows, to inspect it elsewhere");
  const withRows = () => rows.querySelector("input").checked && { rows: true };
  const query = () => ({ format: format.value, ...withRows() });
  const request = () => ({ path: `${address}/export`, query: query(), save: true });

  const save = async () => note(`Downloaded ${await download(request())}.`);
  const controls = [field("Format", format), rows, h("button", {}, "Download")];
  const told = h("p", { role: "status" }, contents(model, query()));
  const oninput = () => (told.textContent = contents(model, query()));
  return card(
    "Export",
    curlButton("export", request),
    note("A native file is exact. The others run without widemargin, but cannot hold every model."),
    form({ class: "row controls", oninput }, () => outcome.load(save), controls),
    told,
    outcome.element,
  );
}
