"""LIBSVM's pairs of classes against our boundaries.

Its classes stand in any order, and the first of a pair is the positive one. Ours are sorted, and
the later one is. A pair whose first class is our negative one is turned: its signs change.
"""

import numpy as np

from solver.arrays import Floats, Ints
from solver.multiclass import pairs


class Pairing:
    def __init__(self, order: Ints) -> None:
        """`order` has our number of each of the file's classes. Without classes it is [1, 0]."""
        self.order, classes = order, len(order)
        negative, positive = pairs(classes)
        # (class, class), by our numbers: the boundary between them.
        self.between = np.zeros((classes, classes), np.int64)
        self.between[negative, positive] = self.between[positive, negative] = range(len(negative))
        # For each of the file's pairs, our boundary. For each of our boundaries, 1 or -1 if turned.
        self.boundaries = self.between[order[negative], order[positive]]
        self.places = np.argsort(order)
        self.signs = np.where(self.places[positive] < self.places[negative], 1.0, -1.0)

    # A score of exactly 0 goes to the negative class in both programs, so a turned pair would
    # give it to the other one. Moving the bias to the next float makes "above 0" mean "0 or above".

    def biases(self, rho: Floats) -> Floats:
        rho = self.to_boundaries(rho)
        return np.where(self.signs > 0, 0 - rho, np.nextafter(rho, np.inf))

    def rho(self, biases: Floats) -> Floats:
        return np.where(self.signs > 0, 0 - biases, np.nextafter(biases, -np.inf))[self.boundaries]

    # LIBSVM's chance of a pair's first class is 1 / (1 + exp(A × decision + B)).

    def sigmoids(self, A: Floats, B: Floats) -> Floats:
        return np.column_stack([-self.to_boundaries(A), -self.signs * self.to_boundaries(B)])

    def platt(self, sigmoids: Floats) -> dict[str, Floats]:
        A, B = -sigmoids[:, 0], -self.signs * sigmoids[:, 1]
        return {"probA": A[self.boundaries], "probB": B[self.boundaries]}

    def to_boundaries(self, per_pair: Floats) -> Floats:
        return per_pair[np.argsort(self.boundaries)]


NO_CLASSES = np.array([1, 0])
