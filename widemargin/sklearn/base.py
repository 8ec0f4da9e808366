"""What the five SVMs share: from scikit-learn's arguments to a solve, and on to its attributes."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_array, check_consistent_length, check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from solver import Data, Fit, Kernel, NotSeparable, Progress, Settings
from solver.arrays import Floats, Ints, Rows, dense
from solver.settings import MAX_DEGREE
from solver.threads import Team
from solver.train import train
from widemargin.config import LibraryConfig
from widemargin.local.running import Run, solving

_AS_ROWS = {"accept_sparse": "csr", "dtype": np.float64, "order": "C"}
_CHOICES = {
    "kernel": ("linear", "poly", "rbf", "sigmoid", "laplacian", "precomputed"),
    "gamma": ("scale", "auto"),
    "decision_function_shape": ("ovr", "ovo"),
    "probability": (False, True, "deprecated"),  # the last is scikit-learn's default, and is False
}
_RANGES = {  # the type, the bounds, and which of them are allowed
    "C": (Real, 0, np.inf, "right"),
    "nu": (Real, 0, 1, "right"),
    "epsilon": (Real, 0, np.inf, "left"),
    "gamma": (Real, 0, np.inf, "left"),
    "degree": (Integral, 0, MAX_DEGREE, "both"),
    "coef0": (Real, -np.inf, np.inf, "neither"),
    "tol": (Real, 0, np.inf, "neither"),
    "max_iter": (Integral, -1, np.inf, "left"),
}


@dataclass(kw_only=True, eq=False, repr=False)
class BaseSVM(BaseEstimator):
    """`shrinking` and `cache_size` are accepted, and have no effect."""

    kernel: Any = "rbf"
    degree: int = 3
    gamma: float | str = "scale"
    coef0: float = 0.0
    tol: float = 1e-3
    shrinking: bool = True
    cache_size: float = 200
    verbose: bool = False
    max_iter: int = -1

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "certificate_")

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Solve on the rows as they are, unscaled. Rows of weight 0 take no part."""
        self._check_parameters()
        self.__dict__.pop("certificate_", None)  # a fit that fails leaves no half of an earlier one
        if callable(self.kernel):
            self._training_rows = X
            X = self._kernel_matrix(X)
        else:
            X = _canonical(validate_data(self, X, **_AS_ROWS))
        y, weights = self._targets(y, _weights(sample_weight, X))
        check_consistent_length(X, y)
        kernel, kept = self._kernel(X), np.flatnonzero(weights)
        if kernel.name == "precomputed" and X.shape[0] != X.shape[1]:
            raise ValueError(f"A precomputed kernel must be a square matrix, not {X.shape}.")
        data = Data(
            X if len(kept) == len(weights) else X[kept],
            None if y is None else y[kept],
            weights[kept],
            own_columns=kept if kernel.name == "precomputed" else None,
        )
        unscaled: dict[str, Any] = {"scaling": "none", "target_scaling": "none"}
        fit = self._solve(data, Settings(kernel=kernel, tol=self.tol, **unscaled, **self._form()))
        self._model, self.shape_fit_ = fit.model, X.shape
        self._describe(fit, kept[fit.rows])
        is_named = kernel.name != "precomputed"
        self.support_vectors_ = X[self.support_] if is_named else np.empty((0, 0))
        if is_named and sparse.issparse(X):
            self.dual_coef_: Rows = sparse.csr_array(self.dual_coef_)
        self.certificate_ = fit.certificate
        return self

    @property
    def coef_(self) -> Rows:
        """The weights of a linear kernel, a row for each boundary."""
        if self.kernel != "linear":
            raise AttributeError("coef_ is only available when using a linear kernel")
        check_is_fitted(self)
        weights = self._sign * self._model.in_user_units()[0]  # type: ignore[operator]
        return weights if sparse.issparse(self.support_vectors_) else dense(weights)

    @property
    def _sign(self) -> float:
        """Of more than two classes, scikit-learn takes a pair's earlier one as positive."""
        return -1.0 if self._model.classes > 2 else 1.0

    def _form(self) -> dict[str, Any]:
        """The solver's settings that tell this SVM from the others."""
        raise NotImplementedError

    def _targets(self, y: Any, weights: Floats) -> tuple[Any, Floats]:
        """The solver's targets, and the weights with 0 for each row to leave out."""
        return None, weights

    def _describe(self, fit: Fit, rows: Ints) -> None:
        """`rows` are the support vectors' places in X."""
        self.support_, self.n_support_ = rows.astype(np.int32), np.array([len(rows)], np.int32)
        self.dual_coef_ = fit.model.coefficients.toarray()
        self.intercept_ = self._sign * fit.model.biases
        self.n_iter_: Any = fit.iterations

    def _check_parameters(self) -> None:
        for name, value in self.get_params(deep=False).items():
            if name in _RANGES and not (name in _CHOICES and isinstance(value, str)):
                kind, low, high, allowed = _RANGES[name]
                check_scalar(
                    value, name, kind, min_val=low, max_val=high, include_boundaries=allowed
                )
                if np.isnan(value):
                    raise ValueError(f"{name} must be a number, not NaN.")
            elif name in _CHOICES and value not in _CHOICES[name] and not callable(value):
                raise ValueError(f"{name} must be one of {_CHOICES[name]}, not {value!r}.")

    def _kernel(self, X: Rows) -> Kernel:
        if callable(self.kernel) or self.kernel == "precomputed":
            return Kernel("precomputed")
        if self.gamma == "scale":
            variance = X.multiply(X).mean() - X.mean() ** 2 if sparse.issparse(X) else X.var()
            gamma = 1 / (X.shape[1] * variance) if variance > 0 else 1.0
        else:
            gamma = 1 / X.shape[1] if self.gamma == "auto" else self.gamma
        return Kernel(self.kernel, float(gamma), int(self.degree), float(self.coef0))

    def _kernel_matrix(self, X: Any) -> Floats:
        return dense(check_array(self.kernel(X, self._training_rows), **_AS_ROWS))

    def _solve(self, data: Data, settings: Settings) -> Fit:
        def monitor(now: Progress) -> bool:
            if isinstance(run, Run):
                counts = {"boundaries": now.boundaries, "boundaries_done": now.boundaries_done}
                run.track((), (), stage="training", kkt_violation=now.violation, **counts)
            return self.max_iter < 0 or now.iterations < self.max_iter * now.boundaries

        self._resources = LibraryConfig.from_environment().resources
        try:
            with Run(progress=True) if self.verbose else solving() as run:
                fit = train(data, settings, self._resources, monitor)
        except NotSeparable:
            raise ValueError("No boundary separates the classes. Use a finite C.") from None
        self.fit_status_ = int(fit.certificate.status in ("stalled", "time_limit"))
        if self.fit_status_:
            cause = "stalled" if fit.certificate.status == "stalled" else "reached max_iter"
            warnings.warn(
                f"The solver {cause} at a KKT violation of {fit.certificate.kkt_violation:.2g}. "
                "Scale the features, as with StandardScaler, or raise tol.",
                ConvergenceWarning,
                stacklevel=3,
            )
        return fit

    def _answer(self, X: Any, method: Callable[..., Any]) -> Any:
        """`method` is one of the solver's `Model`."""
        check_is_fitted(self)
        if not callable(self.kernel):
            X = _canonical(validate_data(self, X, reset=False, **_AS_ROWS))
        elif (X := self._kernel_matrix(X)).shape[1] != self.shape_fit_[0]:
            raise ValueError("The kernel must return a column for each training row.")
        with solving():
            return method(self._model, X, Team.of(self._resources.threads))


def _canonical(X: Rows) -> Rows:
    """Sparse rows with sorted, distinct entries. The caller's own are not changed."""
    if sparse.issparse(X):
        X = sparse.csr_array(X, copy=True)
        X.sum_duplicates()
    return X


def _weights(given: Any, X: Rows) -> Floats:
    if given is None or isinstance(given, Real):
        given = np.full(X.shape[0], 1.0 if given is None else given)
    weights: Floats = check_array(given, ensure_2d=False, dtype=float, input_name="sample_weight")
    if weights.shape != X.shape[:1]:
        raise ValueError(f"sample_weight has the shape {weights.shape}, not {X.shape[:1]}.")
    if weights.min() < 0 or not weights.any():
        raise ValueError("sample_weight must have no negative weights, and not all zero.")
    return weights
