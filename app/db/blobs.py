"""Large values in chunks, with a checksum. Each format carries its own version."""

import hashlib
import io
import mmap
import tempfile
import zlib
from collections.abc import Iterator
from typing import Any, BinaryIO, TypeVar

import numpy as np
import sqlalchemy as sa

from app.db import vacuum
from app.db.tables import blob_chunks, blobs
from widemargin.errors import Failure, NotFound

T = TypeVar("T")

_CHUNK_BYTES = 4 << 20  # part of the stored format
_LARGE_BYTES = 64 << 20
_HELD_CHUNKS = 4  # a column's codes and its levels lie far apart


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
    content.writelines(chunks(connection, blob_id))
    return content.getvalue()


def mapped(connection: sa.Connection, blob_id: str) -> memoryview:
    """A large blob comes by way of a temporary file, so that only what is used needs memory."""
    if (count := _head(connection, blob_id).size) < _LARGE_BYTES:
        content = np.empty(count, np.uint8).data  # NumPy asks for huge pages, which fill sooner
        for position, chunk in enumerate(chunks(connection, blob_id)):
            content[position * _CHUNK_BYTES : (position + 1) * _CHUNK_BYTES] = chunk
        return content.toreadonly()
    with tempfile.TemporaryFile(prefix="widemargin-") as file:
        file.writelines(chunks(connection, blob_id))
        file.flush()
        return memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))


class RangeReader:
    """Reads parts of a blob, and holds a few chunks. Only a whole blob has a checksum."""

    def __init__(self, database: sa.Engine, blob_id: str) -> None:
        self._database, self._id, self._held = database, blob_id, dict[int, bytes]()
        with database.connect() as connection:
            self.size = int(_head(connection, blob_id).size)

    def read(self, start: int, stop: int) -> bytes:
        pieces = []
        while start < min(stop, self.size):
            position, offset = divmod(start, _CHUNK_BYTES)
            if (chunk := self._held.pop(position, None)) is None:
                with self._database.connect() as connection:
                    chunk = _chunk(connection, self._id, position)
            self._held = dict([*self._held.items(), (position, chunk)][-_HELD_CHUNKS:])
            pieces.append(chunk[offset : offset + stop - start])
            start = (position + 1) * _CHUNK_BYTES
        return b"".join(pieces)


def sha256(connection: sa.Connection, blob_id: str) -> str:
    digest = hashlib.sha256()
    for chunk in chunks(connection, blob_id):
        digest.update(chunk)
    return digest.hexdigest()


def chunks(connection: sa.Connection, blob_id: str) -> Iterator[bytes]:
    """A chunk a statement, so that no driver holds a second copy of the whole."""
    head, crc = _head(connection, blob_id), 0
    for position in range(-(-head.size // _CHUNK_BYTES)):
        data = _chunk(connection, blob_id, position)
        if len(data) != min(_CHUNK_BYTES, head.size - position * _CHUNK_BYTES):
            crc = -1
            break
        crc = zlib.crc32(data, crc)
        yield data
    if crc != head.crc32:
        detail = f"The stored bytes of {blob_id} fail their checksum. Restore them from a backup."
        raise Failure("damaged-storage", detail)


def size(connection: sa.Connection, blob_id: str) -> int | None:
    found: int | None = connection.scalar(sa.select(blobs.c.size).where(blobs.c.id == blob_id))
    return found


def _head(connection: sa.Connection, blob_id: str) -> Any:
    return _still_there(connection.execute(blobs.select().where(blobs.c.id == blob_id)).first())


def _chunk(connection: sa.Connection, blob_id: str, position: int) -> bytes:
    own = (blob_chunks.c.blob_id == blob_id) & (blob_chunks.c.position == position)
    query = sa.select(blob_chunks.c.data).where(own).execution_options(binary=True)
    return bytes(_still_there(connection.scalar(query)))


def _still_there(found: T | None) -> T:
    if found is None:
        raise NotFound("deleted", "This was deleted while it was being read.")
    return found


def delete(
    connection: sa.Connection, ids: sa.Select[str] | list[str], *, erase: bool = True
) -> int:
    """The datasets or models that the blobs hold go with them. Without `erase`, copies may stay in
    SQLite's log until the next deletion."""
    count = connection.execute(blobs.delete().where(blobs.c.id.in_(ids))).rowcount
    if count and erase:
        vacuum.erase_after_commit(connection)
    return count
