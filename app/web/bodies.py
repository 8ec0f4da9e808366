"""Request bodies: JSON under any Content-Type, and files as the body or in a form."""

import shutil
import tempfile
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from fastapi import APIRouter, Depends, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.routing import APIRoute
from pydantic import BaseModel, ValidationError
from starlette.datastructures import UploadFile

from app.web.replies import problems
from widemargin.errors import InvalidInput
from widemargin.schemas import invalid_fields
from widemargin.tables import Limits, parse_json

_ROWS = ("X", "y", "matrix")  # the fields that hold data
_MOST_VALUES = 200_000  # in all other fields, where each can become a fault to report

Options = TypeVar("Options", bound=BaseModel)


class _Route(APIRoute):
    """Takes `curl -d` at its word, and parses with the limits and messages of every other input."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def parse_first(request: Request) -> Response:
            if is_form(request):
                raise InvalidInput(
                    "invalid-json",
                    "This route takes JSON, not a file. Upload a file to /v1/datasets and name it "
                    'as {"dataset": id}.',
                )
            body, limits = await request.body(), request.app.state.limits
            others = [pair for pair in request.scope["headers"] if pair[0] != b"content-type"]
            request.scope["headers"] = [*others, (b"content-type", b"application/json")]
            request = Request(request.scope, request.receive)
            request._body = body
            request._json = await run_in_threadpool(_document, body, limits)
            return await handle(request)

        return parse_first if self.body_field else handle


def _document(body: bytes, limits: Limits) -> Any:
    document = parse_json(body, limits)
    boxes, count = [document] if type(document) is dict else [], 0
    for box in boxes:
        if (count := count + len(box)) > _MOST_VALUES:
            raise InvalidInput(
                "too-many-values",
                f"Beside its rows, the request has more than the limit of {_MOST_VALUES:,} values. "
                'Rows go in {"X": [...], "y": [...]}.',
            )
        values = (v for k, v in box.items() if k not in _ROWS) if type(box) is dict else box
        boxes += [value for value in values if type(value) in (list, dict)]
    return document


def router(prefix: str, tag: str) -> APIRouter:
    responses = problems(401, 403, 413, 422, 503)
    return APIRouter(prefix=prefix, tags=[tag], route_class=_Route, responses=responses)


def _refuse_clean_up_options(request: Request) -> None:
    for name in request.query_params.keys() & {"dry_run", "keep", "aliased"}:
        raise InvalidInput(
            "invalid-request",
            f"`{name}` is only for DELETE /v1/models/{{name}}/versions. Nothing was deleted.",
        )


# For a route that would delete for real, where its caller may have meant a dry run.
AT_ONCE = [Depends(_refuse_clean_up_options)]


@dataclass(frozen=True)
class Upload:
    path: Path
    filename: str | None = None


def is_form(request: Request) -> bool:
    return request.headers.get("content-type", "").lower().startswith("multipart/form-data")


@asynccontextmanager
async def uploads(request: Request, *optional: str) -> AsyncIterator[dict[str, Upload]]:
    """The form's `file` and any `optional` ones on disk, or else the raw body as `file`."""
    with tempfile.TemporaryDirectory(prefix="widemargin-") as folder:
        if is_form(request):
            yield await _save_form(request, Path(folder), ("file", *optional))
            return
        with (Path(folder) / "file").open("wb") as file:
            async for chunk in request.stream():
                file.write(chunk)
        yield {"file": Upload(Path(file.name))}


def with_options(query: Options, part: Upload, limits: Limits) -> Options:
    """The query's options, and over them those of a JSON file, for which a URL has no room."""
    limits.check_bytes(part.path.stat().st_size)
    try:
        given = query.model_validate(_document(part.path.read_bytes(), limits))
    except ValidationError as error:
        faults = [fault | {"loc": ("options", *fault["loc"])} for fault in error.errors()]
        raise invalid_fields(faults) from None
    return query.model_copy(update=given.model_dump(exclude_unset=True))


async def _save_form(request: Request, folder: Path, names: tuple[str, ...]) -> dict[str, Upload]:
    saved: dict[str, Upload] = {}
    async with request.form(max_files=8, max_fields=8) as form:
        for name, value in form.multi_items():
            if value == "" and name != "file":  # how a browser sends a file that was not chosen
                continue
            if name not in names or name in saved or not isinstance(value, UploadFile):
                raise InvalidInput(
                    "invalid-form",
                    f"The form's field {name[:50]!r} cannot be used. Send one file as `file` "
                    "(curl -F file=@data.csv), and put options in the query string.",
                )
            with (folder / name).open("wb") as file:
                await run_in_threadpool(shutil.copyfileobj, value.file, file, 1 << 20)
            saved[name] = Upload(folder / name, value.filename)
    if "file" not in saved:
        raise InvalidInput("invalid-form", "The form has no `file`. Try curl -F file=@data.csv.")
    return saved


def file_body(
    *optional: str, json: tuple[str, object] | None = None, csv: str = ""
) -> dict[str, Any]:
    """OpenAPI for a route that reads its own body. `json` is a schema's name and an example."""
    binary = {"type": "string", "format": "binary"}
    form = {"type": "object", "properties": dict.fromkeys(("file", *optional), binary)}
    content: dict[str, Any] = {}
    if json:
        schema = {"$ref": f"#/components/schemas/{json[0]}"}
        content["application/json"] = {"schema": schema, "example": json[1]}
    content["multipart/form-data"] = {"schema": form | {"required": ["file"]}}
    if csv:
        content["text/csv"] = {"schema": {"type": "string"}, "example": csv}
    content["application/octet-stream"] = {"schema": binary}
    return {"requestBody": {"required": True, "content": content}}
