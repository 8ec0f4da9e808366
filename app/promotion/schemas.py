from datetime import datetime
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from app.models.aliases import IF_HELD_BY
from widemargin.prediction.schemas import USUAL_METRIC, Comparison
from widemargin.quality.schemas import Metric
from widemargin.schemas import DatasetSource, Strict


class AliasTarget(Strict):
    model_config = ConfigDict(json_schema_extra={"examples": [{"version": 1}]})

    version: Annotated[int, Field(ge=1, lt=2**31)]
    if_better_on: DatasetSource | None = Field(
        default=None,
        description="Move it only if the version beats its holder on the rows of this dataset "
        "that neither was trained on.",
    )
    metric: Metric | None = Field(default=None, description=USUAL_METRIC)
    if_held_by: int | None = Field(default=None, ge=0, description=IF_HELD_BY)

    @model_validator(mode="after")
    def _metric_has_a_use(self) -> Self:
        if self.metric and self.if_better_on is None:
            raise ValueError("`metric` needs a dataset in `if_better_on`")
        return self


class Alias(BaseModel):
    name: str
    alias: str
    version: int
    comparison: Comparison | None = Field(description="Null if none was asked for, or needed.")


class Move(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    version: int | None = Field(description="Null where the alias was deleted.")
    previous: int | None
    moved_at: datetime
    comparison: Comparison | None = Field(description="Without its warnings, which quote rows.")
