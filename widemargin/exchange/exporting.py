"""A model as a file to download."""

import io
import zipfile
from dataclasses import dataclass, replace

from scipy import sparse

from widemargin.exchange.libsvm.exporting import to_libsvm
from widemargin.exchange.limitations import cannot_hold
from widemargin.exchange.schemas import ExportOptions
from widemargin.model.artifact import Artifact, to_bytes
from widemargin.model.holdings import for_export
from widemargin.model.loaded import Loaded

BINARY, TEXT, ZIP = "application/octet-stream", "text/plain", "application/zip"


@dataclass(frozen=True)
class Download:
    name: str
    media_type: str
    content: bytes
    training_rows: int


def export(model: Loaded, options: ExportOptions) -> Download:
    stem, form = model.reference.replace("@", "-"), options.format
    # Only a native file has room for a precomputed kernel's rows, and ONNX has room for none.
    has_room = form == "native" or (
        form == "libsvm" and model.artifact.model.kernel.name == "linear"
    )
    artifact = for_export(model.artifact, rows=options.rows and has_room)
    assert artifact.facts.holds is not None
    rows = artifact.facts.holds.rows
    if form == "native":
        return Download(f"{stem}.widemargin", BINARY, to_bytes(artifact), rows)
    if artifact.facts.cells:
        raise cannot_hold(f"The format {form}", "it has one set of support vectors, and no cells")
    if artifact.facts.abstain:
        cure = "Export it as `native`, or train without `abstain`."
        raise cannot_hold(f"The format {form}", "it would answer the rows that this declines", cure)
    if form == "onnx":
        # Here, so that a server starts without loading ONNX and protobuf.
        from widemargin.exchange.onnx.exporting import to_onnx

        content = to_onnx(artifact, model.reference, options.input_type)
        return Download(f"{stem}.onnx", BINARY, content, rows)
    text, ranges = to_libsvm(_with_vectors(artifact))
    if ranges is None:
        return Download(f"{stem}.model", TEXT, text, rows)
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(f"{stem}.model", text)
        archive.writestr(f"{stem}.range", ranges)
    return Download(f"{stem}.zip", ZIP, packed.getvalue(), rows)


def _with_vectors(artifact: Artifact) -> Artifact:
    """LIBSVM sums over vectors even for a linear model, so each boundary's weights become one."""
    model = artifact.model
    if artifact.has_rows or model.kernel.name != "linear":
        return artifact
    ones = sparse.eye_array(len(model.biases), format="csr")
    return replace(artifact, model=replace(model, vectors=model.weights, coefficients=ones))
