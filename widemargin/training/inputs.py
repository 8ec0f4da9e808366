"""From a request and its table to the solver's data and settings."""

from dataclasses import dataclass, replace

import numpy as np

from solver import Data, Settings
from solver.arrays import Ints
from widemargin.errors import InvalidInput, Notice
from widemargin.features import Recipe, Selection, fit_recipe, select
from widemargin.features.reading import Readable
from widemargin.features.selection import refuse_unknown
from widemargin.features.targets import ANOMALOUS, NORMAL, Anomalies, Targets, read_targets
from widemargin.features.vocabulary import class_number
from widemargin.model.params import Params
from widemargin.prediction.reading import Encoded, encoded
from widemargin.schemas import Label
from widemargin.tables import Table
from widemargin.tables.names import show
from widemargin.training.request import Scoring, TrainingRequest

_SAMPLE_ROWS, _SAMPLE_VALUES = 1000, 2_000_000


@dataclass(frozen=True)
class Inputs:
    """The table's `rows` behind the data, and the selection's classes `present` among them.

    If they are a sample, they stand for more.
    """

    recipe: Recipe
    data: Data
    rows: Ints
    present: Ints | None
    warnings: list[Notice]
    stands_for: int


def choose(
    table: Table, request: TrainingRequest, max_classes: int, every_column: bool = False
) -> Selection:
    asked, anomalies = request.validation or Scoring(), None
    forgotten = request.forget if isinstance(request.forget, list) else []
    group, time = asked.group or None, asked.time or None
    refuse_unknown(table, {"validation.group": [group], "validation.time": [time]})
    refuse_unknown(table, {"forget": forgotten, "use": request.use})
    apart = [
        name
        for name in (group, None if every_column else time)
        if name and name not in (*(request.columns or ()), *(request.use or ()))
    ]
    if request.task == "novelty":
        anomalies = Anomalies.named(request.positive, request.normal)
    else:
        Anomalies.refuse_normal(request.normal)
    selection = select(
        table,
        task=request.task,
        target=request.target,
        columns=request.columns,
        drop=[*(request.drop or ()), *apart, *forgotten],
        weight=request.weight,
        precomputed=request.params.kernel == "precomputed",
        max_classes=max_classes,
        anomalies=anomalies,
        text=request.text,
        transforms=request.transforms,
        labels=request.labels,
        every_column=every_column,
    )
    needed = {*(request.columns or ()), selection.target if request.task != "novelty" else None}
    for name in (name for name in forgotten if name in needed):
        detail = f"`forget` names {show(name)}, which the model needs. Take it out."
        raise InvalidInput("conflicting-columns", detail)
    by_class = _class_weights(request.params, selection.classes or [])
    if 0 in by_class:
        selection = _without_classes(selection, np.array(by_class) == 0)
    if request.task == "novelty":
        return replace(selection, positive=ANOMALOUS)
    if request.positive is not None:
        return replace(
            selection, positive=class_number(selection.labels, request.positive, "positive")
        )
    return replace(selection, positive=1 if selection.n_classes == 2 else None)


def learned_from(selection: Selection, part: Ints) -> Ints:
    """Novelty detection leaves out the rows that are known to be anomalous."""
    return (
        part[selection.y[part] == NORMAL]
        if selection.anomalies and selection.y is not None
        else part
    )


def prepare(
    table: Table,
    selection: Selection,
    params: Params,
    part: Ints,
    groups: Ints | None = None,
    recipe: Recipe | None = None,
) -> Inputs:
    """Everything is fitted on that `part` of the selection's rows alone."""
    part = learned_from(selection, part)
    y = None if selection.y is None or selection.anomalies else selection.y[part]
    recipe = recipe or fit_recipe(table, selection, part)
    rows, present = selection.rows[part], None
    if selection.classes is not None and y is not None:
        present = np.flatnonzero(np.bincount(y))
        y = np.searchsorted(present, y)
    X, warnings = recipe.apply(table, None if len(rows) == table.n_rows else rows)
    data = Data(
        X,
        y,
        None if selection.weights is None else selection.weights[part],
        recipe.unscaled,
        rows if params.kernel == "precomputed" else None,
        None if groups is None else groups[part],
        recipe.categories,
    )
    return Inputs(recipe, data, rows, present, warnings, len(rows))


def rows_to_check(table: Table, selection: Selection) -> int:
    """Enough to check a job by."""
    values = sum(
        table.n_rows if c.numbers is None else c.numbers.size for c in table.cells.values()
    )
    values += 0 if table.sparse is None else table.sparse.nnz
    return max(
        _SAMPLE_ROWS, 0 if selection.text else _SAMPLE_VALUES * table.n_rows // max(1, values)
    )


def sample(
    table: Table,
    selection: Selection,
    params: Params,
    part: Ints,
    most: int,
    recipe: Recipe | None = None,
    groups: Ints | None = None,
) -> Inputs:
    """About so many of the rows. Each class has some, which carry all of its weight."""
    part = learned_from(selection, part)
    if len(part) <= most or params.kernel == "precomputed":
        return prepare(table, selection, params, part, groups, recipe)
    y = (
        selection.y[part]
        if selection.classes and selection.y is not None
        else np.zeros(len(part), int)
    )
    firsts = np.full(y.max() + 1, y.argmax())
    firsts[y] = np.arange(len(part))
    some = np.union1d(np.random.default_rng(0).choice(len(part), most, replace=False), firsts)
    inputs = prepare(table, selection, params, part[some], groups, recipe)
    weights = np.ones(len(part)) if selection.weights is None else selection.weights[part]
    growth = np.bincount(y, weights)[y[some]] / np.bincount(y[some], weights[some])[y[some]]
    return replace(
        inputs, data=replace(inputs.data, weights=weights[some] * growth), stands_for=len(part)
    )


def holdout_of(
    read: Readable, selection: Selection, recipe: Recipe
) -> tuple[Table, Encoded, Targets]:
    anomalies = selection.anomalies
    table = read(recipe.expected, [anomalies.label] if anomalies else selection.classes or [])
    targets = read_targets(table, recipe, selection.anomalies or selection.classes)
    rows = encoded(recipe, table, targets.rows)
    return table, rows, replace(targets, warnings=rows.warnings + targets.warnings)


def settings_for(
    request: TrainingRequest, params: Params, selection: Selection, inputs: Inputs
) -> Settings:
    by_class = _class_weights(params, [*(selection.classes or []), *selection.unweighted])
    if by_class and inputs.present is not None:
        by_class = tuple(by_class[number] for number in inputs.present)
    return Settings(
        task=request.task,
        kernel=params.as_kernel(),
        C=params.penalty,
        nu=params.nu,
        epsilon=0.1 if params.epsilon is None else params.epsilon,
        class_weights="balanced" if params.class_weight == "balanced" else by_class or None,
        probability=params.probability,
        multiclass=params.multiclass,
        tol=params.tol,
        solver=params.solver,
        floor=None if request.floor is False else request.floor,
        false_alarms=params.false_alarms,
        loss=params.loss,
        learns_C=(request.scaling, params.loss) == ("learned", "squared_hinge")
        and not (params.C or params.lambda_),
        chooses_kernel=request.scaling == "learned" and "kernel" not in params.model_fields_set,
        scaling=request.scaling,
        target_scaling=request.target_scaling
        or ("none" if request.scaling == "none" else "standard"),
    )


def _class_weights(params: Params, classes: list[Label]) -> tuple[float, ...]:
    if not isinstance(params.class_weight, dict):
        return ()
    given = {
        class_number(classes, k, "params.class_weight"): v for k, v in params.class_weight.items()
    }
    return tuple(given.get(number, 1.0) for number in range(len(classes)))


def _without_classes(selection: Selection, lost: np.ndarray) -> Selection:
    assert selection.classes is not None
    assert selection.y is not None
    classes = [label for label, gone in zip(selection.classes, lost, strict=True) if not gone]
    unweighted = [label for label, gone in zip(selection.classes, lost, strict=True) if gone]
    if len(classes) < 2:
        detail = "params.class_weight: fewer than two classes have a weight above 0. Raise one."
        raise InvalidInput("one-class", detail)
    kept = ~lost[selection.y]
    detail = f"The model will never predict {unweighted}: their `class_weight` is 0."
    return replace(
        selection,
        rows=selection.rows[kept],
        y=(np.cumsum(~lost) - 1)[selection.y[kept]],
        weights=None if selection.weights is None else selection.weights[kept],
        classes=classes,
        unweighted=unweighted,
        warnings=[*selection.warnings, Notice(code="class-without-weight", detail=detail)],
    )
