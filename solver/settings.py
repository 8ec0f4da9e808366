"""What a caller hands to the solver: the data, the settings and the means."""

import math
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import numpy as np

from solver.arrays import Flags, Floats, Ints, Rows

Task: TypeAlias = Literal["classification", "regression", "novelty"]
KernelName: TypeAlias = Literal["linear", "poly", "rbf", "sigmoid", "laplacian", "precomputed"]
Scaling: TypeAlias = Literal["auto", "none", "standard", "minmax", "maxabs", "learned"]
TargetScaling: TypeAlias = Literal["none", "standard", "log"]  # the log is standardised too
SolverName: TypeAlias = Literal["auto", "qp", "smo"]
Loss: TypeAlias = Literal["hinge", "squared_hinge"]
Multiclass: TypeAlias = Literal["ovo", "ovr"]

MAX_DEGREE = 20


@dataclass(frozen=True)
class Kernel:
    """A kernel as scikit-learn defines it. A gamma of None stands for "scale"."""

    name: KernelName = "rbf"
    gamma: float | None = None
    degree: int = 3
    coef0: float = 0.0

    @property
    def uses_gamma(self) -> bool:
        return self.name not in ("linear", "precomputed")


@dataclass(frozen=True)
class Settings:
    """The problem to solve.

    An infinite C is the hard margin. Giving `nu` selects the nu form of the task; novelty detection
    has no other, and takes 0.5 without it. `class_weights` multiply C, one for each class.
    `multiclass` is one against one, or one against the rest. It matters only beyond two classes.
    No regression's prediction is below `floor`. With `false_alarms`, novelty detection cuts its
    scores where that share of held-out rows is flagged. The scaling "learned" is a distance for
    the Laplacian kernel, which with `learns_C` also gives C. With `chooses_kernel`, a plain RBF
    kernel takes its place where that does better.
    """

    task: Task = "classification"
    kernel: Kernel = field(default_factory=Kernel)
    C: float = 1.0
    nu: float | None = None
    epsilon: float = 0.1
    class_weights: tuple[float, ...] | Literal["balanced"] | None = None
    probability: bool = False
    tol: float = 1e-3
    solver: SolverName = "auto"
    scaling: Scaling = "auto"
    target_scaling: TargetScaling = "standard"
    multiclass: Multiclass = "ovo"
    floor: float | None = None
    false_alarms: float | None = None
    loss: Loss = "hinge"
    learns_C: bool = False
    chooses_kernel: bool = False

    @property
    def hard(self) -> bool:
        return math.isinf(self.C)

    @property
    def answering(self) -> dict[str, Any]:
        """The fields of a `Model` that say how its scores become answers."""
        return {
            "target_log": self.task == "regression" and self.target_scaling == "log",
            "floor": self.floor,
            "by_scores": self.probability and self.class_weights is not None,
        }


@dataclass(frozen=True)
class Data:
    """Training rows, all finite.

    X           (n, d), unscaled. With a precomputed kernel, n rows of the kernel matrix.
    y           (n,) class numbers 0..k-1, each of them present; or real targets; None for novelty.
    weights     (n,), all above zero: leave a row of weight 0 out. None means 1 each.
    indicators  (d,), true for the 0/1 columns of a category, which are never scaled.
    own_columns (n,), the column of a precomputed kernel that belongs to each row. None is 0..n-1.
    groups      (n,), equal for rows that the calibration of probabilities must hold out together.
    categories  (d,), equal for the indicators of one category, and -1 for all other features.
    """

    X: Rows
    y: Ints | Floats | None = None
    weights: Floats | None = None
    indicators: Flags | None = None
    own_columns: Ints | None = None
    groups: Ints | None = None
    categories: Ints | None = None

    @property
    def row_weights(self) -> Floats:
        return np.ones(self.X.shape[0]) if self.weights is None else self.weights

    @property
    def kernel_columns(self) -> Ints:
        return np.arange(self.X.shape[0]) if self.own_columns is None else self.own_columns

    @property
    def labels(self) -> Ints:
        """The class numbers, for classification."""
        return np.asarray(self.y, np.int64)


@dataclass(frozen=True)
class Resources:
    """What one fit may use: threads, and bytes for its data and working arrays."""

    threads: int = 1
    memory: int = 4 << 30
