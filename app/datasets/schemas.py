from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from widemargin.errors import Notice
from widemargin.schemas import Paging
from widemargin.tables import Column, Recognised
from widemargin.tables.options import RowOptions

DatasetName = Annotated[str, Field(pattern=r"^[^\x00-\x1f]{1,255}$")]


class UploadOptions(RowOptions):
    name: DatasetName | None = Field(default=None, description="Otherwise the file's name.")
    temporary: bool = Field(
        default=False,
        description="Keep it out of lists, and for a day only. So is the output of a batch on it.",
    )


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


class FileOptions(BaseModel):
    model_config = ConfigDict(extra="forbid")

    format: Literal["csv", "parquet"] = "csv"
