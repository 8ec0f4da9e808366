"""What every request passes first: its id, access, its body's limit and turn, metrics, the log."""

import asyncio
import gc
import logging
import random
import re
import tempfile
import time

from fastapi import FastAPI, Request
from starlette.types import Message, Receive, Scope, Send

from app.db import workspaces
from app.prediction.routes import answer
from app.runtime import logs
from app.web import admission
from app.web.leaving import until_gone
from app.web.replies import error_reply
from widemargin import caller
from widemargin.errors import TooLarge, Unavailable

_PREDICT = re.compile(r"/v1/models/([^/]+)/predict")
_PREDICT_ROUTE = "/v1/models/{ref}/predict"
_UPLOAD = re.compile(r"/v1/datasets|/v1/models/[^/]+/versions")
_REQUEST_ID = re.compile(r"[A-Za-z0-9._-]{1,64}")
_METHODS = ("GET", "HEAD", "POST", "PUT", "DELETE")
_FREQUENT = ("/predict", "/infer", "/invocations", "/ping", "/live", "/ready", "/metrics")
_HELD_BYTES = 1 << 20  # of a body that is still coming, or waits for its turn
_MEMORY_PER_BYTE = 12  # of JSON, as Python's objects and then as columns
_STOPPING = Unavailable("stopping", "The server stopped before it could answer. Retry.")


def _under(prefix: str, headers: list[tuple[bytes, bytes]]) -> list[tuple[bytes, bytes]]:
    return [
        (name, prefix.encode() + value if name == b"location" and value[:1] == b"/" else value)
        for name, value in headers
    ]


def _in_turn(receive: Receive, ticket: admission.Ticket) -> Receive:
    """A large body waits on disk, so that a slow sender holds no room, nor a queued one memory."""

    async def whole() -> Message:
        message = await receive()
        if not message.get("more_body"):
            return message
        with tempfile.SpooledTemporaryFile(_HELD_BYTES, prefix="widemargin-") as file:
            file.write(message["body"])
            while message.get("more_body"):
                file.write((message := await receive()).get("body", b""))
            if message["type"] == "http.disconnect":
                return message
            await ticket.reserve(_MEMORY_PER_BYTE * file.tell())
            file.seek(0)
            return {"type": "http.request", "body": file.read()}

    return whole


class Gateway:
    def __init__(self, api: FastAPI) -> None:
        self.api, state = api, api.state
        self._guard, self._metrics = state.guard, state.metrics
        self._budget = admission.MemoryBudget(state.config.request_budget)
        self._prefix: str = state.config.root_path
        self._upload_limits, self._body_limits = state.limits, state.predictor.limits

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.api(scope, receive, send)
            return
        began, method, path, prefix = (
            time.perf_counter(),
            scope["method"],
            scope["path"],
            self._prefix,
        )
        if prefix:  # which a proxy may have taken off, or not
            path = path[len(prefix) :] if f"{path}/".startswith(f"{prefix}/") else path
            scope = {**scope, "path": prefix + path, "root_path": prefix}
        if method == "HEAD" and path.startswith(("/health/", "/v2/health/")):
            scope = {**scope, "method": "GET"}  # the server leaves the body out
        headers = {
            name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]
        }
        request_id = headers.get("x-request-id", "")
        if not _REQUEST_ID.fullmatch(request_id):
            request_id = f"{random.getrandbits(64):016x}"
        logs.request_id.set(request_id)
        scope["app"], status, workspace = self.api, 0, ""
        prediction = _PREDICT.fullmatch(path) if method == "POST" else None
        ticket = admission.Ticket(self._budget, lambda: until_gone(Request(scope, receive)))
        caller.current.set(ticket)

        async def reply(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                ticket.release()  # a slow reader holds no room
                own = [
                    (b"x-request-id", request_id.encode()),
                    (b"x-content-type-options", b"nosniff"),
                ]
                given = message["headers"]
                message["headers"] = [*(_under(prefix, given) if prefix else given), *own]
            await send(message)

        try:
            workspace = await self._guard.admit(method, path or "/", headers)
            workspaces.current.set(workspace)
            body = self._limited(receive, path, headers.get("content-length", ""), ticket)
            if prediction:
                response = await answer(Request(scope, body), prediction[1])
                await response(scope, receive, reply)
            else:
                await self.api(scope, body, reply)
        except (Exception, asyncio.CancelledError) as error:  # only a shutdown cancels a request
            if not status:
                cause = error if isinstance(error, Exception) else _STOPPING
                await error_reply(Request(scope), cause)(scope, receive, reply)
        finally:
            ticket.close()
        if status >= 400 and ticket.held:  # a refusal's traceback keeps the input in a cycle
            ticket.loop.call_soon(gc.collect)

        seconds = time.perf_counter() - began
        route = _PREDICT_ROUTE if prediction else getattr(scope.get("route"), "path", "other")
        self._metrics.observe(method if method in _METHODS else "other", route, status, seconds)
        level = logging.DEBUG if status < 400 and path.endswith(_FREQUENT) else logging.INFO
        client, seconds = (scope.get("client") or [None])[0], round(seconds, 6)
        logs.log(
            "request",
            level,
            method=method,
            path=path,
            status=status,
            seconds=seconds,
            client=client,
            workspace=workspace or None,
        )

    def _limited(
        self, receive: Receive, path: str, declared: str, ticket: admission.Ticket
    ) -> Receive:
        """Refuses a body by its declared size, and else as soon as it has passed the limit."""
        upload = _UPLOAD.fullmatch(path)
        limits = self._upload_limits if upload else self._body_limits
        limit, setting, received = limits.upload_bytes, limits.bytes_setting, 0

        def check(size: int) -> None:
            if size > limit:
                cure = "Send less" if upload else "Send it in parts or upload it as a dataset"
                detail = (
                    f"The body is past the limit of {limit:,} bytes. {cure}, or raise {setting}."
                )
                raise TooLarge("too-large", detail)

        async def counting() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            check(received)
            return message

        check(int(declared) if declared.isdecimal() else 0)
        return counting if upload else _in_turn(counting, ticket)
