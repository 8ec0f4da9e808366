"""Decides whether a request may pass, from keys held in memory."""

import asyncio
import base64
import ipaddress
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any, get_args

import sqlalchemy as sa

from app.access import keys
from app.db import workspaces
from widemargin.errors import Forbidden, Unauthenticated

_SCOPES = get_args(keys.Scope)
_PUBLIC = re.compile(
    r"/|/docs|/openapi\.json|/health/(live|ready)|/static/.*|/v2/health/(live|ready)"
)
_PREDICTS = re.compile(
    r"/v2(/.*)?|/v1/models/[^/]+/predict|(/v1/models/[^/]+)?/(invocations|ping|health|version)"
)
_READS_BY_POST = re.compile(
    r"/v1/(kernels/check|jobs/check|comparisons)|/v1/models/[^/]+/(evaluate|explain|drift|to-label)"
)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def scope_needed(method: str, path: str) -> keys.Scope | None:
    reads = method in ("GET", "HEAD")
    if reads and _PUBLIC.fullmatch(path):
        return None
    if _PREDICTS.fullmatch(path):
        return "predict"
    return "read" if reads or _READS_BY_POST.fullmatch(path) else "write"


class Guard:
    def __init__(self, database: sa.Engine) -> None:
        self._database = database
        self._refreshing = asyncio.Lock()
        self.refresh()

    def refresh(self) -> None:
        with self._database.connect() as connection:
            rows = keys.listing(connection)
        self._keys = {row.digest: row for row in rows if row.revoked_at is None}
        self.is_open = not rows  # revoking the last key does not open the service again

    async def admit(self, method: str, path: str, headers: Mapping[str, str]) -> str:
        """The request's workspace. That of a public route has no name, and nothing in it."""
        if self.is_open:
            _refuse_strangers(headers.get("host", ""), headers.get("origin"))
            return workspaces.DEFAULT
        if not (needed := scope_needed(method, path)):
            return ""
        key = await self._stored(_key_in(headers.get("authorization", ""), needed))
        if _SCOPES.index(key.scope) < _SCOPES.index(needed):
            detail = f"This key has the scope `{key.scope}`, and the request needs `{needed}`."
            raise Forbidden("insufficient-scope", detail)
        return str(key.workspace)

    async def _stored(self, key: str | None) -> Any:
        digest = None if key is None else keys.digest(key)
        if digest and digest not in self._keys:  # it may have been made a moment ago
            async with self._refreshing:
                await asyncio.to_thread(self.refresh)
        if row := self._keys.get(digest or ""):
            return row
        fault = "is unknown or revoked" if digest else "is missing"
        raise Unauthenticated(
            "invalid-key", f"The API key {fault}. Send `Authorization: Bearer KEY`."
        )


def _key_in(authorization: str, needed: keys.Scope) -> str | None:
    """MLflow's client sets no headers, so its key is the password in its URL.

    That serves only to predict, because a browser may repeat a password for another site's page.
    """
    scheme, _, credentials = authorization.partition(" ")
    if scheme.lower() == "basic" and needed == "predict":
        with suppress(ValueError):
            return base64.b64decode(credentials).decode("latin-1").partition(":")[2]
    return credentials.strip() if scheme.lower() == "bearer" else None


@lru_cache(maxsize=16)
def _refuse_strangers(host: str, origin: str | None) -> None:
    """Without keys, a web page must not reach the service through its visitor's browser."""
    cure = "Without API keys only this machine is served. Create one with `widemargin keys create`."
    if not is_loopback(re.sub(r":[0-9]*$", "", host)):
        raise Forbidden("foreign-host", f"The Host {host[:100]!r} is not loopback. {cure}")
    if origin is not None and origin.partition("://")[2] != host:
        raise Forbidden("foreign-origin", f"The Origin {origin[:100]!r} is another site. {cure}")
