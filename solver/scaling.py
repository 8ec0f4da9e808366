"""Feature scaling, fitted on the training rows and stored with the model."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from solver.arrays import Flags, Floats, Ints, Rows, dense, shifted
from solver.distance.curves import Curves
from solver.settings import Data, Scaling, Settings


@dataclass(frozen=True)
class Scaler:
    """x → (x - shift) / scale, after any `curves`. Both are empty where nothing is scaled."""

    shift: Floats
    scale: Floats
    curves: Curves | None = None

    @classmethod
    def identity(cls) -> "Scaler":
        return cls(np.empty(0), np.empty(0))

    def arrays(self) -> dict[str, Any]:
        curves = (
            {f"curves.{name}": a for name, a in vars(self.curves).items()} if self.curves else {}
        )
        return {"shift": self.shift, "scale": self.scale} | curves

    @classmethod
    def from_arrays(cls, arrays: dict[str, Any]) -> "Scaler":
        curves = None
        if "curves.starts" in arrays:
            starts, knots, heights = (arrays[f"curves.{n}"] for n in ("starts", "knots", "heights"))
            curves = Curves(np.array(starts, np.int64), np.array(knots), np.array(heights))
        return cls(arrays["shift"], arrays["scale"], curves)

    def on(self, features: Ints, values: Floats) -> Floats:
        """The last axis of `values` runs over these `features`."""
        values = self.curves.apply(features, values) if self.curves else values.astype(float)
        own = features[known := features < len(self.scale)]
        values[..., known] = (values[..., known] - self.shift[own]) / self.scale[own]
        return values

    def apply(self, X: Rows) -> Rows:
        """Columns past the known ones were 0 in training, and stay as they are."""
        if not len(self.scale):
            return X
        if self.curves and sparse.issparse(X):
            X = sparse.csr_array(
                (self.curves.apply(X.indices, X.data), X.indices, X.indptr), X.shape
            )
        elif self.curves:
            X = self.curves.apply(np.arange(X.shape[1]), X)
        shift, scale = self.shift, self.scale
        if extra := X.shape[1] - len(scale):
            shift, scale = np.pad(shift, (0, extra)), np.pad(scale, (0, extra), constant_values=1)
        if sparse.issparse(X) and 2 * np.count_nonzero(shift) <= len(shift):
            X = shifted(X, shift)
            return sparse.csr_array((X.data / scale[X.indices], X.indices, X.indptr), X.shape)
        scaled = dense(X) - shift
        scaled /= scale
        return scaled

    def apply_to_row(self, features: Ints, values: Floats) -> tuple[Ints, Floats]:
        """For the entries of one sparse row in the known columns. Its shifted zeros join them."""
        if not len(self.scale):
            return features, values
        shift, moving = self.shift[features], self._moving
        is_absent = np.ones(len(moving), bool)
        is_absent[moving.searchsorted(features[shift != 0])] = False
        absent = moving[is_absent]
        features = np.concatenate([features, absent])
        return features, np.concatenate([values - shift, -self.shift[absent]]) / self.scale[
            features
        ]

    @cached_property
    def _moving(self) -> Ints:
        return np.flatnonzero(self.shift)


class ColumnStatistics:
    """Weighted facts about the columns, each computed when first needed."""

    def __init__(self, data: Data) -> None:
        self.data, self.X = data, data.X
        self.shares = data.row_weights / data.row_weights.sum()
        width = data.X.shape[1]
        self.numbers: Flags = np.ones(width, bool) if data.indicators is None else ~data.indicators

    @cached_property
    def range(self) -> tuple[Floats, Floats]:
        columns = self.X.tocsc() if sparse.issparse(self.X) else self.X
        return dense(columns.min(axis=0)), dense(columns.max(axis=0))

    @cached_property
    def magnitude(self) -> Floats:
        return np.asarray(np.maximum(-self.range[0], self.range[1]))

    @cached_property
    def mean(self) -> Floats:
        return np.asarray(self.shares @ self.X)

    @cached_property
    def variance(self) -> Floats:
        X = self.X
        if not sparse.issparse(X):
            centred = X - self.mean
            return np.asarray(self.shares @ np.square(centred, out=centred))
        squares = sparse.csr_array(
            ((X.data - self.mean[X.indices]) ** 2, X.indices, X.indptr), X.shape
        )
        has_zeros = np.bincount(X.indices, minlength=X.shape[1]) < X.shape[0]
        return np.asarray(self.shares @ squares + has_zeros * self.zero_share * self.mean**2)

    @cached_property
    def zero_share(self) -> Floats:
        if not sparse.issparse(self.X):
            return np.asarray(np.einsum("i,ij->j", self.shares, self.X == 0))
        return np.asarray(np.maximum(1 - self.shares @ (self.X != 0), 0))


def choose_scaling(profile: ColumnStatistics, settings: Settings) -> Scaling:
    if settings.scaling != "auto":
        return settings.scaling
    if settings.hard or settings.kernel.name == "precomputed":
        return "none"
    if not profile.numbers.any() or profile.magnitude[profile.numbers].max() <= 1:
        return "none"
    return "maxabs" if profile.zero_share[profile.numbers].mean() >= 0.9 - 1e-12 else "standard"


def fit_scaler(profile: ColumnStatistics, scaling: Scaling) -> Scaler:
    """A constant column becomes 0 where there is a shift, and keeps its unit."""
    if scaling == "none":
        return Scaler.identity()
    low, high = profile.range
    if scaling == "maxabs":
        shift, scale = np.zeros(len(low)), profile.magnitude
    elif scaling == "minmax":
        shift, scale = (low + high) / 2, (high - low) / 2
    else:
        shift = np.where(low < high, profile.mean, low)
        scale = np.sqrt(profile.variance) * (low < high)
    scaled = profile.numbers
    return Scaler(np.where(scaled, shift, 0.0), np.where(scaled & (scale > 0), scale, 1.0))


def fit_target(data: Data, settings: Settings) -> tuple[float, float]:
    """The shift and scale of a regression's target, or of its log."""
    if settings.task != "regression" or settings.target_scaling == "none":
        return 0.0, 1.0
    y = np.asarray(data.y, float)
    y = np.log(y) if settings.target_scaling == "log" else y
    scaler = fit_scaler(ColumnStatistics(Data(y[:, None], weights=data.weights)), "standard")
    return float(scaler.shift[0]), float(scaler.scale[0])
