"""The examples, the hidden inputs and the named mistakes of `ownlake`."""

import statistics
from collections.abc import Iterator
from typing import Any

import numpy as np

from lessons import common
from lessons.common import named
from lessons.frozenlake import even_chances
from lessons.helpers import agent_probes
from lessons.helpers.exact import best_possible_success, exact_success
from lessons.helpers.lakes import Lake, Model, way_taken
from qcourse.marking import Marks, Mistake

# TODO 1

CROSSROADS: Model = [
    [[(1.0, 1, 0, False)], [(0.5, 0, 1, False), (0.5, 1, 4, True)]],
    [[(1.0, 1, -2, False)], [(0.25, 0, -1, False), (0.75, 1, -8, True)]],
]
CORRIDOR: Model = [[[(0.8, min(s + 1, 2), s // 2, s == 2), (0.2, s, 0, False)]] for s in range(3)]
SWINGS: Model = [[[(1.0, 1, 1, False)]], [[(1.0, 0, 1, False)]]]
TREADMILL: Model = [[[(1.0, 0, -1, False)], [(1.0, 0, -3, False)]]]


def backing_up(worth: str, total: str = "sum") -> str:
    each = f"{total}([{worth} for chance, after, reward, ends in outcomes])"
    return f"return np.array([[{each} for outcomes in actions] for actions in model], dtype=float)"


BELLMAN_BACKUP = dict(
    examples=[
        (CROSSROADS, np.array([10.0, 20.0]), 0.5),
        (CORRIDOR, np.array([1.0, 2.0, 4.0]), 0.9),
        (TREADMILL, np.array([-5.0]), 0.8),
    ],
    unchanged=["values"],
    mistakes={
        "looks past the end": (
            "You add the next state's value even when the outcome terminates the episode. After "
            "the end, nothing follows.",
            backing_up("chance * (reward + gamma * values[after])"),
        ),
        "no discount": (
            "gamma is missing: the next state's value must be discounted.",
            backing_up("chance * (reward + (not ends) * values[after])"),
        ),
        "reward not weighted": (
            "Look at your brackets: the chance multiplies the reward too.",
            backing_up("reward + chance * gamma * (not ends) * values[after]"),
        ),
        "reward discounted": (
            "Look at your brackets: the reward arrives now, so gamma does not multiply it.",
            backing_up("chance * gamma * (reward + (not ends) * values[after])"),
        ),
        "last outcome only": (
            "Each outcome overwrites the one before it. Add them up.",
            backing_up(
                "chance * (reward + gamma * (not ends) * values[after])", "(lambda x: x[-1])"
            ),
        ),
    },
)


def iterating(new: str = "Q.max(axis=1)", change: str = "np.abs(new - values).max()") -> str:
    return f"""
        values = np.zeros(len(model))
        for sweep in range(1, 999):
            Q = bellman_backup(model, values, gamma)
            new = {new}
            if {change} < tolerance:
                return Q, sweep
            values = new"""


VALUE_ITERATION = dict(
    examples=[
        (TREADMILL, 0.5, 0.2),
        (CORRIDOR, 0.9, 0.05),
        (CROSSROADS, 0.8, 0.01),
        (TREADMILL, 0.5, 0.25),
        (SWINGS, 0.5, 0.2),
    ],
    loose=True,
    mistakes={
        "mean for max": (
            "You average each row. A state is worth what its best action is worth.",
            iterating(new="Q.mean(axis=1)"),
        ),
        "change without abs": (
            "A value that falls has changed too. Take the absolute differences.",
            iterating(change="(new - values).max()"),
        ),
        "sum of the changes": (
            "You add up the changes. It is the largest one that must be below the tolerance.",
            iterating(change="np.abs(new - values).sum()"),
        ),
        "last sweep not counted": (
            "Your count is one too low. The sweep that finds no large change counts too.",
            "Q, sweeps = solution(model, gamma, tolerance)\nreturn Q, sweeps - 1",
        ),
    },
)


def _model(rng: np.random.Generator, ends: float, low: float, high: float) -> Model:
    n_states, n_actions = map(int, rng.integers(2, 6, size=2))

    def outcome(chance: float) -> tuple[float, int, float, bool]:
        reward = round(float(rng.uniform(low, high)), 1)
        return chance, int(rng.integers(n_states)), reward, bool(rng.random() < ends)

    splits = [1.0], [0.3, 0.7], [0.5, 0.1, 0.4]
    return [
        [[*map(outcome, splits[rng.integers(3)])] for _ in range(n_actions)]
        for _ in range(n_states)
    ]


def backups(seed: int, ends: float) -> Iterator[tuple[Any, ...]]:
    """`ends` is the share of outcomes that terminate."""
    rng = np.random.default_rng(seed)
    for gamma in 0.9, 0.5, 0.99, 0.7:
        model = _model(rng, ends, -3, 3)
        yield model, rng.uniform(-5, 5, len(model)).round(1), gamma


def plans(seed: int, low: float, high: float) -> Iterator[tuple[Any, ...]]:
    """Models whose rewards lie between `low` and `high`."""
    rng = np.random.default_rng(seed)
    for gamma, tolerance in (0.6, 0.03), (0.8, 0.007), (0.5, 11), (0.7, 0.0003):
        yield _model(rng, 0.1, low, high), gamma, tolerance


# TODO 2

LESSON = "Q state action reward next_state terminated alpha gamma"


def agent_expected(solution: Any, **case: Any) -> dict[str, Any]:
    return even_chances(solution, **case) if "epsilon" in case else solution(**case)


def learning(value: str) -> str:
    return f"""
        class Agent(solution):
            def learn(self, state, action, reward, next_state, terminated):
                Q, alpha, gamma = self.Q, self.alpha, self.gamma
                old, ahead = Q[state, action], 0 if terminated else Q[next_state].max()
                Q[state, action] = {value}"""


def acting(greedy: str) -> str:
    return f"""
        class Agent(solution):
            def act(self, state):
                row, rng = self.values(state), self.rng
                return rng.integers(len(row)) if rng.random() < self.epsilon else {greedy}"""


AGENT = dict(
    probe=agent_probes.agent_facts,
    expect=agent_expected,
    examples=[
        *named(
            "Q state epsilon _draws _seed",
            (np.array([[9.0, 1, 2], [1, 5, 2]]), 1, 0.0, 40, 1),
            (np.array([[1.0, 3, 0, 3]]), 0, 0.0, 200, 2),
            (np.array([[1.0, 5, 2]]), 0, 1.0, 300, 3),
        ),
        *named(
            LESSON,
            (np.array([[1.0, 2], [3, 4]]), 0, 0, 5, 1, False, 0.5, 0.9),
            (np.array([[1.0, 2], [3, 4]]), 0, 1, 1, 1, True, 0.1, 0.9),
            (np.array([[2.0, 9, 1], [-4, -2, -6]]), 0, 0, -1, 1, False, 0.25, 0.8),
        ),
    ],
    mistakes={
        "no tie-breaking": Mistake(
            "In act, you always take the first of several best actions, as np.argmax does. Draw "
            "one of all those that equal the maximum.",
            acting("row.argmax()"),
        ),
        "looks past the end": (
            "In learn, you add the next state's value even when the episode has terminated. The "
            "target is then the reward alone.",
            learning(common.toward("Q[next_state].max()")),
        ),
        **{
            title: (why, learning(rule))
            for title, (why, rule) in common.ARITHMETIC.items()
            if title in ("old value not subtracted", "no discount", "old value overwritten")
        },
    },
)


def lessons_of(seed: int, terminated: bool) -> list[dict[str, Any]]:
    rng, rows = np.random.default_rng(seed), []
    for number in range(8):
        Q = rng.uniform(-9, 9 if number % 2 else -1, (3, 2 + number % 3)).round(1)
        state, next_state, action = map(int, rng.integers([3, 3, Q.shape[1]]))
        rates = rng.uniform(0.1, 0.9, 2).round(2).tolist()
        rows.append((Q, state, action, number - 3, next_state, terminated, *rates))
    return named(LESSON, *rows)


def training(ends: str = "terminated or truncated", told: str = "terminated", **lines: str) -> str:
    return f"""
        totals = []
        for _ in range(episodes):
            state, total = env.reset()[0], 0
            while True:
                action = agent.act(state)
                next_state, reward, terminated, truncated, _ = env.step(action)
                agent.learn(state, action, reward, next_state, {told})
                {lines.get("moves", "state = next_state")}
                {lines.get("adds", "total += reward")}
                if {ends}:
                    break
            totals.append(total)
        return totals"""


TRAIN = dict(
    probe=agent_probes.training_calls,
    examples=named(
        "episodes",
        ([[(5, 0, ""), (4, 0, ""), (6, 1, "terminated")]],),
        ([[(7, -1, ""), (8, -2, "truncated")], [(9, 3, "terminated")]],),
    ),
    mistakes={
        "truncation taken for termination": (
            "You tell the agent that the episode terminated when it was only truncated. The tile "
            "that it stands on is still worth something, so pass terminated alone.",
            training(told="terminated or truncated"),
        ),
        "plays on after truncation": (
            "Your episode goes on after it was truncated. It must end in both cases.",
            training(ends="terminated"),
        ),
        "state never moves": (
            "The agent stays in its first state. After each step, next_state becomes the state.",
            training(moves="pass"),
        ),
        "last reward only": (
            "You keep only an episode's last reward. Add up all of them.",
            training(adds="total = reward"),
        ),
    },
)


def scripts(seed: int, *endings: str) -> list[dict[str, Any]]:
    """Trainings of one to four episodes, each of which ends in one of these ways."""
    rng = np.random.default_rng(seed)

    def episode(number: int) -> list[tuple[int, float, str]]:
        ends = [""] * int(rng.integers(4)) + [endings[number % len(endings)]]
        return [(int(rng.integers(10, 30)), int(rng.integers(-3, 4)), end) for end in ends]

    return [{"episodes": [*map(episode, range(count))]} for count in (1, 3, 4)]


# TODO 3


def demand_way(marks: Marks, lake: Lake, way: str) -> None:
    """The student's own choice for this way must make the best policy take it."""
    name = marks.answer.name
    choice = marks.results([f"{name}[{way!r}]"])[0]["the result"]
    try:
        taken = way_taken(lake, choice) if name == "discounts" else way_taken(lake, 0.999, *choice)
    except (TypeError, ValueError):
        raise AssertionError(f"{name}[{way!r}] is not of the form that the text asks for") from None
    if taken != f"the {way} way":
        raise AssertionError(f"with {name}[{way!r}] = {choice}, the best policy takes {taken}")


# TODO 4

FEATURES = np.array([[1.0, 0, 2], [1, 1, 0]])
AHEAD = np.array([[1.0, 1, 1], [1, 0, -1]])
LINEAR_VALUES = dict(
    examples=[
        (np.array([0.5, -1, 2]), FEATURES),
        (np.array([2.0, 3]), np.array([[1.0, 4], [0, 1]])),
    ],
    unchanged=["weights", "features"],
    mistakes={
        "not added up": (
            "You multiply each feature by its weight, but do not add the products up. Each action "
            "gets one number.",
            "return features * weights",
        ),
    },
)


def updating(step: str = "alpha * error * features[action]", ends: str = "terminated") -> str:
    return f"""
        ahead = 0 if {ends} else np.max(next_features @ weights)
        error = reward + gamma * ahead - features[action] @ weights
        weights += {step}"""


LINEAR_UPDATE = dict(
    examples=[
        (np.array([0.5, -1, 2]), FEATURES, 0, 1, AHEAD, False, 0.1, 0.9),
        (np.array([0.5, -1, 2]), FEATURES, 1, 3, AHEAD, True, 0.5, 0.9),
        (np.array([-2.0, -1, 0.5]), FEATURES, 1, 0, AHEAD, False, 0.2, 0.5),
        (np.array([1.0, 2, -3]), FEATURES, 0, -1, AHEAD, False, 0.3, 0.8),
    ],
    mistakes={
        "features left out": (
            "Every weight moves by the same amount. Each must move in proportion to its feature "
            "of the action that was taken.",
            updating("alpha * error"),
        ),
        "looks past the end": (
            "You add the next state's value even when the episode has terminated.",
            updating(ends="False"),
        ),
        "never stored": (
            "The caller's weights did not change. `weights = weights + ...` makes a new array, "
            "and `weights += ...` changes the one that was passed in.",
            updating("0"),
        ),
    },
)


def linear_steps(seed: int, terminated: bool) -> Iterator[tuple[Any, ...]]:
    rng = np.random.default_rng(seed)
    for number in range(8):
        shape = 2 + number % 3, 2 + number % 4
        weights = rng.uniform(-2, 2 if number % 2 else -0.1, shape[1]).round(1)
        features, ahead = rng.uniform(0.1, 2, (2, *shape)).round(1)
        rates = rng.uniform(0.1, 0.9, 2).round(2).tolist()
        yield weights, features, number % shape[0], number - 3, ahead, terminated, *rates


# TODO 5

LEVELS = {0.25: 3, 0.6: 4, 0.85: 4, 0.95: 3}  # by share of the ceiling, a weight


def demand_levels(marks: Marks, lake: Lake) -> None:
    """The middle one of three runs counts. The third is left out where it cannot matter."""
    env, shares = lake.env(), list[float]()
    ceiling = best_possible_success(env)
    for level, weight in LEVELS.items():
        with marks.part(weight, f"{level:.0%} of the ceiling"):
            while len(shares) < 3 and sum(share >= max(LEVELS) for share in shares) < 2:
                case = {"_lake": lake, "_seed": marks.seed + len(shares)}
                policy = np.array(marks.results([case])[0]["the policy"], dtype=float)
                shares.append(exact_success(env, policy) / ceiling)
            if statistics.median_low(shares) < level:
                reached = ", ".join(f"{share:.1%}" for share in shares)
                raise AssertionError(f"its three runs reached {reached} of the ceiling")
