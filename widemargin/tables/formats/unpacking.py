"""From the uploaded bytes to plain bytes."""

import re
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, TextIO

import polars as pl
from xopen import xopen

from widemargin.caller import stop_if_gone
from widemargin.errors import Abandoned, InvalidInput, Refusal
from widemargin.tables.formats.source import BLOCK, Source, next_block
from widemargin.tables.limits import LONGEST, Limits, too_long
from widemargin.tables.names import listing

ZIP = b"PK\x03\x04"
CLUTTER = re.compile(r"/$|^__MACOSX/|\.DS_Store$")  # in a zip, beside the files that were packed
AS_BINARY = "Save it again, and send it as binary (with curl, --data-binary or -F)."

_CODECS = {"gzip": "gzip", "bz2": "bz2", "lzma": "xz", "zstd": "zstd"}  # by the reader's module


@contextmanager
def refusing_damage(kind: str) -> Iterator[None]:
    """Decoders raise errors of many families on damaged bytes."""
    try:
        yield
    except (Refusal, Abandoned, MemoryError):
        raise
    except RuntimeError as error:  # a zip with a password, or packed by a rare method
        detail = f"The file cannot be read as {kind}: {str(error)[:200]}. Pack it the usual way."
        raise InvalidInput("unreadable-file", detail) from error
    except Exception as error:
        if isinstance(error, OSError) and error.errno not in (None, 22):
            raise  # the disk's fault; 22 is a seek to a damaged offset
        raise damaged(kind, str(error)) from error


def damaged(kind: str, cause: str) -> InvalidInput:
    detail = f"The file cannot be read as {kind}: it is damaged or cut short ({cause[:200]})."
    return InvalidInput("damaged-file", f"{detail} {AS_BINARY}")


def first_bytes(path: Path, count: int) -> bytes:
    with path.open("rb") as file:
        return file.read(count)


def chunks(source: IO[bytes], limits: Limits, before: int = 0) -> Iterator[bytes]:
    """The stream's content, counted as it comes rather than by the size that it declares."""
    while chunk := source.read(BLOCK):
        stop_if_gone()
        before += len(chunk)
        limits.check_bytes(before)
        yield chunk


@contextmanager
def unpacked(path: Path, source: Source) -> Iterator[Path]:
    """The file itself, or a temporary one with what it compresses."""
    source.limits.check_bytes(path.stat().st_size)
    with ExitStack() as scratch:
        for _ in range(2):  # such as a zip that holds a .csv.gz
            with ExitStack() as opened, refusing_damage("an archive"):
                packed = _open_packed(path, opened)
                if packed is None:
                    break
                source.found.setdefault("compression", packed[0])
                path = Path(scratch.enter_context(tempfile.TemporaryDirectory())) / "unpacked"
                with path.open("wb") as plain:
                    plain.writelines(chunks(packed[1], source.limits))
        yield path


def _open_packed(path: Path, opened: ExitStack) -> tuple[str, IO[bytes]] | None:
    if first_bytes(path, len(ZIP)) != ZIP:
        file = opened.enter_context(xopen(opened.enter_context(path.open("rb")), "rb", threads=0))
        module = type(getattr(file, "raw", file)).__module__
        return next(((name, file) for key, name in _CODECS.items() if key in module), None)
    archive = opened.enter_context(zipfile.ZipFile(path))
    names = [name for name in archive.namelist() if not CLUTTER.search(name)]
    if "xl/workbook.xml" in names:
        return None
    if len(names) != 1:
        raise InvalidInput(
            "unknown-format",
            f"The zip archive holds {len(names)} files ({listing(names)}) and is no xlsx "
            "workbook. Send the one file with the table.",
        )
    return "zip", opened.enter_context(archive.open(names[0]))


def refuse_long_lines(text: TextIO) -> None:
    text.seek(0)
    before = length = 0  # characters before the line that is open, and in it
    while block := text.read(BLOCK):
        stop_if_gone()
        if length + (len(block) if (end := block.find("\n")) < 0 else end) > LONGEST:
            text.seek(0)
            parts = (text.read(min(BLOCK, before - at)) for at in range(0, before, BLOCK))
            line = 1 + sum(part.count("\n") for part in parts)
            raise too_long(f"Line {line}")
        if end >= 0:
            before, length = before + length + block.rfind("\n") + 1, -block.rfind("\n") - 1
        length += len(block)
    text.seek(0)


def count_lines(
    text: TextIO, start: str, spare: int, limits: Limits, *, quotes: bool = False
) -> tuple[int, int]:
    """The lines and the characters. A file whose lines prove it past the limit is refused unparsed.

    A line that matches `start` is a row, but for `spare` of them. After a quote nothing is sure,
    if `quotes` may hold line breaks.
    """
    text.seek(0)
    lines, size, rows = 1, 0, -spare
    while block := text.read(BLOCK):
        lines, size = lines + block.count("\n"), size + len(block)
    text.seek(0)
    while lines > limits.rows and (block := next_block(text)) and not (quotes and '"' in block):
        if not block.isspace():
            rows += pl.Series([block]).str.count_matches(f"(?m)^{start}").item()
        limits.check_rows(rows)
    text.seek(0)
    return lines, size
