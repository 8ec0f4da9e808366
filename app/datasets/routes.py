from typing import Annotated, Any
from urllib.parse import quote

import numpy as np
from fastapi import Path, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse

from app.datasets import service, uploading
from app.datasets.schemas import Dataset, DatasetQuery, FileOptions, UploadOptions
from app.web.bodies import AT_ONCE, file_body, router, uploads, with_options
from app.web.context import Database, Paged
from app.web.replies import files, json_reply, problems
from widemargin.schemas import THREE_POINTS, Page
from widemargin.tables import writing

routes = router("/v1/datasets", "Datasets")
removals = router("/v1/datasets", "Removal")

_MEDIA_TYPES = {"csv": "text/csv", "parquet": "application/vnd.apache.parquet"}

DatasetId = Annotated[
    str,
    Path(
        alias="id",
        description="A dataset's id, or a name for the newest of that name. The example is the "
        "output of the example batch.",
        json_schema_extra={"example": "three-points-scored"},
    ),
]


@routes.post(
    "",
    status_code=201,
    responses=problems(400),
    openapi_extra=file_body(
        "options", json=("InlineDataset", THREE_POINTS), csv="a,b,y\n3,3,1\n4,3,1\n1,1,-1"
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
    console, choose `multipart/form-data` as the body's type. The form's `options` is a JSON file
    of options that are too long for a URL.
    """
    async with uploads(request, "options") as sent:
        file, body_limits = sent["file"], request.app.state.predictor.limits
        if "options" in sent:
            options = await run_in_threadpool(with_options, options, sent["options"], body_limits)
        filename = "" if file.filename == "-" else file.filename or ""  # curl's standard input
        name = options.name or "".join(filter(str.isprintable, filename))[:255]
        dataset = await run_in_threadpool(
            uploading.create, database, file.path, name, options, request.app.state.limits
        )
    response.headers["Location"] = f"/v1/datasets/{dataset.id}"
    return dataset


@routes.get("")
def list_datasets(database: Database, query: Annotated[DatasetQuery, Query()]) -> Page[Dataset]:
    """List datasets, newest first"""
    with database.connect() as connection:
        return service.listing(connection, query)


@routes.get("/{id}", responses=problems(404))
def get_dataset(reference: DatasetId, database: Database) -> Dataset:
    """Describe a dataset and its columns"""
    with database.connect() as connection:
        return service.find(connection, reference)


@routes.get("/{id}/rows", response_model=Page[dict[str, Any]], responses=problems(404))
def get_rows(reference: DatasetId, database: Database, paging: Paged) -> Response:
    """Read a dataset's rows, each an object keyed by column"""
    table = service.stored(database, get_dataset(reference, database).id)
    rows = table.rows(paging.slice.start, paging.slice.stop)
    return json_reply({"items": rows.records(np.arange(rows.n_rows)), "total": table.n_rows})


@routes.get("/{id}/file", response_class=StreamingResponse, responses=files(*_MEDIA_TYPES.values()))
def download_dataset(
    reference: DatasetId, database: Database, options: Annotated[FileOptions, Query()]
) -> StreamingResponse:
    """Download a dataset as CSV or Parquet

    In CSV, an apostrophe goes before a text that a spreadsheet would run as a formula.
    """
    dataset = get_dataset(reference, database)
    writing.check_width(table := service.stored(database, dataset.id))
    name = quote(f"{dataset.name.removesuffix(f'.{options.format}')}.{options.format}", safe="")
    headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{name}"}
    pieces = writing.as_csv(table) if options.format == "csv" else writing.as_parquet(table)
    return StreamingResponse(pieces, 200, headers, _MEDIA_TYPES[options.format])


@removals.delete("/{id}", status_code=204, responses=problems(404), dependencies=AT_ONCE)
def delete_dataset(reference: DatasetId, database: Database) -> None:
    """Delete a dataset

    A name means the newest of that name, and no other. Its models keep working, and jobs that are
    already queued still run. The messages of its jobs, which may quote it, are cleared.
    """
    with database.begin() as connection:
        service.delete(connection, reference)
