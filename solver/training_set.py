"""The data as the solvers see them: scaled, with copies merged, behind a kernel matrix."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from solver import checks, mercer, multiclass
from solver.arrays import Floats, Ints, Rows, dense
from solver.calibration import common_folds
from solver.copies import Copies, first_copies
from solver.errors import InvalidProblem, NotSeparable
from solver.inputs import fit_inputs
from solver.kernels.cache import KernelCache
from solver.kernels.gram import KernelGram, LinearGram
from solver.kernels.matrix import Gram, Kept, StoredGram
from solver.kernels.space import Space
from solver.scaling import ColumnStatistics, Scaler, fit_target
from solver.settings import Data, Resources, Settings

# Up to so many rows and boundaries, the very optimum costs only milliseconds.
_FEW_ROWS, _FEW_BOUNDARIES = 200, 15


@dataclass(frozen=True)
class TrainingSet:
    """`X`, `y` and `weights` have every row; `gram` has the distinct ones, `copies.rows`.

    `y` holds class numbers, scaled targets, or ones. `weights` include the class weights.
    `is_exact` asks for the very optimum. `spare_memory` is what kernel values may be kept in.
    """

    data: Data
    settings: Settings
    scaler: Scaler
    X: Rows
    y: Floats
    weights: Floats
    target_shift: float
    target_scale: float
    copies: Copies
    gram: Gram
    valid_kernel: bool
    is_exact: bool
    spare_memory: int

    @cached_property
    def classes(self) -> int:
        return _classes(self.data, self.settings)

    @property
    def boundary_count(self) -> int:
        return multiclass.boundary_count(self.classes, self.settings.multiclass)

    @cached_property
    def class_weights(self) -> Floats:
        return np.array(self.settings.class_weights or np.ones(self.classes), float)

    @cached_property
    def common_folds(self) -> Ints:
        rows, groups = self.copies.rows, self.data.groups
        return common_folds(self.data.labels[rows], None if groups is None else groups[rows])


def prepare(
    data: Data,
    settings: Settings,
    resources: Resources,
    kernel_cache: KernelCache | None,
    going: Callable[[], bool] = lambda: True,
) -> TrainingSet:
    given = data
    X = sparse.csr_array(data.X) if sparse.issparse(data.X) else np.asarray(data.X, float)
    data = replace(data, X=X)
    profile = ColumnStatistics(data)
    spare = resources.memory - checks.refuse_invalid(data, profile, settings, resources)
    kept, spare = kernel_cache.open(given, settings, spare) if kernel_cache else (Kept(), spare)
    scaler, settings = fit_inputs(profile, settings, going)
    kernel = settings.kernel
    scheme = checks.multiclass_scheme(data, settings)
    boundaries = multiclass.boundary_count(_classes(data, settings), scheme)
    exact = X.shape[0] <= _FEW_ROWS and boundaries <= _FEW_BOUNDARIES
    cheap = exact and checks.largest_boundary(data, settings) <= _FEW_ROWS
    settings = replace(
        settings,
        nu=0.5 if settings.task == "novelty" and settings.nu is None else settings.nu,
        class_weights=checks.class_weights(data, settings),
        solver=("qp" if cheap else "smo") if settings.solver == "auto" else settings.solver,
        multiclass=scheme,
    )

    X, (y, shift, scale) = scaler.apply(X), _targets(data, settings)
    gram: Gram
    if kernel.name == "precomputed":
        gram, first = StoredGram(dense(X), data.kernel_columns), np.arange(len(y))
    else:
        # Moving the origin moves only a linear model's bias, unless the origin is the other class.
        space = Space(kernel, X, centre_linear=settings.task != "novelty")
        gram = (LinearGram if kernel.name == "linear" else KernelGram)(space, X)
        first = first_copies(gram.points, (y + 0.0).view(np.int64))
        if settings.hard:
            _refuse_conflicting_twins(gram, y)
    weights = checks.effective_weights(data, settings)
    copies = Copies(first, weights)
    gram = gram.restrict(copies.rows)
    gram.distinct_rows, gram.kept = copies.rows, kept
    # With several boundaries, half is for the bands' tiles and half is shared by the threads.
    gram.spare_memory = spare if boundaries == 1 else spare // (2 * resources.threads)

    valid = mercer.is_valid(kernel, gram)
    if (settings.hard or settings.loss != "hinge") and not valid:
        what, cure = (
            ("A hard margin", "a soft one") if settings.hard else ("The squared hinge", "the hinge")
        )
        raise InvalidProblem(
            "invalid-kernel",
            f"{what} needs a positive semidefinite kernel, or its dual has no maximum, and this "
            f"one is not known to be. Use {cure}, or another kernel.",
        )
    return TrainingSet(
        data, settings, scaler, X, y, weights, shift, scale, copies, gram, valid, exact, spare
    )


def _classes(data: Data, settings: Settings) -> int:
    return int(data.labels.max()) + 1 if settings.task == "classification" else 0


def _refuse_conflicting_twins(gram: KernelGram, y: Floats) -> None:
    twin = first_copies(gram.points, np.zeros(len(y), np.int64))
    for row in np.flatnonzero(y != y[twin])[:1]:
        raise NotSeparable([twin[row], row])


def _targets(data: Data, settings: Settings) -> tuple[Floats, float, float]:
    if settings.task == "novelty":
        return np.ones(data.X.shape[0]), 0.0, 1.0
    y, (shift, scale) = np.asarray(data.y, float), fit_target(data, settings)
    logs = settings.task == "regression" and settings.target_scaling == "log"
    return ((np.log(y) if logs else y) - shift) / scale, shift, scale
