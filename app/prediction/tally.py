"""Prometheus counters of what each model has answered. They keep nothing of a request."""

import collections
from typing import Any

from numpy.typing import NDArray
from prometheus_client import CollectorRegistry, Counter

from app.models.cache import Version

_MOST_MODELS, _MOST_CLASSES = 100, 20
_OTHER = "(other)"


class _Series:
    """One model's. Those past the limits share the label `(other)`."""

    def __init__(
        self, key: tuple[str, str], answers: Counter, classes: Counter, unfamiliar: Counter
    ) -> None:
        self.answers, self.unfamiliar = answers.labels(*key), unfamiliar.labels(*key)
        self._key, self._classes, self._by_label = key, classes, dict[Any, Counter]()

    def of_class(self, label: Any) -> Counter:
        if label not in self._by_label:
            if len(self._by_label) >= _MOST_CLASSES:
                return self._classes.labels(*self._key, _OTHER)
            self._by_label[label] = self._classes.labels(*self._key, str(label)[:100])
        return self._by_label[label]


class Tally:
    def __init__(self, registry: CollectorRegistry | None) -> None:
        self._series = collections.defaultdict[str, dict[str, _Series]](dict)  # by workspace
        self._counters = [
            Counter(
                f"widemargin_{name}", meaning, ["workspace", "model", *labels], registry=registry
            )
            for name, meaning, labels in (
                ("predictions", "Rows answered.", []),
                ("predicted_classes", "Rows answered, by their class.", ["class"]),
                ("unfamiliar_rows", "Rows unlike the training rows.", []),
            )
        ]

    def count(self, model: Version, values: NDArray[Any], n_unfamiliar: int) -> None:
        name = _OTHER if model.temporary else model.name
        series = self._series[model.workspace].get(name) or self._begin(model.workspace, name)
        series.answers.inc(len(values))
        if n_unfamiliar:
            series.unfamiliar.inc(n_unfamiliar)
        if (facts := model.artifact.facts).task == "regression":
            return
        counts = {values.item(): 1} if len(values) == 1 else collections.Counter(values.tolist())
        for value, count in counts.items():
            series.of_class(facts.classes[value] if facts.classes else value).inc(count)

    def _begin(self, workspace: str, name: str) -> _Series:
        own = self._series[workspace]
        name = name if len(own) < _MOST_MODELS else _OTHER
        if name not in own:
            own[name] = _Series((workspace, name), *self._counters)
        return own[name]
