"""How far rows are from those that a model learned from, on a scale that its folds share."""

import numpy as np
from scipy import sparse

from solver.arrays import Floats, Rows, dense
from solver.model import Model
from solver.scaling import Scaler

_LANDMARKS, _NEAREST, _AT_ONCE = 600, 5, 2000
_CLOSE = 0.1  # of the usual distance: any nearer is no safer


class Remoteness:
    """The log of a row's distance to the nearest of some support vectors, over their own.

    Where the kernel does not fade with distance, the size of the scaled row stands in.
    """

    def __init__(self, model: Model) -> None:
        self._model, self._landmarks = model, None
        count = model.vectors.shape[0]
        if model.kernel.name in ("rbf", "laplacian") and count > _NEAREST:
            some = model.vectors[np.linspace(0, count - 1, min(count, _LANDMARKS)).astype(int)]
            none = sparse.csr_array((1, some.shape[0]))
            self._landmarks = Model(
                "regression", model.kernel, 0, Scaler.identity(), some, none, np.zeros(1)
            )
            self._usual = float(np.median(_nearest(self._landmarks, some, 1))) or 1.0

    @np.errstate(all="ignore")
    def of(self, X: Rows) -> Floats:
        """`X` is unscaled."""
        found = [self._of(X[top : top + _AT_ONCE]) for top in range(0, X.shape[0], _AT_ONCE)]
        return np.nan_to_num(np.concatenate(found), posinf=700)

    def _of(self, X: Rows) -> Floats:
        if self._model.kernel.name == "precomputed":
            return np.zeros(X.shape[0])
        Z = self._model.scaler.apply(X)
        if self._landmarks is None:
            return np.asarray(np.log1p(np.sqrt(np.ravel((Z * Z).mean(axis=1)))))
        return np.log(_CLOSE + (_nearest(self._landmarks, Z, 0) + self._overshoot(X)) / self._usual)

    def _overshoot(self, X: Rows) -> Floats | float:
        """A learned curve is level past its ends, so the kernel does not see how far past."""
        scaler = self._model.scaler
        if (curves := scaler.curves) is None:
            return 0.0
        (features,) = np.nonzero(np.diff(curves.starts) > 1)
        first, last = curves.starts[features], curves.starts[features + 1] - 1
        low, high, values = curves.knots[first], curves.knots[last], dense(X[:, features])
        slopes = (curves.heights[last] - curves.heights[first]) / (high - low)
        gamma = self._model.kernel.gamma
        assert isinstance(gamma, float | int)
        past = np.abs(values - values.clip(low, high))
        return np.asarray(gamma * past @ (slopes / scaler.scale[features]))


def _nearest(landmarks: Model, Z: Rows, skipped: int) -> Floats:
    closest = np.sort(landmarks.kernel_values(Z), axis=1)[:, ::-1][:, skipped : skipped + _NEAREST]
    return np.asarray(-np.log(closest.clip(1e-300, 1)).mean(axis=1))
