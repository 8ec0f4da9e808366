"""Large values in chunks, with a checksum. Each format carries its own version."""

import io
import itertools
import zlib
from typing import BinaryIO

import sqlalchemy as sa

from app.db.tables import blob_chunks, blobs
from app.errors import Failure, NotFound

_CHUNK_BYTES = 4 << 20


def write(connection: sa.Connection, blob_id: str, file: BinaryIO) -> None:
    connection.execute(blobs.insert().values(id=blob_id, size=0, crc32=0))
    file.seek(0)
    crc = 0
    for position, data in enumerate(iter(lambda: file.read(_CHUNK_BYTES), b"")):
        crc = zlib.crc32(data, crc)
        connection.execute(
            blob_chunks.insert(), {"blob_id": blob_id, "position": position, "data": data}
        )
    connection.execute(
        blobs.update().where(blobs.c.id == blob_id).values(size=file.tell(), crc32=crc)
    )


def read(connection: sa.Connection, blob_id: str) -> bytes:
    """A chunk a statement, so that no driver holds a second copy of the whole."""
    gone = NotFound("deleted", "This was deleted while it was being read.")
    head = connection.execute(blobs.select().where(blobs.c.id == blob_id)).first()
    if head is None:
        raise gone
    content = io.BytesIO()
    chunks = sa.select(blob_chunks.c.data).where(blob_chunks.c.blob_id == blob_id)
    for position in itertools.count():
        if content.tell() >= head.size:
            break
        data = connection.scalar(chunks.where(blob_chunks.c.position == position))
        if data is None:
            raise gone
        content.write(data)
    if zlib.crc32(content.getbuffer()) != head.crc32:
        detail = f"The stored bytes of {blob_id} fail their checksum. Restore them from a backup."
        raise Failure("damaged-storage", detail)
    return content.getvalue()


def delete(connection: sa.Connection, ids: sa.Select[str] | list[str]) -> int:
    """The datasets or models that the blobs hold go with them."""
    return connection.execute(blobs.delete().where(blobs.c.id.in_(ids))).rowcount
