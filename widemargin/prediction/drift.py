"""The reply that compares a dataset with a model's training rows."""

import numpy as np

from widemargin.errors import Conflict
from widemargin.features.drift import compare
from widemargin.features.sample import Sample
from widemargin.model.loaded import Loaded
from widemargin.prediction.schemas import ColumnDrift, Drift
from widemargin.tables import Table


def measure(model: Loaded, table: Table) -> Drift:
    recipe, profile = model.artifact.recipe, model.artifact.profile
    if not profile:
        raise Conflict(model.no_profile.code, model.no_profile.detail)
    sample = Sample.of(recipe, table)
    found = compare(profile, sample)
    return Drift(
        items=[
            ColumnDrift(
                column=recipe.columns[found.columns[at]].name,
                shift=round(found.shifts[at], 6),
                drifted=found.drifted[at],
                unfamiliar=found.unfamiliar[at],
                effective_rows=round(found.effective_rows[at]),
            )
            for at in np.lexsort((-found.shifts, ~found.drifted))
        ],
        total=len(found.columns),
        model=model.reference,
        n_rows=sample.n_rows,
        warnings=table.warnings + sample.context.notices(),
    )
