"""The workbench: static pages that use the public API alone."""

from pathlib import Path
from typing import Any

from fastapi import FastAPI, Response
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

_FILES = Path(__file__).with_name("static")

_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "connect-src 'self'",
    "img-src 'self' blob:",  # a plot needs the API key, so it is fetched and shown as a blob
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",  # the browser itself refuses to parse text as markup
)
_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "Cache-Control": "no-cache",  # after an upgrade, old and new modules must not mix
}


class _Files(StaticFiles):
    def file_response(self, *arguments: Any, **options: Any) -> Response:
        response = super().file_response(*arguments, **options)
        response.headers.update(_HEADERS)
        return response


def add_workbench(api: FastAPI) -> None:
    api.mount("/static/workbench", _Files(directory=_FILES))

    @api.get("/", include_in_schema=False)
    async def workbench() -> FileResponse:
        return FileResponse(_FILES / "index.html", headers=_HEADERS)
