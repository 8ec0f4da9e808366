from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from app.errors import Notice
from app.schemas import Paging, Strict
from app.tables import Column, Recognised
from app.tables.options import RowOptions

THREE_POINTS = {"X": [[3, 3], [4, 3], [1, 1]], "y": [1, 1, -1]}


class InlineDataset(Strict):
    X: list[Any] = Field(description="Rows: each an array, or an object keyed by column.")
    y: list[Any] | None = Field(default=None, description="A label or target for each row.")


DatasetName = Annotated[str, Field(pattern=r"^[^\x00-\x1f]{1,255}$")]
DatasetSource = Annotated[
    str | InlineDataset, Field(description="A dataset's id or name, or the rows themselves.")
]


class UploadOptions(RowOptions):
    name: DatasetName | None = Field(default=None, description="Otherwise the file's name.")


class Dataset(BaseModel):
    id: str
    name: str
    n_rows: int
    n_columns: int
    columns: list[Column] = Field(description="Of a LIBSVM file, the first 1,000 features and `y`.")
    default_target: str | None = Field(description="What a job predicts if it names no `target`.")
    recognised: Recognised
    options: dict[str, Any] = Field(default={}, description="Those that it was uploaded with.")
    sha256: str | None = Field(
        default=None, description="Of the uploaded file or, without one, of the stored rows."
    )
    warnings: list[Notice]
    created_at: datetime


class DatasetQuery(Paging):
    max_columns: int | None = Field(
        default=None, ge=0, description="List only so many of each one's `columns`. 0 lists none."
    )


class DatasetRecord(BaseModel):
    """Enough to find the file again, and to read it the same way."""

    id: str
    name: str
    n_rows: int
    sha256: str
    options: dict[str, Any] = {}


class FileOptions(BaseModel):
    model_config = ConfigDict(extra="forbid")

    format: Literal["csv", "parquet"] = "csv"
