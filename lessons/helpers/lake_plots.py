"""The figures of `ownlake`."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np

from lessons.helpers.lakes import PLACES, Lake
from lessons.helpers.plots import draw_map

LABEL = {"size": 8, "color": "#9a3b00", "ha": "center", "va": "bottom"}


def draw_lakes(panels: dict[str, tuple[Lake, Any]]) -> None:
    """Draws lakes side by side, each under its title and with the greedy policy of its table."""
    first = next(iter(panels.values()))[0]
    width, height = 0.9 + 0.5 * len(first.rows[0]), 1.1 + 0.5 * len(first.rows)
    size = width * len(panels), height
    axes = plt.subplots(1, len(panels), figsize=size, squeeze=False, layout="tight")[1]
    for ax, (title, (lake, Q)) in zip(axes[0], panels.items(), strict=True):
        draw_map(lake.env(), Q, title, ax=ax)
        for tile in PLACES.keys() & set(lake.tiles):
            places = np.argwhere(np.array([[*row] for row in lake.rows]) == tile)
            row, column = places[len(places) // 2]
            ax.text(column, row + 0.44, PLACES[tile].split()[1], **LABEL)
    plt.show()


def draw_weights(names: list[str], weights: np.ndarray) -> None:
    ax = plt.subplots(figsize=(6, 2.6), layout="tight")[1]
    ax.bar_label(ax.barh(names, weights), fmt="%.2f", padding=3)
    ax.set(xlabel="weight", title="What the linear agent has learned")
    ax.margins(x=0.2)
    ax.invert_yaxis()
    plt.show()
