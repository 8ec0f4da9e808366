"""Explanations as plain data, and plots read back from their SVG."""

import json
import re
from xml.etree import ElementTree

import numpy as np
import pytest

from solver.threads import ALONE
from tests.library.calls import CONFIG, TRAINED_ON, encoded, loaded, plain, predict
from widemargin.insight import explanation, reasons
from widemargin.insight.base_row import read_base_row
from widemargin.insight.importance import rank
from widemargin.insight.own_values import KeepingReader, read_one_row
from widemargin.insight.plots.drawing import draw
from widemargin.insight.plots.sample import take_sample
from widemargin.insight.plots.subject import choose
from widemargin.insight.schemas import USUAL_TOP, ColumnExplanations, Explanations, PlotQuery
from widemargin.prediction.reading import Reader
from widemargin.schemas import Paging


def by_vectors(model, rows, top=USUAL_TOP):
    recipe = model.artifact.recipe
    texts = [column.name for column in recipe.inputs if column.type == "text"]
    sent = encoded(Reader(recipe, CONFIG.limits, keep=texts), rows)
    found = plain(explanation.explain(ALONE, loaded(model), sent, top))
    assert Explanations.model_validate(found).model_dump(exclude_unset=True) == found
    return found


def by_columns(model, rows, top=None, base_row=None):
    """The items, each of which must add up to its score."""
    sent = encoded(KeepingReader(model.artifact.recipe, CONFIG.limits), rows)
    base_row = json.dumps(base_row) if isinstance(base_row, dict) else base_row
    base = read_base_row(model.artifact, CONFIG.limits, base_row)
    return adding_up(plain(reasons.explain(ALONE, loaded(model), sent, top, base)))


def adding_up(found):
    assert ColumnExplanations.model_validate(found).model_dump(exclude_unset=True) == found
    for item in found["items"]:
        total = item["base"] + sum(values(item).values()) + item["rest"]
        assert total == pytest.approx(item["score"], rel=1e-9, abs=1e-9)
    return found["items"]


def values(item, field="value"):
    return {share["column"]: share[field] for share in item["columns"]}


def scores(model, rows):
    return predict(model, rows, "scores")["scores"]


def importance(model):
    ranking = rank(model.artifact, TRAINED_ON.get(model))
    return ranking.page(model.ref, Paging()).model_dump(mode="json")


def plotted(model, **query):
    asked, artifact, table = PlotQuery(**query), model.artifact, TRAINED_ON.get(model)
    subject = choose(artifact, asked)
    if asked.values:
        row = read_one_row(artifact.recipe, CONFIG.limits, asked.values, "cannot-plot", "values")
        base = read_base_row(artifact, CONFIG.limits, asked.base_row)
        shown = reasons.explain(ALONE, loaded(model), row, None, base)
    elif subject.kind == "importance":
        shown = rank(artifact, table)
    else:
        shown = None if subject.needs_no_rows else take_sample(subject, table)
    return Plot(draw(model.ref, subject, shown))


class Plot:
    """An SVG, read back in the units of its axes' own tick labels."""

    def __init__(self, svg):
        self.root = ElementTree.fromstring(svg)
        self.texts = [text.text for text in self.root.findall(".//{*}text")]
        self.words = " ".join(" ".join(self.texts).split())

    def _all(self, prefix, tag):
        groups = self.root.findall(".//{*}g[@id]")
        own = [group for group in groups if group.get("id").startswith(prefix)]
        return [each for group in own for each in group.findall(f".//{{*}}{tag}")]

    def _in_units(self, points):
        points = np.array(points, float).reshape(-1, 2)
        for k, name in enumerate("xy"):
            places = [float(mark.get(name)) for mark in self._all(f"{name}tick", "use")]
            values = [float(t.text.replace("−", "-")) for t in self._all(f"{name}tick", "text")]
            points[:, k] = np.polyval(np.polyfit(places, values, 1), points[:, k])
        return points

    def marks(self, role):
        return self._in_units([[use.get("x"), use.get("y")] for use in self._all(role, "use")])

    def line(self, name):
        paths = " ".join(path.get("d") for path in self._all(name, "path"))
        assert paths
        return self._in_units(re.findall(r"-?[0-9.]+", paths))


def near(expected):
    return pytest.approx(np.array(expected)[()], rel=1e-4, abs=1e-3)
