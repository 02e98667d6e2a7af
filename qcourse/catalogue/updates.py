"""The Q-learning update, in place and as a rounded copy."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from qcourse.catalogue.exercise import Exercise, rows
from qcourse.kit import probes
from qcourse.kit.readings import any_of


class Step:
    """One transition, with the names that the rules below use."""

    def __init__(self, Q: Any, s: int, a: int, r: float, s2: int, alpha: float, gamma: float):
        self.Q = np.array(Q, dtype=float)
        self.s, self.a, self.r, self.s2, self.alpha, self.gamma = s, a, r, s2, alpha, gamma
        self.old, self.row = self.Q[s, a], self.Q[s2]
        self.best = self.row.max()

    def toward(self, future: float) -> float:
        return self.old + self.alpha * (self.r + self.gamma * future - self.old)


Rule = Callable[[Step], float]


def q_learning(t: Step) -> float:
    return t.toward(t.best)


def _shrinks_first(t: Step) -> float:
    t.Q[t.s, t.a] *= 1 - t.alpha
    return t.toward(t.row.max())


# Slips in the arithmetic, whichever value stands for the future.
ARITHMETIC: dict[str, tuple[str, Rule]] = {
    "old value not subtracted": (
        "The TD error is the target minus the old value. Without the subtraction, values grow "
        "without limit.",
        lambda t: q_learning(t) + t.alpha * t.old,
    ),
    "no learning rate": (
        "You stored the target itself. Move only the fraction alpha of the way towards it.",
        lambda t: t.r + t.gamma * t.best,
    ),
    "no discount": (
        "gamma is missing: the next state's value must be discounted before the reward is added.",
        lambda t: t.old + t.alpha * (t.r + t.best - t.old),
    ),
    "old value overwritten": (
        "You stored the correction alone. It has to be added to the old value.",
        lambda t: q_learning(t) - t.old,
    ),
    "old value discounted": (
        "Look at your brackets: gamma multiplies the next state's value only, not the old value.",
        lambda t: t.old + t.alpha * (t.r + t.gamma * (t.best - t.old)),
    ),
    "reward discounted": (
        "Look at your brackets: the reward arrives now, so gamma does not multiply it.",
        lambda t: t.old + t.alpha * (t.gamma * (t.r + t.best) - t.old),
    ),
    "wrong sign": (
        "The sign is wrong. The TD error is the target minus the old value, and an update adds it.",
        lambda t: 2 * t.old - q_learning(t),
    ),
    "weights swapped": (
        "alpha is the weight of the new target, and 1 - alpha that of the old value. You have "
        "them the other way round.",
        lambda t: t.alpha * t.old + (1 - t.alpha) * (t.r + t.gamma * t.best),
    ),
    "future ignored": (
        "Your target is the reward alone. Add the discounted value of the next state, or nothing "
        "spreads back from the goal.",
        lambda t: t.toward(0),
    ),
}

WRONG_RULES: dict[str, tuple[str, Rule]] = ARITHMETIC | {
    "argmax for max": (
        "That is what np.argmax gives: it returns which action is best, and the target needs that "
        "action's value.",
        lambda t: t.toward(int(t.row.argmax())),
    ),
    "looks ahead from the wrong state": (
        "You took the best value of state. The target looks ahead, to the row of next_state.",
        lambda t: t.toward(t.Q[t.s].max()),
    ),
    "same action in the next state": (
        "You looked up the same action in the next state. Q-learning uses the best one there.",
        lambda t: t.toward(t.row[t.a]),
    ),
    "maximum of the whole table": (
        "You took the largest value of the whole table. Only the row of next_state counts.",
        lambda t: t.toward(t.Q.max()),
    ),
    "maximum starts at zero": (
        "Your best next value is never below 0. If a whole row is negative, so is its maximum.",
        lambda t: t.toward(max(t.best, 0)),
    ),
    "mean for max": (
        "You averaged the next row. Q-learning assumes that the best action is taken there.",
        lambda t: t.toward(t.row.mean()),
    ),
    "changes the cell too early": (
        "You changed the cell before reading the next row. When next_state equals state they are "
        "the same row, so work out the target first.",
        _shrinks_first,
    ),
}

TERM_BY_TERM = "Work it out by hand, term by term (target, TD error, new value), and compare."
PARAMETERS = "Q state action reward next_state alpha gamma"
STEPS: list[tuple[Any, ...]] = [
    ([[1, 2], [3, 4]], 0, 0, 5, 1, 0.5, 0.9),
    ([[0, 0], [0, 0]], 0, 1, 1, 1, 0.1, 0.9),
    ([[2, 9, 1], [-4, -2, -6]], 0, 0, -1, 1, 0.25, 0.8),
    ([[3, 1], [7, 5], [0, 2]], 1, 1, 10, 0, 0.2, 0),
    ([[8, 1], [2, 3]], 0, 0, 1, 0, 0.4, 0.5),
]


def in_place(rule: Rule) -> probes.Function:
    def update(Q: np.ndarray, state: int, action: int, *rest: Any) -> None:
        Q[state, action] = rule(Step(Q, state, action, *rest))

    return update


def _whole_row(Q: np.ndarray, state: int, *rest: Any) -> None:
    Q[state] = q_learning(Step(Q, state, *rest))


NEVER_STORED = (
    "The table did not change. Assign the new value to Q[state, action]: what you return is "
    "ignored, and a local variable is forgotten.",
    lambda *_: None,
)

UPDATE_Q_VALUE = Exercise(
    "update_q_value",
    probes.table_after,
    helper=True,
    right=in_place(q_learning),
    examples=rows(
        PARAMETERS,
        *((np.array(Q, dtype=float), *rest) for Q, *rest in STEPS),
        (np.array([[0, 0], [3e-7, 0]]), 0, 1, 0, 1, 0.1, 0.9),
    ),
    mistakes={title: (why, in_place(rule)) for title, (why, rule) in WRONG_RULES.items()}
    | {
        "never stored": NEVER_STORED,
        "whole row changed": (
            "You changed the whole row. Only Q[state, action] learns.",
            _whole_row,
        ),
        "rounds in training": (
            "Do not round: far from the goal the first updates are tiny, and rounding erases them.",
            in_place(lambda t: round(q_learning(t), 4)),
        ),
    },
    advice=TERM_BY_TERM,
)


def _error(rule: Rule) -> probes.Function:
    """With alpha 1, the change that a rule makes is its TD error."""

    def error(
        Q: Any, state: int, action: int, reward: float, next_state: int, gamma: float
    ) -> float:
        step = Step(Q, state, action, reward, next_state, 1, gamma)
        return rule(step) - step.old

    return error


ABOUT_ALPHA = (
    "no learning rate",
    "old value overwritten",
    "weights swapped",
    "changes the cell too early",
)

ERROR_OF_STEP = Exercise(
    "error_of_step",
    probes.result,
    helper=True,
    right=_error(q_learning),
    examples=[
        {name: value for name, value in case.items() if name != "alpha"}
        for case in UPDATE_Q_VALUE.examples[:-1]
    ],
    mistakes={
        title: (why, _error(rule))
        for title, (why, rule) in WRONG_RULES.items()
        if title not in ABOUT_ALPHA
    },
    advice="Work out the target by hand, subtract the old value, and compare.",
)


def _tenths(value: float) -> Any:
    """Rounded to one decimal, where a half may go either way."""
    low, high = (math.floor(value * 10 + 0.5 + nudge) / 10 for nudge in (-1e-6, 1e-6))
    return low if low == high else any_of([low, high])


def _updated(rule: Rule, Q: Any, state: int, action: int, *rest: Any) -> np.ndarray:
    table = np.array(Q, dtype=float)
    in_place(rule)(table, state, action, *rest)
    return table


def _rounded(table: Any) -> list[list[Any]]:
    return [[_tenths(value) for value in row] for row in table]


def _copying(rule: Rule) -> probes.Function:
    return lambda *step: _rounded(_updated(rule, *step))


def _truncating(Q: Any, *rest: Any) -> Any:
    return _rounded(_updated(q_learning, Q, *rest).astype(np.array(Q).dtype))


def _aliasing(applies: Callable[[Any], bool]) -> probes.Function:
    def update(Q: Any, state: int, action: int, *rest: Any) -> Any:
        table = _updated(q_learning, Q, state, action, *rest)
        if applies(Q):
            Q[state][action] = table[state, action]
        return _rounded(table)

    return update


Q_LEARNING_UPDATE = Exercise(
    "q_learning_update",
    probes.result_and_tables,
    helper=True,
    right=_copying(q_learning),
    examples=rows(
        PARAMETERS,
        *STEPS,
        (np.array([[2, 0], [8, 3]]), 0, 0, -1, 1, 0.5, 0.9),
        (np.array([[1.26, 2.0], [3.0, 4.44]]), 0, 1, 1, 1, 0.3, 0.9),
    ),
    mistakes={title: (why, _copying(rule)) for title, (why, rule) in WRONG_RULES.items()}
    | {
        "integer table": (
            "Your table holds integers, so the decimals were cut off. Make the copy hold floats.",
            _truncating,
        ),
        "asarray does not copy": (
            "The caller's table changed. np.asarray hands back the same array when it already "
            "holds floats; np.array makes a copy.",
            _aliasing(lambda Q: getattr(Q, "dtype", None) == np.float64),
        ),
        "shallow copy": (
            "The caller's table changed. Copying a nested list copies the outer list only: both "
            "still share their rows.",
            _aliasing(lambda Q: isinstance(Q, list)),
        ),
        "changes its input": (
            "The caller's table changed. Make a copy first, and update the copy.",
            _aliasing(lambda Q: True),
        ),
        "not rounded": (
            "Round the table to 1 decimal before you return it.",
            lambda *step: _updated(q_learning, *step),
        ),
        "rounds one cell": (
            "You rounded the updated cell only. Round the whole table.",
            lambda *step: _updated(lambda t: round(q_learning(t), 1), *step),
        ),
        "returns one number": (
            "You returned the new value. Return the whole new table.",
            lambda *step: _tenths(q_learning(Step(*step))),
        ),
    },
    advice=TERM_BY_TERM,
)

EXERCISES = [UPDATE_Q_VALUE, ERROR_OF_STEP, Q_LEARNING_UPDATE]
