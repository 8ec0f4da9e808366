"""What the data decide of the settings: the scaling, gamma, and with a learned scaling more."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from solver.distance.contest import Contest
from solver.distance.learning import MOST_COLUMNS, Learner, column_count
from solver.scaling import ColumnStatistics, Scaler, choose_scaling, fit_scaler
from solver.settings import Kernel, Scaling, Settings

# Of the learned distance's error. Short of that, the learned one does better on all the rows.
_CLEARLY_LESS = 0.95
# Many columns of one unit are an image or an embedding, and there the doubt goes the other way.
_MANY_ALIKE, _NOT_CLEARLY_MORE = 48, 1.05


def fit_inputs(
    profile: ColumnStatistics, settings: Settings, going: Callable[[], bool] = lambda: True
) -> tuple[Scaler, Settings]:
    """The scaler, and settings that leave nothing of it or the kernel open."""
    if settings.scaling == "learned":
        return _learned(profile, settings, going)
    scaling = choose_scaling(profile, settings)
    scaler = fit_scaler(profile, scaling)
    kernel = _with_gamma(settings.kernel, profile, scaler)
    return scaler, replace(settings, scaling=scaling, kernel=kernel)


def _with_gamma(kernel: Kernel, profile: ColumnStatistics, scaler: Scaler) -> Kernel:
    """A missing gamma is scikit-learn's "scale": 1 / (features × the scaled values' variance)."""
    if kernel.gamma is not None or not kernel.uses_gamma:
        return kernel
    mean, variance = profile.mean, profile.variance
    if len(scaler.scale):
        mean, variance = (mean - scaler.shift) / scaler.scale, variance / scaler.scale**2
    overall = float(variance.mean() + mean.var())
    constant = overall <= max(1e-28 * float(np.square(mean).mean()), 1e-290)
    return replace(kernel, gamma=1.0 if constant else 1 / (len(mean) * overall))


def _learned(
    profile: ColumnStatistics, settings: Settings, going: Callable[[], bool]
) -> tuple[Scaler, Settings]:
    """Images, embeddings and smooth sums of like columns suit the plain RBF kernel better."""
    data, contest = profile.data, Contest(profile.data, settings)

    def settled(scaling: Scaling, kernel: Kernel, ridge: float) -> Settings:
        C = 1 / (2 * ridge * float(data.row_weights.mean())) if settings.learns_C else settings.C
        closed = replace(settings, learns_C=False, chooses_kernel=False)
        return replace(closed, scaling=scaling, kernel=kernel, C=C)

    learner, bar = None, np.inf
    if not settings.chooses_kernel or column_count(data) <= MOST_COLUMNS:
        learner = Learner(data, contest, going)
        first = learner.without_held()
    if settings.chooses_kernel:
        alike = _have_one_unit(profile)
        if learner:
            K = first.kernel(data.X[contest.rows], contest.n_fitted)
            bar = contest.error(K, first.ridge)
            bar *= _NOT_CLEARLY_MORE if alike and data.X.shape[1] >= _MANY_ALIKE else _CLEARLY_LESS
        scalings: list[Scaling] = [choose_scaling(profile, replace(settings, scaling="auto"))]
        if scalings != ["none"] and alike:
            scalings.append("none")
        scalers = {name: fit_scaler(profile, name) for name in scalings}
        best, name = min((contest.best_radial(each.apply), name) for name, each in scalers.items())
        if best.error < bar:
            return scalers[name], settled(name, Kernel("rbf", best.gamma), best.ridge)
    assert learner is not None
    scaler, ridge = learner.with_all()
    return scaler, settled("learned", Kernel("laplacian", settings.kernel.gamma or 1.0), ridge)


def _have_one_unit(profile: ColumnStatistics) -> bool:
    """As pixels do, where standardising would blow up those that are rarely lit."""
    spans = profile.range[1] - profile.range[0]
    return bool(profile.numbers.all() and spans.max() <= 3 * np.median(spans))
