"""Mercer's condition, on a matrix or on a kernel over a dataset."""

from collections.abc import Callable

import numpy as np

import solver
from solver import mercer
from solver.arrays import Rows, dense
from widemargin.config import LibraryConfig
from widemargin.errors import InvalidInput
from widemargin.features import fit_recipe, select
from widemargin.schemas import DatasetSource
from widemargin.tables import Table
from widemargin.training.request import KernelCheckRequest


def check_kernel(
    request: KernelCheckRequest, read: Callable[[DatasetSource], Table], config: LibraryConfig
) -> mercer.MercerCheck:
    if request.matrix is not None and request.dataset is None:
        for row, values in enumerate(request.matrix or [[0.0]]):
            if len(values) != len(request.matrix):
                raise InvalidInput(
                    "kernel-not-square",
                    f"matrix: it has {len(request.matrix)} rows, so each needs as many values, and "
                    f"at least one. Row {row} does not.",
                )
        return _check_matrix(np.array(request.matrix, float))
    if request.dataset is None or request.matrix is not None:
        raise InvalidInput("invalid-request", "Give either `matrix`, or `dataset` and `params`.")

    table = read(request.dataset)
    given = request.params.kernel == "precomputed"
    selection = select(
        table,
        task="novelty",
        target=request.target or (None if given else table.default_target),
        columns=request.columns,
        drop=request.drop,
        precomputed=given,
    )
    recipe = fit_recipe(table, selection)
    data = solver.Data(recipe.apply(table)[0], indicators=recipe.unscaled)
    if given:
        return _check_matrix(data.X)
    settings = solver.Settings("novelty", request.params.as_kernel(), scaling=request.scaling)
    solver.check(data, settings, config.resources)
    return mercer.check_kernel(data, settings)


def _check_matrix(K: Rows) -> mercer.MercerCheck:
    rows = mercer.even_sample(K.shape[0])
    return mercer.check_matrix(dense(K[rows][:, rows]))
