"""A LIBSVM model, perhaps with its range file, as one of ours."""

from dataclasses import replace
from typing import Literal

import numpy as np
from scipy import sparse

from solver import Model
from solver.arrays import Rows, shifted
from solver.scaling import Scaler
from widemargin.errors import InvalidInput, Notice, notices
from widemargin.exchange.libsvm.model_file import KERNELS, TASKS, ModelFile
from widemargin.exchange.libsvm.pairing import NO_CLASSES, Pairing
from widemargin.exchange.libsvm.range_file import RangeFile
from widemargin.exchange.schemas import ImportOptions
from widemargin.features import Recipe
from widemargin.features.encoders.sparse import SparseFeatures
from widemargin.model.artifact import Artifact
from widemargin.model.params import Params
from widemargin.model.schemas import MOST_LISTED_FEATURES, LibsvmOrigin, ModelFacts
from widemargin.tables import Limits, Recognised, Table
from widemargin.tables.names import counted, listing

_ENTRY_BYTES = 16  # of a sparse matrix


def from_libsvm(
    file: ModelFile, ranges: RangeFile | None, options: ImportOptions, limits: Limits
) -> Artifact:
    limits.check_features(options.n_features or 0, "With `n_features`, the model")
    if file.kernel.name == "precomputed":
        recipe, vectors = _kernel_columns(file, ranges, options)
    elif ranges:
        recipe, vectors = _ranged_features(file, ranges, options)
    else:
        recipe, vectors = _plain_features(file, options)
    vectors.eliminate_zeros()
    model = _model(file, vectors, limits)
    if ranges:
        model = replace(model, scaler=ranges.x.scaler)
    if ranges and ranges.y and model.task == "regression":
        target = ranges.y.scaler
        model = replace(model, target_shift=target.shift.item(), target_scale=target.scale.item())
    facts = _facts(file, ranges, recipe, model)
    return Artifact(facts, recipe, model, _unscaled(model, recipe, limits), None)


def _plain_features(file: ModelFile, options: ImportOptions) -> tuple[Recipe, Rows]:
    indices = file.vectors.indices
    has_zero = bool((indices == 0).any())
    if has_zero and options.index_base == 1:
        raise _mismatch("A support vector has an index 0. Leave out `index_base=1`.")
    base: Literal[0, 1] = 0 if has_zero or options.index_base == 0 else 1
    width = _width(int(indices.max(initial=base)) + 1 - base, options)
    return Recipe.numeric(width, base), _with_columns(file.vectors, indices - base, width)


def _ranged_features(
    file: ModelFile, ranges: RangeFile, options: ImportOptions
) -> tuple[Recipe, Rows]:
    if options.index_base == 0:
        raise _mismatch("svm-scale counts features from 1. Leave out `index_base=0`.")
    if len(unlisted := np.setdiff1d(file.vectors.indices, ranges.indices)):
        raise _mismatch(
            f"The support vectors have the index {listing(unlisted.tolist())}, which the range "
            "file lacks. Send the range file that scaled this model's training data."
        )
    width, listed = _width(int(ranges.indices[-1]), options), len(ranges.indices)
    kept = None if listed == width else tuple((ranges.indices - 1).tolist())
    features = SparseFeatures(n_features=width, kept=kept)
    columns = np.searchsorted(ranges.indices, file.vectors.indices)
    recipe = Recipe(sparse=features, target="y", ignores_extra=True)
    return recipe, _with_columns(file.vectors, columns, listed)


def _kernel_columns(
    file: ModelFile, ranges: RangeFile | None, options: ImportOptions
) -> tuple[Recipe, Rows]:
    """It takes rows as LIBSVM does, with a serial number at index 0, or the bare kernel values."""
    if ranges:
        raise _mismatch("A precomputed kernel cannot be scaled. Leave out the range file.")
    if options.n_features is None:
        raise _mismatch(
            "A model with a precomputed kernel takes a value for each training row, and its file "
            "does not say how many there were. Give that number as `n_features`."
        )
    columns = file.vectors.data.astype(np.int64) - 1
    width = _width(int(columns.max(initial=0)) + 1, options)
    features = SparseFeatures(n_features=width + 1, index_base=0, dropped=(0,))
    ones = file.vectors.sign()
    return Recipe(sparse=features, target="y"), _with_columns(ones, columns, width)


def _mismatch(detail: str) -> InvalidInput:
    return InvalidInput("model-mismatch", detail)


def _width(written: int, options: ImportOptions) -> int:
    if written > (width := options.n_features or written):
        raise _mismatch(f"The model has {counted(written, 'feature')}. Raise `n_features` to that.")
    return width


def _with_columns(rows: Rows, columns: Rows, width: int) -> Rows:
    parts = rows.data, columns, rows.indptr
    return sparse.csr_array(parts, (rows.shape[0], width), copy=True)


def _model(file: ModelFile, vectors: Rows, limits: Limits) -> Model:
    labels = file.labels
    pairing = Pairing(np.argsort(np.argsort(labels)) if labels else NO_CLASSES)
    entries, (own, other) = file.coefficients.tocoo(), file.sides()
    boundary = pairing.between[pairing.order[own], pairing.order[other]]
    coefficients = sparse.csr_array(
        (entries.data * pairing.signs[boundary], (boundary, entries.row)),
        (len(file.rho), vectors.shape[0]),
    )
    weights = None
    if not file.kernel.uses_gamma:
        terms = int(np.diff(vectors.indptr)[entries.row].sum())
        limits.check_bytes(_ENTRY_BYTES * min(terms, len(file.rho) * vectors.shape[1]))
        weights = coefficients @ vectors
    A, B = file.probabilities.get("probA"), file.probabilities.get("probB")
    return Model(
        task=TASKS[file.svm_type],
        kernel=file.kernel,
        classes=len(labels),
        scaler=Scaler.identity(),
        vectors=vectors,
        coefficients=coefficients,
        biases=pairing.biases(file.rho),
        weights=weights,
        sigmoids=None if A is None or B is None else pairing.sigmoids(A, B),
        tie_order=pairing.order if labels else None,
    )


def _unscaled(model: Model, recipe: Recipe, limits: Limits) -> Table:
    """The support vectors as the rows that they were, to the digits that the file has kept."""
    features, rows, scaler = recipe.sparse, model.vectors, model.scaler
    assert features is not None
    columns = rows.indices
    if model.kernel.name == "precomputed":  # only its serial number is known
        serials = sparse.csr_array((columns + 1.0, 0 * columns, rows.indptr), rows.shape)
        rows, columns = serials, serials.indices
    elif len(scaler.scale):
        limits.check_bytes(_ENTRY_BYTES * rows.shape[0] * int(np.count_nonzero(scaler.shift)))
        rows = shifted(rows @ sparse.diags_array(scaler.scale), -scaler.shift).sorted_indices()
        columns = rows.indices if features.kept is None else np.array(features.kept)[rows.indices]
    recognised = Recognised(
        format="libsvm", index_base=features.index_base, n_features=features.n_features
    )
    matrix = _with_columns(rows, columns, features.n_features)
    return Table(rows.shape[0], {}, recognised, sparse=matrix)


def _facts(file: ModelFile, ranges: RangeFile | None, recipe: Recipe, model: Model) -> ModelFacts:
    kernel, regression = model.kernel, model.task == "regression"
    params = {"kernel": kernel.name} | {k: getattr(kernel, k) for k in KERNELS[kernel.name][1]}
    noise = file.probabilities.get("probA") if regression else None
    marks = file.probabilities.get("prob_density_marks")
    listed = recipe.n_columns <= MOST_LISTED_FEATURES
    return ModelFacts(
        task=model.task,
        classes=[*sorted(file.labels)] or None,
        columns=[column.name for column in recipe.columns] if listed else None,
        target=None if model.task == "novelty" else recipe.target,
        params=Params.model_validate(
            params | ({"probability": model.sigmoids is not None} if file.labels else {})
        ),
        scaling="minmax" if ranges else "none",
        target_scaling=("minmax" if ranges and ranges.y else "none") if regression else None,
        n_features=model.width,
        n_support=model.vectors.shape[0],
        libsvm=LibsvmOrigin(
            svm_type=file.svm_type,
            noise_scale=None if noise is None else noise.item() * model.target_scale,
            density_marks=None if marks is None else marks.tolist(),
        ),
        warnings=_warnings(file, ranges, recipe),
    )


def _warnings(file: ModelFile, ranges: RangeFile | None, recipe: Recipe) -> list[Notice]:
    found = {}
    if file.probabilities and not file.labels:
        found["probabilities-not-served"] = (
            "Only classifiers answer with probabilities. The file's probability model is kept "
            "under `libsvm`, and is written again in an export to LIBSVM."
        )
    if file.labels and ((file.coefficients.data > 0) != np.less(*file.sides())).any():
        found["reversed-coefficients"] = (
            "Some coefficients have the other class's sign, as when `nu` is too small for the "
            "data. Predictions follow the file, but its support vectors may show the wrong label."
        )
    if recipe.expected.index_base == 0 and file.kernel.name != "precomputed":
        found["zero-based"] = "The model counts from 0, so index 0 is x1, and index 1 is x2."
    if ranges and ranges.y and TASKS[file.svm_type] == "regression":
        found["target-unscaled"] = (
            "Predictions are in the target's own units. svm-predict gives the scaled ones."
        )
    elif ranges and ranges.y:
        found["target-range-ignored"] = (
            "The range file's `y` section was ignored: the labels are those in the model file."
        )
    if ranges and file.vectors.nnz:
        x, values = ranges.x, file.vectors.data
        rounding = 1e-5 * max(abs(x.lower), abs(x.upper))  # svm-scale prints six digits
        if values.min() < x.lower - rounding or values.max() > x.upper + rounding:
            found["vectors-outside-range"] = (
                f"The support vectors reach outside the range file's [{x.lower:g}, {x.upper:g}]. "
                "Check that the model was trained on data that this file scaled."
            )
    return notices(list(found.items()))
