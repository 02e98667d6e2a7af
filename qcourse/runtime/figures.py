"""Read what a figure shows, however it was drawn. Matplotlib is used only if it is loaded."""

import contextlib
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from qcourse.runtime.readings import Reading

IS_DRAWN = "whether a figure is drawn"
DATA = "the lines", "the points", "the bars", "the images", "the wedges"
TEXTS = "the title", "the x label", "the y label", "the legend"
SILENCED = {
    "matplotlib.pyplot": "show close pause",
    "matplotlib.figure": "draw savefig tight_layout",
}


def _open_figures() -> list[Any]:
    pyplot = sys.modules.get("matplotlib.pyplot")
    return [pyplot.figure(number) for number in pyplot.get_fignums()] if pyplot else []


@contextlib.contextmanager
def drawing() -> Iterator[list[Any]]:
    """Nothing is rendered, shown or saved in this block. Afterwards, the list holds its panels."""
    before, panels, replaced = _open_figures(), list[Any](), []
    if before:
        sys.modules["matplotlib.pyplot"].figure()
    for module, names in SILENCED.items() if "matplotlib.pyplot" in sys.modules else ():
        owner = sys.modules[module].Figure if module.endswith("figure") else sys.modules[module]
        for name in names.split():
            replaced.append((owner, name, getattr(owner, name)))
            setattr(owner, name, lambda *_, **__: None)
    try:
        yield panels
    finally:
        for owner, name, real in replaced:
            setattr(owner, name, real)
        for figure in (figure for figure in _open_figures() if figure not in before):
            panels += figure.axes
            sys.modules["matplotlib.pyplot"].close(figure)


def with_returned(panels: list[Any], result: Any) -> list[Any]:
    """The panels, after those of a figure that was returned. A colour bar is not a panel."""
    returned = getattr(getattr(result, "figure", None), "axes", [])
    every = dict.fromkeys([*(returned if isinstance(returned, list) else []), *panels])
    return [panel for panel in every if panel.get_label() != "<colorbar>"]


def series_on(panel: Any) -> Iterator[tuple[str, np.ndarray]]:
    """The kind and the points of each line, set of marks, or row of bars."""
    for line in panel.lines:
        if hasattr(line, "get_slope"):  # from axline, whose own points are only its two ends
            start, end = line.get_xy1(), line.get_xy2()
            yield (
                "line",
                np.array([start, end or np.add(start, [1, line.get_slope()])], dtype=float),
            )
        else:
            yield (
                "points" if line.get_linestyle() == "None" else "line",
                np.ma.filled(line.get_xydata()),
            )
    for group in panel.collections:
        if hasattr(group, "get_segments"):
            yield from (("line", segment) for segment in group.get_segments())
        elif type(group).__name__ == "PathCollection":
            yield "points", np.ma.filled(group.get_offsets())
    for bars in (group for group in panel.containers if hasattr(group, "patches")):
        is_flat = bars.orientation == "horizontal"
        ends = [
            (bar.get_width(), bar.get_center()[1])
            if is_flat
            else (bar.get_center()[0], bar.get_height())
            for bar in bars.patches
        ]
        yield "bars", np.array(ends)


def colour_grids(panel: Any) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """The values of each image or mesh, and the x and y of its cells' edges."""
    for image in panel.images:
        values = np.ma.filled(image.get_array().astype(float), np.nan)
        left, right, bottom, top = image.get_extent()
        first, last = (top, bottom) if image.origin == "upper" else (bottom, top)
        rows, columns = values.shape[:2]
        yield values, np.linspace(left, right, columns + 1), np.linspace(first, last, rows + 1)
    for mesh in panel.collections:
        if hasattr(mesh, "get_coordinates") and mesh.get_array() is not None:
            corners = np.ma.filled(mesh.get_coordinates())
            values = np.ma.filled(mesh.get_array().astype(float), np.nan)
            yield values.reshape(len(corners) - 1, -1), corners[0, :, 0], corners[:, 0, 1]


def axis_labels(panel: Any) -> tuple[str, str]:
    figure = panel.figure
    return (
        panel.get_xlabel() or figure.get_supxlabel(),
        panel.get_ylabel() or figure.get_supylabel(),
    )


def _line(points: np.ndarray) -> dict[str, Any]:
    """A level or upright line is known by its place alone. Its length is a matter of taste."""
    fixed = {axis: own[0] for axis, own in zip("xy", points.T, strict=True) if np.ptp(own) == 0}
    return fixed or {"x": points[:, 0], "y": points[:, 1]}


def _shown_on(panel: Any) -> Reading:
    series = [(kind, points) for kind, points in series_on(panel) if len(points)]
    series.sort(key=lambda one: one[1][:, ::-1].round(9).tolist())
    marks = {
        kind: sorted(
            (point for own, points in series if own == kind for point in points.tolist()),
            key=lambda point: np.round(point, 9).tolist(),
        )
        for kind in ("points", "bars")
    }
    lines = [_line(points) for kind, points in series if kind == "line"]
    wedges = [patch.theta2 - patch.theta1 for patch in panel.patches if hasattr(patch, "theta2")]
    data = lines, marks["points"], marks["bars"], [grid[0] for grid in colour_grids(panel)], wedges
    entries = panel.get_legend().get_texts() if panel.get_legend() else []
    legend = ", ".join(sorted(entry.get_text() for entry in entries))
    texts = panel.get_title() or panel.figure.get_suptitle(), *axis_labels(panel), legend
    facts: Reading = dict(zip(DATA, data, strict=True))
    for name, text in zip(TEXTS, texts, strict=True):
        facts |= {
            f"whether {name} is there": bool(text.strip()),
            name: " ".join(text.lower().split()),
        }
    for name, axis in ("x", panel.xaxis), ("y", panel.yaxis):
        ticks = [tick.get_text() for tick in axis.get_ticklabels()]
        facts[f"the {name} categories"] = ticks if any(tick[:1].isalpha() for tick in ticks) else []
        facts[f"whether the {name} axis is logarithmic"] = axis.get_scale() == "log"
    return {name: value for name, value in facts.items() if value}


def shown(panels: list[Any]) -> Reading:
    """The facts of a figure, apart from its colours and styles. An empty fact is left out."""
    facts = [facts for facts in map(_shown_on, panels) if facts]
    reading: Reading = {IS_DRAWN: True} if facts else {}
    for number, own in enumerate(facts, 1):
        reading |= {
            f"{name} in panel {number}" if number > 1 else name: value
            for name, value in own.items()
        }
    return reading
