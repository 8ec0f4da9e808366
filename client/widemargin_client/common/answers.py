"""What can be asked of a model about rows, with answers of the rows' own kind."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from . import dtypes
from .dtypes import FLOAT
from .frames import UserFrame
from .notices import Json
from .values import plain, spelled

Extra: TypeAlias = Literal["scores", "probabilities", "unfamiliar", "interval", "set"]
BatchExtra: TypeAlias = Extra | Literal["row", "reasons"]
BadRows: TypeAlias = Literal["refuse", "report"]

_KEYS = {"interval": "intervals", "set": "sets"}  # of a reply


@dataclass(frozen=True)
class Explanation:
    """In each row, `base` and the `values` of the columns add up to `score`.

    Values above 0 speak for that row's class in `positive`. `items` are the service's own.
    """

    values: Any
    base: Any
    score: Any
    positive: Any
    items: list[Json]


class Answers(ABC):
    def __init__(self, info: Json, ref: str) -> None:
        self.info, self.ref, self._dtype = info, ref, dtypes.of_model(info)
        self.classes: list[Any] = info["classes"] or []

    def __repr__(self) -> str:
        return f"<Model {self.ref}: {self.info['task']}>"

    def __str__(self) -> str:
        return self.ref

    def predict(self, rows: Any) -> Any:
        """A series of labels in the target's dtype, or of numbers. A gap where it abstains."""
        frame, found = self._predict(rows, [])
        return frame.series(self.info["target"] or "prediction", found["predictions"], self._dtype)

    def probabilities(self, rows: Any) -> Any:
        """A frame with a column for each class. Train with `params={"probability": True}`."""
        frame, found = self._predict(rows, ["probabilities"])
        return frame.table(self._by_class(frame, found["probabilities"]))

    def scores(self, rows: Any) -> Any:
        """A series, in which more speaks for `classes[1]`. Of more than two classes, a frame."""
        frame, found = self._predict(rows, ["scores"])
        if len(self.classes) > 2:
            return frame.table(self._by_class(frame, found["scores"]))
        return frame.series("score", found["scores"], FLOAT)

    def intervals(self, rows: Any, coverage: float = 0.9) -> Any:
        """A frame of `interval_low` and `interval_high`, which hold that share of true values."""
        frame, found = self._predict(rows, ["interval"], coverage=coverage)
        return frame.table(_ends(frame, found["interval"]))

    def sets(self, rows: Any, coverage: float = 0.9) -> Any:
        """A series of lists: the classes that cannot be ruled out, the likeliest first."""
        frame, found = self._predict(rows, ["set"], coverage=coverage)
        return frame.series("set", found["set"])

    def answers(
        self,
        rows: Any,
        *,
        include: Sequence[Extra] = (),
        coverage: float = 0.9,
        bad_rows: BadRows = "refuse",
    ) -> Any:
        """A frame of `prediction` and all that is included, named as in a batch's output.

        With `bad_rows="report"`, a row that cannot be read gets gaps, and its `error`.
        """
        frame, found = self._predict(rows, list(include), bad_rows, coverage)
        columns = {"prediction": frame.series("prediction", found["predictions"], self._dtype)}
        for extra, name in (("scores", "score"), ("probabilities", "probability")):
            if extra == "scores" and extra in include and len(self.classes) <= 2:
                columns[name] = frame.series(name, found[extra], FLOAT)
            elif extra in include:
                by_class = self._by_class(frame, found[extra])
                columns |= {f"{name}_{spelled(label)}": each for label, each in by_class.items()}
        if "interval" in include:
            columns |= _ends(frame, found["interval"])
        columns |= {n: frame.series(n, found[n]) for n in ("set", "unfamiliar") if n in include}
        if bad_rows == "report":
            errors = {error["row"]: error["detail"] for error in found["errors"]}
            details = [errors.get(row) for row in range(len(found["predictions"]))]
            columns["error"] = frame.series("error", details)
        return frame.table(columns)

    def explain(self, rows: Any) -> Explanation:
        """How far each column moves each row's score."""
        frame, replies = self._send("explain", rows, {"by": "columns"})
        found = [item for reply in replies for item in reply["items"]]
        items = _in_place(found, [item["row"] for item in found])
        shares = [item and {e["column"]: e["value"] for e in item["columns"]} for item in items]
        named = (name for row in shares for name in row or ())
        names = dict.fromkeys([*(self.info["columns"] or ()), *named])
        values = {
            frame.labels.get(name, name): frame.series(
                name, [None if row is None else row.get(name, 0.0) for row in shares], FLOAT
            )
            for name in names
        }
        base, score, positive = (
            frame.series(key, [item and item[key] for item in items], dtype)
            for key, dtype in (("base", FLOAT), ("score", FLOAT), ("positive", self._dtype))
        )
        return Explanation(frame.table(values), base, score, positive, found)

    def _by_class(self, frame: UserFrame, rows: list[Any]) -> dict[Any, Any]:
        return {
            label: frame.series(str(label), [row and row[k] for row in rows], FLOAT)
            for k, label in enumerate(self.classes)
        }

    def _predict(
        self, rows: Any, include: list[str], bad_rows: BadRows = "refuse", coverage: float = 0.9
    ) -> tuple[UserFrame, dict[str, list[Any]]]:
        params = {"include": include, "bad_rows": bad_rows, "coverage": coverage}
        frame, replies = self._send("predict", rows, params)
        found: dict[str, list[Any]] = {key: [] for key in ("predictions", *include)}
        for reply in replies:
            for key, values in found.items():
                values += _in_place(reply[_KEYS.get(key, key)], reply.get("rows"))
        return frame, found | {"errors": [e for reply in replies for e in reply.get("errors", ())]}

    @abstractmethod
    def _send(self, action: str, rows: Any, params: Json) -> tuple[UserFrame, list[Json]]:
        """The rows as a frame, and the replies of /predict or /explain to their pieces."""

    def _names_to_send(self, frame: UserFrame) -> list[str]:
        """The used columns. If one is missing, the model may know it by another spelling, or will
        say which it is."""
        used = self.info["columns"]
        return list(used if used and frame.labels.keys() >= set(used) else frame.labels)

    @staticmethod
    def _figures(evaluation: Json) -> Json:
        about = {key: evaluation[key] for key in ("n_rows", "n_seen", "training_score")}
        about |= {"abstain": evaluation["abstain"]} if "abstain" in evaluation else {}
        return dict(evaluation["metrics"]) | about


def _ends(frame: UserFrame, intervals: list[Any]) -> dict[str, Any]:
    return {
        name: frame.series(name, [row and row[k] for row in intervals], FLOAT)
        for k, name in enumerate(("interval_low", "interval_high"))
    }


def as_fields(fields: Json) -> Json:
    """A request's fields as JSON, without those that are None."""
    return {key: _field(key, value) for key, value in fields.items() if value is not None}


def _field(key: str, value: Any) -> Any:
    """A column goes by its name as text, whatever its label is in a frame."""
    if value is False and key in ("validation", "group", "time"):
        return value
    if key == "validation":
        return as_fields(value)
    if key in ("target", "weight", "group", "time"):
        return str(value)
    if key in ("columns", "use", "drop", "text", "forget", "keep") and not isinstance(value, str):
        return [str(name) for name in value]
    if isinstance(value, dict):
        return {spelled(name): _field("", each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [_field("", each) for each in value]
    return value.ref if isinstance(value, Answers) else plain(value)


def _in_place(values: list[Any], rows: list[int] | None) -> list[Any]:
    """A file's line that is no row of data gets None, so that the others keep their places."""
    if not rows:
        return values
    by_row = dict(zip(rows, values, strict=True))
    return [by_row.get(row) for row in range(rows[-1] + 1)]
