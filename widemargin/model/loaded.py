"""A model that is ready to answer."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from solver.remoteness import Remoteness
from widemargin.errors import Notice
from widemargin.features.ranges import Ranges
from widemargin.model.artifact import Artifact
from widemargin.model.inspection import DatasetRows


@dataclass(eq=False)
class Loaded:
    """Messages call it by its `reference`."""

    reference: str
    artifact: Artifact
    dataset_rows: DatasetRows | None = None

    @cached_property
    def labels(self) -> NDArray[Any]:
        """The classes, to be indexed by class number."""
        return np.array(self.artifact.facts.classes or [], object)

    @cached_property
    def ranges(self) -> Ranges | None:
        profile = self.artifact.profile
        return Ranges(self.artifact.recipe, profile) if profile else None

    @cached_property
    def remoteness(self) -> Remoteness:
        return Remoteness(self.artifact.model)

    @property
    def no_profile(self) -> Notice:
        detail = (
            f"{self.reference} has no profile of its training rows to compare others with: it was "
            "trained by release 0.1, or imported from LIBSVM. Train it again to get one."
        )
        return Notice(code="no-profile", detail=detail)

    @cached_property
    def warnings(self) -> list[Notice]:
        """For every answer that it gives."""
        certificate = self.artifact.facts.certificate
        if certificate is None or certificate.status not in ("time_limit", "stalled"):
            return []
        detail = (
            f"The training of {self.reference} ended as `{certificate.status}`, short of the "
            "optimum, so its answers may be poor. The model's own `warnings` say how to finish it."
        )
        return [Notice(code="unfinished-model", detail=detail)]
