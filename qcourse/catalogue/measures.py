"""Measures of convergence and of success."""

from types import SimpleNamespace
from typing import Any

import numpy as np

from qcourse.catalogue.exercise import Exercise, rows
from qcourse.kit import figure_probes, probes


def runs_of(*curves: Any, every: int = 100) -> list[SimpleNamespace]:
    """Stand-ins for Runs with these success curves."""
    return [
        SimpleNamespace(
            episodes=np.arange(len(curve)) * every, success=np.array(curve, dtype=float)
        )
        for curve in curves
    ]


def _subtracting_in_place(new: np.ndarray, old: np.ndarray) -> float:
    new -= old
    return np.abs(new).sum()


Q_CHANGE = Exercise(
    "q_change",
    probes.result_and_tables,
    helper=True,
    right=lambda new, old: np.abs(new - old).sum(),
    examples=rows(
        "Q_new Q_old",
        (np.array([[1.0, 2], [3, 4]]), np.array([[0.5, 3], [3, 2]])),
        (np.array([[-1.0, 2, 0]]), np.array([[1.0, -3, 0.25]])),
        (np.array([[0.0], [5.0]]), np.array([[4.0], [5.0]])),
    ),
    mistakes={
        "absolute value of the sum": (
            "Rises and falls cancelled out. Take each cell's absolute difference first, then add.",
            lambda new, old: abs((new - old).sum()),
        ),
        "no absolute value": (
            "Rises and falls cancelled out. A fall is a change too: take absolute values.",
            lambda new, old: (new - old).sum(),
        ),
        "largest change": (
            "That is the largest change. Δ adds up the changes of all cells.",
            lambda new, old: np.abs(new - old).max(),
        ),
        "mean change": (
            "That is the mean change. Δ is their sum.",
            lambda new, old: np.abs(new - old).mean(),
        ),
        "Euclidean distance": (
            "That is the root of the summed squares. Δ adds plain absolute differences.",
            lambda new, old: np.linalg.norm(new - old),
        ),
        "sums one axis": (
            "Python's own sum adds the rows only, and leaves an array. NumPy's adds every cell.",
            lambda new, old: sum(abs(new - old)),
        ),
        "difference of absolute values": (
            "Subtract first, then take absolute values: from -1 to 1 is a change of 2.",
            lambda new, old: np.abs(np.abs(new) - np.abs(old)).sum(),
        ),
        "changes its input": (
            "-= changes the caller's table. Put the difference in a new array.",
            _subtracting_in_place,
        ),
    },
    advice="Subtract the tables, take absolute values, and add up all the cells.",
)


def _changes(new: Any, old: Any) -> np.ndarray:
    return np.abs(new - old).sum(axis=(1, 2))


HISTORY = np.array([[[0.0, 0]], [[1, 2]], [[3, 1.5]]])

TRACK_CHANGES = Exercise(
    "track_changes",
    probes.result,
    right=lambda tables: _changes(tables[1:], tables[:-1]),
    examples=rows("tables", (HISTORY,), (HISTORY[:1],)),
    mistakes={
        "wraps round": (
            "Index -1 is the last table. The first table has none before it, so start at 1.",
            lambda tables: _changes(tables, np.roll(tables, 1, axis=0)),
        ),
        "compares with the first table": (
            "Compare each table with the one just before it.",
            lambda tables: _changes(tables[1:], tables[:1]),
        ),
        "last delta missing": (
            "Your loop ends one table early.",
            lambda tables: _changes(tables[1:], tables[:-1])[:-1],
        ),
        "no absolute value": (
            "Rises and falls cancelled out. Let q_change compute each delta.",
            lambda tables: np.diff(tables.sum(axis=(1, 2))),
        ),
    },
    advice="Call q_change on each pair of neighbouring tables, and collect the results.",
)


def _first(hits: Any) -> int | None:
    return int(np.argmax(hits)) if np.any(hits) else None


def _stays(small: Any) -> int | None:
    return _first(np.logical_and.accumulate(np.asarray(small, dtype=bool)[::-1])[::-1])


def _converged(deltas: Any, threshold: float) -> int | None:
    return _stays(np.less(deltas, threshold))


def _shifted(index: int | None, by: int, otherwise: int | None = None) -> int | None:
    return otherwise if index is None else index + by


CONVERGED_AT = Exercise(
    "converged_at",
    probes.result,
    helper=True,
    right=_converged,
    examples=rows(
        "deltas threshold",
        ([0.0, 0.9, 0.4, 0.005, 0.001], 0.01),
        ([0.9, 0.001, 0.5], 0.01),
        ([0.001, 0.002], 0.01),
        ([0.9, 0.5, 0.25], 0.5),
        ([], 0.01),
        (np.array([0.9, 0.1, 0.1]), 0.2),
    ),
    mistakes={
        "stops at the first dip": (
            "That is the first small delta, and larger ones follow it. Δ is small before the agent "
            "has learned anything, so look for where it stays small.",
            lambda deltas, threshold: _first(np.less(deltas, threshold)),
        ),
        "index past the end": (
            "If the last delta is not small, or there is none, nothing has converged: return None.",
            lambda deltas, threshold: _shifted(_converged(deltas, threshold), 0, len(deltas)),
        ),
        "-1 for None": (
            "Return None when it never converges. As an index, -1 means the last checkpoint.",
            lambda deltas, threshold: _shifted(_converged(deltas, threshold), 0, -1),
        ),
        "equal counts as below": (
            "A delta that equals the threshold is not below it.",
            lambda deltas, threshold: _stays(np.less_equal(deltas, threshold)),
        ),
        "one too early": (
            "That is the last large delta. Convergence starts at the one after it.",
            lambda deltas, threshold: _shifted(_converged(deltas, threshold), -1),
        ),
        "one too late": (
            "Indices start at 0: return the index of the first delta of the final small stretch.",
            lambda deltas, threshold: _shifted(_converged(deltas, threshold), 1),
        ),
        "index 0 lost": (
            "If every delta is small, it has converged at index 0.",
            lambda deltas, threshold: _converged(deltas, threshold) or None,
        ),
        "threshold hard-coded": (
            "Use the threshold that is passed in, not 0.01.",
            lambda deltas, threshold: _converged(deltas, 0.01),
        ),
        "fails on an empty list": (
            "An empty list has no last delta. It has not converged, so return None.",
            lambda deltas, threshold: (
                _converged(deltas, threshold) if deltas[-1] < threshold else None
            ),
        ),
    },
    advice="deltas may be a list or an array, even an empty one. Try walking back from its end.",
)


def _curve(changes: dict[str, Any] | None = None) -> probes.Function:
    def reading(episodes: np.ndarray, deltas: np.ndarray, threshold: float) -> probes.Reading:
        return {
            "a curve is drawn": True,
            "the curve's y": deltas.tolist(),
            "the curve's x": episodes.tolist(),
            "the height of the horizontal line": threshold,
            "both axes have labels": True,
        } | (changes or {})

    return reading


UNLABELLED = "Label both axes, so that a reader knows what the figure shows."

PLOT_DELTAS = Exercise(
    "plot_deltas",
    figure_probes.curve_shown,
    modelled=True,
    libraries=["matplotlib"],
    right=_curve(),
    examples=rows(
        "episodes deltas threshold", (np.array([100, 200, 300]), np.array([0.5, 0.9, 0.1]), 0.2)
    ),
    mistakes={
        "no curve": ("Draw the deltas with plt.plot.", lambda **_: {"a curve is drawn": False}),
        "index on the x axis": (
            "Your x axis counts checkpoints. Give plt.plot the episodes as well.",
            lambda deltas, **_: {"the curve's x": list(range(len(deltas)))},
        ),
        "axes swapped": (
            "x comes first: episodes go across and deltas go up.",
            lambda episodes, **_: {"the curve's y": episodes.tolist()},
        ),
        "no threshold line": (
            "Draw a horizontal line at the threshold.",
            _curve({"the height of the horizontal line": None}),
        ),
        "threshold hard-coded": (
            "Draw the line at the threshold that is passed in, not at 0.01.",
            _curve({"the height of the horizontal line": 0.01}),
        ),
        "unlabelled axes": (UNLABELLED, _curve({"both axes have labels": False})),
    },
    advice="Plot the deltas as they are. For a log scale, change the axis, not the numbers.",
)


def curves_of(runs: Any) -> np.ndarray:
    return np.array([run.success for run in runs])


def _episode(runs: Any, index: int | None) -> int | None:
    return None if index is None else runs[0].episodes[index]


RUNS = runs_of([0, 0.5, 1, 0.5, 0.75], [0, 0, 0.5, 0.25, 0.5], [0, 0.25, 0.75, 0.75, 0.8125])
ONE_SEED = "You used the first run only. One seed can be lucky, so average over all the runs."
INDEX = "That is the checkpoint's index. Look up its episode count in run.episodes."

FINAL_SUCCESS = Exercise(
    "final_success",
    probes.result,
    helper=True,
    right=lambda runs: curves_of(runs)[:, -1].mean(),
    examples=rows("runs", (runs_of([0, 0.8, 0.6], [0, 0.2, 0.1], [0, 0.4, 0.2]),), (RUNS,)),
    mistakes={
        "one seed only": (ONE_SEED, lambda runs: runs[0].success[-1]),
        "last seed only": (
            "You used the last run only. Take the last checkpoint of every run, and average.",
            lambda runs: runs[-1].success[-1],
        ),
        "mean of the whole curve": (
            "You averaged all checkpoints, the untrained ones too. Use each run's last one.",
            lambda runs: curves_of(runs).mean(),
        ),
        "best checkpoint": (
            "You took each run's best checkpoint. The final policy is the one at its last.",
            lambda runs: curves_of(runs).max(axis=1).mean(),
        ),
        "sum for mean": (
            "Divide by the number of runs.",
            lambda runs: curves_of(runs)[:, -1].sum(),
        ),
    },
    advice="Take the last entry of each run's success, and average those.",
)


def _reached(runs: Any, level: float) -> int | None:
    return _first(curves_of(runs).mean(axis=0) >= level)


EPISODES_TO_REACH = Exercise(
    "episodes_to_reach",
    probes.result,
    helper=True,
    right=lambda runs, level: _episode(runs, _reached(runs, level)),
    examples=rows(
        "runs level", (RUNS, 0.4), (RUNS, 0.9), (runs_of([0, 0.5, 0.75], every=50), 0.5), (RUNS, 0)
    ),
    mistakes={
        "index for episodes": (INDEX, _reached),
        "one seed only": (ONE_SEED, lambda runs, level: _episode(runs, _reached(runs[:1], level))),
        "0 when never reached": (
            "np.argmax gives 0 when nothing is true. If the level is never reached, return None.",
            lambda runs, level: _episode(runs, _reached(runs, level) or 0),
        ),
        "equal does not count": (
            "A success that equals the level has reached it.",
            lambda runs, level: _episode(runs, _reached(runs, level + 1e-9)),
        ),
        "checkpoint spacing hard-coded": (
            "Checkpoints need not be 100 episodes apart. Read the count from run.episodes.",
            lambda runs, level: None if (i := _reached(runs, level)) is None else i * 100,
        ),
    },
    advice="Average the runs' curves first, then find the first checkpoint at or above the level.",
)


def _gaps(runs: Any) -> np.ndarray:
    curve = curves_of(runs).mean(axis=0)
    return curve - curve[-1]


EPISODES_TO_SETTLE = Exercise(
    "episodes_to_settle",
    probes.result,
    right=lambda runs, within: _episode(runs, _converged(abs(_gaps(runs)), within)),
    examples=rows(
        "runs tolerance",
        (RUNS, 0.1),
        (runs_of([0, 0.9, 0.5, 0.52], every=50), 0.05),
        (runs_of([0, 0.5, 0.5], [0, 0.1, 0.7]), 0.1),
    ),
    mistakes={
        "index for episodes": (INDEX, lambda runs, within: _converged(abs(_gaps(runs)), within)),
        "stops at the first visit": (
            "The curve comes close there, but leaves again. Find where it stays close.",
            lambda runs, within: _episode(runs, _first(abs(_gaps(runs)) < within)),
        ),
        "one seed only": (
            ONE_SEED,
            lambda runs, within: _episode(runs, _converged(abs(_gaps(runs[:1])), within)),
        ),
        "ignores overshoot": (
            "A curve that is far above its final value has not settled. Use the absolute distance.",
            lambda runs, within: _episode(runs, _converged(-_gaps(runs), within)),
        ),
        "ignores shortfall": (
            "A curve that is far below its final value has not settled. Use the absolute distance.",
            lambda runs, within: _episode(runs, _converged(_gaps(runs), within)),
        ),
    },
    advice="Measure each checkpoint's distance from the mean curve's last value.",
)

EXERCISES = [
    Q_CHANGE,
    TRACK_CHANGES,
    CONVERGED_AT,
    PLOT_DELTAS,
    FINAL_SUCCESS,
    EPISODES_TO_REACH,
    EPISODES_TO_SETTLE,
]
