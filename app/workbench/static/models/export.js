import { curlButton } from "../ui/actions.js";
import { h } from "../ui/dom.js";
import { download } from "../ui/files.js";
import { checkbox, field, form, select } from "../ui/forms.js";
import { card, note, slot } from "../ui/parts.js";

const FORMATS = [
  ["native", "Native, for another widemargin"],
  ["libsvm", "LIBSVM"],
  ["onnx", "ONNX"],
];

export function exportCard({ model, address }) {
  const outcome = slot();
  const format = select({}, model.cells ? FORMATS.slice(0, 1) : FORMATS);
  const rows = checkbox("With training rows, to inspect it elsewhere");
  const withRows = () => rows.querySelector("input").checked && { rows: true };
  const query = () => ({ format: format.value, ...withRows() });
  const request = () => ({ path: `${address}/export`, query: query(), save: true });

  const save = async () => note(`Downloaded ${await download(request())}.`);
  const controls = [field("Format", format), rows, h("button", {}, "Download")];
  return card(
    "Export",
    curlButton("export", request),
    note("A native file is exact. The others run without widemargin, but cannot hold every model."),
    form({ class: "row controls" }, () => outcome.load(save), controls),
    outcome.element,
  );
}
