from typing import Annotated, Any

from fastapi import Path, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from app.models import service
from app.models.routes import Cache, Stored
from app.web.bodies import file_body, router, uploads
from app.web.context import Configuration, Database
from app.web.replies import files, problems
from widemargin import caller
from widemargin.exchange import exporting, importing
from widemargin.exchange.schemas import ExportOptions, ImportOptions
from widemargin.model.schemas import ModelVersion
from widemargin.schemas import NAME_PATTERN

routes = router("/v1/models", "Export and import")

_ROWS_HEADER = "Widemargin-Training-Rows"
_EXPORTED = files(exporting.BINARY, exporting.TEXT, exporting.ZIP)
_EXPORTED[200]["headers"] = {
    _ROWS_HEADER: {"description": "How many training rows it holds.", "schema": {"type": "integer"}}
}
_COPIES = 4  # of a model that are in memory while it is converted

_THREE_POINTS = """svm_type c_svc
kernel_type linear
nr_class 2
total_sv 2
rho 2
label 1 -1
nr_sv 1 1
SV
0.25 1:3 2:3
-0.25 1:1 2:1
"""

NewName = Annotated[
    str, Path(pattern=f"^{NAME_PATTERN}$", json_schema_extra={"example": "from-libsvm"})
]


@routes.get(
    "/{ref}/export",
    response_class=Response,
    responses=_EXPORTED,
)
def export_model(model: Stored, options: Annotated[ExportOptions, Query()]) -> Response:
    """Download a model as a native, LIBSVM or ONNX file

    `native` is exact, and moves a model to another installation. `libsvm` is a model file, or a zip
    with its svm-scale range file if the model needs one. `onnx` has the preparation inside the
    graph. A model that the format cannot hold is refused with the reason.

    The file holds only what prediction needs: no training row for a linear model, and the encoded
    support vectors for any other kernel.
    """
    caller.reserve(_COPIES * model.bytes)
    file = exporting.export(model, options)
    headers = {"Content-Disposition": f'attachment; filename="{file.name}"'}
    headers[_ROWS_HEADER] = str(file.training_rows)
    return Response(file.content, headers=headers, media_type=file.media_type)


def _import_body() -> dict[str, Any]:
    """The console starts with the first type of body, so that is the one with an example."""
    body = file_body("range")["requestBody"]
    text = {exporting.TEXT: {"schema": {"type": "string"}, "example": _THREE_POINTS}}
    return {"requestBody": body | {"content": text | body["content"]}}


@routes.post(
    "/{name}/versions", status_code=201, responses=problems(400), openapi_extra=_import_body()
)
async def import_model(
    request: Request,
    response: Response,
    name: NewName,
    options: Annotated[ImportOptions, Query()],
    config: Configuration,
    database: Database,
    cache: Cache,
) -> ModelVersion:
    """Import a native or LIBSVM model as the next version of a name

    The body, or a form's `file`, is the model, perhaps compressed. An svm-scale range file goes in
    the form's `range`, or in a zip with the model. To upload files from this console, choose
    `multipart/form-data` as the body's type.
    """
    async with uploads(request, "range") as sent:
        ranges = sent["range"].path if "range" in sent else None
        artifact, content = await run_in_threadpool(
            importing.read_upload, sent["file"].path, ranges, options, config
        )

    def store() -> ModelVersion:
        caller.stop_if_gone()
        with database.begin() as connection:
            return service.describe(
                connection, service.add(connection, name, artifact.facts, content)
            )

    model = await run_in_threadpool(store)
    await run_in_threadpool(cache.refresh)
    response.headers["Location"] = f"/v1/models/{name}@{model.version}"
    return model
