"""Lines of numbers, and refusals that name their line."""

import codecs
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO

from widemargin.errors import InvalidInput
from widemargin.tables.names import counted, show

NUMBER = rb"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"

_NUMBER = re.compile(NUMBER)


@dataclass(frozen=True)
class Line:
    """A line, or what is left of it."""

    file: str
    number: int
    text: bytes

    @property
    def place(self) -> str:
        return f"Line {self.number} of the {self.file}"

    def fault(self, complaint: str, cure: str = "Save the file again.") -> InvalidInput:
        return InvalidInput("damaged-model", f"{self.place}: {complaint}. {cure}")

    def split(self, count: int) -> tuple[list[bytes], "Line"]:
        """The first words, and the rest."""
        words = self.text.split(None, count)
        return words[:count], Line(self.file, self.number, b"".join(words[count:]))

    def leading_numbers(self, count: int) -> tuple[list[float], "Line"]:
        words, rest = self.split(count)
        for word in words:
            if not (_NUMBER.fullmatch(word) and math.isfinite(float(word))):
                raise self.fault(f"{quote(word)} stands where a finite number belongs")
        if len(words) < count:
            raise self.fault(f"it has {len(words):,} of {counted(count, 'number')}")
        return list(map(float, words)), rest

    def numbers(self, count: int) -> list[float]:
        numbers, rest = self.leading_numbers(count)
        if rest.text:
            raise self.fault(f"it has more than the {counted(count, 'number')} that belong there")
        return numbers

    def integers(self, count: int, least: int = 0) -> list[int]:
        numbers = self.numbers(count)
        for number in numbers:
            if not (number.is_integer() and least <= number < 2**31):
                raise self.fault(f"{number:g} is not a whole number from {least} to {2**31 - 1}")
        return list(map(int, numbers))


def read_lines(source: BinaryIO, file: str) -> Iterator[Line]:
    """Those that are not blank. `file` is what messages call the source."""
    for number, text in enumerate(source, 1):
        line = Line(file, number, text.removeprefix(codecs.BOM_UTF8).strip())
        if line.text and not text.endswith(b"\n"):  # its last number may have lost digits
            raise line.fault(
                "it has no line break at its end, so the file looks cut short",
                "Send the whole file as binary (with curl, -F or --data-binary), or add the break.",
            )
        if line.text:
            yield line


def quote(word: bytes) -> str:
    return show(word[:100].decode(errors="replace"))


def spell(*numbers: float) -> str:
    """With the fewest digits that give each number back exactly."""
    return " ".join(repr(float(number)).removesuffix(".0") for number in numbers)
