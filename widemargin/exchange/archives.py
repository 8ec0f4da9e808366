"""From an upload to the files in it: itself, what it compresses, or the members of a zip."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from widemargin.errors import InvalidInput
from widemargin.tables import Limits, ReadOptions, Source
from widemargin.tables.formats.unpacking import (
    CLUTTER,
    ZIP,
    chunks,
    first_bytes,
    refusing_damage,
    unpacked,
)

_LISTED_MEMBER = b"PK\x01\x02"
_MOST_LISTED = 100
# Python unpacks the other methods with no bound on the memory that one read takes.
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)


@contextmanager
def contents(path: Path, limits: Limits) -> Iterator[list[Path]]:
    """Members are written beside the upload, under names of our own."""
    if first_bytes(path, len(ZIP)) != ZIP:
        with unpacked(path, Source(ReadOptions(), limits)) as plain:
            yield [plain]
        return
    with path.open("rb") as file:  # opening an archive makes an object of every member
        if sum(chunk.count(_LISTED_MEMBER) for chunk in chunks(file, limits)) > _MOST_LISTED:
            raise wrong_members()
    with refusing_damage("a zip archive"), zipfile.ZipFile(path) as archive:
        members = [each for each in archive.infolist() if not CLUTTER.search(each.filename)]
        if len(members) not in (1, 2) or any(m.compress_type not in _METHODS for m in members):
            raise wrong_members()
        # No member yields more than it declares.
        limits.check_bytes(sum(member.file_size for member in members))
        paths = [path.with_suffix(f".{number}") for number in range(len(members))]
        for member, target in zip(members, paths, strict=True):
            with archive.open(member) as source, target.open("wb") as file:
                file.writelines(chunks(source, limits))
    yield paths


def wrong_members() -> InvalidInput:
    return InvalidInput(
        "unknown-format",
        "This is not one model with at most one range file. Send them as `file` and "
        "`range`, or in a zip archive with nothing else, packed by the usual method (deflate).",
    )
