"""Errors as HTTP replies, and their description in OpenAPI."""

import errno
import logging
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

import orjson
from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from app.db.engine import OUTAGES, outage
from app.runtime.logs import log, log_exception, request_id
from app.web.problems import Problem
from solver import InvalidProblem
from widemargin.errors import Abandoned, Failure, InvalidInput, Refusal, Unavailable
from widemargin.schemas import invalid_fields

PROBLEM_JSON = "application/problem+json"

_MEANINGS = {
    400: "The multipart body is broken",
    401: "The service has keys, and the request has no valid one",
    403: "The key's scope is too narrow, or the Host or Origin is foreign",
    404: "There is no such thing",
    409: "The request contradicts what is stored",
    413: "The body is past a limit",
    422: "The request is wrong; `detail` says where and what to do",
    429: "The queue is full",
    503: "The database is down or full",
}
_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "5"},
    503: {"Retry-After": "2"},
}


def problems(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """A route's `responses`."""
    content = {PROBLEM_JSON: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    return {status: {"description": _MEANINGS[status], "content": content} for status in statuses}


def files(*media_types: str) -> dict[int | str, dict[str, Any]]:
    """The `responses` of a download."""
    content = {kind: {"schema": {"type": "string", "format": "binary"}} for kind in media_types}
    return {200: {"description": "The file", "content": content}} | problems(404)


def json_reply(content: object, status: int = 200) -> Response:
    """For bulky replies, which would be slow through pydantic. NumPy arrays may be among them."""
    body = orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY)
    return Response(body, status, media_type="application/json")


def error_reply(request: Request, error: Exception) -> Response:
    if isinstance(error, ClientDisconnect | Abandoned):
        return Response(status_code=499)  # for the log and the metrics
    problem = _problem(request, error)
    headers: Mapping[str, str] | None = getattr(error, "headers", _HEADERS.get(problem.status))
    body, kind = problem.model_dump(), PROBLEM_JSON
    path = request.scope["path"].removeprefix(request.scope.get("root_path", ""))
    if path.split("/")[1:2] == ["v2"]:  # that protocol's clients read only this
        body, kind = {"error": problem.detail}, "application/json"
    return Response(orjson.dumps(body), problem.status, headers, kind)


def _problem(request: Request, error: Exception) -> Problem:
    if isinstance(error, HTTPException):
        slug = HTTPStatus(error.status_code).phrase.lower().replace(" ", "-")
        detail = f"{request.method} {request.url.path}: {error.detail}. /docs lists the routes."
        return Problem.named(slug, error.status_code, detail)
    return Problem.of(_refusal(error))


def _refusal(error: Exception) -> Refusal:
    if isinstance(error, Refusal):
        return error
    if isinstance(error, InvalidProblem):
        return InvalidInput(error.code, error.detail)
    if isinstance(error, RequestValidationError):
        return invalid_fields(error.errors())
    if isinstance(error, OUTAGES):
        cause = str(getattr(error, "orig", error)).partition("\n")[0]
        log("the database failed", logging.WARNING, cause=cause)
        return outage(error)
    log_exception("request failed")
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EFBIG):
        return Unavailable("storage-full", "The server's disk is full, and nothing was stored.")
    if isinstance(error, MemoryError):
        return Unavailable("out-of-memory", "The server ran out of memory. Send less at a time.")
    detail = f"The service has a fault. Its log has the details, under {request_id.get()}."
    return Failure("internal-error", detail)
