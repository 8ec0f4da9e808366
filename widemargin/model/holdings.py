"""Which of its training data a model stores, and which of that may leave in an export."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from scipy import sparse

from solver import Model
from widemargin.errors import Notice
from widemargin.features import Recipe
from widemargin.model.artifact import Artifact
from widemargin.tables import Table
from widemargin.tables.names import unnamed

# Warnings on how a file or a cell was read, which may quote it.
QUOTING = frozenset(
    """
    ambiguous-date amounts-read category-as-gap column-skipped columns-renamed date-epoch
    date-serials formulas-empty
    decimal-guessed digits-as-text durations-read empty-column empty-rows encoding-guessed
    footer-skipped header-guessed index-column index-skipped merged-spellings missing-marks
    mixed-units mixed-values note-skipped out-of-range qid-ignored quotes-guessed repeated-header
    repeated-name respelled sheet-guessed similar-values stray-values subtotals-skipped
    thousands-separator title-skipped totals-row two-digit-year units-row-skipped unseen-category
    unseen-label vectors-as-text zero-based
    """.split()  # noqa: SIM905
)


def without_quotes(warnings: Iterable[Notice]) -> list[Notice]:
    return [each for each in warnings if each.code not in QUOTING]


def used_columns(rows: Table, recipe: Recipe, model: Model) -> Table:
    """With a regression's target. A classifier's coefficients tell the classes."""
    target = recipe.target if model.task == "regression" else None
    if (features := recipe.sparse) is None:
        unused = set(rows.cells) - {column.name for column in recipe.inputs}
    else:
        dropped: Iterable[int] = features.dropped
        if features.kept is not None:
            dropped = np.setdiff1d(rows.sparse.indices, features.kept).tolist()
        unused = {*rows.cells, *map(unnamed, dropped)}
    return rows.without(unused - {target or ""})


def for_export(artifact: Artifact, *, rows: bool) -> Artifact:
    """What prediction needs and, with `rows`, what inspection does. Never an unused column, which
    a model of release 0.1 or 0.2 may store."""
    facts, recipe, model = artifact.facts, artifact.recipe, artifact.model
    warnings = [each for each in without_quotes(facts.warnings) if each.code != "columns-kept"]
    facts = facts.model_copy(update={"warnings": warnings})
    if rows and artifact.has_rows:
        # A LIBSVM file has nothing but its model, in which a serial number stands for a row.
        used = artifact.vectors if facts.libsvm else used_columns(artifact.vectors, recipe, model)
        return replace(artifact, facts=facts, stored_rows=used).with_holds()
    if model.kernel.name == "linear":
        model = _weights_alone(model)
    bare = Artifact(facts, recipe, model, None, None, profile=artifact.profile)
    return replace(bare, misses=artifact.misses).with_holds()


def _weights_alone(model: Model) -> Model:
    return replace(
        model,
        vectors=sparse.csr_array((0, model.width)),
        coefficients=sparse.csr_array((len(model.biases), 0)),
        vector_labels=None if model.vector_labels is None else model.vector_labels[:0],
    )
