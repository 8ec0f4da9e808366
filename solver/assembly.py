"""Joins fitted boundaries into one model, and gives every copy of a row its own alpha."""

import numpy as np
from scipy import sparse

from solver.arrays import Flags, Floats, Ints, Reals, ranges, starts_of
from solver.boundary import Fitted
from solver.kernels.gram import LinearGram
from solver.model import Model
from solver.problem import Watch
from solver.results import POSITIONS, Boundaries, Support
from solver.settings import Settings
from solver.training_set import TrainingSet


def assemble(
    whole: TrainingSet, fitted: list[Fitted], watch: Watch
) -> tuple[Model, Ints, Boundaries, Support]:
    """The model, the training row behind each of its vectors, and the description of both."""

    def joined(name: str, order: Ints | slice = slice(None)) -> Reals:
        return np.concatenate([getattr(each, name) for each in fitted])[order]

    settings, width, count = whole.settings, whole.X.shape[1], whole.boundary_count
    order, counts = np.argsort(joined("numbers"), kind="stable"), joined("counts")
    entries, counts = ranges(starts_of(counts)[order], counts[order]), counts[order]
    boundary, biases = np.repeat(np.arange(count), counts), joined("biases", order)
    bounds = joined("bounds", order)[boundary]
    parts = entries, joined("places", entries), np.append(0, counts.cumsum())
    by_row = sparse.csr_array(parts, (count, len(whole.y)))
    by_row.sort_indices()  # a pair's rows come class by class
    places = by_row.indices.astype(np.int64, copy=False)
    merged, margins, slacks = (
        joined(name, by_row.data) for name in ("coefficients", "margins", "slacks")
    )
    del entries, parts, by_row
    watch(0, None)
    if settings.loss == "squared_hinge":  # copies have one slack, so their alphas go by weight
        bounds = np.abs(merged) / whole.copies.weights[places]
    source, support_rows, alphas = whole.copies.share_out(places, np.abs(merged), bounds)
    boundary, signed = boundary[source], alphas * np.sign(merged[source])

    is_vector = np.zeros(len(whole.y), bool)
    is_vector[support_rows] = True
    rows, vector = np.flatnonzero(is_vector), (np.cumsum(is_vector) - 1)[support_rows]
    starts = np.searchsorted(boundary, np.arange(count + 1))
    coefficients = sparse.csr_array((signed.copy(), vector.copy(), starts), (count, len(rows)))
    coefficients.sort_indices()
    watch(0, None)

    weights = None
    if settings.kernel.name == "precomputed":
        ones = (np.ones(len(rows)), whole.data.kernel_columns[rows], np.arange(len(rows) + 1))
        vectors = sparse.csr_array(ones, (len(rows), width))
        weights = coefficients @ vectors
    else:
        vectors = whole.X[rows]
    if isinstance(whole.gram, LinearGram):
        weights, offsets = whole.gram.input_weights(starts_of(counts), places, merged)
        biases -= offsets

    sigmoids = [each.sigmoids.values for each in fitted if each.sigmoids]
    model = Model(
        task=settings.task,
        kernel=settings.kernel,
        classes=whole.classes,
        scaler=whole.scaler,
        vectors=vectors,
        coefficients=coefficients,
        biases=biases,
        weights=weights,
        sigmoids=np.concatenate(sigmoids)[order] if sigmoids else None,
        target_shift=whole.target_shift,
        target_scale=whole.target_scale,
        **settings.answering,
        vector_labels=whole.data.labels[rows] if settings.multiclass == "ovr" else None,
        multiclass=settings.multiclass,
    )
    free = alphas < bounds[source] * whole.weights[support_rows] * (1 - 1e-12)
    support = Support(
        boundary,
        vector,
        signed if settings.task == "regression" else alphas,
        margins[source],
        slacks[source],
        _positions(slacks[source], free, settings),
    )
    return model, rows, Boundaries.join([each.boundaries for each in fitted], order), support


def _positions(slacks: Floats, free: Flags, settings: Settings) -> Ints:
    # At the optimum a free vector is on the edge, but in a fit that was stopped it can be anywhere.
    on_edge = slacks <= np.where(free, max(10 * settings.tol, 0.01), settings.tol)
    code = POSITIONS.index
    if settings.task == "regression":
        return np.where(on_edge, code("on_tube"), code("outside_tube"))
    if settings.task == "novelty":
        return np.where(on_edge, code("on_boundary"), code("outside"))
    positions = np.full(len(slacks), code("on_margin"))
    off = slacks[~on_edge]
    beyond = np.where(off < 1, code("inside_margin"), code("misclassified"))
    beyond[np.abs(off - 1) <= settings.tol] = code("on_boundary")
    positions[~on_edge] = beyond
    return positions
