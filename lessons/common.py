"""What the lessons share: the slips in an update, and made-up runs."""

from typing import Any

import numpy as np

from lessons.helpers.probes import Run
from qcourse.marking import shares

Mistakes = dict[str, tuple[Any, ...]]

TERM_BY_TERM = "Work it out by hand, term by term (target, TD error, new value), and compare."
ONE_SEED = "You used the first run only. One seed can be lucky, so average over all the runs."
NEVER_STORED = (
    "The caller's table did not change. The new value must go into the very table that was passed "
    "in: a copy, a local variable and what you return are all forgotten."
)


def toward(future: str) -> str:
    return f"old + alpha * (reward + gamma * {future} - old)"


def written_as(template: str, rules: Mistakes) -> Mistakes:
    """Puts each rule for the new value into the code of one exercise."""
    return {title: (why, template.format(new=rule)) for title, (why, rule) in rules.items()}


# Rules for the new value, from the `old` one and whichever value lies `ahead`.
ARITHMETIC: Mistakes = {
    "old value not subtracted": (
        "The TD error is the target minus the old value. Without the subtraction, values grow "
        "without limit.",
        "old + alpha * (reward + gamma * ahead)",
    ),
    "no learning rate": (
        "You stored the target itself. Move only the fraction alpha of the way towards it.",
        "reward + gamma * ahead",
    ),
    "no discount": (
        "gamma is missing: the next state's value must be discounted before the reward is added.",
        "old + alpha * (reward + ahead - old)",
    ),
    "old value overwritten": (
        "You stored the correction alone. It has to be added to the old value.",
        "alpha * (reward + gamma * ahead - old)",
    ),
    "old value discounted": (
        "Look at your brackets: gamma multiplies the next state's value only, not the old value.",
        "old + alpha * (reward + gamma * (ahead - old))",
    ),
    "reward discounted": (
        "Look at your brackets: the reward arrives now, so gamma does not multiply it.",
        "old + alpha * (gamma * (reward + ahead) - old)",
    ),
    "wrong sign": (
        "The sign is wrong. The TD error is the target minus the old value, and an update adds it.",
        "old - alpha * (reward + gamma * ahead - old)",
    ),
    "weights swapped": (
        "alpha is the weight of the new target, and 1 - alpha that of the old value. You have "
        "them the other way round.",
        "alpha * old + (1 - alpha) * (reward + gamma * ahead)",
    ),
    "future ignored": (
        "Your target is the reward alone. Add the discounted value of the next state, or nothing "
        "spreads back from the goal.",
        toward("0"),
    ),
}

Q_LEARNING_SLIPS: Mistakes = ARITHMETIC | {
    "argmax for max": (
        "That is what np.argmax gives: it returns which action is best, and the target needs that "
        "action's value.",
        toward("Q[next_state].argmax()"),
    ),
    "looks ahead from the wrong state": (
        "You took the best value of state. The target looks ahead, to the row of next_state.",
        toward("Q[state].max()"),
    ),
    "same action in the next state": (
        "You looked up the same action in the next state. Q-learning uses the best one there.",
        toward("Q[next_state, action]"),
    ),
    "maximum of the whole table": (
        "You took the largest value of the whole table. Only the row of next_state counts.",
        toward("Q.max()"),
    ),
    "maximum starts at zero": (
        "Your best next value is never below 0. If a whole row is negative, so is its maximum.",
        toward("max(ahead, 0)"),
    ),
    "mean for max": (
        "You averaged the next row. Q-learning assumes that the best action is taken there.",
        toward("Q[next_state].mean()"),
    ),
}
TOO_EARLY = (
    "You changed the cell before reading the next row. When next_state equals state they are the "
    "same row, so work out the target first."
)
LOOK_UP = "old, ahead = Q[state, action], Q[next_state].max()\n"
SHRINKS_FIRST = """Q[state, action] *= 1 - alpha
Q[state, action] += alpha * (reward + gamma * Q[next_state].max())
"""

# Q, state, action, reward, next_state, alpha, gamma
STEPS: list[tuple[Any, ...]] = [
    ([[1, 2], [3, 4]], 0, 0, 5, 1, 0.5, 0.9),
    ([[0, 0], [0, 0]], 0, 1, 1, 1, 0.1, 0.9),
    ([[2, 9, 1], [-4, -2, -6]], 0, 0, -1, 1, 0.25, 0.8),
    ([[3, 1], [7, 5], [0, 2]], 1, 1, 10, 0, 0.2, 0),
    ([[8, 1], [2, 3]], 0, 0, 1, 0, 0.4, 0.5),
    ([[5, 0, 1, 0, 2], [0, 1, 0, 1, 6], [0, 0, 0, 0, 0]], 0, 4, 0, 1, 0.3, 0.6),
    ([[0, 0], [3, 2]], 1, 0, 0, 0, 0.4, 1),
]
FLOAT_STEPS = [(np.array(Q, dtype=float), *rest) for Q, *rest in STEPS]


def named(names: str, *rows: tuple[Any, ...]) -> list[dict[str, Any]]:
    """Inputs for a probe, from a line of names and a tuple of values for each input."""
    return [dict(zip(names.split(), row, strict=True)) for row in rows]


def runs_of(*curves: Any, every: int = 100) -> list[Run]:
    """Runs with these success curves."""
    return [Run(episodes=np.arange(len(c)) * every, success=np.array(c, float)) for c in curves]


def best_actions(row: np.ndarray) -> list[int]:
    return np.flatnonzero(row == row.max()).tolist()


def repeats(chances: Any, draws: int) -> dict[str, Any]:
    """How often two independent calls come out the same."""
    same = float(np.sum(np.square(chances)))
    return shares({"the same": same, "different": 1 - same}, draws // 2)
