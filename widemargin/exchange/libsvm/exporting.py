"""One of our models as LIBSVM's model file, and the range file that prepares its input."""

import numpy as np
from scipy import sparse

from solver import Model
from solver.arrays import Floats, Ints, Rows
from solver.multiclass import pairs
from widemargin.errors import InvalidInput
from widemargin.exchange.libsvm.model_file import KERNELS, TASKS, ModelFile, write_model
from widemargin.exchange.libsvm.pairing import NO_CLASSES, Pairing
from widemargin.exchange.libsvm.range_file import Section, write_range
from widemargin.exchange.limitations import cannot_hold
from widemargin.features import Recipe
from widemargin.model.artifact import Artifact
from widemargin.model.schemas import SvmType
from widemargin.tables.names import listing, position_of, unnamed

_ACCURACY = 1e-6


def to_libsvm(artifact: Artifact) -> tuple[bytes, bytes | None]:
    """The model file, and the range file if it needs one."""
    _refuse_what_does_not_fit(artifact)
    model, (indices, drops) = artifact.model, _indices(artifact.recipe)
    # A feature that no vector has still adds to a distance, so svm-scale must remove it.
    needs_range = len(model.scaler.scale) or (drops and model.kernel.name == "rbf")
    ranges = _range_file(artifact, indices) if needs_range else None
    return write_model(_model_file(artifact, indices)), ranges


def _refuse(reason: str, cure: str = "Export it as `onnx` or `native`.") -> InvalidInput:
    return cannot_hold("A LIBSVM file", reason, cure)


def _refuse_what_does_not_fit(artifact: Artifact) -> None:
    recipe, kernel = artifact.recipe, artifact.model.kernel.name
    other = "Export it as `native`." if recipe.has_text else "Export it as `onnx` or `native`."
    if artifact.model.multiclass == "ovr":
        raise _refuse(
            "it has a boundary for each pair of classes, and none against the rest", other
        )
    if kernel not in KERNELS:
        raise _refuse(f"LIBSVM has no {kernel} kernel", other)
    if artifact.model.target_log:
        raise _refuse("svm-predict would answer with the log of the target", other)
    if artifact.model.floor is not None:
        cure = f'{other} Or train it with `"floor": false`.'
        raise _refuse(f"svm-predict would also answer below {artifact.model.floor:g}", cure)
    if artifact.model.sigmoids is not None and not artifact.model.by_probabilities:
        raise _refuse(
            "`svm-predict -b 1` would decide by the larger probability, and not by its threshold "
            "or class weights",
            other,
        )
    if recipe.inputs and (marks := recipe.expected.notation.numeric_marks):
        raise _refuse(f"it would take the mark for a missing value, {listing(marks)}, as a number")
    if others := [column.name for column in recipe.inputs if not column.is_plain]:
        raise _refuse(
            "it takes plain numbers only, and not the categories, dates, texts, gaps or transforms "
            f"of {listing(others)}",
            other,
        )
    if unfit := [label for label in artifact.facts.classes or () if not _is_int32(label)]:
        raise _refuse(f"its labels are whole numbers of 32 bits, unlike {listing(unfit)}")


def _is_int32(label: object) -> bool:
    if isinstance(label, bool) or not isinstance(label, int | float):
        return False
    return -(2**31) <= label < 2**31 and label == int(label)


def _indices(recipe: Recipe) -> tuple[Ints, bool]:
    """Each feature's index in the LIBSVM files that the model takes, and whether they have more."""
    if features := recipe.sparse:
        every = np.arange(features.n_features)
        used = np.delete(every, features.dropped) if features.kept is None else [*features.kept]
        return every[used] + (features.index_base != 0), len(used) < len(every)
    names = [name for name in recipe.names if name != recipe.target]
    if recipe.width > recipe.n_columns or names != [unnamed(j) for j in range(len(names))]:
        return np.arange(recipe.width) + 1, False
    positions = np.array([position_of(column.name) or 0 for column in recipe.inputs])
    return positions + 1, len(positions) < len(names)


def _range_file(artifact: Artifact, indices: Ints) -> bytes:
    """Any shift and scale can be told as a range. This one is wide enough for the vectors."""
    model = artifact.model
    if artifact.recipe.expected.index_base == 0:
        raise _refuse(
            "it needs a range file, and svm-scale cannot scale features that count from 0",
            "Train on a file that counts from 1, or export it as `onnx` or `native`.",
        )
    shift, scale = model.scaler.shift, model.scaler.scale
    if not len(scale):
        shift, scale = np.zeros(model.width), np.ones(model.width)
    largest = abs(model.vectors).max() if model.vectors.shape[0] else 1
    # With a power of two, svm-scale's arithmetic leaves an unshifted 0 at exactly 0.
    reach = 2.0 ** np.ceil(np.log2(max(1, largest * (1 - _ACCURACY))))
    order = np.argsort(indices)
    section = Section(-reach, reach, (shift - reach * scale)[order], (shift + reach * scale)[order])
    if not np.allclose(section.scaler.scale, scale[order], _ACCURACY, 0):
        raise _refuse("a column's spread is too small beside its mean to be written as a range")
    return write_range(indices[order], section)


def _model_file(artifact: Artifact, indices: Ints) -> ModelFile:
    model, classes = artifact.model, artifact.facts.classes or []
    # With two classes the positive one is first, so that LIBSVM's decision is our score.
    usual = np.arange(model.classes) if model.classes > 2 else NO_CLASSES
    pairing = Pairing(model.tie_order if classes and model.tie_order is not None else usual)
    coefficients, vectors = _expansion(model)
    entries = coefficients.tocoo()

    # A vector belongs to the class that its coefficient pulls towards.
    negative, positive = (pairing.places[side[entries.row]] for side in pairs(len(pairing.order)))
    pulls_up = (entries.data > 0) | (not classes)
    own, other = np.where(pulls_up, positive, negative), np.where(pulls_up, negative, positive)
    keys, line = np.unique(own * vectors.shape[0] + entries.col, return_inverse=True)
    line_classes, line_vectors = np.divmod(keys, max(1, vectors.shape[0]))
    # svm-predict cannot undo a target's scaling, so that goes into the coefficients.
    values = entries.data * pairing.signs[entries.row] * model.target_scale
    shape = len(keys), len(pairing.order) - 1
    biases = model.biases * model.target_scale + model.target_shift - (model.threshold or 0.0)
    return ModelFile(
        svm_type=_svm_type(artifact),
        kernel=model.kernel,
        labels=[int(classes[number]) for number in pairing.order] if classes else [],
        counts=np.bincount(line_classes, minlength=len(classes)).tolist() if classes else [],
        rho=pairing.rho(biases),
        probabilities=_probabilities(artifact, pairing),
        coefficients=sparse.csr_array((values, (line, other - (other > own))), shape),
        vectors=_as_written(vectors[line_vectors], indices, model),
    )


def _expansion(model: Model) -> tuple[Rows, Rows]:
    """Coefficients and vectors. LIBSVM sums over them even with a linear kernel. Where far-off
    vectors would cost that sum its digits, each boundary's weights stand in as its one vector."""
    vectors = sparse.csr_array(model.vectors)
    if model.kernel.name == "linear" and vectors.shape[0]:
        largest_sum = (abs(model.coefficients) @ (vectors * vectors).sum(axis=1)).max()
        if largest_sum * np.finfo(float).eps > _ACCURACY:
            return sparse.eye_array(len(model.biases)), model.weights
    return model.coefficients, vectors


def _as_written(vectors: Rows, indices: Ints, model: Model) -> Rows:
    values, columns = vectors.data, indices[vectors.indices]
    if model.kernel.name == "precomputed":  # 0:n, for the nth training row
        values, columns = vectors.indices + 1.0, 0 * columns
    return sparse.csr_array(
        (values, columns, vectors.indptr), (vectors.shape[0], indices.max() + 1)
    )


def _svm_type(artifact: Artifact) -> SvmType:
    facts = artifact.facts
    if facts.libsvm and TASKS[facts.libsvm.svm_type] == facts.task:
        return facts.libsvm.svm_type
    if facts.task == "classification":
        return "nu_svc" if facts.params.nu else "c_svc"
    if facts.task == "regression":
        return "nu_svr" if facts.params.nu else "epsilon_svr"
    return "one_class"


def _probabilities(artifact: Artifact, pairing: Pairing) -> dict[str, Floats]:
    model, origin = artifact.model, artifact.facts.libsvm
    if model.sigmoids is not None:
        return pairing.platt(model.sigmoids)
    if origin and origin.noise_scale is not None and model.task == "regression":
        return {"probA": np.array([origin.noise_scale])}
    if origin and origin.density_marks and model.task == "novelty":
        return {"prob_density_marks": np.array(origin.density_marks)}
    return {}
