"""The text that `svm-scale -s` writes:

    y               This section is optional.
    lower upper
    min max
    x
    lower upper
    index min max   For each feature that is not constant. Any other is scaled to 0.

A value, written or an implied 0, becomes lower + (upper - lower) (value - min) / (max - min).
"""

from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np

from solver.arrays import Floats, Ints
from solver.scaling import Scaler
from widemargin.exchange.libsvm.lines import Line, quote, read_lines, spell
from widemargin.tables import Limits


@dataclass(frozen=True)
class Section:
    lower: float
    upper: float
    mins: Floats
    maxes: Floats

    @property
    def scaler(self) -> Scaler:
        scale = (self.maxes - self.mins) / (self.upper - self.lower)
        return Scaler(self.mins - self.lower * scale, scale)


@dataclass(frozen=True)
class RangeFile:
    """`indices` are those of the features in `x`, rising."""

    indices: Ints
    x: Section
    y: Section | None = None


def write_range(indices: Ints, x: Section) -> bytes:
    features = map(spell, indices, x.mins, x.maxes)
    return "\n".join(["x", spell(x.lower, x.upper), *features, ""]).encode()


def read_range(source: BinaryIO, limits: Limits) -> RangeFile:
    lines = read_lines(source, "range file")
    line, y = _after(Line("range file", 1, b""), lines), None
    if line.text == b"y":
        bounds = _interval(line := _after(line, lines))
        low, high = _interval(line := _after(line, lines))
        y, line = Section(*bounds, np.array([low]), np.array([high])), _after(line, lines)
    if line.text != b"x":
        cure = "Send the file that `svm-scale -s` saved."
        raise line.fault(f"{quote(line.text)} stands where the line `x` belongs", cure)
    bounds = _interval(line := _after(line, lines))

    features, last = array("d"), 0.0
    for line in lines:
        index, low, high = line.numbers(3)
        if not (index.is_integer() and last < index < 2**31):
            raise line.fault("the indices must be whole numbers that rise from 1")
        if low > high:
            raise line.fault("the minimum is above the maximum")
        limits.check_features(int(last := index), line.place)
        if low < high:
            features.extend((index, low, high))
    if not features:
        raise line.fault("the file ends with no feature that varies")
    indices, mins, maxes = np.array(features).reshape(-1, 3).T
    return RangeFile(indices.astype(np.int64), Section(*bounds, mins, maxes), y)


def _after(line: Line, lines: Iterator[Line]) -> Line:
    if (following := next(lines, None)) is None:
        raise line.fault("the file ends too soon", "Send the whole file.")
    return following


def _interval(line: Line) -> tuple[float, float]:
    low, high = line.numbers(2)
    if low >= high:
        raise line.fault("the first number must be below the second")
    return low, high
