"""The notebooks' figures. Each has a white ground of its own, so it reads well in any theme."""

import base64
import contextlib
import io
from collections.abc import Iterator
from typing import Any
from unittest import mock

import matplotlib.pyplot as plt
import numpy as np
import seaborn as sns
from IPython.display import HTML, display
from matplotlib.patches import Rectangle
from PIL import Image, ImageDraw

from lessons.helpers.exact import Run, best_possible_success, exact_success

ACTIONS = {"left": (-1, 0), "down": (0, 1), "right": (1, 0), "up": (0, -1)}
TILES = {
    "S": ("start", "#fbe8b3"),
    "F": ("", "#e6f2fa"),
    "H": ("hole", "#2b3a4a"),
    "X": ("shelf", "#2b3a4a"),
    "G": ("goal", "#8fd9c0"),
}

sns.set_theme(
    style="whitegrid",
    palette="colorblind",
    font="DejaVu Sans",
    font_scale=0.9,
    rc={"figure.facecolor": "white", "figure.figsize": (7, 3.8), "grid.color": "#e6e6e6"},
)


def draw_map(env: Any, Q: Any = None, title: str = "", path: Any = (), ax: Any = None) -> None:
    """Draws the tiles, with the best actions of Q as arrows."""
    tiles = np.asarray(env.unwrapped.desc).astype(str)
    rows, columns = tiles.shape
    if alone := ax is None:
        ax = plt.subplots(figsize=(2.4 + 0.4 * columns,) * 2)[1]
    for state, tile in enumerate(tiles.ravel()):
        y, x = divmod(state, columns)
        label, colour = TILES[tile]
        ink = "white" if tile in "HX" else "#333333"
        ax.add_patch(Rectangle((x - 0.5, y - 0.5), 1, 1, facecolor=colour, edgecolor="white", lw=2))
        ax.text(x - 0.44, y - 0.43, state, size=7, color=ink, va="top")
        if label and (columns < 6 or tile in "SG"):
            ax.text(x, y + 0.44, label, size=8, color=ink, ha="center", va="bottom")
        if (
            Q is not None and tile in "SF" and np.any(Q[state])
        ):  # no arrow where nothing was learned
            moves = np.array([*ACTIONS.values()])[Q[state] >= max(Q[state])]
            back = 0.17 if len(moves) == 1 else 0  # tied arrows share their tail
            for dx, dy in moves:
                ax.arrow(x - back * dx, y - back * dy, 0.2 * dx, 0.2 * dy, width=0.035,
                         head_width=0.17, head_length=0.14, color="#0b4f86", lw=0)  # fmt: skip
    if len(path):
        ys, xs = np.divmod(path, columns)
        ax.plot(xs, ys, color="#d55e00", lw=12, alpha=0.35, solid_capstyle="round")
    ax.set(xlim=(-0.5, columns - 0.5), ylim=(rows - 0.5, -0.5), aspect="equal", title=title)
    ax.set(xticks=range(columns), yticks=range(rows), xlabel="column", ylabel="row")
    ax.grid(False)
    if alone:
        plt.show()


def draw_policies(env: Any, tables: dict[str, np.ndarray], save_as: str = "") -> None:
    """Draws greedy policies side by side, each with its exact success."""
    side = 3.3 + 0.2 * len(env.unwrapped.desc)
    figure, axes = plt.subplots(1, len(tables), figsize=(side * len(tables), side), squeeze=False)
    for ax, (label, Q) in zip(axes[0], tables.items(), strict=True):
        draw_map(env, Q, f"{label}: {exact_success(env, Q):.1%} success", ax=ax)
    if save_as:
        figure.savefig(save_as, dpi=120, bbox_inches="tight")
    plt.show()


def draw_table(Q: np.ndarray, title: str = "", digits: int = 2) -> None:
    """Draws a Q-table as a heatmap, with a row for each state."""
    ax = plt.subplots(figsize=(4.8, 1.2 + 0.25 * len(Q)))[1]
    low, high = np.min(Q), np.max(Q)
    sns.heatmap(Q, vmin=low, vmax=high if high > low else low + 1, cmap="cividis", annot=True,
                fmt=f".{digits}f", xticklabels=list(ACTIONS), linewidths=0.5, ax=ax,
                annot_kws={"size": 9}, cbar_kws={"label": "Q-value"})  # fmt: skip
    ax.set(xlabel="action", ylabel="state", title=title)
    ax.tick_params(axis="y", rotation=0)
    plt.show()


def draw_bands(
    x: Any,
    curves: dict[str, Any],
    levels: dict[str, float],
    ylabel: str,
    band: bool = True,
    **axes: Any,
) -> None:
    """Draws each curve's mean over seeds (its rows), in a band that holds the middle 80%."""
    ax = plt.subplots()[1]
    for label, rows in curves.items():
        (line,) = ax.plot(x, np.mean(rows, axis=0), label=label, lw=1.8)
        if band and len(rows) > 1:
            low, high = np.quantile(rows, [0.1, 0.9], axis=0)
            ax.fill_between(x, low, high, color=line.get_color(), alpha=0.18, lw=0)
    if ax.collections:
        ax.fill_between([], [], color="#444444", alpha=0.18, lw=0, label="middle 80% of the seeds")
    for (label, level), style in zip(levels.items(), ("--", ":", "-."), strict=False):
        ax.axhline(level, color="#444444", ls=style, lw=1.2, label=label)
    ax.set(**{"xlabel": "episodes of training", "ylabel": ylabel} | axes)
    ax.legend(loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False)
    plt.show()


def draw_learning(
    groups: dict[str, list[Run]], title: str = "", win_rate: bool = False, band: bool = True
) -> None:
    """Draws learning curves between the random agent's line and the best possible one."""
    first = next(iter(groups.values()))[0]
    curves: dict[str, Any] = {}
    for label, runs in groups.items():
        curves[label] = [run.success for run in runs]
        if win_rate:
            blocks = [np.split(run.rewards > 0, run.episodes[1:-1]) for run in runs]
            curves["win rate in training"] = [[np.nan, *map(np.mean, run)] for run in blocks]
    best, random = best_possible_success(first.env), exact_success(first.env, 0 * first.Q)
    levels = {f"best possible, {best:.1%}": best, f"random agent, {random:.1%}": random}
    label = "chance of reaching the goal"
    draw_bands(first.episodes, curves, levels, label, band, title=title, ylim=(-0.03, 1.03))


def draw_sizes(sizes: dict[int, list[int]]) -> None:
    """Draws the bytes of a table with 1, 2, 3, ... sensors, for each number of levels."""
    curves = {f"{levels} levels": [[float(n) for n in row]] for levels, row in sizes.items()}
    limits = {"a data centre, 1 EB": 1e18, "a laptop, 16 GB": 16e9}
    axes = {"xlabel": "number of sensors", "yscale": "log", "ylim": (10, 1e22)}
    sensors = np.arange(max(map(len, sizes.values()))) + 1
    title = "The size of a table with 4 actions"
    draw_bands(sensors, curves, limits, "bytes", False, title=title, **axes)


@contextlib.contextmanager
def titled(title: str, colour_range: tuple[float, float] | None = None) -> Iterator[None]:
    """Gives the figure that the block draws a title, even if the block shows or closes it."""
    with mock.patch.multiple(plt, show=mock.DEFAULT, close=mock.DEFAULT):
        yield
    for ax in plt.gcf().axes[:1]:
        ax.set_title(title)
        for cells in [*ax.images, *ax.collections] if colour_range else []:
            cells.set_clim(colour_range)
            for number in ax.texts:  # whose own colours were chosen for another range
                number.set(color="black", bbox={"facecolor": "white", "alpha": 0.75, "pad": 1.5})
    plt.show()


def animate(env: Any, Q: np.ndarray, seed: int = 0) -> None:
    """Plays one episode along the arrows and shows it as a looping picture."""
    states, reward, ended = [env.reset(seed=seed)[0]], 0, False
    while not ended:
        state, reward, terminated, truncated, _ = env.step(int(np.argsort(Q[states[-1]])[-1]))
        states.append(state)
        ended = terminated or truncated
    outcome = f"{'Reaches the goal' if reward > 0 else 'Fails'} after {len(states) - 1} steps"
    figure, ax = plt.subplots(figsize=(3.8, 3.8), layout="tight")
    draw_map(env, Q, outcome, ax=ax)
    figure.savefig(still := io.BytesIO(), dpi=figure.dpi)
    ground = Image.open(still).convert("RGB").quantize(128)
    plt.close(figure)
    ys, xs = np.divmod(states, env.unwrapped.desc.shape[1])
    frames = []
    for x, y in ax.transData.transform(np.column_stack([xs, ys])):
        frames.append(ground.copy())
        top = ground.height - y
        ImageDraw.Draw(frames[-1]).ellipse((x - 15, top - 15, x + 15, top + 15), fill=(213, 94, 0))
    film, pauses = io.BytesIO(), [250] * (len(frames) - 1) + [1500]
    frames[0].save(film, "GIF", save_all=True, append_images=frames[1:], duration=pauses, loop=0)
    data = base64.b64encode(film.getvalue()).decode()
    display(HTML(f'<img alt="{outcome}" src="data:image/gif;base64,{data}">'))
