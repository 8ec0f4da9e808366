"""Many classes from boundaries between two sides.

One against one has a boundary for each pair of classes, whose later class is the positive one.
One against the rest has a boundary for each class, which is its positive side.
"""

from functools import lru_cache

import numpy as np

from solver.arrays import Floats, Ints
from solver.compiled.votes import count_votes
from solver.settings import Multiclass

REST = -1  # as a boundary's negative side: every class but the positive one


def boundary_count(classes: int, scheme: Multiclass) -> int:
    """A task without classes has one boundary."""
    return classes if scheme == "ovr" else max(1, classes * (classes - 1) // 2)


def sides(classes: int, scheme: Multiclass) -> tuple[Ints, Ints]:
    """The negative and the positive class of each boundary."""
    return (np.full(classes, REST), np.arange(classes)) if scheme == "ovr" else pairs(classes)


@lru_cache(maxsize=16)
def pairs(classes: int) -> tuple[Ints, Ints]:
    """The negative and the positive class of each boundary: (0, 1), (0, 2), ..., (1, 2), ..."""
    negative, positive = np.triu_indices(classes, 1)
    return negative, positive


def pair_index(negative: Ints, positive: Ints, classes: int) -> Ints:
    return negative * (2 * classes - negative - 1) // 2 + positive - negative - 1


def _votes_and_sums(pair_scores: Floats, classes: int) -> Floats:
    if pair_scores.shape[1] != boundary_count(classes, "ovo"):
        raise ValueError(f"{classes} classes do not have {pair_scores.shape[1]} pairs.")
    out = np.zeros((2, len(pair_scores), classes))
    count_votes(np.require(pair_scores, float, ["C", "W"]), out[0], out[1])
    return out


def votes(pair_scores: Floats, classes: int) -> Floats:
    """(row, class). A score of 0 is a vote for the negative class."""
    return np.asarray(_votes_and_sums(pair_scores, classes)[0])


def class_scores(pair_scores: Floats, classes: int) -> Floats:
    """Votes plus s / (3(|s| + 1)), where s sums the class's scores: it breaks ties, and no more."""
    won, sums = _votes_and_sums(pair_scores, classes)
    return np.asarray(won + sums / (3 * (np.abs(sums) + 1)))


def normalise(positive_chance: Floats) -> Floats:
    """Class probabilities from those of each class against the rest."""
    chance = np.maximum(positive_chance, 1e-300)  # far from every class, all would round to 0
    return np.asarray(chance / chance.sum(axis=1, keepdims=True))


def couple(positive_chance: Floats, classes: int) -> Floats:
    """Class probabilities from pairwise ones, by the second method of Wu, Lin and Weng (2004).

    With rᵢⱼ = P(i | i or j), minimise Σ (rⱼᵢ pᵢ - rᵢⱼ pⱼ)² subject to Σ p = 1.
    """
    if classes == 2:
        return np.hstack([1 - positive_chance, positive_chance])
    negative, positive = pairs(classes)
    chance = np.clip(positive_chance, 1e-7, 1 - 1e-7)
    r = np.zeros((len(chance), classes, classes))
    r[:, positive, negative], r[:, negative, positive] = chance, 1 - chance
    # Adding 1 to every entry changes nothing where Σ p = 1, and makes the matrix invertible.
    Q = 1 - r * r.transpose(0, 2, 1)
    Q[:, np.arange(classes), np.arange(classes)] += (r**2).sum(axis=1)
    p = np.maximum(np.linalg.solve(Q, np.ones((len(chance), classes, 1)))[..., 0], 0)
    return np.asarray(p / p.sum(axis=1, keepdims=True))
