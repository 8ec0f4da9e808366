"""The text that svm-train writes: a header, the word SV, and a line for each support vector."""

import re
from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO, cast

import numpy as np
from scipy import sparse

from solver import Kernel
from solver.arrays import Floats, Ints, Rows
from solver.settings import MAX_DEGREE, KernelName, Task
from widemargin.errors import InvalidInput
from widemargin.exchange.libsvm.lines import NUMBER, Line, quote, read_lines, spell
from widemargin.model.schemas import DENSITY_MARKS, SvmType
from widemargin.tables import Limits

TASKS: dict[str, Task] = {
    "c_svc": "classification",
    "nu_svc": "classification",
    "one_class": "novelty",
    "epsilon_svr": "regression",
    "nu_svr": "regression",
}
# Each kernel's name in the file, and its parameters.
KERNELS: dict[KernelName, tuple[str, tuple[str, ...]]] = {
    "linear": ("linear", ()),
    "poly": ("polynomial", ("degree", "gamma", "coef0")),
    "rbf": ("rbf", ("gamma",)),
    "sigmoid": ("sigmoid", ("gamma", "coef0")),
    "precomputed": ("precomputed", ()),
}
_KEYS = {"svm_type", "kernel_type", "degree", "gamma", "coef0", "nr_class", "total_sv", "rho"}
_TASK_KEYS = {
    "classification": {"label", "nr_sv", "probA", "probB"},
    "regression": {"probA"},
    "novelty": {"prob_density_marks"},
}
_NOT_A_FEATURE = re.compile(rb"(?<!\S)(?!\d{1,10}:%b(?!\S))\S+" % NUMBER)


@dataclass(frozen=True)
class ModelFile:
    """decision = Σ coefficient × K(vector, x) - rho, and above 0 votes for a pair's first label.

    labels, counts  Of the classes, whose vectors follow each other in this order.
    rho             One for each pair of `labels`: (0, 1), (0, 2), ..., (1, 2), ...
    probabilities   The header's probA, probB and prob_density_marks, where it has them.
    coefficients    Sparse (vector, other class), which skips the vector's own class.
    vectors         Sparse (vector, index as written).
    """

    svm_type: SvmType
    kernel: Kernel
    labels: list[int]
    counts: list[int]
    rho: Floats
    probabilities: dict[str, Floats]
    coefficients: Rows
    vectors: Rows

    def sides(self) -> tuple[Ints, Ints]:
        """For each coefficient, the places in `labels` of its vector's class and of the other."""
        entries = self.coefficients.tocoo()
        counts = self.counts or [entries.shape[0]]
        own = np.repeat(range(len(counts)), counts)[entries.row]
        return own, entries.col + (entries.col >= own)


def write_model(file: ModelFile) -> bytes:
    name, parameters = KERNELS[file.kernel.name]
    header = {"svm_type": file.svm_type, "kernel_type": name}
    header |= {key: spell(getattr(file.kernel, key)) for key in parameters}
    header |= {
        "nr_class": str(len(file.labels) or 2),
        "total_sv": str(file.vectors.shape[0]),
        "rho": spell(*file.rho),
        "label": spell(*file.labels),
        **{key: spell(*numbers) for key, numbers in file.probabilities.items()},
        "nr_sv": spell(*file.counts),
    }
    lines = [f"{key} {value}\n" for key, value in header.items() if value] + ["SV\n"]
    for own, features in zip(_rows(file.coefficients), _rows(file.vectors), strict=True):
        words = ["0"] * file.coefficients.shape[1]
        for column, value in own:
            words[column] = spell(value)
        words += [f"{index}:{spell(value)}" for index, value in features]
        lines.append(" ".join(words) + "\n")
    return "".join(lines).encode()


def _rows(matrix: Rows) -> Iterator[Iterator[tuple[int, float]]]:
    matrix = matrix.sorted_indices()
    for part in map(slice, matrix.indptr, matrix.indptr[1:]):
        yield zip(matrix.indices[part].tolist(), matrix.data[part].tolist(), strict=True)


class _Header:
    def __init__(self, lines: Iterator[Line]) -> None:
        self.lines: dict[str, Line] = {}
        self.end = Line("model file", 1, b"")
        for self.end in lines:
            if self.end.text == b"SV":
                return
            (word,), rest = self.end.split(1)
            key = word[:100].decode(errors="replace")
            if key in self.lines or key not in _KEYS.union(*_TASK_KEYS.values()):
                fault = "is repeated" if key in self.lines else "is no part of LIBSVM's header"
                raise rest.fault(f"{quote(word)} {fault}")
            self.lines[key] = rest
        raise self.end.fault("the file ends before the line `SV`", "Send the whole file.")

    def __getitem__(self, key: str) -> Line:
        if key not in self.lines:
            raise self.end.fault(f"the header ends with no `{key}`")
        return self.lines[key]

    def choice(self, key: str, choices: list[str]) -> str:
        line = self[key]
        if line.text not in map(str.encode, choices):
            raise line.fault(f"{quote(line.text)} is none of {', '.join(choices)}")
        return line.text.decode()


def read_model(source: BinaryIO, limits: Limits, max_classes: int) -> ModelFile:
    lines = read_lines(source, "model file")
    header = _Header(lines)
    svm_type = header.choice("svm_type", list(TASKS))
    task, kernel = TASKS[svm_type], _kernel(header)
    for key, line in header.lines.items():
        if key not in _KEYS | _TASK_KEYS[task]:
            raise line.fault(f"a model of type {svm_type} has no `{key}`")
    (classes,), (total,) = header["nr_class"].integers(1), header["total_sv"].integers(1)
    limits.check_rows(total)
    labels: list[int] = []
    counts: list[int] = []
    if task == "classification":
        labels, counts = _classes(header, classes, total, max_classes)
    elif classes != 2:
        raise header["nr_class"].fault(f"a model of type {svm_type} has `nr_class 2`")

    pairs = classes * (classes - 1) // 2
    sizes = {"probA": pairs, "probB": pairs, "prob_density_marks": DENSITY_MARKS}
    given = sizes.keys() & header.lines
    if given and labels:
        given = {"probA", "probB"}
    probabilities = {key: np.array(header[key].numbers(sizes[key])) for key in sorted(given)}
    rho = np.array(header["rho"].numbers(pairs))
    body = _vectors(lines, header["total_sv"], classes - 1, kernel, limits)
    return ModelFile(cast(SvmType, svm_type), kernel, labels, counts, rho, probabilities, *body)


def _kernel(header: _Header) -> Kernel:
    names = {written: name for name, (written, _) in KERNELS.items()}
    name = names[header.choice("kernel_type", list(names))]
    given = {key: header[key].numbers(1)[0] for key in KERNELS[name][1]}
    usable = {
        "gamma": (0 < given.get("gamma", 1) <= 1e300, "above 0, up to 1e300"),
        "coef0": (abs(given.get("coef0", 0)) <= 1e30, "within ±1e30"),
        "degree": (given.get("degree", 0) in range(MAX_DEGREE + 1), f"from 0 to {MAX_DEGREE}"),
    }
    for key, (holds, span) in usable.items():
        if not holds:
            raise header[key].fault(f"`{key}` is {given[key]:g}", f"Train with one {span}.")
    return Kernel(name, given.get("gamma"), int(given.get("degree", 3)), given.get("coef0", 0.0))


def _classes(header: _Header, classes: int, total: int, most: int) -> tuple[list[int], list[int]]:
    if classes < 2:
        raise header["nr_class"].fault("there are fewer than two classes", "Train it on more.")
    check_classes(classes, most)
    labels, counts = header["label"].integers(classes, -(2**31)), header["nr_sv"].integers(classes)
    if len(set(labels)) < classes:
        raise header["label"].fault("a label is repeated")
    if sum(counts) != total:
        raise header["nr_sv"].fault(f"these add up to {sum(counts):,}, but `total_sv` is {total:,}")
    return labels, counts


def check_classes(count: int, most: int) -> None:
    if count > most:
        raise InvalidInput(
            "too-many-classes",
            f"The model has {count:,} classes, and the limit is {most:,}. "
            "Raise WIDEMARGIN_MAX_CLASSES.",
        )


def _vectors(
    lines: Iterator[Line], declared: Line, others: int, kernel: Kernel, limits: Limits
) -> tuple[Rows, Rows]:
    """The arrays grow with the lines that are there, whatever the header declares."""
    (total,) = declared.integers(1)
    coefficients, entries, starts = array("d"), array("d"), array("q", [0])
    for line in lines:
        if len(starts) > total:
            raise line.fault(f"there are more support vectors than the {total:,} of `total_sv`")
        own, rest = line.leading_numbers(others)
        features = _features(rest, limits)
        if kernel.name == "precomputed" and not _is_row_number(features):
            raise line.fault("a precomputed kernel's vector is `0:` and a training row's number")
        coefficients.extend(own)
        entries.frombytes(features.tobytes())
        starts.append(len(entries) // 2)
        limits.check_bytes(8 * (len(entries) + len(coefficients)))
    if len(starts) <= total:
        complaint = f"`total_sv` is {total:,}, but the file ends after {len(starts) - 1:,}"
        raise declared.fault(complaint, "Send the whole file.")
    indices, values = np.array(entries[::2], np.int64), np.array(entries[1::2])
    shape = total, int(indices.max(initial=0)) + 1
    return (
        sparse.csr_array(np.array(coefficients).reshape(total, others)),
        sparse.csr_array((values, indices, np.array(starts)), shape),
    )


def _features(line: Line, limits: Limits) -> Floats:
    """index, value, index, value, ..."""
    limits.check_features(line.text.count(b":"), line.place)
    if fault := _NOT_A_FEATURE.search(line.text):
        raise line.fault(f"{quote(fault[0])} stands where index:value belongs")
    if not line.text:
        return np.empty(0)
    features = np.fromstring(line.text.replace(b":", b" "), sep=" ")
    if not np.isfinite(features).all():
        raise line.fault("a value is too large")
    if (features[2::2] <= features[:-2:2]).any():
        raise line.fault("the indices must rise, with none repeated")
    limits.check_features(int(features[-2]), line.place)
    return features


def _is_row_number(features: Floats) -> bool:
    if len(features) != 2:
        return False
    return bool(features[0] == 0 and 1 <= features[1] < 2**31 and features[1].is_integer())
