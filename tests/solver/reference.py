"""Tiny problems, and independent answers to them."""

from dataclasses import replace

import numpy as np
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import svm

from solver import Data, Kernel, Settings
from solver.train import train

KERNELS = [
    Kernel("linear"),
    Kernel("rbf", 0.5),
    Kernel("poly", 0.5, 3, 1.0),
    Kernel("laplacian", 0.5),
]
seeds = st.integers(0, 2**32 - 1)


def blobs(seed, rows=40, features=3, classes=2, apart=1.0):
    random = np.random.default_rng(seed)
    y = np.arange(rows) % classes
    centres = random.normal(size=(classes, features)) * apart
    return centres[y] + random.normal(size=(rows, features)), y


def fit(X, y=None, weights=None, **settings):
    plain = Settings(scaling="none", target_scaling="none")
    return train(Data(X, y, weights), replace(plain, **settings))


def kernel_matrix(kernel, A, B):
    A, B = (each.toarray() if sparse.issparse(each) else each for each in (A, B))
    match kernel.name:
        case "linear":
            return A @ B.T
        case "rbf":
            return np.exp(-kernel.gamma * cdist(A, B, "sqeuclidean"))
        case "laplacian":
            return np.exp(-kernel.gamma * cdist(A, B, "cityblock"))
        case "poly":
            return (kernel.gamma * A @ B.T + kernel.coef0) ** kernel.degree
    return np.tanh(kernel.gamma * A @ B.T + kernel.coef0)


def peer(task, kernel, C=1.0, nu=None, epsilon=0.1, tol=1e-8, **more):
    """scikit-learn's estimator for the same problem."""
    more |= {"tol": tol, "kernel": kernel.name, "gamma": kernel.gamma or 1.0}
    more |= {"degree": kernel.degree, "coef0": kernel.coef0}
    if kernel.name == "laplacian":
        more["kernel"] = lambda A, B: kernel_matrix(kernel, A, B)
    if task == "novelty":
        return svm.OneClassSVM(nu=nu, **more)
    if task == "regression":
        return svm.NuSVR(C=C, nu=nu, **more) if nu else svm.SVR(C=C, epsilon=epsilon, **more)
    return svm.NuSVC(nu=nu, **more) if nu else svm.SVC(C=C, **more)


def peer_scores(estimator, X):
    return getattr(estimator, "decision_function", estimator.predict)(X)


def audit(result, X, y):
    """(primal, dual, violation) of a two-class soft margin, from the model and NumPy alone."""
    model, C = result.model, result.settings.C
    sign, beta = 2.0 * y - 1, np.zeros(len(y))
    beta[result.rows] = model.coefficients.toarray()[0]
    f = kernel_matrix(model.kernel, X, model.vectors) @ beta[result.rows]
    alpha = beta * sign
    assert alpha.min() >= 0
    assert alpha.max() <= C
    assert abs(beta.sum()) <= 1e-9 * alpha.sum()
    hinge = np.maximum(0, 1 - sign * (f + model.biases[0])).sum()
    rises, falls = np.where(y, alpha < C, alpha > 0), np.where(y, alpha > 0, alpha < C)
    worst = max(0, (sign - f)[rises].max() - (sign - f)[falls].min())
    return beta @ f / 2 + C * hinge, alpha.sum() - beta @ f / 2, worst
