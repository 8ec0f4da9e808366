"""Which columns a job learns from, and how: what they mean, unless the request says otherwise."""

from typing import Any, get_args

from solver.settings import Task
from widemargin.errors import Choice, Notice
from widemargin.features import Selection, evidence
from widemargin.features.encoders.base import Transform
from widemargin.features.encoders.text_scores import MOST_SCORED_CLASSES
from widemargin.features.meaning import ColumnFacts, Meaning, Role, Target
from widemargin.tables import Table
from widemargin.tables.names import listing
from widemargin.training.request import Scoring, TrainingRequest

ROWS_TO_LEARN = 200  # a distance from
_WIDE = 100  # columns of numbers alone, such as pixels, which are all of one kind
_TEXT = Meaning("text", "It is free text.")
_AS_IT_IS = "Name it in `columns` to use it as it is, or in `transforms`."
_HOW = {
    "cycles": " Its cycles recur, and a trend would not.",
    "calendar": " Its cycles recur, and its trend is held level past the training rows.",
    "log": "It has a long upper tail.",
}


class ColumnChoices:
    """`selection` lists every column that the request allows.

    `time` and `group` are the columns, used or not, by which rows had best be held out.
    """

    def __init__(
        self, table: Table, asked: TrainingRequest, selection: Selection, task: Task
    ) -> None:
        self._asked, self._is_bare, target = asked, table.is_bare, None
        if selection.y is not None and not selection.anomalies:
            target = Target(str(selection.target), selection.y, selection.classes is not None)
        every = {
            name: ColumnFacts(name, cells, selection.rows, target)
            for name, cells in table.cells.items()
            if name not in (selection.target, selection.weight)
        }
        self._columns = {name: every[name] for name in selection.columns or ()}
        lists = (asked.columns, asked.use, asked.text, asked.transforms)
        self._named = {name for each in lists for name in each or ()}
        types = [column.cells.type for column in self._columns.values()]
        self._is_wide = len(types) > _WIDE and {*types} == {"number"}
        found = {name: meaning for name, column in every.items() if (meaning := column.meaning())}

        moments = [every[name] for name, (role, _) in found.items() if role == "moment"]
        moments.sort(key=lambda column: (not column.is_sorted, column.cells.gaps().sum()))
        self.time = moments[0].name if moments else None
        self.group = next((name for name, (role, _) in found.items() if role == "subject"), None)

        allowed = {
            name: self._allowed(each, found.get(name)) for name, each in self._columns.items()
        }
        self._meanings = {name: meaning for name, meaning in allowed.items() if meaning}
        self._keep_one()
        self.made: list[Choice] = []
        self.decided = self._decide([*selection.text])
        learns = asked.is_automatic and task != "novelty" and len(selection.rows) >= ROWS_TO_LEARN
        if (learns or asked.scaling == "learned") and selection.n_classes <= MOST_SCORED_CLASSES:
            self._score_texts()
        self.warnings = self._giveaways(self.decided["columns"])

    def _allowed(self, column: ColumnFacts, meaning: Meaning | None) -> Meaning | None:
        """The meaning to act on, given what the request says."""
        asked, name, role = self._asked, column.name, meaning and meaning.role
        is_text = column.cells.type == "text" and not column.cells.problem
        if name in (asked.text or ()) or name in (asked.transforms or ()):
            return None
        if name in self._named or (self._is_bare and role not in ("text", "moment")):
            return _TEXT if is_text or (role == "text" and asked.text is None) else None
        if name == (asked.validation or Scoring()).time and role != "moment":
            is_date = column.cells.type == "date"
            return Meaning("moment" if is_date else "id", "It is the validation's `time`.")
        if role == "text" and (asked.text is not None or asked.params.cells):
            why = "cells take none" if asked.text is None else "`text` does not name it"
            return Meaning("noise", f"It is free text, and {why}.") if is_text else None
        return None if self._is_wide and role in ("constant", "empty") else meaning

    def _is_used(self, name: str) -> bool:
        if name not in self._meanings:
            return True
        role = self._meanings[name].role
        return role in ("text", "category") or (role == "moment" and bool(self._transform(name)))

    def _keep_one(self) -> None:
        """The last column is never left out: the likeliest to help is used as it is."""
        meanings, order = self._meanings, get_args(Role)
        if any(map(self._is_used, self._columns)):
            return
        best = min(meanings, key=lambda name: order.index(meanings[name].role))
        role = meanings[best].role
        texts = [name for name, each in meanings.items() if each.role == role == "noise"]
        for name in texts or [best] * (role != "empty"):
            del meanings[name]
            if self._columns[name].cells.type == "text":
                meanings[name] = Meaning("text", "No other column is left to learn from.")

    def _transform(self, name: str) -> Transform | None:
        column, meaning = self._columns[name], self._meanings.get(name)
        if meaning:
            return column.time_transform if meaning.role == "moment" else "category"
        is_open = self._asked.is_automatic and not (self._is_bare or self._is_wide)
        if not is_open or name in self._named or column.cells.type != "number":
            return None
        return "log" if evidence.log_evens_out(column.cells.as_numbers()[column.rows]) else None

    def _decide(self, text: list[str]) -> dict[str, Any]:
        used = []
        transforms = dict(self._asked.transforms or {})
        for name in self._columns:
            role, reason = self._meanings.get(name, (None, ""))
            if not self._is_used(name):
                reason += " It goes round no whole day, week or year." * (role == "moment")
                field = "text" if role == "noise" else "columns"
                self._record(name, "left out", reason, f"Name it in `{field}`.")
                continue
            used.append(name)
            if role == "text":
                text.append(name)
                self._record(
                    name, "text", reason, "Name it in `drop`, or list the texts in `text`."
                )
            elif transform := self._transform(name):
                transforms[name] = transform
                self._record(name, transform, reason + _HOW.get(transform, ""), _AS_IT_IS)
        return {"columns": used, "text": text, "transforms": transforms or None}

    def _score_texts(self) -> None:
        """Terms need a linear model, which would waste the columns beside them."""
        texts, transforms = self.decided["text"], self.decided["transforms"] or {}
        others = {*self.decided["columns"]} - {*texts}
        if texts and (others or self._asked.scaling == "learned"):
            self.decided["transforms"] = dict.fromkeys(texts, "score") | transforms
            reason = "It is free text. What it says of the target stands beside the other columns."
            scored = [name for name in texts if name not in transforms]
            self.made = [each for each in self.made if each.subject not in scored]
            for name in scored:
                self._record(name, "score", reason, "Name it in `drop`, or name `params.kernel`.")

    def _record(self, name: str, choice: str, reason: str, override: str) -> None:
        self.made.append(Choice(subject=name, choice=choice, reason=reason, override=override))

    def _giveaways(self, used: list[str]) -> list[Notice]:
        """Only the user knows whether such a column is there when a prediction is needed."""
        names = [n for n in used if n not in self._named and self._columns[n].gives_away_target]
        detail = (
            f"{listing(names)} alone settles the target, in every row. If it is not known when "
            "you predict, leave it out with `drop`."
        )
        return [Notice(code="gives-away-target", detail=detail)] if names and len(used) > 1 else []
