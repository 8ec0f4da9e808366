"""Scores of many rows, in bounded memory."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import sparse

from solver import Model
from solver.arrays import Floats, Rows, dense
from solver.cells.model import CellModel
from solver.multiclass import boundary_count, sides
from widemargin.errors import InvalidInput

_TILE_VALUES = 1 << 21


def tiles(model: Model, rows: int, values_per_row: int = 1) -> Iterator[slice]:
    """Bands of rows whose scores and scaled values take a few megabytes."""
    shifted = int(np.count_nonzero(model.scaler.shift))  # scaling fills these columns in
    height = max(
        1,
        _TILE_VALUES
        // max(1, values_per_row, 2 * boundary_count(model.classes, model.multiclass), shifted),
    )
    return (slice(top, top + height) for top in range(0, rows, height))


def one_boundary(model: Model, boundary: int) -> Model:
    """The two-class model inside one of many classes."""
    if isinstance(model, CellModel):
        cell, boundary = divmod(boundary, model.boundaries_per_cell)
        model = replace(model.local(cell), scaler=model.scaler)
    coefficients = model.coefficients[[boundary]]
    return replace(
        model,
        classes=2,
        vectors=model.vectors[coefficients.indices],
        coefficients=coefficients[:, coefficients.indices],
        biases=model.biases[[boundary]],
        weights=None if model.weights is None else model.weights[[boundary]],
        sigmoids=None,
        softmax=False,
        tie_order=None,
        vector_labels=None,
        multiclass="ovo",
    )


def margins(model: Model, X: Rows) -> Floats:
    """(row, class): the least functional margin that a row would have in each class.

    Regression has one column, of predictions, and novelty one of scores.
    """
    negative, positive = sides(model.classes, model.multiclass)
    least = np.empty((X.shape[0], max(1, model.classes)))
    for tile in tiles(model, X.shape[0]):
        scores = model.pair_scores(X[tile])
        if not model.classes:
            least[tile] = model.as_target(scores)
        for k in range(model.classes):
            against = positive != k if model.multiclass == "ovr" else negative == k
            own = np.hstack([scores[:, positive == k], -scores[:, against]])
            least[tile, k] = own.min(axis=1)
    return least


def medians(X: Rows) -> Floats:
    """A LIBSVM model keeps no means, and the mean of sparse rows would be dense."""
    medians = np.zeros(X.shape[1])
    filled = np.bincount(sparse.csr_array(X).indices, minlength=X.shape[1])
    if len(crowded := np.flatnonzero(2 * filled >= max(1, X.shape[0]))):
        medians[crowded] = np.median(dense(X[:, crowded]), axis=0)
    return medians


def finite(values: Floats) -> Floats:
    """Drawing takes differences and multiples of these, which must not overflow either."""
    if not (np.abs(values) < 1e300).all():
        detail = "The values are too large to draw. Train on columns in smaller units."
        raise InvalidInput("value-too-large", detail)
    return values
