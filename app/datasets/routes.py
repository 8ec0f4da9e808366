from typing import Annotated, Any

import numpy as np
from fastapi import Path, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from app.datasets import service
from app.datasets.schemas import THREE_POINTS, Dataset, UploadOptions
from app.schemas import Page
from app.tables import read_file
from app.web.bodies import file_body, router, uploads
from app.web.context import Database, Paged
from app.web.replies import json_reply, problems

routes = router("/v1/datasets", "Datasets")
removals = router("/v1/datasets", "Removal")

DatasetId = Annotated[
    str,
    Path(
        alias="id",
        description="A dataset's id, or a name for the newest of that name.",
        json_schema_extra={"example": "three-points"},
    ),
]


@routes.post(
    "",
    status_code=201,
    responses=problems(400),
    openapi_extra=file_body(
        json=("InlineDataset", THREE_POINTS), csv="a,b,y\n3,3,1\n4,3,1\n1,1,-1"
    ),
)
async def upload_dataset(
    request: Request,
    response: Response,
    options: Annotated[UploadOptions, Query()],
    database: Database,
) -> Dataset:
    """Upload a dataset

    Delimited text, LIBSVM, Parquet, xlsx, JSON or JSON Lines, perhaps compressed. The reply says
    what was `recognised`, and each query option overrides one guess. To upload a file from this
    console, choose `multipart/form-data` as the body's type.
    """
    async with uploads(request) as files:
        file = files["file"]
        table = await run_in_threadpool(read_file, file.path, options, request.app.state.limits)
    name = options.name or "".join(filter(str.isprintable, file.filename or ""))[:255]
    dataset = await run_in_threadpool(service.create, database, table, name)
    response.headers["Location"] = f"/v1/datasets/{dataset.id}"
    return dataset


@routes.get("")
def list_datasets(database: Database, paging: Paged) -> Page[Dataset]:
    """List datasets, newest first"""
    with database.connect() as connection:
        return service.listing(connection, paging)


@routes.get("/{id}", responses=problems(404))
def get_dataset(reference: DatasetId, database: Database) -> Dataset:
    """Describe a dataset and its columns"""
    with database.connect() as connection:
        return service.find(connection, reference)


@routes.get("/{id}/rows", response_model=Page[dict[str, Any]], responses=problems(404))
def get_rows(request: Request, reference: DatasetId, database: Database, paging: Paged) -> Response:
    """Read a dataset's rows, each an object keyed by column"""
    _, table = service.resolve(database, reference, request.app.state.limits)
    rows = np.array(range(table.n_rows)[paging.slice], np.int64)
    return json_reply({"items": table.records(rows), "total": table.n_rows})


@removals.delete("/{id}", status_code=204, responses=problems(404))
def delete_dataset(reference: DatasetId, database: Database) -> None:
    """Delete a dataset

    Its models keep working, and jobs that are already queued still run.
    """
    with database.begin() as connection:
        service.delete(connection, reference)
