"""Requests, and the one rule on which of them may be sent again."""

import json
import random
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from email.utils import parsedate_to_datetime
from itertools import count
from pathlib import Path
from typing import Any
from urllib.parse import quote

import httpx

from widemargin_client.common.notices import Json
from widemargin_client.errors import NotBetter, Problem, Unreachable

_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)
PASSING = (502, 503, 504)
_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 60.0  # seconds
_PAGE = 1000


def route(*parts: object) -> str:
    """A path in which no name can reach another route, as `..` or `a/b` would."""
    if "" in parts or any("/" in str(part) for part in parts):
        raise ValueError(f"A name or an id cannot be empty or have a slash: {parts!r}.")
    return "/v1/" + "/".join(quote(str(part), safe="@").replace(".", "%2E") for part in parts)


class Connection:
    def __init__(self, http: httpx.Client, retries: int, progress: bool | None) -> None:
        self.http, self.retries, self.progress = http, retries, progress

    def get(self, path: str, **params: Any) -> Any:
        return self.send("GET", path, safe=True, params=params)

    def items(self, path: str, **params: Any) -> Iterator[Any]:
        for offset in count(0, _PAGE):
            page = self.get(path, limit=_PAGE, offset=offset, **params)
            yield from page["items"]
            if offset + _PAGE >= page["total"]:
                return

    def submit(self, path: str, body: Json) -> Any:
        """All attempts share a key, so the service makes one job of them."""
        key = {"Idempotency-Key": str(uuid.uuid4())}
        return self.send("POST", path, safe=True, json=body, headers=key)

    def send(self, method: str, path: str, *, safe: bool, **request: Any) -> Any:
        """A request is `safe` if doing it twice is as good as once. Any other is sent again only
        if it surely was not done: it never left, or was turned away with 429."""
        attempt = 0
        while True:
            pause = min(_FIRST_PAUSE * 2**attempt, _LONGEST_PAUSE) * random.uniform(0.5, 1)
            spent = attempt >= self.retries
            try:
                reply = self._exchange(method, path, **request)
            except httpx.TransportError as error:
                repeatable = safe or isinstance(error, _NEVER_SENT)
                if spent or not repeatable:
                    doubt = "" if repeatable else " It may have been done, so it was not repeated."
                    place = f"{method} {path} at {self.http.base_url.netloc.decode()}"
                    raise Unreachable(f"{place} got no reply: {error!r}.{doubt}") from error
            else:
                if reply.is_success:
                    return None if "into" in request or not reply.content else reply.json()
                pause = max(pause, _retry_after(reply))
                repeatable = reply.status_code == 429 or (safe and reply.status_code in PASSING)
                if spent or not repeatable or pause > _LONGEST_PAUSE:
                    raise _problem(reply)
            time.sleep(pause)
            attempt += 1

    def _exchange(
        self, method: str, path: str, into: Path | None = None, **request: Any
    ) -> httpx.Response:
        """Files are opened here, so that each attempt streams them from their start."""
        with ExitStack() as stack:
            if isinstance(request.get("content"), Path):
                request["content"] = stack.enter_context(request["content"].open("rb"))
            if types := request.pop("types", None):  # in a form, as a URL has room for few
                options = json.dumps({"types": types}).encode()
                request["files"] = {"file": ("-", request.pop("content")), "options": options}
            reply = stack.enter_context(self.http.stream(method, path, **request))
            if into and reply.is_success:
                stack.enter_context(into.open("wb")).writelines(reply.iter_bytes())
            else:
                reply.read()
            return reply


def _retry_after(reply: httpx.Response) -> float:
    """The header has seconds, or a date."""
    wish: str = reply.headers.get("Retry-After", "0")
    if wish.isdecimal():
        return int(wish)
    with suppress(ValueError):
        return parsedate_to_datetime(wish).timestamp() - time.time()
    return 0


def _problem(reply: httpx.Response) -> Problem:
    if reply.headers.get("Content-Type", "").startswith("application/problem+json"):
        body = {"type": "http-error", "status": reply.status_code, "detail": ""} | reply.json()
        return (NotBetter if body["type"].endswith("/not-better") else Problem)(body)
    detail = f"{reply.status_code} {reply.reason_phrase}, not from widemargin: {reply.text[:200]!r}"
    return Problem({"type": "http-error", "status": reply.status_code, "detail": detail})
