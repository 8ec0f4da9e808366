"""Whether a job's validation and threshold make sense for its rows."""

from collections.abc import Iterator

import numpy as np

from solver.arrays import Flags, Ints
from widemargin.errors import InvalidInput, Notice
from widemargin.features import Recipe, Selection
from widemargin.features.reading import Readable
from widemargin.features.targets import NORMAL
from widemargin.quality.metrics import BY_CLASS, FOR_REGRESSION, OF_PROBABILITIES
from widemargin.quality.outcomes import NO_FOLD
from widemargin.quality.seen import Seen
from widemargin.tables import Table
from widemargin.tables.names import counted, listing, show
from widemargin.training.inputs import Inputs, holdout_of
from widemargin.training.request import Scoring, TrainingRequest
from widemargin.training.splits import Splits, group_key, refusal

IN_HOLDOUT = "In the holdout: "
_NAME_A_LABEL = (
    "name the label column in `target`, and a label in `positive` (anomalous) or `normal`"
)


def check_request(request: TrainingRequest, selection: Selection) -> None:
    threshold, asked = request.threshold, request.scoring
    if asked and request.task == "novelty" and selection.y is None:
        raise refusal(f"To score novelty detection, {_NAME_A_LABEL}.")
    if threshold and (request.task == "regression" or selection.n_classes > 2):
        what = "a regression" if request.task == "regression" else f"{selection.n_classes} classes"
        detail = f"threshold: it is for two classes, and this job has {what}. Remove it."
        raise InvalidInput("invalid-threshold", detail)
    needs = 'a classifier with `"probability": true` in `params`'
    if threshold and threshold.probability and not request.params.probability:
        detail = f"threshold.probability: it needs {needs}. Set that, or give a `score`."
        raise InvalidInput("invalid-threshold", detail)
    if request.abstain and (threshold or not request.params.probability):
        detail = f"abstain: it needs {needs}. A regression has `include=interval` instead."
        if threshold:
            detail = "abstain: it passes unsure rows on, and `threshold` decides them. Give one."
        raise InvalidInput("invalid-abstain", detail)
    if asked is None:
        return
    if (asked.metric in FOR_REGRESSION) != (request.task == "regression"):
        usual = ", ".join(FOR_REGRESSION) if request.task == "regression" else "accuracy"
        raise refusal(f"validation.metric: {asked.metric} is not for {request.task}. Use {usual}.")
    if asked.metric in OF_PROBABILITIES and not request.params.probability:
        raise refusal(f"validation.metric: {asked.metric} needs {needs}. Or use roc_auc.")
    if asked.metric == "cost" and not (threshold and threshold.cost):
        raise refusal("validation.metric: cost needs the prices in `threshold.cost`.")


def check_splits(
    request: TrainingRequest, table: Table, selection: Selection, splits: Splits
) -> list[Notice]:
    asked, y = request.scoring, selection.y
    if asked is None or y is None:
        return []
    folds = list(range(request.folds.folds)) if request.folds else []
    shared = [NO_FOLD] if isinstance(asked.holdout, float) else []
    warnings = _ungrouped(table, selection, asked) + _set_aside(splits)
    if not selection.n_classes:
        for fold in folds + shared:
            if not len(splits.trained(fold)):
                raise refusal(f"validation: no other group has a row before fold {fold}. Add rows.")
            _check_targets(y[splits.scored(fold)], asked)
        return warnings

    for fold in folds + shared:
        _check_trained(y[splits.trained(fold)], fold, selection, asked)
    if folds:
        _check_scored(y[splits.folds >= 0], "the rows that the folds score", asked)
    if shared:
        _check_scored(y[splits.scored(NO_FOLD)], "the holdout's rows", asked)
    counts = np.bincount(y, minlength=selection.n_classes)
    lacking = [np.bincount(y[splits.scored(k)], minlength=len(counts)) == 0 for k in folds + shared]
    if np.any(lacking):
        rare = min(np.flatnonzero(np.any(lacking, axis=0)), key=counts.__getitem__)
        where = (
            f"some of the {len(folds)} folds lack"
            if np.any(lacking[: len(folds)])
            else "the holdout lacks"
        )
        detail = (
            f"Class {selection.labels[rare]!r} has {counted(counts[rare], 'row')}, and {where} it."
        )
        warnings.append(Notice(code="rare-class", detail=detail))
    return warnings


def check_holdout(
    request: TrainingRequest, table: Table, read: Readable, selection: Selection, inputs: Inputs
) -> list[Notice]:
    """A dataset of its own must be one that the model will be able to read."""
    assert request.scoring is not None
    try:
        holdout, _, targets = holdout_of(read, selection, inputs.recipe)
    except InvalidInput as fault:
        raise InvalidInput(fault.slug, f"validation.holdout: {fault.detail}") from fault
    values = targets.values[new_rows(table, selection, inputs.recipe, holdout, targets.rows)]
    if selection.n_classes:
        known = values[values < selection.n_classes]
        if not len(known):
            raise refusal(f"validation.holdout: {targets.warnings[-1].detail}")
        _check_scored(known, "the holdout's rows", request.scoring)
    else:
        _check_targets(values, request.scoring)
    sampled = inputs.stands_for > len(inputs.rows)  # and so without some of the categories
    found = [
        n
        for n in holdout.warnings + targets.warnings
        if not (sampled and n.code in ("unseen-category", "empty-text"))
    ]
    return [Notice(code=each.code, detail=f"{IN_HOLDOUT}{each.detail}") for each in found] + [
        Notice(
            code="holdout-overlaps", detail=f"The holdout {how}, so its figures flatter the model."
        )
        for how in _overlaps(request.scoring, table, holdout)
    ]


def new_rows(
    table: Table, selection: Selection, recipe: Recipe, holdout: Table, rows: Ints
) -> Flags:
    """For those of a holdout dataset's rows, whether it is none of the rows given for training."""
    is_seen = Seen.of(recipe, table, selection.rows).among(recipe, holdout, rows)
    if is_seen.all():
        raise refusal(
            "validation.holdout: it has only the training rows themselves. Name a dataset of "
            "other rows, or give a share such as 0.2."
        )
    return ~is_seen


def _overlaps(asked: Scoring, table: Table, holdout: Table) -> Iterator[str]:
    if asked.group and asked.group in holdout:
        known, held = (each.column(asked.group).coded()[1] for each in (table, holdout))
        if count := len({*map(group_key, known)} & {*map(group_key, held)}):
            yield f"shares {counted(count, 'group')} with the training rows"
    if (
        asked.time
        and asked.time in holdout
        and holdout.column(asked.time).type in ("number", "date")
    ):
        times = holdout.column(asked.time).as_numbers()
        if count := int((times < np.nanmax(table.column(asked.time).as_numbers())).sum()):
            yield f"has {counted(count, 'row')} from before the last training row"


def _ungrouped(table: Table, selection: Selection, asked: Scoring) -> list[Notice]:
    if asked.group is None:
        return []
    count = int(table.column(asked.group).gaps()[selection.rows].sum())
    detail = f"The {counted(count, 'row')} with no {show(asked.group)} count as one group."
    return [Notice(code="rows-without-group", detail=detail)] if count else []


def _set_aside(splits: Splits) -> list[Notice]:
    count = int(np.count_nonzero(~splits.learned & (splits.folds != NO_FOLD)))
    detail = (
        "The holdout is to be both later than training and of other groups, so "
        f"{counted(count, 'row')} can be neither learned from nor scored. To use them, leave out "
        "`group` or `time`."
    )
    return [Notice(code="rows-set-aside", detail=detail)] if count else []


def _check_targets(y: np.ndarray, asked: Scoring) -> None:
    if asked.metric == "r2" and len(y) < 2:
        raise refusal(
            "validation: r2 needs two rows in each fold and in a holdout. Ask for fewer "
            'folds, or for another metric: `"validation": {"metric": "rmse"}`.'
        )
    if asked.metric == "mape" and not y.all():
        raise refusal(
            "validation.metric: mape divides by the target, which is 0 in some rows. Use mae."
        )


def _check_trained(y: Ints, fold: int, selection: Selection, asked: Scoring) -> None:
    present = np.unique(y)
    if selection.classes is None:
        needed = NORMAL in present
    else:
        needed = len(present) >= (selection.n_classes if fold == NO_FOLD else 2)
    if needed:
        return
    absent = listing(label for k, label in enumerate(selection.labels) if k not in present)
    if fold == NO_FOLD:
        fault = f"the holdout has every row of class {absent}. Hold out less, or add rows."
    elif asked.time:
        fault = f"no row before fold {fold} has class {absent}. Ask for fewer folds, or add rows."
    else:
        unit = "groups" if asked.group else "distinct rows"
        fault = (
            f"two classes must each have at least 2 {unit}, and {absent} has not. Add {unit}, or "
            "train without `validation` and `search`."
        )
    raise refusal(f"validation: {fault}")


def _check_scored(y: Ints, what: str, asked: Scoring) -> None:
    if asked.metric in BY_CLASS and np.unique(y).size < 2:
        raise refusal(
            f"validation: {what} are all of one class, so they have no {asked.metric}. Hold out "
            "more, or add rows of another class."
        )
