"""Probes that read the data which a student's figure shows, however it was drawn."""

import contextlib
import re
import sys
from collections.abc import Iterator
from typing import Any
from unittest import mock

import numpy as np

Reading = dict[str, Any]


@contextlib.contextmanager
def _axes_drawn_by(function: Any, *arguments: Any) -> Iterator[list[Any]]:
    """Calls the function without rendering, showing or saving anything."""
    import matplotlib.pyplot as plt
    from matplotlib.figure import Figure

    def nothing(*_: Any, **__: Any) -> None:
        pass

    before = plt.get_fignums()
    try:
        with (
            mock.patch.multiple(plt, show=nothing, close=nothing, pause=nothing),
            mock.patch.multiple(Figure, draw=nothing, savefig=nothing, tight_layout=nothing),
        ):
            if before:
                plt.figure()
            returned = function(*arguments)
            figures = [plt.figure(n) for n in plt.get_fignums() if n not in before]
            if isinstance(getattr(returned, "figure", None), Figure):
                figures.insert(0, returned.figure)
            yield [ax for figure in dict.fromkeys(figures) for ax in figure.axes]
    finally:
        for number in set(plt.get_fignums()) - set(before):
            plt.close(number)


def _labels(ax: Any, across: str, down: str) -> str:
    """Swapped only if a label plainly names what the other axis shows."""
    figure = ax.figure
    x, y = ax.get_xlabel() or figure.get_supxlabel(), ax.get_ylabel() or figure.get_supylabel()
    if not (x.strip() and y.strip()):
        return "missing on an axis"
    names = [[bool(re.search(word, text, re.I)) for word in (across, down)] for text in (x, y)]
    return "swapped" if names == [[False, True], [True, False]] else "in place"


def _drawn_on(ax: Any) -> Iterator[np.ndarray]:
    """The points of each line, set of marks, or row of bars."""
    for line in ax.lines:
        if hasattr(line, "get_slope"):  # from axline, whose own points are only its two ends
            start, end = line.get_xy1(), line.get_xy2()
            yield np.array([start, end or np.add(start, [1, line.get_slope()])], dtype=float)
        else:
            yield np.ma.filled(line.get_xydata())
    for group in ax.collections:
        yield from group.get_segments() if hasattr(group, "get_segments") else [group.get_offsets()]
    for bars in (group for group in ax.containers if hasattr(group, "patches")):
        yield np.array([[bar.get_center()[0], bar.get_height()] for bar in bars.patches])


def curve_shown(function: Any, episodes: Any, deltas: Any, threshold: float) -> Reading:
    with _axes_drawn_by(function, episodes.copy(), deltas.copy(), threshold) as axes:
        drawn = [(ax, xy) for ax in axes for xy in _drawn_on(ax)]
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


def _colour_grid(ax: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
    """The values of an image or a mesh, and the x and y of its cells' edges."""
    for image in ax.images:
        values = np.ma.filled(image.get_array().astype(float), np.nan)
        left, right, bottom, top = image.get_extent()
        first, last = (top, bottom) if image.origin == "upper" else (bottom, top)
        rows, columns = values.shape[:2]
        return values, np.linspace(left, right, columns + 1), np.linspace(first, last, rows + 1)
    for mesh in ax.collections:
        if hasattr(mesh, "get_coordinates") and mesh.get_array() is not None:
            corners = np.ma.filled(mesh.get_coordinates())
            values = np.ma.filled(mesh.get_array().astype(float), np.nan)
            return values.reshape(len(corners) - 1, -1), corners[0, :, 0], corners[:, 0, 1]
    return None


def heatmap_shown(function: Any, scores: Any, decay: float) -> Reading:
    with _axes_drawn_by(function, dict(scores), decay) as axes:
        for ax in axes:
            if ax.get_label() != "<colorbar>" and (grid := _colour_grid(ax)):
                values, xs, ys = grid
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
