"""What the lessons share: the slips in an update, and made-up runs."""

from typing import Any

import numpy as np

from lessons.helpers.probes import Run
from qcourse.marking import shares

Mistakes = dict[str, tuple[Any, ...]]

ONE_SEED = "You used the first run only. One seed can be lucky, so average over all the runs."
NEVER_STORED = (
    "The caller's table did not change. The new value must go into the very table that was passed "
    "in: a copy, a local variable and what you return are all forgotten."
)


def toward(future: str) -> str:
    return f"old + alpha * (reward + gamma * {future} - old)"


def written_as(template: str, rules: Mistakes, ahead: str = "Q[next_state].max()") -> Mistakes:
    """Puts each rule for the new value into the code of one exercise."""
    forms = {title: [rule] if isinstance(rule, str) else rule for title, (_, rule) in rules.items()}
    return {
        title: (why, [template.format(new=form.replace("ahead", ahead)) for form in forms[title]])
        for title, (why, _) in rules.items()
    }


# Rules for the new value, from the `old` one and whichever value lies `ahead`.
ARITHMETIC: Mistakes = {
    "old value not subtracted": (
        "You never subtract the old value from the target. Without that subtraction, values grow "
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
        "You discount the old value too. gamma multiplies the next state's value only.",
        "old + alpha * (reward + gamma * (ahead - old))",
    ),
    "reward discounted": (
        "You discount the reward too. It arrives now, so gamma does not multiply it.",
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
        "old + alpha * (reward - old)",
    ),
    "alpha on the target only": (
        "alpha multiplies only your target, and the old value is subtracted in full. alpha "
        "scales the whole TD error.",
        "alpha * (reward + gamma * ahead)",
    ),
    "alpha on the reward only": (
        "alpha multiplies only the reward. It scales the whole TD error.",
        "alpha * reward + gamma * ahead",
    ),
    "alpha and gamma swapped": (
        "alpha and gamma have changed places. gamma discounts the future, and alpha scales "
        "the step.",
        "old + gamma * (reward + alpha * ahead - old)",
    ),
    "reward left out": (
        "Your target leaves out the reward.",
        "old + alpha * (gamma * ahead - old)",
    ),
    "future dropped after a reward": (
        "You leave out the future whenever there is a reward. A reward does not mean that the "
        "episode has ended: only gamma = 0 says so.",
        [toward(f"ahead * (reward {test} 0)") for test in ("==", "<=")],
    ),
}

Q_LEARNING_SLIPS: Mistakes = ARITHMETIC | {
    "argmax for max": (
        "Your target uses the number of the best next action, which is what np.argmax gives. It "
        "needs that action's value.",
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
LOOK_UP = "old = Q[state, action]\n"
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
