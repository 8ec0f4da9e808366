"""The steps of a training job, once `checks.check` has chosen its columns, task and folds."""

from widemargin.model.artifact import Artifact
from widemargin.tasks import Map, Tracker
from widemargin.training import cells, racing, search
from widemargin.training.checks import Plan
from widemargin.training.cross_validation import Score
from widemargin.training.embedding import Embed
from widemargin.training.fitting import FitAndJudge
from widemargin.training.request import TrainingRequest
from widemargin.training.search import Candidate
from widemargin.training.standings import Chosen, Standings

_FEW_ROWS = 10_000  # of a sample, whose folds are not worth a task each


def train(request: TrainingRequest, plan: Plan, map: Map, track: Tracker) -> Artifact:
    if plan.encoder:
        list(map(Embed.all_of(plan.n_texts)))
    chosen = _search(request, plan, map, track) if request.folds else Chosen()
    if plan.cells:
        _solve_cells(chosen.params, map, track)
    (model,) = map([FitAndJudge(chosen=chosen)])
    return model


def _search(request: TrainingRequest, plan: Plan, map: Map, track: Tracker) -> Chosen:
    """Cross-validate candidates, round by round. Plain validation is a search with one."""
    assert request.folds is not None
    standings, folds = Standings(request, track), [*range(request.folds.folds)]
    most, axes = plan.max_candidates, plan.axes
    candidates, rows = search.first_round(request, axes, most), plan.race_rows
    while candidates:
        trials = standings.add_round(candidates, rows)
        together = plan.small or plan.pooled or (rows is not None and rows <= _FEW_ROWS)
        groups = [folds] if together else [[fold] for fold in folds]
        paths = search.paths(trials, request)
        for results in map([Score(trials=path, folds=each) for path in paths for each in groups]):
            standings.record(results)
        # Those of a task that kept crashing go again one by one, so that only the culprit fails.
        for results in map([Score(trials=[trial], folds=folds) for trial in standings.unscored]):
            standings.record(results)
        if standings.is_late:
            break
        if plan.race_rows:
            candidates, rows = racing.next_round(request, axes, standings.trials, plan.rows, most)
        else:
            candidates = search.next_round(request, axes, standings.trials, most)
    return standings.chosen()


def _solve_cells(params: Candidate, map: Map, track: Tracker) -> None:
    (sizes,) = map([cells.Cut(params=params)])
    track(cells=sum(sizes), cells_done=0)
    for done, _ in enumerate(map([cells.Solve(group=k) for k in range(len(sizes))]), 1):
        track(spent=[cells.rows_part(done - 1)], cells_done=sum(sizes[:done]))
