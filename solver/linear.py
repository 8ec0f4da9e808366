"""The d × d system that both solvers build for a linear kernel."""

import numpy as np

from solver.arrays import Floats, Ints
from solver.kernels.gram import LinearGram
from solver.problem import Problem

_CHUNK_ROWS = 2048


def outer_products(
    problem: Problem, gram: LinearGram, variables: Ints, weights: Floats | None = None
) -> Floats:
    """Σ weight × u uᵀ, where u is a variable's row followed by the indicator of its group."""
    width, groups = gram.space.width, len(problem.constraints.totals)

    def chunk(index: int) -> Floats:
        part = slice(index * _CHUNK_ROWS, (index + 1) * _CHUNK_ROWS)
        U = gram.features(variables[part] >> problem.row_shift, groups)
        U[np.arange(len(U)), width + problem.constraints.group[variables[part]]] = 1
        if weights is not None:
            U *= np.sqrt(weights[part, None])
        return np.asarray(U.T @ U)

    chunks, threads = 1 + len(variables) // _CHUNK_ROWS, gram.team.size
    shares = gram.team.map(
        lambda first: sum(map(chunk, range(first, chunks, threads))), min(threads, chunks)
    )
    return np.asarray(sum(shares))
