"""cvxopt's own answer. In a fit, the polish and SMO would hide its failure."""

import numpy as np
import pytest

from solver import Kernel, Settings
from solver.arrays import Runs
from solver.formulations import formulate
from solver.kernels.gram import LinearGram
from solver.kernels.space import Space
from solver.qp.dual import solve_dense
from solver.qp.primal import solve_primal
from tests.solver.reference import blobs, peer

LINEAR = Kernel("linear")


@pytest.mark.parametrize("method", ["dual", "primal"])
@pytest.mark.parametrize(
    "form",
    [{"task": "classification"}, {"task": "regression"}, {"task": "regression", "nu": 0.4}],
    ids=str,
)
def test_the_interior_point_alone_finds_scikit_learns_weights(method, form):
    X, y = blobs(3, 80, apart=0.7)
    y = X[:, 0] + y if form["task"] == "regression" else 2.0 * y - 1
    gram = LinearGram(Space(LINEAR, X), X)
    problem = formulate(gram, y, np.ones(80), Settings(C=3.0, **form), Runs.single(80))
    if method == "primal":
        beta = solve_primal(problem, gram, lambda *_: True)
    else:
        K = gram.matrix(np.arange(len(problem.targets)) >> problem.row_shift)
        beta = solve_dense(K, problem.targets, problem.constraints, lambda *_: True)

    expected = peer(kernel=LINEAR, C=3.0, **form).fit(X, y).coef_[0]
    np.testing.assert_allclose(problem.coefficients(beta) @ X, expected, atol=1e-4)
    assert problem.is_solved(problem.at(beta, problem.scores(beta)), 1e-4)
