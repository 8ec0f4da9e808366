"""From uploaded files to a model that is safe to store and to serve."""

import re
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np
import orjson
from scipy import sparse

from solver.arrays import stored_entries
from solver.kernels.space import Space
from widemargin.caller import reserve
from widemargin.config import LibraryConfig
from widemargin.errors import InvalidInput
from widemargin.exchange.archives import contents, wrong_members
from widemargin.exchange.libsvm.importing import from_libsvm
from widemargin.exchange.libsvm.model_file import check_classes, read_model
from widemargin.exchange.libsvm.range_file import read_range
from widemargin.exchange.schemas import ImportOptions
from widemargin.features.pretrained import Pretrained
from widemargin.model.artifact import MAGIC, Artifact, damaged, from_bytes, to_bytes
from widemargin.tables import Limits
from widemargin.tables.formats.unpacking import first_bytes

_MODEL = re.compile(rb"(\xef\xbb\xbf)?\s*svm_type\s")
_RANGE = re.compile(rb"(\xef\xbb\xbf)?\s*[xy]\s*\n")


def read_upload(
    file: Path, ranges: Path | None, options: ImportOptions, config: LibraryConfig
) -> tuple[Artifact, bytes]:
    """The model, and its native file."""
    limits = config.limits
    with ExitStack() as stack, np.errstate(all="ignore"):  # what overflows is refused below
        paths = stack.enter_context(contents(file, limits))
        paths.sort(key=lambda path: bool(_RANGE.match(first_bytes(path, 100))))
        paths += stack.enter_context(contents(ranges, limits)) if ranges else []
        reserve(5 * sum(path.stat().st_size for path in paths))  # parsed, stored and read again
        artifact = _read(paths, options, limits, config.max_classes)
        _check_size(artifact, limits, config.max_classes)
        artifact = _with_own_encoder(artifact, config)
        # What is stored is what the cache will load, so it passes the same checks here.
        content = to_bytes(artifact)
        artifact = from_bytes(content)
        _check_usable(artifact, limits)
    return artifact, content


def _read(paths: list[Path], options: ImportOptions, limits: Limits, max_classes: int) -> Artifact:
    if len(paths) > 2:
        raise wrong_members()
    head, ranges = first_bytes(paths[0], 100), None
    if head.startswith(MAGIC):
        if paths[1:] or options.model_dump(exclude_none=True):
            raise InvalidInput(
                "model-mismatch",
                "A native file holds its own columns and scaling. Send it with no range file, "
                "`n_features` or `index_base`.",
            )
        return from_bytes(paths[0].read_bytes())
    if not _MODEL.match(head):
        raise InvalidInput(
            "unknown-format",
            "`file` is neither a native export nor a LIBSVM model, which starts with `svm_type`. "
            "ONNX, LIBLINEAR and pickle files cannot be imported. A range file goes beside "
            "its model, and data goes to POST /v1/datasets or `widemargin.train`.",
        )
    with paths[0].open("rb") as source:
        model = read_model(source, limits, max_classes)
    for path in paths[1:]:
        with path.open("rb") as source:
            ranges = read_range(source, limits)
    return from_libsvm(model, ranges, options, limits)


def _with_own_encoder(artifact: Artifact, config: LibraryConfig) -> Artifact:
    """The same encoder may have another name here. A file cannot make a service fetch one."""
    if (theirs := artifact.recipe.encoder) is None:
        return artifact
    for name in config.text_models:
        own = Pretrained.named(name, theirs.revision if name == theirs.name else None)
        if (own.sha256, own.width) == (theirs.sha256, theirs.width):
            own.known.update(theirs.known)
            facts = artifact.facts.model_copy(update={"text_model": own})
            return replace(artifact, facts=facts, recipe=artifact.recipe.with_encoder(own))
    if config.takes_any_text_model:
        return artifact
    detail = (
        f"The model needs the text model {theirs.name!r} with checksum {theirs.sha256[:12]}, which "
        "none in WIDEMARGIN_TEXT_MODELS has. Ask the operator to list it."
    )
    raise InvalidInput("unknown-text-model", detail)


def _check_size(artifact: Artifact, limits: Limits, max_classes: int) -> None:
    model = artifact.model
    check_classes(model.classes, max_classes)
    limits.check_rows(model.vectors.shape[0])
    limits.check_features(max(model.width, artifact.recipe.expected.n_features or 0), "The model")


def _check_rows(artifact: Artifact) -> None:
    try:
        X = artifact.recipe.apply(artifact.vectors)[0]
    except InvalidInput as error:
        raise damaged("its support vectors do not have its columns") from error
    if X.shape[1] != artifact.model.width:
        raise damaged("its support vectors do not have its columns")
    X = artifact.model.scaler.apply(X)
    if not np.isfinite(X.data if sparse.issparse(X) else X).all():
        raise damaged("its scaling makes its support vectors overflow")


def _check_usable(artifact: Artifact, limits: Limits) -> None:
    model, recipe = artifact.model, artifact.recipe
    try:
        orjson.dumps([artifact.facts.model_dump(mode="json"), recipe.model_dump(mode="json")])
    except orjson.JSONEncodeError as error:
        raise damaged("a label or another number is too large") from error
    if artifact.has_rows:
        _check_rows(artifact)
    if model.weights is None and not artifact.facts.cells and (count := model.vectors.shape[0]):
        # Laid out for prediction, a few bytes of sparse vectors can fill a great matrix.
        space = Space(model.kernel, model.vectors)
        if not space.width:
            raise damaged("none of its support vectors has a feature")
        filled = space.width if space.layout == "panels" else int(np.count_nonzero(space.centre))
        limits.check_bytes(8 * max(count * filled, stored_entries(model.vectors)))
