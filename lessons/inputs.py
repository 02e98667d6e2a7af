"""Generated test inputs. Each generator takes a seed first, and gives the same cases for it."""

import functools
from collections.abc import Callable, Iterator
from itertools import product
from typing import Any

import numpy as np
from numpy.random import Generator

from lessons.common import runs_of
from lessons.helpers.probes import Run

Case = dict[str, Any]
Cases = Iterator[Case]


def generator(make: Callable[..., Cases]) -> Callable[..., list[Case]]:
    @functools.lru_cache(maxsize=64)
    @functools.wraps(make)
    def batch(seed: int, *args: Any, **options: Any) -> list[Case]:
        rng = np.random.default_rng([seed, *repr((args, options)).encode()])
        return list(make(rng, *args, **options))

    return batch


def _number(rng: Generator, low: float, high: float, digits: int = 2) -> float:
    return round(float(rng.uniform(low, high)), digits)


def _table(rng: Generator, shape: Any = None, low: float = -9, high: float = 9) -> np.ndarray:
    """A table, not square unless asked, whose values all differ."""
    shape = shape or tuple(rng.choice([2, 3, 4, 5, 6], 2, replace=False))
    return rng.choice(np.arange(low * 100, high * 100), shape, replace=False) / 100


def _step(rng: Generator, kind: str) -> Case:
    Q = _table(rng, high=-1) if kind == "negative" else _table(rng)
    state, next_state = rng.choice(len(Q), 2, replace=False).tolist()
    action, reward = int(rng.integers(Q.shape[1])), _number(rng, -5, 5)
    if kind == "self-loop":
        next_state = state
        action = int(Q[state].argmax()) if rng.random() < 0.7 else action
    if kind == "tiny":
        Q, reward = Q * 1e-8, 0
    if kind == "sparse":  # as on a lake: whole rewards, rows of zeros, and equal values
        Q, reward = (
            rng.integers(3, size=Q.shape) * (rng.random((len(Q), 1)) < 0.7) / 2,
            reward // 5 + 1,
        )
    if kind in ("integer", "nested list"):
        Q = Q.astype(int)
    return {
        "Q": Q.tolist() if kind == "nested list" else Q,
        "state": state,
        "action": action,
        "reward": reward,
        "next_state": next_state,
        "alpha": _number(rng, 0.1, 0.9),
        "gamma": 0 if kind == "terminal" else _number(rng, 0.5, 1),
    }


@generator
def steps(rng: Generator, kind: str = "plain", count: int = 12) -> Cases:
    """Transitions: plain, negative, self-loop, terminal, tiny, integer or nested list."""
    for _ in range(count):
        yield _step(rng, kind)
    yield from (_step(rng, "sparse") for _ in range(6 * (kind == "plain")))


@generator
def steps_without_alpha(rng: Generator, kind: str) -> Cases:
    for own in [kind] * 12 + ["sparse"] * 6 * (kind == "plain"):
        yield {name: value for name, value in _step(rng, own).items() if name != "alpha"}


@generator
def sarsa_steps(rng: Generator, kind: str = "plain") -> Cases:
    for index, own in enumerate([kind] * 12 + ["sparse"] * 6 * (kind == "plain")):
        step = _step(rng, own)
        rates = {"alpha": step.pop("alpha"), "gamma": step.pop("gamma")}
        again = kind == "self-loop" and index % 2
        yield (
            step | {"next_action": step["action"] if again else index % step["Q"].shape[1]} | rates
        )


@generator
def double_steps(rng: Generator, kind: str = "plain", count: int = 8, draws: int = 40) -> Cases:
    for _ in range(count):
        step = _step(rng, kind)
        Q1 = step.pop("Q")
        Q2 = _table(rng, Q1.shape, high=-1 if kind == "negative" else 9)
        if kind == "ties":
            Q1[step["next_state"], -2:] = Q2[step["next_state"], :2] = 9.5
        step["reward"] += 0.00001  # no TD error is 0, so the table that learns always changes
        yield {"Q1": Q1, "Q2": Q2, **step, "_draws": draws, "_seed": int(rng.integers(2**31))}


@generator
def replay(rng: Generator, count: int = 60) -> Cases:
    """Real episodes on the slippery lake, with a table that changes after each move."""
    import gymnasium as gym

    env = gym.make("FrozenLake-v1")
    Q = rng.random((16, 4)).round(2)  # not zeros, or nothing would change before the first win
    state, _ = env.reset(seed=int(rng.integers(2**31)))
    for _ in range(count):
        action = int(rng.integers(4))
        next_state, reward, terminated, truncated, _ = env.step(action)
        step = {"state": state, "action": action, "reward": reward, "next_state": next_state}
        step |= {"alpha": 0.1, "gamma": 0 if terminated else 0.99}
        yield {"Q": Q.copy()} | step
        Q[state, action] += 0.1 * (reward - Q[state, action] / 2)
        state = env.reset()[0] if terminated or truncated else next_state


@generator
def choices(
    rng: Generator,
    epsilon: float,
    draws: int,
    widths: tuple[int, ...],
    tied: int = 1,
    kind: str = "",
) -> Cases:
    """One row of each width, where `tied` actions share the lead. Kinds: negative, tiny."""
    for width in widths:
        Q = _table(rng, (width + 1, width), high=-1 if kind == "negative" else 9)
        state = int(rng.integers(1, len(Q)))
        if kind == "tiny":
            Q[state] = rng.permutation(width) * 1e-6
        Q[state, np.argsort(Q[state])[-tied:]] = Q[state].max()
        seed = int(rng.integers(2**31))
        yield {"Q": Q, "state": state, "epsilon": epsilon, "_draws": draws, "_seed": seed}


@generator
def decays(rng: Generator, kind: str) -> Cases:
    """Epsilons whose product stays above the floor, crosses it, or starts at or below it."""
    for index in range(10):
        epsilon, rate = _number(rng, 0.005, 1, 5), _number(rng, 0.9, 0.9999, 4)
        share = {"above": index / 12, "crossing": (1 + rate) / 2, "below": 1 + index % 2 / 9}[kind]
        yield {"epsilon": epsilon, "decay_rate": rate, "epsilon_min": epsilon * share}


@generator
def table_pairs(rng: Generator, kind: str = "mixed", names: str = "Q_new Q_old") -> Cases:
    """Two tables of one shape. From the second to the first, values are mixed, rising or tiny."""
    for index in range(8):
        old = _table(rng)
        new = old + _table(rng, old.shape, low=0) if kind == "rising" else _table(rng, old.shape)
        if kind == "ties":
            new[:, -1] = new.max(axis=1)
        scale = 1e-7 * (index > 0) if kind == "tiny" else 1
        yield dict(zip(names.split(), (new * scale, old * scale), strict=True))


@generator
def histories(rng: Generator) -> Cases:
    for length in 2, 5, 1, 3, 23:
        yield {"tables": _table(rng, (length, 3, 2))}
    yield {"tables": _table(rng, (2, 2, 3))[[0, 0, 1, 0, 1]]}


@generator
def deltas(rng: Generator, kind: str) -> Cases:
    """Curves written as L (large), s (small) and = (at the threshold), as lists and as arrays."""
    shapes = {
        "falling": ["LLLss", "Ls", "LLLLLLsssss", "LLs"],
        "dipping": ["sLLss", "LsLsLsss", "ssLLLLsLs", "L" + "s" * 15 + "Lss"],
        "edges": ["LsL", "", "L", "ssL", "s", "ssss", "L=s", "s=", "Lss"],
    }
    for shape, as_array in product(shapes[kind], (False, True)):
        threshold = _number(rng, 0.02, 2)
        spans = {"L": (1.1, 9), "s": (0, 0.9), "=": (1, 1)}
        lead = "L" * int(rng.integers(3)) if shape.startswith("L") else ""
        curve = [round(threshold * _number(rng, *spans[letter]), 4) for letter in lead + shape]
        yield {"deltas": np.array(curve) if as_array else curve, "threshold": threshold}
    if kind == "dipping":  # the same small value, before and after a large one
        yield {
            "deltas": [threshold / 2, 2 * threshold] * 2 + [threshold / 2],
            "threshold": threshold,
        }


@generator
def delta_curves(rng: Generator) -> Cases:
    episodes = np.arange(1, 8) * int(rng.integers(20, 90))
    curve = _table(rng, (7,), low=0.1)
    yield {"episodes": episodes, "deltas": curve, "threshold": _number(rng, 0.02, 0.09)}


def _runs(rng: Generator) -> list[Run]:
    """Noisy curves that rise, overshoot and fall back. In 64ths, their means are exact."""
    trend = np.array([0, 12, 24, 44, 28, 52, 32, 40, 32, 32])
    noise = rng.integers(0, 12, (int(rng.choice([2, 4, 4])), len(trend)))
    return runs_of(*(trend + noise) / 64, every=int(rng.choice([25, 50, 200])))


@generator
def run_groups(rng: Generator, extra: str = "") -> Cases:
    """Groups of runs, alone or with a second argument: level, tolerance or last."""
    for index in range(12):
        runs = _runs(rng)
        curve = np.mean([run.success for run in runs], axis=0)
        second = {
            "level": [_number(rng, 0.2, 0.7), float(curve[3]), 0.99, 0.0][index % 4],
            "tolerance": _number(rng, 0.03, 0.4) + 0.0001,
            "last": 2 + index % 6,
        }
        yield {"runs": runs} | ({extra: second[extra]} if extra else {})


@generator
def estimates(rng: Generator) -> Cases:
    for index in range(12):
        Q_star = _table(rng)
        runs = [Run(Q=_table(rng, Q_star.shape) + index - 6) for _ in range(3)]
        yield {"runs": runs, "Q_star": Q_star, "state": int(rng.integers(len(Q_star)))}


def _values(rng: Generator, count: int) -> list[float]:
    return sorted(_table(rng, (count,), low=0.02, high=0.98).tolist())


@generator
def grids(rng: Generator, *sizes: int) -> Cases:
    names = ("alphas", "gammas", "decays")
    for _ in range(2):
        lists = {name: _values(rng, size) for name, size in zip(names, sizes, strict=True)}
        yield lists | {"seeds": rng.choice(100, 3, replace=False).tolist()}


@generator
def scores(rng: Generator, count: int = 8, with_decay: bool = False) -> Cases:
    """Scores of whole sweeps. Past the sixth, several settings tie for the lead, or all score 0."""
    for index in range(count):
        decays = _values(rng, 3)
        alphas, gammas = ([round(v + 0.0025, 4) for v in _values(rng, n)] for n in (3, 2))
        keys = list(product(alphas, gammas[::-1], decays))
        values = _table(rng, (len(keys),), low=0, high=1).clip(0, {6: 0.5, 7: 0}.get(index, 1))
        case: Case = {"scores": dict(zip(keys, values.tolist(), strict=True))}
        yield case | ({"decay": decays[1]} if with_decay else {})


@generator
def tables(rng: Generator, kind: str, with_state: bool = False) -> Cases:
    """Tables that are positive, negative, or have ties."""
    for _ in range(8):
        Q = _table(rng, high=-1) if kind == "negative" else _table(rng, low=0)
        if kind == "ties":
            Q[::2, -1] = Q[::2].max(axis=1)
            Q[-1] *= rng.integers(2)
        yield {"Q": Q} | ({"state": int(rng.integers(len(Q)))} if with_state else {})


@generator
def reward_lists(rng: Generator, shortest: int) -> Cases:
    for length in range(shortest, 8):
        yield {"rewards": _table(rng, (length,)).tolist(), "gamma": _number(rng, 0.3, 0.95)}
    yield {"rewards": [-1, -1, 0, -1, int(rng.integers(2, 20))], "gamma": _number(rng, 0.3, 0.95)}


@generator
def sensors(rng: Generator, fewest: int, most: int) -> Cases:
    for _ in range(8):
        levels, count, actions = rng.integers([10, fewest, 2], [30, most + 1, 9]).tolist()
        yield {"levels": levels, "n_sensors": count, "n_actions": actions}


@generator
def floors(rng: Generator, moved: bool) -> Cases:
    """Every target of a grid, with the shelf and the goal in their usual places or moved."""
    for _ in range(3 if moved else 1):
        shelf, goal = rng.choice(16, 2, replace=False).tolist() if moved else (4, 8)
        for target in range(16 if moved else 9):
            tile = np.int64(target) if moved else target  # equal to a tile, but not the same object
            yield {"target": tile, "shelf": shelf, "goal": goal}


@generator
def mazes(rng: Generator, kind: str) -> Cases:
    """Mazes whose greedy path arrives, is cut short, or starts at the goal."""
    for _ in range(6):
        Q = _table(rng, (6, 3))
        leads_to, order = rng.integers(6, size=Q.shape), rng.permutation(6)
        leads_to[order, Q[order].argmax(axis=1)] = np.roll(order, -1)
        distance = 0 if kind == "at the goal" else int(rng.integers(3, 6))
        most = distance - 1 if kind == "cut short" else 9
        start, goal = order[[0, distance]].tolist()
        yield {"Q": Q, "leads_to": leads_to, "start": start, "goal": goal, "max_moves": most}


@generator
def network_sizes(rng: Generator) -> Cases:
    for n_actions in 2, 5:
        yield {"n_states": int(rng.integers(6, 15)), "n_actions": n_actions}


@generator
def minibatches(rng: Generator, ends: bool) -> Cases:
    """Quarters and powers of two only, so that 32-bit floats give exact results."""
    for size in 4, 8, 16:
        own, frozen = rng.integers(-16, 16, (2, 5, 3)) / 4
        yield {
            "network": own,
            "target_network": frozen,
            "states": rng.integers(5, size=size).tolist(),
            "actions": rng.integers(3, size=size).tolist(),
            "rewards": rng.integers(-3, 4, size=size).tolist(),
            "next_states": rng.integers(5, size=size).tolist(),
            "terminated": [int(ends and index % 3 == 0) for index in range(size)],
            "gamma": float(rng.choice([0.25, 0.5, 0.75])),
        }
