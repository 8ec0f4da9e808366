"""From the scores of pairs of classes to those of the classes."""

from solver.arrays import Floats
from solver.compiled.jit import compiled


@compiled
def count_votes(pair_scores: Floats, votes: Floats, sums: Floats) -> None:
    """Add each class's wins and its signed scores to the (row, class) arrays.

    `pair_scores` is (row, pair), in the order of `solver.multiclass.pairs`.
    """
    classes = votes.shape[1]
    for row in range(len(votes)):
        first = 0
        for negative in range(classes - 1):
            scores = pair_scores[row, first : first + classes - 1 - negative]
            their_votes, their_sums = votes[row, negative + 1 :], sums[row, negative + 1 :]
            lost, total = 0, 0.0
            for at in range(len(scores)):
                their_votes[at] += scores[at] > 0
                their_sums[at] += scores[at]
                lost, total = lost + (scores[at] > 0), total + scores[at]
            votes[row, negative] += len(scores) - lost
            sums[row, negative] -= total
            first += len(scores)
