"""A model against a dataset with targets."""

from dataclasses import replace

import numpy as np

from app.errors import InvalidInput
from app.models.cache import Loaded
from app.prediction import metrics
from app.prediction.schemas import Evaluation, Metrics
from app.prediction.service import Predictor
from app.preparation import read_targets
from app.tables import Table


def evaluate(predictor: Predictor, model: Loaded, table: Table, max_classes: int) -> Evaluation:
    facts, recipe = model.artifact.facts, model.artifact.recipe
    novelty = facts.task == "novelty"
    if novelty and (recipe.target or "y") not in table:
        answer = predictor.bulk(model, recipe.apply(table))
        inside = Metrics(inside_share=(answer.prediction.values > 0).mean())
        return Evaluation(
            model=model.reference,
            n_rows=table.n_rows,
            metrics=inside,
            warnings=table.warnings + answer.warnings,
        )

    classes = [-1, 1] if novelty else facts.classes
    rows, truth, warnings = read_targets(table, recipe, classes)
    answer = predictor.bulk(model, recipe.apply(table, rows))
    prediction, weights = answer.prediction, np.ones(len(rows))
    if classes is None:
        found = metrics.for_regression(truth, prediction.values, weights)
    else:
        numbers = {label: number for number, label in enumerate(dict.fromkeys([*classes, *truth]))}
        if len(numbers) > len(classes) + max_classes:
            detail = (
                f"The target has more than {max_classes:,} labels that the model has never seen."
            )
            raise InvalidInput("too-many-classes", f"{detail} Is it the right dataset?")
        if novelty:
            prediction = replace(prediction, values=(prediction.values > 0).astype(np.int64))
        found = metrics.for_classes(
            np.array([numbers[label] for label in truth]), prediction, len(classes), weights
        )
        found["labels"] = list(numbers)
        if novelty:
            found["inside_share"] = prediction.values.mean()
    return Evaluation(
        model=model.reference,
        n_rows=len(rows),
        metrics=Metrics(**found),
        warnings=table.warnings + warnings + answer.warnings,
    )
