"""The data and parameters of every benchmark."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.datasets import load_svmlight_file

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"

Arrays = tuple[Any, np.ndarray]


@dataclass(frozen=True)
class Workload:
    name: str
    load: Callable[[], Arrays]
    C: float = 1.0
    gamma: float | None = None  # None is the linear kernel; anything else is RBF
    regression: bool = False
    file: str | None = None  # a LIBSVM file of the same rows, which the service is sent instead


@cache
def sparse_file(name: str) -> Arrays:
    X, y = load_svmlight_file(DATA / "libsvm" / name)
    X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)  # for the peers
    return X, y


def dense_file(name: str, rows: int | None = None) -> Arrays:
    X, y = sparse_file(name)
    return X[:rows].toarray(), y[:rows]


def standardised(values: np.ndarray) -> np.ndarray:
    return (values - values.mean(axis=0)) / values.std(axis=0)


def standardised_file(name: str, rows: int | None = None) -> Arrays:
    X, y = dense_file(name, rows)
    return standardised(X), y


def mnist() -> Arrays:
    table = np.loadtxt(DATA / "tables" / "mnist_test.csv.gz", delimiter=",")
    return table[:, 1:] / 255, table[:, 0]


def odd_or_even() -> Arrays:
    X, digits = mnist()
    return X, digits % 2


def housing() -> Arrays:
    table = standardised(np.loadtxt(DATA / "tables" / "cal_housing.data.gz", delimiter=","))
    return np.ascontiguousarray(table[:, :-1]), table[:, -1].copy()


def wine() -> Arrays:
    table = np.loadtxt(DATA / "tables" / "winequality-red.csv", delimiter=";", skiprows=1)
    return standardised(table[:, :-1]), table[:, -1]


def repeated_cod_rna(rows: int) -> Arrays:
    """cod-rna, standardised and repeated, with noise of deviation 0.05."""
    X, y = standardised_file("cod-rna.gz")
    picked = np.arange(rows) % len(y)
    noise = np.random.default_rng(0).normal(0, 0.05, (rows, X.shape[1]))
    return X[picked] + noise, y[picked]


def gaussian(rows: int, features: int) -> Arrays:
    """Labels from a random plane, a twentieth of them flipped."""
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, features))
    y = np.sign(X @ random.normal(size=features))
    return X, np.where(random.random(rows) < 0.05, -y, y)


def clusters(rows: int, features: int, classes: int, deviation: float) -> Arrays:
    """Standard normal noise around a centre for each class, drawn with that deviation."""
    random = np.random.default_rng(0)
    y = np.arange(rows) % classes
    centres = random.normal(0, deviation, (classes, features))
    return centres[y] + random.normal(size=(rows, features)), y


def like_embeddings() -> Arrays:
    X, y = clusters(8000, 384, 20, 0.25)
    return X / np.linalg.norm(X, axis=1, keepdims=True), y


def checkerboard(rows: int) -> Arrays:
    X = np.random.default_rng(0).uniform(0, 4, (rows, 2))
    return X, np.floor(X).sum(axis=1) % 2


KERNEL = (
    Workload("a9a", lambda: dense_file("a9a.gz"), 1, 0.05, file="a9a.gz"),
    Workload("ijcnn1", lambda: dense_file("ijcnn1.bz2"), 32, 2, file="ijcnn1.bz2"),
    Workload("w8a", lambda: dense_file("w8a.gz"), 8, 0.05, file="w8a.gz"),
    Workload("cod-rna", lambda: standardised_file("cod-rna.gz"), 8, 0.25),
    Workload("letter", lambda: dense_file("letter.scale.gz"), 16, 4, file="letter.scale.gz"),
    Workload("mnist", mnist, 10, 0.02),
    Workload("cal_housing", housing, 10, 0.5, regression=True),
)

LINEAR = (
    Workload("a9a", lambda: sparse_file("a9a.gz"), file="a9a.gz"),
    Workload("reuters", lambda: sparse_file("reuters.trn.bz2"), file="reuters.trn.bz2"),
    Workload("cod-rna, unscaled", lambda: dense_file("cod-rna.gz")),
    Workload("1,000,000 x 30", lambda: gaussian(1_000_000, 30)),
)

MIDDLING = (
    Workload("svmguide1.t, 500 rows", lambda: _every(8, standardised_file("svmguide1.t")), 1, 0.25),
    Workload("svmguide1", lambda: standardised_file("svmguide1"), 2, 0.5),
    Workload("svmguide1, C = 10,000", lambda: standardised_file("svmguide1"), 1e4, 0.5),
    Workload("red wine, 6 classes", wine, 10, 0.1),
    Workload("red wine, C = 1,000", wine, 1000, 0.1),
    Workload("abalone, SVR", lambda: dense_file("abalone.bz2"), 100, 1, regression=True),
    Workload("Gaussian, 5,000 x 400", lambda: gaussian(5000, 400), 10, 0.0025),
    Workload("Gaussian, 3,000 x 1,500", lambda: gaussian(3000, 1500), 10, 0.0007),
    Workload("Gaussian, 12,000 x 250", lambda: gaussian(12_000, 250), 5, 0.004),
    Workload("mnist, odd or even", odd_or_even, 100, 0.01),
    Workload("reuters, RBF", lambda: sparse_file("reuters.trn.bz2"), 10, 1, file="reuters.trn.bz2"),
    Workload("checkerboard, C = 1,000", lambda: checkerboard(20_000), 1000, 2),
)

MANY_CLASSES = [
    Workload("200 classes, 1,000 x 5", lambda: clusters(1000, 5, 200, 3), 1, 0.2),
    Workload("like embeddings, 20 classes", like_embeddings, 4, 1),
]


def _every(step: int, arrays: Arrays) -> Arrays:
    return arrays[0][::step].copy(), arrays[1][::step].copy()
