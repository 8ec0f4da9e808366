"""An automatic search on many rows, as a race on samples that double up to all of them.

A fit costs about the square of its rows, so the many candidates of the first rounds cost little.
"""

from widemargin.training.request import TrainingRequest
from widemargin.training.search import Candidate, SearchAxis, Trial, neighbours, ranked

_MOST_CANDIDATES = 9


def first_rows(rows: int, race_rows: int) -> int | None:
    """The first sample, or None if there is no need to race."""
    halvings = (rows // (race_rows // 4 or 1)).bit_length() - 1
    return -(-rows // 2**halvings) if rows > race_rows else None


def next_round(
    request: TrainingRequest, axes: list[SearchAxis], trials: list[Trial], rows: int, most: int
) -> tuple[list[Candidate], int | None]:
    """The candidates, and their sample; None for all `rows`.

    The best go on, beside untried neighbours of the very best, since more rows move the optimum.
    On half of the rows there are only two, and on all of them one, for the figures to report.
    """
    last = [trial for trial in trials if trial.round == trials[-1].round]
    leaders, size = ranked(request, last), 2 * (trials[-1].rows or 0)
    if not (size and leaders):
        return [], None
    if size >= rows:
        has_figures = request.scoring and request.scoring.holdout is not None
        needs_folds = not has_figures or (request.threshold and request.threshold.is_chosen)
        return [leaders[0].params] if needs_folds else [], None
    room = 2 if 2 * size >= rows else 6 if 4 * size >= rows else _MOST_CANDIDATES
    new = neighbours(axes, leaders[0], last, trials[-1].round) if room > 2 else []
    # Of the neighbours, those along one axis come first.
    new.sort(key=lambda each: sum(value != leaders[0].params[name] for name, value in each.items()))
    kept = [trial.params for trial in leaders[: max(2, room // 3, room - len(new))]]
    return (kept + new)[: min(room, max(1, most - len(trials)))], size
