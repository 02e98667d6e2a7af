"""Probes for the exercises that one call cannot judge: chance, a quiz and the sweep."""

import contextlib
from collections import Counter
from types import SimpleNamespace
from typing import Any

import numpy as np

INTEGERS = int, np.integer
SWEPT = "alpha", "gamma", "epsilon_decay"


class Run(SimpleNamespace):
    """Stands in for the record of a training run."""


class QuickGenerator(np.random.Generator):
    """Draws just what `default_rng` does. NumPy's `choice` spends 80% of its time on options."""

    def choice(self, a: Any, *options: Any, **named: Any) -> Any:
        items = np.array(a) if type(a) is list else a
        if type(items) is np.ndarray and items.ndim == 1 and len(items) and not (options or named):
            return items[self.integers(len(items))]
        return super().choice(a, *options, **named)


QuickGenerator.__name__ = "Generator"  # which is what a student's error message should call it


def quiz_answer(function: Any, question: int) -> dict[str, Any]:
    letters = function()
    letters = list(letters.values() if isinstance(letters, dict) else letters)
    letter = letters[question - 1] if question <= len(letters) else ""
    return {f"your answer to question {question}": str(letter).strip(" ().").lower()}


def update_and_rounding(function: Any, **step: Any) -> dict[str, Any]:
    """The update can be right though it is not rounded."""
    rounded = result = function(*step.values())
    with contextlib.suppress(TypeError, ValueError):
        rounded = np.round(np.array(result, dtype=float), 1) if np.ndim(result) else result
    facts = {"the result, rounded": rounded, "the result": result}
    return facts | {"afterwards, Q": step["Q"]}


def _repeats(outcomes: list[str]) -> Counter[str]:
    """Counts, over pairs of calls that do not overlap, how often both came out the same."""
    pairs = zip(outcomes[::2], outcomes[1::2], strict=False)
    return Counter("the same" if a == b else "different" for a, b in pairs)


def action_counts(
    function: Any, Q: np.ndarray, state: int, epsilon: float, _draws: int, _seed: int
) -> dict[str, Any]:
    rng = QuickGenerator(np.random.PCG64(_seed))
    returned = [function(Q, state, epsilon, rng) for _ in range(_draws)]
    kinds = {kind for kind in map(type, returned) if kind is bool or not issubclass(kind, INTEGERS)}
    actions = [_as_action(action) for action in returned] if kinds else [*map(str, returned)]
    return {
        "the action": dict(Counter(actions).most_common(50)),
        "the action of two calls in a row": _repeats(actions),
        "the type of the action": min((kind.__name__ for kind in kinds), default="int"),
        "afterwards, Q": Q,
    }


def _as_action(value: Any) -> str:
    """2.0 and array([2]) mean action 2, though they are not what is asked for."""
    with contextlib.suppress(TypeError, ValueError):
        return f"{np.array(value).item():g}"
    return f"{value!r:.40}"


def coin_flips(
    function: Any, Q1: np.ndarray, Q2: np.ndarray, _draws: int, _seed: int, **step: Any
) -> dict[str, Any]:
    """For Double Q-learning: which table changed how often, and to what."""
    rng, before = np.random.default_rng(_seed), (Q1.tobytes(), Q2.tobytes())
    seen: dict[str, dict[bytes, np.ndarray]] = {"Q1": {}, "Q2": {}}
    flips = []
    for _ in range(_draws):
        tables = Q1.copy(), Q2.copy()
        function(*tables, *step.values(), rng)
        changed = []
        for name, table, old in zip(seen, tables, before, strict=True):
            if (new := table.tobytes()) != old:
                changed.append(name)
                seen[name][new] = table
        flips.append(" and ".join(changed) or "neither")
    return {
        "the table that changed": Counter(flips),
        **{
            name: [found[key] for key in sorted(found)[:20]] or "never changed"
            for name, found in seen.items()
        },
        "the table of two calls in a row": _repeats(flips),
    }


def sweep_calls(function: Any, **grid: Any) -> dict[str, Any]:
    """Hands the sweep a stand-in trainer, whose runs say how they were asked for."""
    env, calls = object(), []

    def trainer(env: Any, settings: Any, seeds: Any) -> list[Run]:
        calls.append(env)
        asked = {name: getattr(settings, name) for name in SWEPT}
        curve = {"episodes": np.array([0, 100]), "success": np.array([0.0, 0.5])}
        return [
            Run(seed=seed, **asked, **curve) for seed in ([seeds] if type(seeds) is int else seeds)
        ]

    results = function(trainer, env, *grid.values())
    if not isinstance(results, dict):
        return {"the type of the result": type(results).__name__}
    facts: dict[str, Any] = {
        "the type of the result": "dict",
        "the sorted list of keys": sorted(results),
        "whether the trainer was given env": all(given is env for given in calls),
        "the number of calls to the trainer": len(calls),
    }
    for key, runs in results.items():
        setting = tuple(np.array(key).tolist()) if isinstance(key, tuple) else key
        is_runs = isinstance(runs, list | tuple) and all(isinstance(run, Run) for run in runs)
        facts[f"whether the value under {setting} is the trainer's list of runs"] = is_runs
        for name in ("seed", *SWEPT) if is_runs else ():
            values = [getattr(run, name) for run in runs]
            is_shared = name != "seed" and len(set(values)) == 1
            facts[f"the {name} of the runs under {setting}"] = values[0] if is_shared else values
    return facts
