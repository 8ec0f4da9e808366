"""Each column's training distribution, as a model's profile holds it."""

from collections.abc import Iterator

import numpy as np

from solver.arrays import Floats, Ints
from solver.attribution.background import Background, Marginal
from widemargin.features import Recipe
from widemargin.features.profile import Profile, as_features

_WIDE = 64  # features, beyond which each is drawn from fewer points
_FEWER_POINTS = 12


def background_of(recipe: Recipe, profile: Profile, most: int) -> Background:
    """Of LIBSVM's features the `most` commonest vary. A text is empty: no profile holds one."""
    marginals = list(_numbers(recipe, profile, most))
    for k, (column, start) in enumerate(zip(recipe.inputs, recipe.starts, strict=False)):
        if column.type == "category" and column.width:
            bins, shares = profile.categories(recipe, k)
            shares = (shares / np.bincount(bins))[bins]
            if shares.any():
                marginals.append(Marginal(start + np.arange(column.width), shares / shares.sum()))
    is_text = np.zeros(recipe.width, bool)
    for k in (k for k, column in enumerate(recipe.inputs) if column.type == "text"):
        is_text[slice(*recipe.starts[k : k + 2])] = True
    varying = [each for each in marginals if not is_text[each.features[0]]]
    return Background(profile.typical * ~is_text, varying)


def _numbers(recipe: Recipe, profile: Profile, most: int) -> Iterator[Marginal]:
    knots, ranks = as_features(recipe, profile.measured, profile.knots), profile.shares.ranks
    places = np.arange(len(knots))
    if recipe.sparse:
        zeros = ((ranks[:, 1] - ranks[:, 0]) * (knots == 0)).max(axis=1, initial=0)
        places = np.sort(np.argsort(zeros, kind="stable")[:most])
    found = {
        int(profile.measured[at]): _points(knots[at], ranks[at], profile.means[at], len(places))
        for at in places
    }
    for k, column in enumerate(recipe.inputs):
        if column.marks_gaps and column.type != "category":
            last, gaps = recipe.starts[k + 1] - 1, profile.shares.gaps[k]
            if column.width == 2 and last - 1 in found:
                yield _with_gaps(
                    np.array([last - 1, last]), *found.pop(last - 1), column.usual(), gaps
                )
            else:
                found[last] = np.array([0.0, 1.0]), np.array([1 - gaps, gaps])
    for feature, (points, shares) in found.items():
        yield Marginal(np.array([feature]), shares, points[:, None])


def _points(knots: Floats, ranks: Floats, mean: float, features: int) -> tuple[Floats, Floats]:
    """Values and their shares: each knot, and one for the rows between knots and in each tail."""
    knots, firsts = np.unique(knots, return_index=True)
    edges = np.maximum.accumulate([0, *ranks[:, firsts].T.ravel().astype(float), 1])
    points, room = np.zeros((2, 2 * len(knots) + 1))
    points[1::2], points[::2] = knots, [knots[0], *(knots[:-1] / 2 + knots[1:] / 2), knots[-1]]
    shares = np.diff(edges)
    if not np.isnan(mean):
        # The points between knots make up the true mean, each as far as it has room to move.
        middle, span = points[edges[1:].searchsorted(0.5)], np.ptp(knots) or 1
        room[::2] = [middle - knots[0], *np.diff(knots), knots[-1] - middle]
        room[::2] = np.square(room[::2] / span) + 1e-9
        if weight := shares @ room:
            points += (mean - shares @ points) * room / weight
    points, shares = points[shares > 0], shares[shares > 0]
    if features > _WIDE and len(points) > _FEWER_POINTS:
        steps = np.floor(_FEWER_POINTS * (shares.cumsum() - shares / 2))
        firsts = np.unique(steps, return_index=True)[1]
        sums, shares = np.add.reduceat(shares * points, firsts), np.add.reduceat(shares, firsts)
        points = sums / shares
    return points, shares


def _with_gaps(
    features: Ints, points: Floats, shares: Floats, gap: Floats, gaps: float
) -> Marginal:
    """A number beside its gap indicator. The gaps are among the `points` nearest to their fill."""
    mean, order = shares @ points, np.argsort(np.abs(points - gap[0]), kind="stable")
    points, shares = points[order], np.diff(np.maximum(shares[order].cumsum() - gaps, 0), prepend=0)
    if shares.any():
        points = points + (mean - gaps * gap[0] - shares @ points) / shares.sum()
    points, shares = np.vstack([np.c_[points, 0 * points], gap]), np.append(shares, gaps)
    return Marginal(features, shares[shares > 0], points[shares > 0])
