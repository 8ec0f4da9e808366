import numpy as np
import pytest
from scipy import sparse

from solver import Data, Kernel, Settings
from solver.kernels.gram import KernelGram
from solver.kernels.rooms import BlockMemory
from solver.kernels.space import Space
from solver.mercer import check_kernel, check_matrix
from solver.storage import from_parts, to_parts
from solver.train import train
from tests.solver.reference import KERNELS, blobs, fit, kernel_matrix

ALL = [*KERNELS, Kernel("sigmoid", 0.05, coef0=-0.3)]


def rows(features, density):
    random = np.random.default_rng(0)
    X = random.normal(size=(150, features)) * (random.random((150, features)) < density)
    return X / (features * density) ** 0.5


@pytest.mark.parametrize("kernel", ALL, ids=lambda kernel: kernel.name)
@pytest.mark.parametrize(
    ("features", "density", "layout"),
    [(7, 1.0, "panels"), (300, 0.1, "panels"), (200, 1.0, "panels"), (9000, 0.002, "postings")],
)
@pytest.mark.parametrize("as_rows", [np.asarray, sparse.csr_array], ids=["dense", "sparse"])
def test_every_layout_computes_the_kernel(kernel, features, density, layout, as_rows):
    X = rows(features, density)
    space = Space(kernel, as_rows(X))
    gram, expected = KernelGram(space, as_rows(X)), kernel_matrix(kernel, X, X)
    some, coefficients = np.arange(5, 150, 2), np.linspace(-1, 1, 73)

    assert space.layout == layout
    np.testing.assert_allclose(gram.matrix(gram.rows), expected, atol=1e-13, rtol=1e-13)
    np.testing.assert_allclose(gram.diagonal, expected.diagonal(), rtol=1e-13)
    for dtype, error in ((np.float64, 1e-12), (np.float32, 1e-4)):
        sums = gram.times(gram.rows, some, coefficients, dtype)
        np.testing.assert_allclose(sums, expected[:, some] @ coefficients, atol=error)


@pytest.mark.parametrize(("features", "density"), [(200, 1.0), (9000, 0.002)])
def test_a_working_set_that_reuses_the_last_one_is_its_own_matrix(features, density):
    X, random, memory = rows(features, density), np.random.default_rng(0), BlockMemory()
    kernel = Kernel("rbf", 0.7)
    gram, expected = KernelGram(Space(kernel, X), X), kernel_matrix(kernel, X, X)
    assert not gram.computes_on_demand
    for size, dtype in [(140, "f4"), (200, "f4"), (90, "f4"), (130, "f4"), (90, "f8"), (700, "f8")]:
        chosen = random.integers(0, 150, size)  # a regression may have a row twice
        matrix = gram.block(chosen, 0, np.dtype(dtype).type, memory).matrix
        error = 100 * np.finfo(dtype).eps
        np.testing.assert_allclose(matrix[:, :size], expected[np.ix_(chosen, chosen)], atol=error)
        assert np.isfinite(matrix).all()


@pytest.mark.parametrize(("count", "used"), [(900, 900), (900, 513), (9000, 8500)])
def test_a_product_that_uses_symmetry_is_the_plain_product(count, used):
    random = np.random.default_rng(0)
    X = random.normal(size=(count + 50, 130))
    gram = KernelGram(Space(Kernel("rbf", 0.005), X), X).restrict(np.arange(50, count + 50))
    columns, coefficients = random.permutation(count)[:used], random.normal(size=used)

    assert gram.is_wide_and_dense
    expected = gram.times(np.arange(count), columns, coefficients)
    np.testing.assert_allclose(gram.times_all(columns, coefficients), expected, atol=1e-10)


def test_rbf_is_exact_for_close_points_in_far_apart_clusters():
    X = np.array([[0.0], [1.0], [1e7], [1e7 + 1], [-3e7]])
    kernel = Kernel("rbf", 1.0)
    gram = KernelGram(Space(kernel, X), X)
    np.testing.assert_allclose(gram.matrix(gram.rows), kernel_matrix(kernel, X, X), atol=1e-7)


@pytest.mark.parametrize("kernel", ALL, ids=lambda kernel: kernel.name)
@pytest.mark.parametrize("classes", [2, 4])
def test_a_row_scores_the_same_alone_sparse_and_in_a_batch(kernel, classes):
    X, y = blobs(0, rows=300, classes=classes)
    model = fit(X, y, kernel=kernel, scaling="standard").model
    batch = model.predict(X).scores
    alone = np.concatenate([model.predict(X[i : i + 1]).scores for i in range(0, 300, 30)])
    np.testing.assert_allclose(alone, batch[::30], atol=1e-9)
    np.testing.assert_allclose(model.predict(sparse.csr_array(X)).scores, batch, atol=1e-9)


@pytest.mark.parametrize("kernel", ALL, ids=lambda kernel: kernel.name)
@pytest.mark.parametrize("features", [6, 5000])
def test_features_past_the_width_count_as_zero_in_training(kernel, features):
    X = rows(features + 2, min(1, 10 / features))
    X[:, -1] = 0.5
    model = fit(sparse.csr_array(X[:, :-2]), np.arange(150) % 2, kernel=kernel).model
    K = kernel_matrix(kernel, X, np.pad(model.vectors.toarray(), ((0, 0), (0, 2))))
    expected = K @ model.coefficients.toarray()[0] + model.biases[0]
    np.testing.assert_allclose(model.predict(sparse.csr_array(X)).scores, expected, atol=1e-9)


def test_a_model_of_mostly_zeros_is_stored_without_them_and_scores_the_same():
    X = rows(700, 0.2)
    model = fit(X, np.arange(150) % 3, kernel=Kernel("rbf", 1.0)).model
    facts, arrays = to_parts(model)
    assert sum(array.nbytes for array in arrays.values()) < model.vectors.nbytes / 2
    stored = from_parts(facts, arrays)
    np.testing.assert_allclose(stored.pair_scores(X), model.pair_scores(X), atol=1e-12)


def test_precomputed_kernel_gives_the_model_of_its_kernel():
    X, y = blobs(4, rows=260, classes=3)
    kernel = Kernel("rbf", 0.4)
    K = kernel_matrix(kernel, X, X)
    kept = np.arange(10, 260)
    given = train(
        Data(K[kept], y[kept], own_columns=kept), Settings(kernel=Kernel("precomputed"), tol=1e-7)
    )
    direct = fit(X[kept], y[kept], kernel=kernel, tol=1e-7)

    assert given.certificate.status == "optimal"
    np.testing.assert_allclose(given.model.pair_scores(K), direct.model.pair_scores(X), atol=1e-5)


@pytest.mark.parametrize("solver", ["qp", "smo"])
def test_an_invalid_kernel_claims_no_optimum(solver):
    X, y = blobs(0, rows=80)
    result = fit(X, y, kernel=Kernel("sigmoid", 1.0, coef0=-1.0), solver=solver)
    assert result.certificate.status == "stationary"
    assert result.certificate.kkt_violation <= 1e-3


def test_mercers_check_tells_valid_kernels_from_others():
    X, _ = blobs(0, rows=60)
    assert check_kernel(Data(X), Settings(kernel=Kernel("linear"))).positive_semidefinite
    assert not check_kernel(Data(X), Settings(kernel=Kernel("sigmoid", 2.0))).positive_semidefinite
    assert check_matrix((X @ X.T).astype(np.float32).astype(float)).positive_semidefinite
    assert check_matrix(np.array([[1.0, 2], [2, 1]])).min_eigenvalue == pytest.approx(-1)
    assert not check_matrix(np.array([[1.0, 0.5], [0, 1]])).symmetric


def test_a_large_row_hides_no_fault_among_small_ones():
    assert not check_matrix(np.array([[1e6, 0, 0], [0, 1, 2], [0, 2, 1]])).positive_semidefinite
    assert not check_matrix(np.array([[1e6, 0, 0], [0, 1, 4], [0, 0, 1]])).symmetric
    assert check_matrix(np.diag([1e6, 0, 1])).positive_semidefinite
    assert check_matrix(np.zeros((2, 2))).positive_semidefinite
