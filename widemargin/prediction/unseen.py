"""Keeps the rows that a model learned from out of its figures, by whatever is known of them."""

from dataclasses import dataclass

import numpy as np

from solver.arrays import Flags, Ints
from widemargin.errors import Notice
from widemargin.model.artifact import Artifact
from widemargin.prediction.schemas import EvaluateRequest
from widemargin.quality.outcomes import Outcomes
from widemargin.quality.seen import Seen
from widemargin.tables import Table
from widemargin.tables.names import counted

FEWEST_ROWS = 20

_LEAST_SHARE = 0.02  # so few among training rows are likelier to be edited ones than new
_BY_ACCIDENT = 0.01  # of the rows, that may equal a training row with no sign of chance
_UNKNOWN = Notice(
    code="training-rows-unknown",
    detail="The model came from a file with no trace of its training rows, so they cannot be "
    "left out. Make sure that this dataset has none of them.",
)


@dataclass(frozen=True)
class TrainingRows:
    """A model's training rows, as far as they are known.

    `table` stands in for a model that has no hashes of them. `overlaps` says that the rows to
    score include a file that it was trained on.
    """

    artifact: Artifact
    table: Table | None = None
    overlaps: bool = False

    def among(
        self, table: Table, rows: Ints, request: EvaluateRequest | None = None
    ) -> tuple[Flags, list[Notice]]:
        """Which of these rows have to be taken for training rows."""
        artifact, recipe = self.artifact, self.artifact.recipe

        def found(seen: Seen) -> Flags:
            target, labels = (request.target, request.labels) if request else (None, None)
            return seen.among(recipe, table, rows, target, labels, self.overlaps)

        def hashed(known: Table) -> Seen:
            target = known.cells.get(recipe.target or "")
            if target is None or target.gaps().all():
                return Seen.of(recipe, known, np.arange(known.n_rows))
            return Seen.of(recipe, known, np.flatnonzero(~target.gaps()))

        if artifact.seen:
            return found(artifact.seen), []
        if self.table:
            return found(hashed(self.table)), []
        if self.overlaps:
            return np.ones(len(rows), bool), []
        if not (artifact.has_rows and artifact.vectors.n_rows):
            return np.zeros(len(rows), bool), [_UNKNOWN]
        # Where its support vectors are, its other training rows are too, and cannot be told apart.
        seen = found(hashed(artifact.vectors))
        share = artifact.vectors.n_rows / max(artifact.facts.n_rows or 0, artifact.vectors.n_rows)
        return seen | (seen.mean() > _BY_ACCIDENT * share), []


def nearly_all(seen: Flags, outcomes: Outcomes | None) -> bool:
    """Whether too little is left without these rows: a few, or one class, which a constant wins."""
    if outcomes and outcomes.classes:
        before, after = (np.unique(each).size for each in (outcomes.truth, outcomes.truth[~seen]))
        if after < 2 <= before:
            return True
    count = int(np.count_nonzero(seen))
    return len(seen) - count < max(min(FEWEST_ROWS, count), _LEAST_SHARE * len(seen))


def notices(seen: Flags, training_score: bool, who: str) -> list[Notice]:
    if not (count := int(np.count_nonzero(seen))):
        return []
    detail = f"Left out {counted(count, 'row')} that {who} was trained on."
    if training_score:
        detail = (
            f"This is a training score, which flatters: {who} was trained on {count:,} of the "
            f"{counted(len(seen), 'row')}, as far as can be told. Read the model's `validation`, "
            "or send only new rows."
        )
    return [Notice(code="training-rows", detail=detail)]
