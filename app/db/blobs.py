"""Large values in chunks, with a checksum. Each format carries its own version."""

import io
import itertools
import mmap
import tempfile
import zlib
from collections.abc import Iterator
from typing import BinaryIO

import sqlalchemy as sa

from app.db.tables import blob_chunks, blobs
from app.errors import Failure, NotFound

_CHUNK_BYTES = 4 << 20
_LARGE_BYTES = 64 << 20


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
    content = io.BytesIO()
    content.writelines(_chunks(connection, blob_id))
    return content.getvalue()


def mapped(connection: sa.Connection, blob_id: str) -> bytes | mmap.mmap:
    """A large blob comes by way of a temporary file, so that only what is used needs memory."""
    if (
        connection.scalar(sa.select(blobs.c.size).where(blobs.c.id == blob_id)) or 0
    ) < _LARGE_BYTES:
        return read(connection, blob_id)
    with tempfile.TemporaryFile(prefix="widemargin-") as file:
        file.writelines(_chunks(connection, blob_id))
        file.flush()
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def _chunks(connection: sa.Connection, blob_id: str) -> Iterator[bytes]:
    """A chunk a statement, so that no driver holds a second copy of the whole."""
    gone = NotFound("deleted", "This was deleted while it was being read.")
    head = connection.execute(blobs.select().where(blobs.c.id == blob_id)).first()
    if head is None:
        raise gone
    chunks, size, crc = sa.select(blob_chunks.c.data).where(blob_chunks.c.blob_id == blob_id), 0, 0
    for position in itertools.count():
        if size >= head.size:
            break
        data = connection.scalar(chunks.where(blob_chunks.c.position == position))
        if data is None:
            raise gone
        size, crc = size + len(data), zlib.crc32(data, crc)
        yield data
    if crc != head.crc32:
        detail = f"The stored bytes of {blob_id} fail their checksum. Restore them from a backup."
        raise Failure("damaged-storage", detail)


def delete(connection: sa.Connection, ids: sa.Select[str] | list[str]) -> int:
    """The datasets or models that the blobs hold go with them."""
    return connection.execute(blobs.delete().where(blobs.c.id.in_(ids))).rowcount
