"""How much each column matters overall: the mean size of its values in some rows' explanations."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from solver.attribution.attributor import ABSENT
from solver.attribution.moves import Method, OverBudget
from widemargin.errors import InvalidInput, Notice
from widemargin.insight.plots.sample import take_sample
from widemargin.insight.plots.subject import Subject
from widemargin.insight.reasons import MOST_STEPS, Reasoner, too_much_work, training_background
from widemargin.insight.schemas import ColumnImportance, Importances, Source
from widemargin.insight.scores import finite
from widemargin.model.artifact import Artifact
from widemargin.schemas import Paging
from widemargin.tables import Table

_MOST_ROWS = 500
_ENOUGH_STEPS = MOST_STEPS / 4  # after which no more rows are begun


@dataclass(frozen=True)
class ColumnRanking:
    """`columns` have their importance, largest first."""

    columns: list[tuple[str, float]]
    method: Method
    computed_on: Source
    n_rows: int

    @property
    def warnings(self) -> list[Notice]:
        detail = (
            "The training rows are not here, so the support vectors stand in for them. Those are "
            "the hardest rows, and a column may matter more or less to ordinary ones."
        )
        stand_in = self.computed_on == "support_vectors"
        return [Notice(code="support-vectors-only", detail=detail)] if stand_in else []

    def page(self, reference: str, paging: Paging) -> Importances:
        return Importances(
            items=[
                ColumnImportance(column=name, importance=importance)
                for name, importance in self.columns[paging.slice]
            ],
            total=len(self.columns),
            model=reference,
            method=self.method,
            computed_on=self.computed_on,
            n_rows=self.n_rows,
            warnings=self.warnings,
        )


@np.errstate(all="ignore")
def rank(artifact: Artifact, table: Table | None) -> ColumnRanking:
    """`table` has the training rows, if they are still here."""
    model, recipe, reasoner = artifact.model, artifact.recipe, Reasoner(artifact)
    source: Source = (
        "support_vectors" if table is None or artifact.evidence is None else "training_rows"
    )
    if artifact.has_rows or not artifact.profile or recipe.has_text:
        # A histogram's sample is the one that does not favour support vectors.
        everything = Subject(artifact, model, None, list(range(model.classes)), "margins", [])
        X = take_sample(everything, table).X
    else:
        X, source = training_background(artifact).sample(_MOST_ROWS), "profile"
    if not X.shape[0]:
        detail = "The model has no support vectors, so no column changes its answer."
        raise InvalidInput("no-rows", f"{detail} Train it with a smaller `epsilon`.")
    X = X[np.random.default_rng(0).permutation(X.shape[0])[:_MOST_ROWS]]

    totals, methods = Counter[int](dict.fromkeys(range(len(recipe.inputs)), 0)), list[Method]()
    with suppress(OverBudget):
        for reason in reasoner.reasons(X, model.predict(X)):
            sizes = np.abs(finite(reason.shares.by_column)).tolist()
            totals.update(dict(zip(reason.shares.columns.tolist(), sizes, strict=True)))
            methods.append(reason.shares.method)
            if MOST_STEPS - reasoner.budget.left > _ENOUGH_STEPS:
                break
    if not methods:
        raise too_much_work(0)
    del totals[ABSENT]
    return ColumnRanking(
        [(recipe.columns[k].name, total / len(methods)) for k, total in totals.most_common()],
        "sampled_shapley" if "sampled_shapley" in methods else methods[0],
        source,
        len(methods),
    )
