"""A body as other services' clients send it: perhaps compressed."""

import zlib
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from fastapi import Request
from pydantic import BaseModel

from widemargin.errors import InvalidInput
from widemargin.tables import Limits
from widemargin.tables.formats.json_text import PIECE_BYTES
from widemargin.tables.names import show


@dataclass(frozen=True)
class Body:
    sent: bytes
    encoding: str = "identity"

    @property
    def size(self) -> int:
        """In bytes of /predict's JSON that take as long. Even a small archive may hold a lot."""
        return 4 * len(self.sent) + (0 if self.encoding == "identity" else PIECE_BYTES)

    def unpacked(self, limits: Limits) -> bytes:
        if self.encoding == "identity":
            return self.sent
        if self.encoding not in ("gzip", "deflate"):
            detail = f"Content-Encoding: {show(self.encoding)} is not known. Use gzip or deflate."
            raise InvalidInput("unknown-encoding", detail)
        stream = zlib.decompressobj(zlib.MAX_WBITS | 32)  # with the header of either
        with suppress(zlib.error):
            plain = stream.decompress(self.sent, limits.upload_bytes + 1)
            limits.check_bytes(len(plain))
            if stream.eof and not stream.unused_data:
                return plain
        raise InvalidInput(
            "damaged-body",
            f"The body is not one whole {self.encoding} stream. Compress it again, or leave out "
            "Content-Encoding.",
        )


async def receive(request: Request) -> Body:
    encoding = request.headers.get("content-encoding", "").lower()
    return Body(await request.body(), encoding or "identity")


def own_body(schema: type[BaseModel], example: object, other: dict[str, Any]) -> dict[str, Any]:
    """OpenAPI for a body that FastAPI does not see, so that its parts are written in place."""
    whole = schema.model_json_schema()
    parts = whole.pop("$defs")

    def in_place(node: Any) -> Any:
        if isinstance(node, dict) and "$ref" in node:
            return in_place(parts[node["$ref"].rpartition("/")[2]])
        if isinstance(node, dict):
            return {key: in_place(value) for key, value in node.items()}
        return list(map(in_place, node)) if isinstance(node, list) else node

    content = {"application/json": {"schema": in_place(whole), "example": example}, **other}
    return {"requestBody": {"required": True, "content": content}}
