"""ε-greedy and its decay. Ways of choosing are modelled by the chance they give each action."""

from collections.abc import Callable
from typing import Any

import numpy as np

from qcourse.catalogue.exercise import Exercise, rows
from qcourse.kit import probes
from qcourse.kit.readings import any_of, shares

Chances = Callable[[np.ndarray, float], np.ndarray]


def repeats(chances: Any, draws: int) -> dict[str, Any]:
    """How often two independent calls come out the same."""
    same = float(np.sum(np.square(chances)))
    return shares({"the same": same, "different": 1 - same}, draws // 2)


def _evenly(chosen: Any) -> np.ndarray:
    return np.asarray(chosen) / np.sum(chosen)


def _best(row: np.ndarray) -> np.ndarray:
    return _evenly(row == row.max())


def _only(row: np.ndarray, action: Any) -> np.ndarray:
    return np.eye(len(row))[action]


def _mix(epsilon: float, greedy: np.ndarray, explore: Any = None) -> np.ndarray:
    return (1 - epsilon) * greedy + epsilon * (1 / len(greedy) if explore is None else explore)


def _counts(chances: np.ndarray, draws: int) -> dict[str, Any]:
    return shares({str(action): chance for action, chance in enumerate(chances)}, draws)


def _choosing(model: Chances) -> probes.Function:
    def reading(Q: np.ndarray, state: int, epsilon: float, draws: int, seed: int) -> probes.Reading:
        chances = model(Q[state], epsilon)
        return {
            "the input Q": Q.tolist(),
            "the action": _counts(chances, draws),
            "the action of two calls in a row": repeats(chances, draws),
        }

    return reading


_right = _choosing(lambda row, epsilon: _mix(epsilon, _best(row)))


def _four_actions(row: np.ndarray, epsilon: float) -> np.ndarray:
    greedy = np.pad(_best(row), (0, max(0, 4 - len(row))))
    return _mix(epsilon, greedy, _evenly(np.arange(len(greedy)) < 4))


def _always_the_same(Q: np.ndarray, draws: int, **_: Any) -> probes.Reading:
    return {"the action": any_of(_counts(one, draws) for one in np.eye(Q.shape[1]))}


def _in_turn(**case: Any) -> probes.Reading:
    reading, row = _right(**case), case["Q"][case["state"]]
    if _best(row).max() < 1:
        del reading["the action of two calls in a row"]
        if case["epsilon"] == 0:
            reading["the action of two calls in a row"] = shares(
                {"different": 1}, case["draws"] // 2
            )
    return reading


def _place_among_ties(row: np.ndarray, epsilon: float) -> np.ndarray:
    return _mix(epsilon, _evenly(np.arange(len(row)) < np.count_nonzero(_best(row))))


SELECT_ACTION = Exercise(
    "select_action",
    probes.action_counts,
    modelled=True,
    right=_right,
    examples=rows(
        "Q state epsilon draws seed",
        (np.array([[9.0, 1, 2], [1, 5, 2]]), 1, 0.0, 60, 1),
        (np.array([[0.0, 0, 0, 0]]), 0, 0.0, 300, 2),
        (np.array([[1.0, 3, 0, 3]]), 0, 0.0, 300, 3),
        (np.array([[-3.0, -2, -1]]), 0, 0.0, 60, 4),
        (np.array([[1.0, 5, 2]]), 0, 1.0, 400, 5),
        (np.array([[0.0, 4, 1, 0, 2]]), 0, 0.3, 1200, 6),
        (np.array([[0, 1e-6, 0]]), 0, 0.0, 100, 7),
    ),
    mistakes={
        "no tie-breaking": (
            "np.argmax always returns the first of several best actions. Collect all that equal "
            "the row's maximum, and draw one of them.",
            _choosing(lambda row, e: _mix(e, _only(row, row.argmax()))),
        ),
        "last of the ties": (
            "You always take the last of several best actions. Draw one of them at random.",
            _choosing(lambda row, e: _mix(e, _only(row, np.flatnonzero(_best(row))[-1]))),
        ),
        "breaks only full ties": (
            "You break ties only when the whole row is equal. Two best actions out of four are a "
            "tie as well.",
            _choosing(
                lambda row, e: _mix(e, _only(row, row.argmax()) if np.ptp(row) else _best(row))
            ),
        ),
        "any action on a tie": (
            "On a tie you draw among all actions. Draw among the best ones only.",
            _choosing(lambda row, e: _mix(1 if _best(row).max() < 1 else e, _best(row))),
        ),
        "place among the ties": (
            "You returned a position in your list of best actions. Return the action that stands "
            "at that position.",
            _choosing(_place_among_ties),
        ),
        "epsilon inverted": (
            "epsilon is the chance of exploring. You explore with chance 1 - epsilon: turn the "
            "comparison round.",
            _choosing(lambda row, e: _mix(1 - e, _best(row))),
        ),
        "never explores": (
            "You never explore. With chance epsilon, any action must be possible.",
            _choosing(lambda row, e: _best(row)),
        ),
        "always explores": (
            "You always explore. With chance 1 - epsilon, take a best action.",
            _choosing(lambda row, e: _mix(1, _best(row))),
        ),
        "explores only worse actions": (
            "Exploring draws among all actions, the best ones included.",
            _choosing(
                lambda row, e: _mix(e, _best(row), _evenly((row < row.max()) | (not np.ptp(row))))
            ),
        ),
        "four actions hard-coded": (
            "You assume four actions. Read their number from the table's shape.",
            _choosing(_four_actions),
        ),
        "last action never explored": (
            "The last action is never explored. NumPy's upper bound is already exclusive, so do "
            "not subtract 1.",
            _choosing(
                lambda row, e: _mix(e, _best(row), _evenly(np.arange(len(row)) < len(row) - 1))
            ),
        ),
        "explores one action too many": (
            "You draw an action that does not exist. random.randint includes its upper bound.",
            _choosing(lambda row, e: _mix(e, np.append(_best(row), 0))),
        ),
        "small gaps count as ties": (
            "A small lead is still a lead. Adding noise or rounding loses it, and early in "
            "training all leads are small.",
            _choosing(lambda row, e: _mix(e, _best(row.round(4)))),
        ),
        "picks the worst action": (
            "You took the lowest value. Greedy means the highest.",
            _choosing(lambda row, e: _mix(e, _best(-row))),
        ),
        "seeds on every call": (
            "Every call does the same. Do not make or seed a generator inside the function: draw "
            "from the rng that is passed in.",
            _always_the_same,
        ),
        "takes ties in turn": (
            "The shares are even, but the order is predictable. Draw afresh on every call.",
            _in_turn,
        ),
    },
    signs={
        "uses env.action_space": (
            "action_space",
            "No environment is passed to this function, so action_space belongs to some other "
            "lake, or to none. The table's shape gives the number of actions; draw one with rng.",
        )
    },
    advice="Return one integer: with chance epsilon any action, and otherwise any best action.",
)

DECAY_EPSILON = Exercise(
    "decay_epsilon",
    probes.result,
    right=lambda epsilon, rate, floor: max(epsilon * rate, floor),
    examples=rows(
        "epsilon decay_rate epsilon_min",
        (0.8, 0.9, 0.01),
        (0.011, 0.5, 0.01),
        (0.2, 0.9, 0.2),
        (0.1, 0.9, 0.3),
        (0.123, 0.9999, 0.0),
    ),
    mistakes={
        "min for max": (
            "A floor needs the larger of the two numbers. With min, epsilon drops to it at once.",
            lambda epsilon, rate, floor: min(epsilon * rate, floor),
        ),
        "no floor": (
            "The result must never be below epsilon_min.",
            lambda epsilon, rate, floor: epsilon * rate,
        ),
        "checks the floor too early": (
            "You compare before you multiply, so one step can land below the floor. Compare the "
            "product.",
            lambda epsilon, rate, floor: epsilon * rate if epsilon > floor else floor,
        ),
        "stops above or below the floor": (
            "You decay only while epsilon is above the floor, so it can end up below it and stay "
            "there. Compare the product with the floor.",
            lambda epsilon, rate, floor: epsilon * rate if epsilon > floor else epsilon,
        ),
        "subtracts the rate": (
            "The decay is a factor: multiply by it.",
            lambda epsilon, rate, floor: max(epsilon - rate, floor),
        ),
        "multiplies by 1 - rate": (
            "decay_rate is the share that is kept, not the share that is lost.",
            lambda epsilon, rate, floor: max(epsilon * (1 - rate), floor),
        ),
        "floor hard-coded": (
            "Use the epsilon_min that is passed in, not 0.01.",
            lambda epsilon, rate, floor: max(epsilon * rate, 0.01),
        ),
    },
    advice="Multiply first, then make sure that the result is not below the floor.",
)

EXERCISES = [SELECT_ACTION, DECAY_EPSILON]
