"""Solves one cell, and joins solved cells into a model."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace

import numpy as np
from scipy import sparse

from solver import multiclass
from solver.arrays import Flags, Floats, Ints, Rows, Runs
from solver.calibration import Sigmoids, priors, rising_sigmoids
from solver.cells.layout import Layout
from solver.cells.model import CellModel
from solver.folds import assign_folds, assign_groups
from solver.results import Boundaries, Boundary, Certificate, Fit, Monitor, Support, WarmStart
from solver.settings import Data, Resources, Settings
from solver.storage import Arrays
from solver.train import train

_FOLDS = 5
_CALIBRATING_ROWS = 20_000  # held out over all cells; folds beyond them would add little
# Where a cell lacks a class of a pair, w = 0 and the bias is ±1, which is optimal at no cost.
_CONSTANT = Boundaries.of([Boundary(Certificate("optimal", 0.0, 0.0, 0.0, 0.0), 0.0, None)])


@dataclass(frozen=True)
class Cell:
    """`data` is unscaled. `rows` are the caller's numbers for its rows, of which some are its
    `own`."""

    number: int
    data: Data
    rows: Ints
    own: Flags


def solve_cell(cell: Cell, layout: Layout, resources: Resources, monitor: Monitor) -> Arrays:
    """Arrays alone, so that cells can be solved in other processes."""
    data, count = (
        replace(cell.data, X=layout.scaler.apply(cell.data.X)),
        multiclass.boundary_count(layout.classes, "ovo"),
    )
    fit, numbers, biases = _solve(data, layout, resources, monitor)
    order = np.zeros(count, np.int64)
    order[numbers] = 1 + np.arange(len(numbers))
    boundaries = Boundaries.join([_CONSTANT, fit.boundaries] if fit else [_CONSTANT], order)
    none, empty = np.arange(0), np.empty(0)
    support = fit.support if fit else Support(none, none, empty, empty, empty, none)
    matrix = fit.model.coefficients if fit else sparse.csr_array((0, 0))
    solved = {
        "rows": cell.rows[fit.rows] if fit else none,
        "biases": biases,
        "iterations": np.array([fit.iterations if fit else 0]),
        "sizes": np.bincount(numbers[support.boundary], minlength=count),
        "coefficients": matrix.data,
        "vectors": matrix.indices,
        **vars(replace(support, boundary=numbers[support.boundary])),
        **{f"boundaries.{name}": array for name, array in boundaries.to_arrays().items()},
    }
    if layout.settings.probability:
        solved |= _held_out(replace(cell, data=data), fit, layout, resources, monitor)
    return solved


def _solve(
    data: Data,
    layout: Layout,
    resources: Resources,
    monitor: Monitor,
    start: WarmStart | None = None,
) -> tuple[Fit | None, Ints, Floats]:
    """The fit on the classes that are here, its boundaries' numbers among all, and every bias."""
    settings: Settings = replace(
        layout.settings, scaling="none", target_scaling="none", probability=False
    )
    if not layout.classes:
        if settings.task == "regression":
            y = np.asarray(data.y, float)
            y = np.log(y) if layout.settings.target_scaling == "log" else y
            data = replace(data, y=(y - layout.target_shift) / layout.target_scale)
        fit = train(data, settings, resources, monitor)
        return fit, np.arange(1), fit.model.biases
    present, y = np.unique(data.labels, return_inverse=True)
    negative, positive = (np.isin(side, present) for side in multiclass.pairs(layout.classes))
    numbers, biases = np.flatnonzero(negative & positive), 1.0 * positive - negative
    if len(present) < 2:
        return None, numbers, biases
    if isinstance(by_class := settings.class_weights, tuple):
        settings = replace(settings, class_weights=tuple(by_class[k] for k in present))
    start = start if start and start.model.classes == len(present) else None
    fit = train(replace(data, y=y), settings, resources, monitor, start)
    biases[numbers] = fit.model.biases
    return fit, numbers, biases


def _held_out(
    cell: Cell,
    whole: Fit | None,
    layout: Layout,
    resources: Resources,
    monitor: Monitor,
) -> Arrays:
    """Scores of some of the cell's own rows, each from a model of its other rows."""
    data, own, y, weights = cell.data, cell.own, cell.data.labels, cell.data.row_weights
    fold = (
        assign_folds(len(y), y, _FOLDS, 0)
        if data.groups is None
        else assign_groups(data.groups, y, _FOLDS, 0)
    )
    share = _FOLDS * _CALIBRATING_ROWS / max(1, int(own.sum()) * layout.partition.count)  # folds
    if layout.classes == 2:  # some cells stand for all; a pair among more may be in only a few
        wanted = math.ceil(share * (cell.number + 1)) - math.ceil(share * cell.number)
    else:
        wanted = math.ceil(share)
    scores, scored = (
        np.zeros((len(y), multiclass.boundary_count(layout.classes, "ovo"))),
        np.zeros(len(y), bool),
    )
    for index in range(min(_FOLDS, wanted)):
        kept, held = np.flatnonzero(fold != index), np.flatnonzero((fold == index) & own)
        if not (len(kept) and len(held)):
            continue
        places = np.where(fold != index, np.cumsum(fold != index) - 1, -1)
        start = (
            WarmStart(whole.model, layout.settings.C, rows=places[whole.rows]) if whole else None
        )
        part = Data(data.X[kept], y[kept], weights[kept], data.indicators)
        fit, numbers, scores[held] = _solve(part, layout, resources, monitor, start)
        if fit:
            scores[np.ix_(held, numbers)] = fit.model.pair_scores(data.X[held])
        scored[held] = True
    return {"held.scores": scores[scored], "held.y": y[scored], "held.weights": weights[scored]}


def join(
    solved: Sequence[Arrays], layout: Layout, features: Callable[[Ints], Rows], seconds: float
) -> Fit:
    """`features` gives unscaled rows by the caller's numbers, which the fit's `rows` are too."""
    settings, count = layout.settings, len(solved[0]["biases"])
    starts = np.cumsum([0, *(len(cell["rows"]) for cell in solved)])

    def joined(name: str, offsets: Sequence[int] | None = None) -> np.ndarray:
        if offsets is None:
            return np.concatenate([cell[name] for cell in solved])
        return np.concatenate(
            [cell[name] + offset for cell, offset in zip(solved, offsets, strict=False)]
        )

    rows, biases, firsts = joined("rows"), joined("biases"), starts.tolist()
    parts = (
        joined("coefficients"),
        joined("vectors", firsts),
        np.append(0, joined("sizes").cumsum()),
    )
    sigmoids = (
        _sigmoids(joined("held.scores"), joined("held.y"), joined("held.weights"), layout)
        if settings.probability
        else None
    )
    model = CellModel(
        task=settings.task,
        kernel=settings.kernel,
        classes=layout.classes,
        scaler=layout.scaler,
        vectors=layout.scaler.apply(features(rows))
        if len(rows)
        else np.empty((0, layout.partition.normals.shape[1])),
        coefficients=sparse.csr_array(parts, (len(biases), len(rows))),
        biases=biases,
        sigmoids=sigmoids.values if sigmoids else None,
        target_shift=layout.target_shift,
        target_scale=layout.target_scale,
        **settings.answering,
        partition=layout.partition,
        starts=starts,
    )
    offsets = {"boundary": range(0, len(biases), count), "vector": firsts}
    support = Support(*(joined(field.name, offsets.get(field.name)) for field in fields(Support)))
    names = [name for name in solved[0] if name.startswith("boundaries.")]
    boundaries = Boundaries.from_arrays({name.partition(".")[2]: joined(name) for name in names})
    iterations = int(joined("iterations").sum())
    calibrations = sigmoids.bases if sigmoids else frozenset()
    return Fit(model, settings, rows, boundaries, support, iterations, seconds, calibrations)


def _sigmoids(scores: Floats, y: Ints, weights: Floats, layout: Layout) -> Sigmoids:
    """One for each pair of classes, on its rows from all cells."""
    negative, positive = multiclass.pairs(layout.classes)
    pair, rows = np.nonzero((y == negative[:, None]) | (y == positive[:, None]))
    scored, lengths = np.unique(pair, return_counts=True)
    flat = priors(*np.zeros((2, len(negative))))
    if not len(scored):
        return flat
    signs, held_out = np.where(y[rows] == positive[pair], 1.0, -1.0), np.ones(len(scored), bool)
    fitted = rising_sigmoids(scores[rows, pair], signs, weights[rows], Runs(lengths), held_out)
    flat.values[scored] = fitted.values
    return Sigmoids(
        flat.values, fitted.bases | (flat.bases if len(scored) < len(negative) else set())
    )
