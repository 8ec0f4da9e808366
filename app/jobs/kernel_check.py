"""Mercer's condition, on a matrix or on a kernel over a dataset."""

import numpy as np
import sqlalchemy as sa

import solver
from app.config import Config
from app.datasets import reading as datasets
from app.errors import InvalidInput
from app.features import fit_recipe, select
from app.jobs.schemas import KernelCheckRequest
from app.limits import reading_limits, resources
from solver import mercer
from solver.arrays import Rows, dense


def check_kernel(
    database: sa.Engine, config: Config, request: KernelCheckRequest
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

    _, table = datasets.resolve(database, request.dataset, reading_limits(config))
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
    solver.check(data, settings, resources(config))
    return mercer.check_kernel(data, settings)


def _check_matrix(K: Rows) -> mercer.MercerCheck:
    rows = mercer.even_sample(K.shape[0])
    return mercer.check_matrix(dense(K[rows][:, rows]))
