"""Probes call a student's function on one case and return a reading of what it did.

The self-checks, the grader's child and a stock nbgrader kernel all use these same probes.
Arguments are passed by position, so a renamed parameter does no harm.
"""

import contextlib
import copy
import inspect
import linecache
import os
import traceback
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from types import SimpleNamespace
from typing import Any

import numpy as np

from qcourse.kit.readings import plain

Function = Callable[..., Any]
Case = dict[str, Any]
Reading = dict[str, Any]


@contextlib.contextmanager
def silence() -> Iterator[None]:
    with (
        open(os.devnull, "w", encoding="utf-8", errors="replace") as sink,  # noqa: PTH123
        contextlib.redirect_stdout(sink),
        contextlib.redirect_stderr(sink),
        warnings.catch_warnings(action="ignore"),
    ):
        yield


def observe(probe: Function, function: Function, cases: Iterable[Case]) -> list[Reading]:
    """One reading for each case, with the function's prints and warnings silenced."""
    with silence():
        readings = []
        for case in cases:
            try:
                readings.append(probe(function, **case))
            except MemoryError:
                raise
            except (Exception, SystemExit) as error:
                readings.append(error_reading(error, function))
        return readings


def error_reading(error: BaseException, function: Any = None) -> Reading:
    """The error, with the function's own line that led to it."""
    code, line = getattr(inspect.unwrap(function), "__code__", None), ""
    for frame, number in traceback.walk_tb(error.__traceback__):
        if frame.f_code is code:
            line = linecache.getline(frame.f_code.co_filename, number).strip()
    return {"error": type(error).__name__, "detail": str(error)[:300], "line": line[:200]}


def _copies(case: Case) -> Case:
    return {k: v.copy() if type(v) is np.ndarray else copy.deepcopy(v) for k, v in case.items()}


def result(function: Function, **case: Any) -> Reading:
    return {"the result": plain(function(*_copies(case).values()))}


def result_and_tables(function: Function, **case: Any) -> Reading:
    """For a function that must leave its tables as they were."""
    arguments = _copies(case)
    reading = {"the result": plain(function(*arguments.values()))}
    return reading | {f"the input {k}": plain(v) for k, v in arguments.items() if k[0] == "Q"}


def table_after(function: Function, **case: Any) -> Reading:
    """For a function that changes Q in place."""
    arguments = _copies(case)
    function(*arguments.values())
    return {"Q": plain(arguments["Q"])}


def quiz_answer(function: Function, question: int) -> Reading:
    letters = function()
    letters = list(letters.values() if isinstance(letters, dict) else letters)
    letter = letters[question - 1] if question <= len(letters) else ""
    return {"your answer": str(letter).strip(" ().").lower()}


def _repeats(outcomes: list[str]) -> dict[str, int]:
    """Counts, over pairs of calls that do not overlap, how often both came out the same."""
    pairs = zip(outcomes[::2], outcomes[1::2], strict=False)
    return dict(Counter("the same" if a == b else "different" for a, b in pairs))


def action_counts(
    function: Function, Q: np.ndarray, state: int, epsilon: float, draws: int, seed: int
) -> Reading:
    table, rng = Q.copy(), np.random.default_rng(seed)
    actions = [
        str(int(action))
        if isinstance(action, (int, np.integer)) and type(action) is not bool
        else f"{action!r:.40}, which is not an integer,"
        for action in (function(table, state, epsilon, rng) for _ in range(draws))
    ]
    return {
        "the input Q": plain(table),
        "the action": dict(Counter(actions).most_common(50)),
        "the action of two calls in a row": _repeats(actions),
    }


def coin_flips(
    function: Function, Q1: np.ndarray, Q2: np.ndarray, draws: int, seed: int, **step: Any
) -> Reading:
    """For Double Q-learning: which table changed how often, and to what."""
    rng, before = np.random.default_rng(seed), (Q1.tobytes(), Q2.tobytes())
    seen: dict[str, dict[bytes, np.ndarray]] = {"Q1": {}, "Q2": {}}
    flips = []
    for _ in range(draws):
        tables = Q1.copy(), Q2.copy()
        function(*tables, *step.values(), rng)
        changed = []
        for name, table, old in zip(seen, tables, before, strict=True):
            if (new := table.tobytes()) != old:
                changed.append(name)
                seen[name][new] = table
        flips.append(" and ".join(changed) or "neither")
    return {
        "the table that changed": dict(Counter(flips)),
        **{name: [plain(table) for table in found.values()][:20] for name, found in seen.items()},
        "the table of two calls in a row": _repeats(flips),
    }


def sweep_calls(function: Function, **grid: Any) -> Reading:
    """Hands the sweep a stand-in trainer, whose runs say how they were asked for."""
    env, calls = SimpleNamespace(), []

    def trainer(env: Any, settings: Any, seeds: Iterable[int]) -> list[Any]:
        calls.append(env)
        asked = [settings.alpha, settings.gamma, settings.epsilon_decay]
        curve = {"episodes": np.array([0, 100]), "success": np.array([0.0, 0.5])}
        return [SimpleNamespace(asked=[*asked, seed], **curve) for seed in seeds]

    results = function(trainer, env, *_copies(grid).values())
    if not isinstance(results, dict):
        return {"the type of the result": type(results).__name__}
    keys = sorted(results, key=plain)
    runs: list[Any] = [
        results[key] if isinstance(results[key], list | tuple) else [] for key in keys
    ]
    return {
        "the type of the result": "dict",
        "the sorted list of keys": plain(keys),
        "the trainer was given env": all(given is env for given in calls),
        **{
            f"each run's [alpha, gamma, decay, seed] under key {index}": plain(
                [getattr(run, "asked", "not a run") for run in found]
            )
            for index, found in enumerate(runs)
        },
        "the number of calls to the trainer": len(calls),
    }
