"""A model as a file to download."""

import io
import zipfile
from dataclasses import dataclass

from app.exchange.libsvm.exporting import to_libsvm
from app.exchange.limitations import cannot_hold
from app.exchange.schemas import ExportOptions
from app.models.artifact import to_bytes
from app.models.cache import Loaded

BINARY, TEXT, ZIP = "application/octet-stream", "text/plain", "application/zip"


@dataclass(frozen=True)
class Download:
    name: str
    media_type: str
    content: bytes


def export(model: Loaded, options: ExportOptions) -> Download:
    stem = f"{model.name}-{model.version}"
    if options.format == "native":
        return Download(f"{stem}.widemargin", BINARY, to_bytes(model.artifact))
    if model.artifact.facts.cells:
        raise cannot_hold(
            f"The format {options.format}", "it has one set of support vectors, and no cells"
        )
    if options.format == "onnx":
        # Here, so that a server starts without loading ONNX and protobuf.
        from app.exchange.onnx.exporting import to_onnx

        content = to_onnx(model.artifact, model.reference, options.input_type)
        return Download(f"{stem}.onnx", BINARY, content)
    text, ranges = to_libsvm(model.artifact)
    if ranges is None:
        return Download(f"{stem}.model", TEXT, text)
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(f"{stem}.model", text)
        archive.writestr(f"{stem}.range", ranges)
    return Download(f"{stem}.zip", ZIP, packed.getvalue())
