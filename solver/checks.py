"""What can be seen to be wrong with a problem without solving it."""

import numpy as np
from scipy import sparse

from solver.arrays import Floats, dense, stored_entries
from solver.errors import InvalidProblem
from solver.mercer import is_symmetric
from solver.scaling import ColumnStatistics, choose_scaling
from solver.settings import Data, Multiclass, Resources, Settings

QP_MAX_VARIABLES = 8000
QP_MAX_FEATURES = 2000
LARGEST_WORKING_SET = 5120

_LARGEST_VALUE = 1e100
_WILD_SCALES = 100.0
_CENTRING = ("standard", "minmax")

# Bytes that training holds, for each stored value, row, column, and row of each boundary.
_PER_VALUE, _PER_ROW, _PER_COLUMN, _PER_SUPPORT = 40, 400, 64, 48
# A pair has about so many support vectors however small it is, and each is held twice at the end.
_PER_PAIR, _SURE_SUPPORT, _PER_ASSEMBLED = 250, 20, 100
_PER_THREAD = 128 << 20  # a tile of kernel values between small classes, and one pair's matrix
_PER_WEIGHT = 24  # of a linear boundary: its own copy, and the model's


def check(
    data: Data, settings: Settings, resources: Resources, rows: int | None = None
) -> list[tuple[str, str]]:
    """Raise `InvalidProblem`, or return warnings as (code, detail). The data may be a sample of so
    many `rows`."""
    profile = ColumnStatistics(data)
    refuse_invalid(data, profile, settings, resources, rows)
    scaling = choose_scaling(profile, settings)
    if (settings.task, settings.kernel.name) == ("novelty", "linear") and scaling in _CENTRING:
        detail = (
            f"A linear novelty model parts the rows from the origin, which `{scaling}` scaling "
            "puts among them, so it will learn nothing. Use `rbf`, or the scaling `maxabs`."
        )
        return [("origin-among-rows", detail)]
    if scaling != "none" or settings.kernel.name == "precomputed" or not profile.numbers.any():
        return []
    low, high = profile.range
    spans = (high - low)[profile.numbers & (high > low)]
    if not len(spans) or spans.max() < max(_WILD_SCALES * spans.min(), 10):
        return []
    detail = (
        f"The columns are not scaled, yet their ranges run from {spans.min():.3g} to "
        f'{spans.max():.3g}, so the widest will drown the others. Try `"scaling": "standard"`.'
    )
    return [("uneven-scales", detail)]


def refuse_invalid(
    data: Data,
    profile: ColumnStatistics,
    settings: Settings,
    resources: Resources,
    rows: int | None = None,
) -> int:
    """Returns the bytes that training needs."""
    values = data.X.data if sparse.issparse(data.X) else data.X
    real_targets = np.asarray(data.y if settings.task == "regression" else [])
    for numbers in (values, real_targets, data.row_weights):
        if not max(-numbers.min(initial=0), numbers.max(initial=0)) < _LARGEST_VALUE:
            raise InvalidProblem(
                "value-too-large",
                f"The data hold a number beyond ±{_LARGEST_VALUE:g}, whose square would overflow "
                "in the solver. Correct it, or give that column in a larger unit.",
            )
    if settings.target_scaling == "log" and real_targets.min(initial=1) <= 0:
        raise InvalidProblem(
            "invalid-transform",
            f"target_scaling: the target has {real_targets.min():g}, which has no log. Add a "
            "constant to every target, or use `standard`.",
        )
    if settings.kernel.name == "precomputed":
        _check_kernel_matrix(data)
    if settings.task == "classification" and settings.nu is not None:
        _check_nu(settings.nu, nu_limit(data, settings), multiclass_scheme(data, settings))
    return _check_size(data, profile, settings, resources, rows or data.X.shape[0])


def class_weights(data: Data, settings: Settings) -> tuple[float, ...] | None:
    if settings.class_weights != "balanced":
        return settings.class_weights
    totals = np.bincount(data.labels, data.row_weights)
    return tuple((totals.mean() / totals).tolist())


def effective_weights(data: Data, settings: Settings) -> Floats:
    by_class = class_weights(data, settings)
    return data.row_weights * (1.0 if by_class is None else np.array(by_class)[data.labels])


def suits_primal(features: int, variables: int) -> bool:
    return features <= min(QP_MAX_FEATURES, variables)


def multiclass_scheme(data: Data, settings: Settings) -> Multiclass:
    """Two classes have one boundary under either name."""
    many = settings.task == "classification" and data.labels.max() > 1
    return settings.multiclass if many else "ovo"


def largest_boundary(data: Data, settings: Settings) -> int:
    """The most variables in any one quadratic program."""
    if settings.task == "classification" and settings.multiclass == "ovo":
        return int(np.sort(np.bincount(data.labels))[-2:].sum())
    return int(data.X.shape[0] * (2 if settings.task == "regression" else 1))


def nu_limit(data: Data, settings: Settings) -> float:
    """The largest nu that every boundary allows."""
    totals = np.bincount(data.labels, effective_weights(data, settings))
    both_sides = totals.sum() if settings.multiclass == "ovr" else totals.min() + totals.max()
    return float(2 * totals.min() / both_sides)


def _check_nu(nu: float, limit: float, scheme: Multiclass) -> None:
    if nu > limit * (1 + 1e-12):
        shown = np.floor(limit * 1e6 * (1 + 1e-12)) / 1e6  # rounded down, so that it can be used
        share = {
            "ovo": "the smaller class's share of the least balanced pair",
            "ovr": "the smallest class's share of all rows",
        }[scheme]
        raise InvalidProblem(
            "impossible-nu",
            f"params.nu: {nu:g} is impossible for these class sizes. It can be at most {shown:g}, "
            f"twice {share}. Lower `nu`, or use `C`.",
        )


def _check_kernel_matrix(data: Data) -> None:
    rows, columns = data.X.shape
    if data.own_columns is None and rows != columns:
        raise InvalidProblem(
            "kernel-not-square",
            f"A precomputed kernel needs one column for each row, but there are {rows} rows and "
            f"{columns} columns. Send the kernel between all pairs of training rows.",
        )
    if not is_symmetric(dense(data.X[:, data.kernel_columns])):
        raise InvalidProblem(
            "kernel-not-symmetric",
            "The precomputed kernel is not symmetric. Put its columns in the order of its rows, "
            "or send the mean of the matrix and its transpose.",
        )


def _check_size(
    data: Data, profile: ColumnStatistics, settings: Settings, resources: Resources, rows: int
) -> int:
    growth, columns = rows / data.X.shape[0], data.X.shape[1]
    variables = round(growth * largest_boundary(data, settings))
    against_rest = multiclass_scheme(data, settings) == "ovr"
    boundaries_per_row = 1
    if settings.task == "classification":
        boundaries_per_row = int(data.labels.max()) + against_rest
    values = round(growth * stored_entries(data.X)) if sparse.issparse(data.X) else rows * columns
    needed = _PER_VALUE * values + _PER_COLUMN * columns
    needed += rows * (_PER_ROW + _PER_SUPPORT * boundaries_per_row)
    needed += 16 * min(variables, LARGEST_WORKING_SET) ** 2  # two working sets in float64
    if settings.task == "classification" and not against_rest:
        pairs = boundaries_per_row * (boundaries_per_row + 1) // 2
        needed += _PER_PAIR * pairs
        needed += resources.threads * min(_PER_THREAD, 8 * rows**2) * (pairs > 1)
        needed += _PER_ASSEMBLED * min(rows * boundaries_per_row, _SURE_SUPPORT * pairs)
        if settings.kernel.name == "linear" and not sparse.issparse(data.X):
            needed += _PER_WEIGHT * pairs * columns
    budget = f"{resources.memory / 2**20:,.0f} MiB that a job may use (WIDEMARGIN_JOB_MEMORY)"

    linear = settings.kernel.name == "linear"
    if linear and against_rest:
        needed += _PER_WEIGHT * boundaries_per_row * min(columns, values)
    by_primal = linear and settings.loss == "hinge" and suits_primal(columns, variables)
    if settings.solver == "qp" and not by_primal:
        most = min(QP_MAX_VARIABLES, int((resources.memory / 32) ** 0.5))
        if variables > most:
            raise InvalidProblem(
                "too-large-for-qp",
                f"params.solver: `qp` factors a dense matrix of at most {most:,} variables; "
                f'this problem has {variables:,}. Use `"solver": "smo"`: it finds the '
                "same optimum and proves it too.",
            )
    if needed > resources.memory:
        raise InvalidProblem(
            "too-large-for-memory",
            f"Training on {rows:,} rows of {columns:,} features needs about {needed / 2**20:,.0f} "
            f"MiB, more than the {budget}. Use fewer rows or columns, or raise the setting.",
        )
    as_dense = needed + _PER_VALUE * (rows * columns - values)
    if as_dense <= resources.memory // 2:
        return int(as_dense)
    scaling = choose_scaling(profile, settings)
    if scaling in _CENTRING:
        filled = rows * int(np.count_nonzero(profile.numbers & (profile.magnitude > 0)))
        needed = min(as_dense, needed + _PER_VALUE * filled)
        if needed > resources.memory:
            raise InvalidProblem(
                "too-large-for-memory",
                f"scaling: `{scaling}` shifts every column, which would turn these sparse rows "
                f'into {filled:,} numbers, more than fit in the {budget}. Use `"scaling": '
                '"maxabs"`, which keeps zeros.',
            )
    return int(needed)
