"""The data as the solvers see them: scaled, with copies merged, behind a kernel matrix."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from solver import checks, mercer
from solver.arrays import Floats, Rows
from solver.copies import Copies, first_copies
from solver.errors import InvalidProblem, NotSeparable
from solver.kernels.gram import Gram, KernelGram, LinearGram, PrecomputedGram
from solver.kernels.space import Space
from solver.scaling import Profile, Scaler, fit_inputs, fit_scaler
from solver.settings import Data, Resources, Settings

SMALL = 200  # rows for which the very optimum costs only milliseconds


@dataclass(frozen=True)
class TrainingSet:
    """`X`, `y` and `weights` have every row; `gram` has the distinct ones, `copies.rows`.

    `y` holds class numbers, scaled targets, or ones. `weights` include the class weights.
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

    @cached_property
    def classes(self) -> int:
        return int(self.y.max()) + 1 if self.settings.task == "classification" else 0


def prepare(data: Data, settings: Settings, resources: Resources) -> TrainingSet:
    X = sparse.csr_array(data.X) if sparse.issparse(data.X) else np.asarray(data.X, float)
    data = replace(data, X=X)
    profile = Profile(data)
    checks.refuse_invalid(data, profile, settings, resources)
    scaler, settings = fit_inputs(profile, settings)
    kernel = settings.kernel
    cheap = checks.largest_boundary(data, settings) <= SMALL and X.shape[0] <= SMALL
    settings = replace(
        settings,
        nu=0.5 if settings.task == "novelty" and settings.nu is None else settings.nu,
        class_weights=checks.class_weights(data, settings),
        solver=("qp" if cheap else "smo") if settings.solver == "auto" else settings.solver,
        multiclass=checks.multiclass_scheme(data, settings),
    )

    X, (y, shift, scale) = scaler.apply(X), _targets(data, settings)
    gram: Gram
    if kernel.name == "precomputed":
        gram, first = PrecomputedGram(X, data.kernel_columns), np.arange(len(y))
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

    valid = mercer.is_valid(kernel, gram)
    if settings.hard and not valid:
        raise InvalidProblem(
            "invalid-kernel",
            "A hard margin needs a positive semidefinite kernel, or its dual has no maximum, and "
            "this one is not known to be. Use a soft margin, or another kernel.",
        )
    return TrainingSet(data, settings, scaler, X, y, weights, shift, scale, copies, gram, valid)


def _refuse_conflicting_twins(gram: KernelGram, y: Floats) -> None:
    twin = first_copies(gram.points, np.zeros(len(y), np.int64))
    for row in np.flatnonzero(y != y[twin])[:1]:
        raise NotSeparable([twin[row], row])


def _targets(data: Data, settings: Settings) -> tuple[Floats, float, float]:
    if settings.task == "novelty":
        return np.ones(data.X.shape[0]), 0.0, 1.0
    y = np.asarray(data.y, float)
    if settings.task == "classification" or settings.target_scaling == "none":
        return y, 0.0, 1.0
    y = np.log(y) if settings.target_scaling == "log" else y
    scaler = fit_scaler(Profile(Data(y[:, None], weights=data.weights)), "standard")
    return scaler.apply(y[:, None])[:, 0], float(scaler.shift[0]), float(scaler.scale[0])
