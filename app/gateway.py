"""What every request passes first: its id, access, the limit on its body, metrics and the log."""

import logging
import random
import re
import time

from fastapi import FastAPI, Request
from starlette.requests import ClientDisconnect
from starlette.types import Message, Receive, Scope, Send

from app import logs
from app.errors import TooLarge
from app.prediction.routes import answer
from app.web.replies import error_reply

_PREDICT = re.compile(r"/v1/models/([^/]+)/predict")
_PREDICT_ROUTE = "/v1/models/{ref}/predict"
_UPLOAD = re.compile(r"/v1/datasets|/v1/models/[^/]+/versions")
_REQUEST_ID = re.compile(r"[A-Za-z0-9._-]{1,64}")
_METHODS = ("GET", "HEAD", "POST", "PUT", "DELETE")
_FREQUENT = ("/predict", "/infer", "/invocations", "/live", "/ready", "/metrics")


class Gateway:
    def __init__(self, api: FastAPI) -> None:
        self.api, state = api, api.state
        self._guard, self._metrics = state.guard, state.metrics
        self._upload_limits, self._body_limits = state.limits, state.predictor.limits

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.api(scope, receive, send)
            return
        began, method, path = time.perf_counter(), scope["method"], scope["path"]
        headers = {
            name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]
        }
        request_id = headers.get("x-request-id", "")
        if not _REQUEST_ID.fullmatch(request_id):
            request_id = f"{random.getrandbits(64):016x}"
        logs.request_id.set(request_id)
        scope["app"], status = self.api, 0
        prediction = _PREDICT.fullmatch(path) if method == "POST" else None

        async def reply(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                own = [
                    (b"x-request-id", request_id.encode()),
                    (b"x-content-type-options", b"nosniff"),
                ]
                message["headers"] = [*message["headers"], *own]
            await send(message)

        try:
            await self._guard.admit(method, path, headers)
            receive = self._limited(receive, path, headers.get("content-length", ""))
            if prediction:
                response = await answer(Request(scope, receive), prediction[1])
                await response(scope, receive, reply)
            else:
                await self.api(scope, receive, reply)
        except ClientDisconnect:
            status = 499
        except Exception as error:
            if not status:
                await error_reply(Request(scope), error)(scope, receive, reply)

        seconds = time.perf_counter() - began
        route = _PREDICT_ROUTE if prediction else getattr(scope.get("route"), "path", "other")
        self._metrics.observe(method if method in _METHODS else "other", route, status, seconds)
        level = logging.DEBUG if status < 400 and path.endswith(_FREQUENT) else logging.INFO
        logs.log(
            "request", level, method=method, path=path, status=status, seconds=round(seconds, 6)
        )

    def _limited(self, receive: Receive, path: str, declared: str) -> Receive:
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
        return counting
