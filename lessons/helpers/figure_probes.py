"""Probes that read the data which a student's figure shows, however it was drawn."""

import re
import sys
from typing import Any

import numpy as np

from qcourse.runtime.figures import axis_labels, colour_grids, drawing, series_on, with_returned

Reading = dict[str, Any]


def _axes_drawn_by(function: Any, *arguments: Any) -> list[Any]:
    with drawing() as panels:
        result = function(*arguments)
    return with_returned(panels, result)


def _labels(ax: Any, across: str, down: str) -> str:
    """Swapped only if a label plainly names what the other axis shows."""
    x, y = axis_labels(ax)
    if not (x.strip() and y.strip()):
        return "missing on an axis"
    names = [[bool(re.search(word, text, re.I)) for word in (across, down)] for text in (x, y)]
    return "swapped" if names == [[False, True], [True, False]] else "in place"


def curve_shown(function: Any, episodes: Any, deltas: Any, threshold: float) -> Reading:
    axes = _axes_drawn_by(function, episodes.copy(), deltas.copy(), threshold)
    drawn = [(ax, xy) for ax in axes for _, xy in series_on(ax)]
    curves = [(ax, xy) for ax, xy in drawn if len(xy) > 2 and np.ptp(xy[:, 1]) > 0]
    if not curves:
        return {"whether a curve is drawn": False}
    # A smoothed line may be drawn as well: read the curve that is closest to the data.
    ax, curve = min(
        curves,
        key=lambda c: np.abs(c[1][:, 1] - deltas).max() if len(c[1]) == len(deltas) else np.inf,
    )
    levels = [xy[0, 1] for _, xy in drawn if len(xy) > 1 and np.ptp(xy[:, 1]) == 0]
    xs: Any = curve[:, 0]
    if np.allclose(xs, range(len(xs))):  # positions, whose ticks may say what they stand for
        xs = ticks if None not in (ticks := _tick_numbers(ax.xaxis, xs)) else xs
    return {
        "whether a curve is drawn": True,
        "the curve's y": curve[:, 1],
        "the curve's x": xs,
        "the height of the horizontal line": min(
            levels, key=lambda level: abs(level - threshold), default=None
        ),
        "the labelling": _labels(ax, "episode|checkpoint", "delta|Δ|change"),
    }


def _tick_numbers(axis: Any, centres: np.ndarray) -> list[float | None]:
    """The number on the tick that is nearest to each cell's centre."""
    ticks = axis.get_majorticklocs()
    labels = axis.get_major_formatter().format_ticks(ticks)
    found: list[float | None] = []
    for index, centre in enumerate(centres):
        inside = [i for i, tick in enumerate(ticks) if np.abs(centres - tick).argmin() == index]
        label = labels[min(inside, key=lambda i: abs(ticks[i] - centre))] if inside else ""
        number = re.search(r"\d*\.?\d+(e-?\d+)?", str(label))
        found.append(float(number[0]) if number else None)
    return found


def heatmap_shown(function: Any, scores: Any, decay: float) -> Reading:
    axes = _axes_drawn_by(function, dict(scores), decay)
    for ax in axes:
        for values, xs, ys in colour_grids(ax):
            rows = _tick_numbers(ax.yaxis, (ys[1:] + ys[:-1]) / 2)
            columns = _tick_numbers(ax.xaxis, (xs[1:] + xs[:-1]) / 2)
            down, across = (np.argsort([n or 0 for n in side]) for side in (rows, columns))
            return {
                "whether a heatmap is drawn": True,
                "the sorted list of its values": np.sort(values, axis=None),
                "the sorted list of row ticks": [rows[i] for i in down],
                "the sorted list of column ticks": [columns[i] for i in across],
                "the heatmap": values[down][:, across],
                "the labelling": _labels(ax, "gamma|γ|discount", "alpha|α|learning.rate"),
            }
    return {"whether a heatmap is drawn": False}


def warm_up() -> None:
    """The grader calls this once, so that no student's first figure pays for fonts and imports."""
    if seaborn := sys.modules.get("seaborn"):
        heatmap_shown(lambda *_: seaborn.heatmap([[0, 1]], annot=True), {}, 0)
