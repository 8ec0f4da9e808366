"""One figure: its look, its legend and notes, and the marks for rows."""

import io
import textwrap
from typing import Any

import numpy as np
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from solver.arrays import Floats
from widemargin.insight.plots.sample import OTHER, ROLES, PlotRows
from widemargin.insight.plots.slices import Axis
from widemargin.insight.plots.text import plain

# Okabe and Ito's colours, which people with any common colour blindness can tell apart.
BLUE, ORANGE, GREEN, PURPLE = "#0072B2", "#E69F00", "#009E73", "#CC79A7"
SKY, VERMILION, YELLOW = "#56B4E9", "#D55E00", "#F0E442"
INK, GREY = "#1A1A1A", "#666666"
WIDTH, HEIGHT = 6.2, 4.6  # of the plotting area, in inches

Style = dict[str, Any]

SOLID: Style = {"color": INK, "linewidth": 1.5, "linestyle": "solid"}
THIN: Style = SOLID | {"linewidth": 0.8}
THICK: Style = SOLID | {"linewidth": 2}
DASHED: Style = {"color": GREY, "linewidth": 1.0, "linestyle": "dashed"}

STYLE = {
    "svg.fonttype": "none",  # text stays text
    "svg.hashsalt": "widemargin",  # the same plot has the same bytes
    "text.parse_math": False,
    "font.sans-serif": ["DejaVu Sans", "Verdana"],  # of one width, so the layout holds in either
    "font.size": 9.5,
    "text.color": INK,
    "axes.edgecolor": "#BBBBBB",
    "axes.formatter.limits": (-4, 8),
    "axes.formatter.offset_threshold": 7,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "legend.frameon": False,
}

_COLOURS = (BLUE, ORANGE, GREEN, PURPLE, SKY, VERMILION, YELLOW)
_SHAPES = ("o", "^", "s", "D", "v")  # 7 and 5 share no factor, so 35 classes all differ
_RING: Style = {"marker": "o", "markersize": 2.1, "markerfacecolor": "none"}
_CROSS: Style = {"marker": "x", "markersize": 1.6}
_BADGES = {
    "on_margin": _RING,
    "on_tube": _RING,
    "on_boundary": _RING | {"marker": "D", "markersize": 1.8},
    "misclassified": _CROSS,
    "outside": _CROSS,
}


def colour(group: int) -> str:
    return _COLOURS[group % len(_COLOURS)]


def role_name(role: int) -> str:
    return "not a support vector" if role == OTHER else ROLES[role].replace("_", " ")


class Canvas:
    def __init__(self) -> None:
        self.figure = Figure(figsize=(WIDTH, HEIGHT))
        self.axes = self.figure.add_axes((0, 0, 1, 1), gid="area")
        self.notes: list[str] = []
        self.legend_at = 1.02
        self._keys: list[tuple[Any, str]] = []

    def key(self, handle: Any, label: str) -> None:
        self._keys.append((handle, label))

    def key_line(self, style: Style, label: str) -> None:
        self.key(Line2D([], [], **style), label)

    def lay(self, name: str, axis: Axis) -> None:
        """Make a column the x or the y axis."""
        own = getattr(self.axes, f"{name}axis")
        if axis.column.type == "category":
            labels = [plain(axis.column.feature(j)) for j in range(axis.column.width)]
            crowded = name == "x" and len(labels) * (2 + max(map(len, labels))) > 75
            slant = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
            own.set_ticks(range(len(labels)), labels, **slant)
        elif axis.column.type == "date":
            own.set_major_locator(locator := AutoDateLocator())  # type: ignore[no-untyped-call]
            own.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
        transform = axis.column.describe().transform
        label = f"{transform} of " * bool(transform) + plain(axis.column.name)
        self.axes.set(**{f"{name}lim": (axis.low, axis.high), f"{name}label": label})

    def rows(self, x: Floats, y: Floats, sample: PlotRows, labels: list[str]) -> None:
        """Colour and shape tell a row's class. Its outline and a badge tell its role."""
        size = float(np.interp(np.log10(1 + len(x)), [1, 3.2], [8.5, 3.8]))
        groups = sample.y if labels else np.zeros(len(x))
        for group, label in enumerate(labels):
            opaque: Style = _marks(group, OTHER, 7)[0] | {"alpha": 1}
            self.key(Line2D([], [], **opaque), label)
        for role in np.unique(sample.roles)[::-1].tolist():
            for group in np.unique(groups[sample.roles == role]).astype(int).tolist():
                own = (sample.roles == role) & (groups == group)
                mark, *badge = _marks(group, role, size)
                self.axes.plot(x[own], y[own], gid=f"{ROLES[role]}-{group}", **mark)
                for style in badge:
                    self.axes.plot(x[own], y[own], **style)
        for role in np.unique(sample.roles).tolist():
            mark, *badge = _marks(0, role, 6)
            mark |= {"markerfacecolor": "#AAAAAA"} if labels else {}
            self.key(tuple(Line2D([], [], **each) for each in (mark, *badge)), role_name(role))

    def svg(self, title: str, subtitle: str) -> bytes:
        axes, points = self.axes, {"textcoords": "offset points"}
        above = {"xy": (0, 1), "xycoords": "axes fraction", **points}
        axes.annotate(title, xytext=(0, 30), size=13, weight="bold", **above)  # type: ignore[arg-type]
        axes.annotate(subtitle, xytext=(0, 14), color=GREY, **above)  # type: ignore[arg-type]
        notes = "\n".join(textwrap.fill(note, 118) for note in self.notes if note)
        axes.annotate(
            notes,
            (0, 0),
            (0, -10),
            xycoords=("axes fraction", axes.xaxis.label),
            textcoords="offset points",
            va="top",
            size=8.5,
            color=GREY,
            linespacing=1.5,
        )
        if self._keys:
            axes.legend(
                *zip(*self._keys, strict=True),
                loc="upper left",
                bbox_to_anchor=(self.legend_at, 1),
                borderaxespad=0,
                labelspacing=0.7,
                ncols=1 + len(self._keys) // 20,
                columnspacing=1,
            )
        about = {"Title": title, "Description": subtitle, "Date": None, "Creator": None}
        file = io.BytesIO()
        self.figure.savefig(file, format="svg", bbox_inches="tight", pad_inches=0.2, metadata=about)
        return file.getvalue()


def _marks(group: int, role: int, size: float) -> list[Style]:
    """A row's own mark, and the badge over it if its role has one."""
    edge = {"linestyle": "none", "markeredgecolor": INK, "markeredgewidth": size / 7}
    mark = edge | {
        "marker": _SHAPES[group % len(_SHAPES)],
        "markersize": size,
        "markerfacecolor": colour(group),
        "markeredgewidth": 0,
    }
    if role == OTHER:
        return [mark | {"alpha": 0.6}]
    if badge := _BADGES.get(ROLES[role]):
        return [mark, edge | badge | {"markersize": size * badge["markersize"]}]
    return [mark | {"markeredgewidth": size / 7}]
