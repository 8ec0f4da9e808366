"""A model as plain facts and named arrays, and back.

Files come from users, and compiled loops check no bounds, so everything is checked on the way in.
"""

import math
from dataclasses import asdict, replace
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from solver.arrays import Rows, stored_entries
from solver.cells.model import CellModel
from solver.cells.partition import Partition
from solver.model import Model
from solver.multiclass import boundary_count
from solver.scaling import Scaler
from solver.settings import MAX_DEGREE, Kernel, KernelName, Multiclass, Task

Arrays = dict[str, NDArray[Any]]

_LARGE = 1 << 16
_ARRAYS = ("vectors", "coefficients", "biases", "weights", "sigmoids", "tie_order", "vector_labels")


def to_parts(model: Model) -> tuple[dict[str, Any], Arrays]:
    facts = {
        "task": model.task,
        "kernel": asdict(model.kernel),
        "classes": model.classes,
        "width": model.width,
        "target_shift": model.target_shift,
        "target_scale": model.target_scale,
        "target_log": model.target_log,
        "floor": model.floor,
        "by_scores": model.by_scores,
        "softmax": model.softmax,
        "threshold": model.threshold,
        "multiclass": model.multiclass,
    }
    arrays: Arrays = model.scaler.arrays()
    for name in _ARRAYS:
        value = _compact(model.vectors) if name == "vectors" else getattr(model, name)
        if sparse.issparse(value):
            index = sparse.get_index_dtype(maxval=max(value.nnz, *value.shape))
            arrays[f"{name}.data"] = value.data
            arrays[f"{name}.indices"] = value.indices.astype(index, copy=False)
            arrays[f"{name}.indptr"] = value.indptr.astype(index, copy=False)
        elif value is not None:
            arrays[name] = value
    if isinstance(model, CellModel):
        arrays |= vars(model.partition) | {"starts": model.starts}
    return facts, {name: np.ascontiguousarray(array) for name, array in arrays.items()}


def _compact(X: Rows) -> Rows:
    """A large matrix that is mostly zeros, as images are, is stored without them."""
    pays = not sparse.issparse(X) and X.size > max(_LARGE, 3 * stored_entries(X))
    return sparse.csr_array(X) if pays else X


def from_parts(facts: dict[str, Any], arrays: Arrays) -> Model:
    """Raises ValueError, KeyError or TypeError if the parts do not make a model."""
    for name, array in arrays.items():
        whole = name.endswith(
            ("indices", "indptr", "tie_order", "vector_labels", "children", "starts")
        )
        require(array.dtype.kind == "i" if whole else array.dtype == float, f"{name}'s type")
        require(bool(np.isfinite(array).all()), f"the numbers in {name}")
    width = int(facts["width"])
    vectors = arrays["vectors"] if "vectors" in arrays else _sparse(arrays, "vectors", width)
    kernel = Kernel(**facts["kernel"])
    gamma = None if kernel.gamma is None else float(kernel.gamma)
    model = Model(
        task=facts["task"],
        kernel=replace(kernel, gamma=gamma, coef0=float(kernel.coef0)),
        classes=int(facts["classes"]),
        scaler=Scaler.from_arrays(arrays),
        vectors=vectors,
        coefficients=_sparse(arrays, "coefficients", vectors.shape[0]),
        biases=arrays["biases"],
        weights=_sparse(arrays, "weights", width) if "weights.data" in arrays else None,
        sigmoids=arrays.get("sigmoids"),
        tie_order=arrays.get("tie_order"),
        target_shift=float(facts["target_shift"]),
        target_scale=float(facts["target_scale"]),
        target_log=bool(facts.get("target_log")),
        floor=None if facts.get("floor") is None else float(facts["floor"]),
        by_scores=bool(facts.get("by_scores")),
        softmax=bool(facts.get("softmax")),
        threshold=None if facts.get("threshold") is None else float(facts["threshold"]),
        vector_labels=arrays.get("vector_labels"),
        multiclass=facts.get("multiclass", "ovo"),
    )
    if "starts" in arrays:
        partition = Partition(arrays["normals"], arrays["offsets"], arrays["children"])
        model = CellModel(**vars(model), partition=partition, starts=arrays["starts"])
        _check_cells(model)
    _check(model, width)
    return model


def require(holds: bool, what: str) -> None:
    if not holds:
        raise ValueError(f"{what} cannot be right")


def _sparse(arrays: Arrays, name: str, width: int) -> Rows:
    data, indices, starts = (arrays[f"{name}.{part}"] for part in ("data", "indices", "indptr"))
    # SciPy's own check skips the row starts where the last of them is not above 0.
    rising = starts.ndim == 1 and starts[-1] == len(data) and (starts[1:] >= starts[:-1]).all()
    require(bool(rising), f"the rows of {name}")
    matrix = sparse.csr_array((data, indices, starts), (len(starts) - 1, width))
    matrix.check_format(full_check=True)
    require(matrix.sorted_indices().has_canonical_format, f"the columns of {name}")
    return matrix


def _check(model: Model, width: int) -> None:
    kernel, classes = model.kernel, model.classes
    require(model.task in get_args(Task), "the task")
    require(classes >= 2 if model.task == "classification" else classes == 0, "the classes")
    require(kernel.name in get_args(KernelName), "the kernel")
    require(not kernel.uses_gamma or 0 < (kernel.gamma or 0) < math.inf, "gamma")
    require(isinstance(kernel.degree, int) and 0 <= kernel.degree <= MAX_DEGREE, "the degree")
    require(math.isfinite(kernel.coef0 + model.target_shift + model.target_scale), "the constants")
    require(math.isfinite(model.floor or 0), "the floor")
    require(width > 0 and model.vectors.shape[1:] == (width,), "the vectors' width")

    _check_multiclass(model)
    scaler, count = model.scaler, boundary_count(classes, model.multiclass)
    require(scaler.shift.shape == scaler.scale.shape in ((0,), (width,)), "the scaling's width")
    require(bool((scaler.scale > 0).all()), "the scaling")
    if scaler.curves:
        has_room = kernel.name == "laplacian" and len(scaler.scale) == width
        require(has_room and scaler.curves.is_sound(width), "the learned curves")
    cells = model.partition.count if isinstance(model, CellModel) else 1
    require(
        model.biases.shape == (cells * count,) == model.coefficients.shape[:1], "the boundaries"
    )
    require((model.weights is None) == kernel.uses_gamma, "the weights")
    require(model.weights is None or model.weights.shape[0] == count, "the weights")
    require(model.sigmoids is None or model.sigmoids.shape == (count, 2), "the probabilities")
    require(model.sigmoids is None or classes > 0, "the probabilities")
    require(model.target_scale > 0, "the target's scaling")
    if model.threshold is not None:
        cuts = count == 1 and model.task != "regression"
        require(cuts and math.isfinite(model.threshold), "the threshold")
    if kernel.name == "precomputed":
        require(sparse.issparse(model.vectors), "the kernel's columns")
        require(bool((np.diff(model.vectors.indptr) == 1).all()), "the kernel's columns")
    order = model.tie_order
    require(order is None or sorted(order.tolist()) == list(range(classes)), "the order of labels")


def _check_cells(model: CellModel) -> None:
    partition, starts, cuts = model.partition, model.starts, model.partition.count - 1
    shapes = partition.normals.shape, partition.offsets.shape, partition.children.shape
    require(shapes == ((cuts, model.width), (cuts,), (cuts, 2)), "the cuts")
    # Each cell, and each cut but the first, is the child of one earlier cut.
    later = (partition.children < 0) | (partition.children > np.arange(cuts)[:, None])
    every = [*range(~cuts, 0), *range(1, cuts)] if cuts else []
    require(bool(later.all()) and sorted(partition.children.ravel().tolist()) == every, "the cuts")
    require(model.kernel.uses_gamma and model.multiclass == "ovo", "the cells' kernel")
    whole = starts.shape == (cuts + 2,) and (starts[0], starts[-1]) == (0, model.vectors.shape[0])
    require(
        whole and model.boundaries_per_cell > 0 and bool((np.diff(starts) >= 0).all()), "the cells"
    )
    cell = np.arange(len(model.biases)) // model.boundaries_per_cell
    cell, vector = np.repeat(cell, np.diff(model.coefficients.indptr)), model.coefficients.indices
    require(
        bool(((starts[cell] <= vector) & (vector < starts[cell + 1])).all()), "the cells' vectors"
    )


def _check_multiclass(model: Model) -> None:
    require(model.multiclass in get_args(Multiclass), "the multiclass scheme")
    labels, against_rest = model.vector_labels, model.multiclass == "ovr"
    require((labels is not None) == against_rest, "the vectors' classes")
    require(against_rest or not model.softmax, "the probabilities")
    if labels is None:
        return
    require(model.classes > 2 and model.tie_order is None, "the multiclass scheme")
    require(labels.shape == model.vectors.shape[:1], "the vectors' classes")
    require(bool(((labels >= 0) & (labels < model.classes)).all()), "the vectors' classes")
