"""The chart of training times for the docs."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

_COLOURS = {"scikit-learn": "#b8bec7", "intelex": "#e69f00", "widemargin": "#0072b2"}


def draw(times: dict[str, dict[str, float]]) -> None:
    """`times` is seconds, by workload and library. Each workload has a linear scale of its own."""
    figure = Figure(figsize=(8, 4.6), layout="constrained")
    axes, places = figure.subplots(), np.arange(len(times))
    for offset, (library, colour) in zip((-0.28, 0, 0.28), _COLOURS.items(), strict=True):
        shares = [each[library] / max(each.values()) for each in times.values()]
        name = "scikit-learn-intelex" if library == "intelex" else library
        bars = axes.barh(places + offset, shares, 0.26, color=colour, label=name)
        axes.bar_label(
            bars, [f"{each[library]:.3g} s" for each in times.values()], padding=3, fontsize=8
        )
    axes.set(yticks=places, yticklabels=list(times), xticks=[], xlim=(0, 1.08))
    axes.invert_yaxis()
    axes.tick_params(left=False)
    axes.spines[["top", "right", "bottom"]].set_visible(False)
    axes.set_title("Time to train an RBF model on two cores, each against the slowest", loc="left")
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    figure.savefig(Path(__file__).parents[1] / "docs" / "images" / "speed.png", dpi=130)
