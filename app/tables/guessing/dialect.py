"""How a file is written: its format, encoding, delimiter and quotes."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import TextIO

import chardet
import polars as pl

from app.errors import InvalidInput
from app.tables.expected import Expected
from app.tables.formats import FORMATS
from app.tables.formats.grid import SAMPLE_ROWS
from app.tables.formats.source import BLOCK, Source, filled_lines, go_to, next_block
from app.tables.formats.unpacking import first_bytes, refuse_long_lines
from app.tables.limits import LONGEST
from app.tables.names import counted, match_names, position_of, show
from app.tables.notation import is_number

_UNICODE = ["utf-8", "utf-8-sig", "utf-16"]
_ENCODINGS = ["ascii", *_UNICODE, "cp1252", "cp1251", "gb18030", "big5hkscs", "cp932", "cp949"]
# A Western table has too few letters to tell by. The detector took one in ten for Cyrillic or Asian
# text, with a confidence of up to 0.03, where a Chinese header alone gets 0.09.
_CONFIDENT = 0.05
_NOT_TABLES = {
    r"\xd0\xcf\x11\xe0": "an old or encrypted Excel workbook",
    "```": "wrapped in a Markdown fence, whose lines must be removed",
    r"%PDF|<\?xml|<!DOCTYPE|<html": "not a table in a known format",
}
_DELIMITERS = "\t;,| "  # in a tie the earlier wins: commas are often inside values, spaces more so
_TWO_INTEGERS = re.compile(r"(?:-?[0-9]++,[0-9]++\s*+)++")
_SPACED_NUMBERS = re.compile(r"(?:^|\t)(?: *+[-+]?[0-9.]++){2,}+ *+(?=\t|$)")
_ODD_QUOTE = re.compile(r'(?m)(?:^|\t) *+"(?!(?:[^"\n]|"")*+" *+(?:\t|$))')
_LIBSVM_ROW = re.compile(r"([^\s:;]+\s+)?(qid:\S+\s+)?-?\d+:[^\s:,;]*(\s+\S+:|\s*$)")
_NO_TIME = re.compile(r"(?<!\S)(?!\d\d?:[0-5]\d(?!\S))\d+:[-+.\deE]+(?!\S)")
_MOST_TITLES = 10
_NAMES = re.compile(r'(?:"?[A-Za-z_][A-Za-z0-9_.-]{0,30}"?[,;|\t]?){1,30}+\n')
_NO_DELIMITER = "\x1f"
_DOUBLED_QUOTE = re.compile(r'(?m)(?:^|\t)"[^"\n]*+(?:""[^"\n]*+)++"(?:\t|$)')


def settle(path: Path, source: Source) -> str:
    """Fill in `source.found` with what the format needs, and return the start of the text."""
    options, found, start = source.options, source.found, first_bytes(path, BLOCK)
    magic = start[:16].decode("latin-1")
    found["format"] = options.format or _by_signature(magic)
    if found["format"] in ("parquet", "xlsx"):
        return ""
    _refuse_if(magic, _NOT_TABLES)
    found["encoding"] = options.encoding or _encoding(start, source)
    with source.text(path) as text:
        head = text.read(1 << 16)
        _refuse_if(
            head,
            {r"[^\0]*\0": "binary, or text with NUL bytes (for UTF-16, set `encoding=utf-16-le`)"}
            | _NOT_TABLES,
        )
        found["format"] = options.format or _by_signature(head) or _by_lines(head, source)
        if found["format"] == "json" and not options.format and _has_json_lines(text):
            found["format"] = "jsonl"
        if found["format"] != "json":
            refuse_long_lines(text)
        if found["format"] in ("csv", "libsvm") and _is_plain_lines(head, source):
            found |= {
                "format": "csv",
                "delimiter": _NO_DELIMITER,
                "quotes": bool(options.quotes),
                "header": False,
            }
            if options.header is None:
                source.notes.add(
                    "header-guessed",
                    "Each line was read as a text. If the first is a header, set `header`.",
                )
        elif found["format"] == "libsvm":
            found["skip_rows"] = _libsvm_titles(head, source)
        elif found["format"] == "csv":
            go_to(text, (options.skip_rows or 0) + 1)
            found["delimiter"] = options.delimiter or _delimiter(next_block(text, 1 << 18), source)
            found["quotes"] = (
                _quotes_wrap(text, source) if options.quotes is None else options.quotes
            )
    return head


def _by_signature(start: str) -> str | None:
    signed = ((name, each.SIGNATURE) for name, each in FORMATS.items() if each.SIGNATURE)
    return next((name for name, signature in signed if re.match(signature, start)), None)


def _refuse_if(start: str, kinds: dict[str, str]) -> None:
    for pattern, what in kinds.items():
        if re.match(pattern, start):
            raise InvalidInput(
                "unknown-format",
                f"The file is {what}. Send CSV or other delimited text, LIBSVM, ARFF, Parquet, "
                "xlsx or JSON.",
            )


def _encoding(start: bytes, source: Source) -> str:
    telling = b"".join(line for line in start.splitlines(True) if not line.isascii())
    found = chardet.detect(
        telling, max_bytes=BLOCK, include_encodings=_ENCODINGS, compat_names=False
    )
    name = found["encoding"] or "ascii"
    if name in ("ascii", *_UNICODE):
        return name if name == "utf-16" else "utf-8"
    name = name if found["confidence"] > _CONFIDENT else "cp1252"
    detail = f"The file was read as {name}. If its letters look wrong, set `encoding`."
    source.notes.add("encoding-guessed", detail)
    return name


def _has_json_lines(text: TextIO) -> bool:
    """JSON Lines has a whole value on its first line, and another line after it."""
    text.seek(0)
    lines = list(islice((line for _, line in filled_lines(text)), 2))
    if len(lines) < 2 or len(lines[0]) > LONGEST:  # which is then cut short
        return False
    return lines[0].rstrip()[-1] in "]}" and lines[1].lstrip()[0] not in ",]}"


def _by_lines(head: str, source: Source) -> str:
    options, expected = source.options, source.expected
    lines = [line.partition("#")[0].strip() for line in head.split("\n", 1000)[:1000]]
    telling = [line for line in lines[options.skip_rows or 0 :] if re.search(r"[\s:,;]", line)]
    if telling:
        rows = [line for line in telling if _LIBSVM_ROW.match(line)]
        # Under a line with no features, these may be times of day under a header.
        starts_well = ":" in telling[0] or any(map(_NO_TIME.search, rows))
        sparse = starts_well and 2 * len(rows) >= len(telling)
    else:  # labels alone: rows whose features are all 0
        sparse = bool(options.n_features or (expected and (expected.n_features or 0) > 1))
    return "libsvm" if sparse and not options.delimiter else "csv"


def _libsvm_titles(head: str, source: Source) -> int:
    """Lines of words above the first row."""
    if source.options.skip_rows is not None:
        return source.options.skip_rows
    titles = []
    for line in head.split("\n")[:_MOST_TITLES]:
        line = line.partition("#")[0].strip()
        if line and (_LIBSVM_ROW.match(line) or not re.match(r"[^\W\d][^\s:]*:?\s", line)):
            break
        titles.append(line)
    return warn_of_titles(len(titles), titles, source) if any(titles) else 0


def warn_of_titles(lines: int, texts: Iterable[str], source: Source) -> int:
    source.notes.add(
        "title-skipped",
        f"Skipped {counted(lines, 'line')} above the table, starting with "
        f"{show(next(filter(None, texts)))}. `skip_rows` sets how many.",
    )
    return lines


def usual_width(rows: Iterable[Sequence[str]]) -> tuple[int, int]:
    """The commonest number of cells, and how many rows have it. In a tie the earlier wins,
    unless it is a lone cell, which may be a title."""
    widths = Counter(map(len, rows))
    return max(widths.items(), key=lambda item: (item[1], item[0] > 1), default=(0, 0))


def _delimiter(head: str, source: Source) -> str:
    if declared := re.match(r"sep=([\t;,|])\n", head):
        return declared[1]
    if (expected := source.expected) and len(expected.used) == 1:
        if _is_lone_column(head, expected):
            return "\t"  # its values may hold commas and spaces
        if _TWO_INTEGERS.fullmatch(head):
            source.notes.add(
                "decimal-guessed",
                f"{show(head.split()[0])} was read as two columns. If it is one number, set "
                "`delimiter=semicolon`. If it is two, `delimiter=comma` says so.",
            )
    # Quotes are taken out here, so that a broken one is reported with the right delimiter.
    lines = re.sub(r'"[^"]*"', "q", head[:BLOCK]).replace('"', "").split("\n", SAMPLE_ROWS)
    lines, scores = lines[:-1] or lines, {",": 0.0}
    for delimiter in _DELIMITERS:
        split = (line.split(None if delimiter == " " else delimiter) for line in lines)
        rows = [cells for cells in split if "".join(cells).strip()]
        width, count = usual_width(rows)
        if width > 1:
            # Decimal commas can be more regular than the lines with a title.
            trust = (
                _trust_in_spaces(lines, rows, scores)
                if delimiter == " "
                else 1 - (delimiter == ",") / 10
            )
            scores[delimiter] = trust * count / len(rows)
    return max(scores, key=lambda delimiter: scores[delimiter])


def _is_lone_column(head: str, expected: Expected) -> bool | None:
    """Whether the model's one column stands alone under its name. None if that is in no header."""
    for line in head.replace('"', "").split("\n", _MOST_TITLES)[:_MOST_TITLES]:
        if match_names(expected.used, cells := re.split(r"[\t;,|]", line)):
            return len(cells) == 1
    return None


def _is_plain_lines(head: str, source: Source) -> bool:
    """A text on each line, for a model of one named text. A first line of bare names is a
    header."""
    options, expected = source.options, source.expected
    if (
        not expected
        or [*expected.types.values()] != ["text"]
        or position_of(expected.used[0]) is not None
    ):
        return False
    if options.delimiter or options.header or options.format not in (None, "csv"):
        return False
    return options.header is False or (
        _is_lone_column(head, expected) is None and not _NAMES.match(head)
    )


def _trust_in_spaces(lines: list[str], rows: list[list[str]], rivals: dict[str, float]) -> float:
    cells, best = [cell for row in rows for cell in row], max(rivals.values())
    if len(rows[0]) == 1 and not any(map(is_number, cells)):
        return 0  # phrases under a name
    if best == rivals.get("\t"):  # spaces between numbers, and a tab before a name
        spaced = (found for line in lines if (found := _SPACED_NUMBERS.search(line)))
        if 2 * sum(not is_number(found[0]) for found in spaced) >= len(rows):
            return 1.01
    decimal_commas = all(is_number(cell) and cell[-1] != "," for cell in cells if "," in cell)
    return 1.01 * (best < 0.5 or (decimal_commas and best == rivals[","]))


def _quotes_wrap(text: TextIO, source: Source) -> bool:
    """Between tabs, a quote that does not end its value on its line is often just a character.

    It is taken to be one if, from there on, each line has the same number of tabs.
    """
    tabs, odd = set[int](), None
    text.seek(0)
    while source.found["delimiter"] == "\t" and len(tabs) < 2 and (block := next_block(text)):
        if '""' in block and _DOUBLED_QUOTE.search(block):  # only a writer that wraps doubles them
            return True
        if odd is None and '"' in block and (odd := _ODD_QUOTE.search(block)):
            block = block[block.rfind("\n", 0, odd.end()) + 1 :]
        if odd and not block.isspace():
            lines = pl.Series([block]).str.split("\n").explode()
            tabs.update(
                lines.filter(lines.str.strip_chars() != "").str.count_matches("\t").unique()
            )
    if odd is None or len(tabs) > 1 or tabs == {0}:
        return True
    detail = "Quotes were read as ordinary characters. If they wrap values, set `quotes=true`."
    source.notes.add("quotes-guessed", detail)
    return False
