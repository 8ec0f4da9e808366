"""The rows that a plot shows: the training rows while they exist, else the support vectors."""

from dataclasses import dataclass

import numpy as np

from solver.arrays import Floats, Ints, Rows
from solver.multiclass import REST
from solver.results import POSITIONS
from widemargin.features.targets import NORMAL, Anomalies, labels_of
from widemargin.features.vocabulary import Vocabulary
from widemargin.insight.plots.subject import Subject
from widemargin.tables import Table
from widemargin.tables.names import counted
from widemargin.tables.series import spread

# A row's role is its position if it is a support vector. An imported model knows no positions.
ROLES = (*POSITIONS, "support_vector", "other")
UNPLACED, OTHER = len(POSITIONS), len(POSITIONS) + 1

WORK = 4e9  # multiply-adds for a plot's rows, and again for its grid
_MOST_MARKS = 1500
_MOST_COUNTED = 50_000
_FEW_VECTORS = 300
_MOST_VALUES = 1 << 22


@dataclass(frozen=True)
class PlotRows:
    """`y` holds targets (NaN where unknown), or places in the subject's classes; 0 for novelty."""

    X: Rows
    y: Floats
    roles: Ints
    note: str


def take_sample(subject: Subject, table: Table | None) -> PlotRows:
    artifact, evidence = subject.artifact, subject.artifact.evidence
    vectors_table = artifact.vectors  # a model that holds no rows refuses here
    roles, noun, note = _vector_roles(subject), "training row", ""
    if table is None or evidence is None:
        table, noun = vectors_table, "support vector"
        y = np.where(roles == OTHER, np.inf, _vector_targets(subject))
        cause = "its dataset is not here" if evidence else "the model was imported"
        note = f" The other rows are missing, because {cause}."
    else:
        y, of_vectors, roles = _targets(subject, table), roles, np.full(table.n_rows, OTHER)
        roles[evidence.rows] = of_vectors
        validation = artifact.facts.validation
        if artifact.held_out and validation and isinstance(validation.holdout, float):
            y[artifact.held_out.outcomes.rows] = np.inf

    rows = np.flatnonzero(y != np.inf)
    shown, most = counted(len(rows), noun), _most_rows(subject, table)
    if len(rows) > most:
        rows = np.sort(np.random.default_rng(0).choice(rows, most, replace=False))
        shown = f"a sample of {most:,} of the {shown}"
        vectors = np.flatnonzero(roles != OTHER)
        # A sample would lose the few rows that matter, but adding them would bias a histogram.
        if subject.kind != "margins" and 0 < len(vectors) <= _FEW_VECTORS and not note:
            rows, shown = np.union1d(rows, vectors), f"{shown}, and every support vector"
    X = artifact.recipe.apply(table, rows)[0] if len(rows) else np.empty((0, subject.model.width))
    return PlotRows(X, y[rows], roles[rows], f"Shows {shown}.{note}")


def _most_rows(subject: Subject, table: Table) -> int:
    width = 1 if table.sparse is not None else min(subject.model.width, 1000)
    affordable = int(min(WORK / (1 + subject.model.work_per_row), _MOST_VALUES / width))
    return min(
        _MOST_COUNTED if subject.kind == "margins" else _MOST_MARKS, max(200, round(affordable, -2))
    )


def _vector_roles(subject: Subject) -> Ints:
    """For each of the whole model's vectors. Among many boundaries, its worst position counts."""
    model, evidence, boundary = subject.artifact.model, subject.artifact.evidence, subject.boundary
    roles = np.full(model.vectors.shape[0], OTHER)
    if evidence is None:
        own = model.coefficients if boundary is None else model.coefficients[[boundary]]
        roles[own.indices] = UNPLACED
        return roles
    support = evidence.support
    wanted = slice(None) if boundary is None else support.boundary == boundary
    roles[support.vector[wanted]] = 0
    np.maximum.at(roles, support.vector[wanted], support.position[wanted])
    return roles


def _places(subject: Subject) -> Floats:
    """For each class of the whole model, its place among the subject's, or NaN."""
    own = {k: at for at, k in enumerate(subject.classes)}
    return np.array(
        [own.get(k, own.get(REST, np.nan)) for k in range(subject.artifact.model.classes)], float
    )


def _vector_targets(subject: Subject) -> Floats:
    artifact = subject.artifact
    if subject.classes:
        return _places(subject)[artifact.model.vector_classes]
    if artifact.evidence:
        return _targets(subject, artifact.vectors)
    return np.full(artifact.vectors.n_rows, np.nan if artifact.facts.task == "regression" else 0.0)


def _targets(subject: Subject, table: Table) -> Floats:
    """Infinite for a row that the subject was not trained on."""
    facts, y = subject.artifact.facts, np.zeros(table.n_rows)
    if facts.target is not None and facts.classes:
        codes, levels = labels_of(table, facts.target, facts.labels or {}).coded()
        known = np.array([*map(Vocabulary(facts.classes).find, levels)], np.int32)
        y = spread(spread(_places(subject), np.maximum(known, -1)), codes)
    elif facts.target is not None and facts.task == "regression":
        y = table.column(facts.target).as_numbers()
    used = ~np.isnan(y)
    if (
        facts.task == "novelty"
        and (anomalies := Anomalies.named(facts.positive, facts.normal))
        and str(facts.target) in table
    ):
        cells = labels_of(table, str(facts.target), facts.labels or {})
        used = ~cells.gaps() & (anomalies.classes(cells, "", np.arange(table.n_rows))[0] == NORMAL)
    if facts.weight is not None and facts.weight in table:
        used &= table.column(facts.weight).as_numbers() > 0
    return np.where(used, y, np.inf)
