"""Reading a Q-table, its size, and the warehouse grid."""

from collections.abc import Callable
from typing import Any

import numpy as np

from qcourse.catalogue.exercise import Exercise, rows
from qcourse.kit import probes
from qcourse.kit.readings import any_of

TABLE = np.array([[4.2, 9.8], [7.0, 1.5], [-5.0, -2.0]])


def _discounted(rewards: list[float], gamma: float) -> float:
    return np.dot(rewards, gamma ** np.arange(len(rewards)))


DISCOUNTED_RETURN = Exercise(
    "discounted_return",
    probes.result,
    right=_discounted,
    examples=rows("rewards gamma", ([-1, 2, 10], 0.5), ([3], 0.9), ([], 0.9)),
    mistakes={
        "no discount": (
            "That is the plain sum. Each later reward is multiplied by gamma once more.",
            lambda rewards, gamma: sum(rewards),
        ),
        "first reward discounted": (
            "The first reward comes now, so it counts in full: its power of gamma is 0.",
            lambda rewards, gamma: gamma * _discounted(rewards, gamma),
        ),
        "wrong way round": (
            "You discounted the early rewards most. It is the late ones that count less.",
            lambda rewards, gamma: _discounted(rewards[::-1], gamma),
        ),
        "one discount for all": (
            "Every reward got the same factor. Raise gamma to the power of the step's number.",
            lambda rewards, gamma: gamma * sum(rewards),
        ),
    },
    advice="Multiply each reward by gamma to the power of its position, and add them up.",
)

VALUE_OF_STATE = Exercise(
    "value_of_state",
    probes.result,
    helper=True,
    right=lambda Q, state: Q[state].max(),
    examples=rows("Q state", (TABLE, 0), (TABLE, 1), (TABLE, 2)),
    mistakes={
        "argmax for max": (
            "np.argmax returns which action is best. A state's value is that action's Q-value.",
            lambda Q, state: Q[state].argmax(),
        ),
        "mean for max": (
            "You averaged the row. The agent can choose, so a state is worth its best action.",
            lambda Q, state: Q[state].mean(),
        ),
        "whole row": ("That is the whole row. Return one number.", lambda Q, state: Q[state]),
        "maximum of the whole table": (
            "You searched the whole table. Only this state's row counts.",
            lambda Q, state: Q.max(),
        ),
        "column for row": (
            "You read a column. States are rows, and actions are columns.",
            lambda Q, state: Q[:, state].max(),
        ),
        "maximum starts at zero": (
            "If a whole row is negative, so is its maximum. Do not start your search at 0.",
            lambda Q, state: max(Q[state].max(), 0),
        ),
    },
    advice="Look up the state's row, and return its largest entry.",
)


def best_actions(row: np.ndarray) -> list[int]:
    return np.flatnonzero(row == row.max()).tolist()


def _one_of(options: list[Any]) -> Any:
    return options[0] if len(options) == 1 else any_of(options)


GREEDY_POLICY = Exercise(
    "greedy_policy",
    probes.result,
    helper=True,
    right=lambda Q: [_one_of(best_actions(row)) for row in Q],
    examples=rows("Q", (TABLE,), (np.array([[1.0, 3, 3], [2, 0, 1]]),)),
    mistakes={
        "wrong axis": (
            "You found the best state for each action. Search along each row instead.",
            lambda Q: Q.argmax(axis=0),
        ),
        "no axis": (
            "Without an axis, np.argmax searches the whole table. You need one action a row.",
            np.argmax,
        ),
        "max for argmax": (
            "Those are the best values. A policy says which action has them.",
            lambda Q: Q.max(axis=1),
        ),
        "worst action": ("Greedy means the highest value.", lambda Q: Q.argmin(axis=1)),
        "counts from 1": ("Actions are numbered from 0.", lambda Q: Q.argmax(axis=1) + 1),
        "maximum starts at zero": (
            "A row of negative values has a best action too. Do not start your search at 0.",
            lambda Q: Q.clip(0).argmax(axis=1),
        ),
    },
    advice="Return one action for each row: the position of that row's largest value.",
)

TABLE_BYTES = Exercise(
    "table_bytes",
    probes.result,
    right=lambda levels, sensors, actions: levels**sensors * actions * 8,
    examples=rows("levels n_sensors n_actions", (50, 1, 4), (10, 3, 2), (10, 20, 4)),
    mistakes={
        "entries for bytes": (
            "That is the number of entries. Each takes 8 bytes.",
            lambda levels, sensors, actions: levels**sensors * actions,
        ),
        "product for power": (
            "Every further sensor multiplies the number of states by levels: it is a power.",
            lambda levels, sensors, actions: levels * sensors * actions * 8,
        ),
        "power upside down": (
            "The number of levels is the base, and the number of sensors the exponent.",
            lambda levels, sensors, actions: sensors**levels * actions * 8,
        ),
        "caret for power": (
            "In Python ^ is not a power. Use **.",
            lambda levels, sensors, actions: (levels ^ sensors) * actions * 8,
        ),
        "actions left out": (
            "Each state has one entry for every action.",
            lambda levels, sensors, actions: levels**sensors * 8,
        ),
        "integer overflow": (
            "NumPy's integers overflow near 10**19. Python's own ** does not.",
            lambda levels, sensors, actions: np.power([levels], sensors).item() * actions * 8,
        ),
    },
    advice="Count the states, then the entries, then the bytes.",
)


def _paying(shelf_pay: int, goal_pay: int, other_pay: int) -> probes.Function:
    return lambda target, shelf, goal: {shelf: shelf_pay, goal: goal_pay}.get(target, other_pay)


GRID_REWARD = Exercise(
    "grid_reward",
    probes.result,
    right=_paying(-10, 10, -1),
    examples=rows("target shelf goal", (1, 4, 8), (4, 4, 8), (8, 4, 8), (2, 2, 0), (0, 2, 0)),
    mistakes={
        "moves are free": (
            "An ordinary move costs 1. If it were free, a detour would cost almost nothing.",
            _paying(-10, 10, 0),
        ),
        "moves are rewarded": (
            "A cost is a negative reward. Paid for moving, the robot would wander for ever.",
            _paying(-10, 10, 1),
        ),
        "shelf not punished": ("Driving into the shelf gives -10.", _paying(-1, 10, -1)),
        "shelf and goal swapped": ("The goal gives +10, and the shelf -10.", _paying(10, -10, -1)),
        "move cost added on top": (
            "Each move gives exactly one of the three rewards. They are not added up.",
            _paying(-11, 9, -1),
        ),
        "places hard-coded": (
            "Compare with the shelf and goal that are passed in, not with 4 and 8.",
            lambda target, shelf, goal: _paying(-10, 10, -1)(target, 4, 8),
        ),
    },
    advice="There are three cases: the shelf, the goal, and everything else.",
)


def _walking(pick: Callable[..., Any] = np.argmax, extra: int = 0, stops: bool = True) -> Any:
    def path(Q: np.ndarray, leads_to: np.ndarray, start: int, goal: int, most: int) -> list[int]:
        states = [start]
        while len(states) <= most + extra and not (stops and states[-1] == goal):
            states.append(leads_to[states[-1], pick(Q[states[-1]])])
        return states

    return path


CORRIDOR = np.array([[0, 1], [0, 2], [1, 2]])

GREEDY_PATH = Exercise(
    "greedy_path",
    probes.result,
    right=_walking(),
    examples=rows(
        "Q leads_to start goal max_moves",
        (np.array([[1.0, 2], [3, 4], [1, 0]]), CORRIDOR, 0, 2, 5),
        (np.array([[1.0, 2], [4, 3], [1, 0]]), CORRIDOR, 1, 2, 3),
        (np.array([[1.0, 2], [3, 4], [1, 0]]), CORRIDOR, 2, 2, 5),
    ),
    mistakes={
        "start left out": ("The path begins with the start.", lambda *a: _walking()(*a)[1:]),
        "last state left out": (
            "The path ends with the state that the last move reaches.",
            lambda *a: _walking()(*a)[:-1],
        ),
        "walks past the goal": ("Stop as soon as the robot is at the goal.", _walking(stops=False)),
        "one move too few": (
            "max_moves counts moves. With the start, the path may hold one state more than that.",
            _walking(extra=-1),
        ),
        "one move too many": ("Make at most max_moves moves.", _walking(extra=1)),
        "worst action": ("Greedy means the highest value.", _walking(np.argmin)),
    },
    advice="From the current state, take its best action, look up where that leads, and repeat.",
)

EXERCISES = [
    DISCOUNTED_RETURN,
    VALUE_OF_STATE,
    GREEDY_POLICY,
    TABLE_BYTES,
    GRID_REWARD,
    GREEDY_PATH,
]
