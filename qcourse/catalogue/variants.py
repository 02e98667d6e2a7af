"""SARSA, Double Q-learning, and the measures that compare them with Q-learning."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np

from qcourse.catalogue.exercise import Exercise, rows
from qcourse.catalogue.exploration import repeats
from qcourse.catalogue.measures import ONE_SEED, curves_of, runs_of
from qcourse.catalogue.tables import best_actions
from qcourse.catalogue.updates import ARITHMETIC, NEVER_STORED, TERM_BY_TERM, Rule, Step, q_learning
from qcourse.kit import probes
from qcourse.kit.readings import any_of, each, shares


def _sarsa(rule: Rule, future: Callable[[Step, int], float] = lambda t, a2: t.row[a2]) -> Any:
    def update(Q: np.ndarray, s: int, a: int, r: float, s2: int, a2: int, *rates: float) -> None:
        step = Step(Q, s, a, r, s2, *rates)
        step.best = future(step, a2)
        Q[s, a] = rule(step)

    return update


SARSA_UPDATE = Exercise(
    "sarsa_update",
    probes.table_after,
    helper=True,
    right=_sarsa(q_learning),
    examples=rows(
        "Q state action reward next_state next_action alpha gamma",
        (np.array([[1.0, 2], [3, 4]]), 0, 1, 5, 1, 0, 0.25, 0.9),
        (np.array([[2.0, 9, 1], [-4, -2, -6]]), 0, 0, -1, 1, 2, 0.2, 0.8),
        (np.array([[3.0, 1], [7, 5]]), 1, 1, 10, 0, 0, 0.2, 0),
        (np.array([[8.0, 1], [2, 3]]), 0, 0, 1, 0, 0, 0.4, 0.5),
    ),
    mistakes={title: (why, _sarsa(rule)) for title, (why, rule) in ARITHMETIC.items()}
    | {
        "takes the max": (
            "That is Q-learning. SARSA uses the value of next_action, the move really made next.",
            _sarsa(q_learning, lambda t, a2: t.row.max()),
        ),
        "action for next_action": (
            "You looked up action in the next state. Use next_action there.",
            _sarsa(q_learning, lambda t, a2: t.row[t.a]),
        ),
        "state for next_state": (
            "You looked up next_action in state. Use the row of next_state.",
            _sarsa(q_learning, lambda t, a2: t.Q[t.s, a2]),
        ),
        "changes the cell too early": (
            "You changed the cell before reading the next value, which can be that very cell.",
            _sarsa(
                q_learning, lambda t, a2: t.row[a2] * (1 - t.alpha * ((t.s, t.a) == (t.s2, a2)))
            ),
        ),
        "never stored": NEVER_STORED,
    },
    advice=TERM_BY_TERM,
)

FAIR = {"Q1": 0.5, "Q2": 0.5}


def _doubling(
    futures: Callable[[np.ndarray, np.ndarray], Any] = lambda own, other: other[best_actions(own)],
    rule: Rule = q_learning,
) -> probes.Function:
    def reading(Q1: np.ndarray, Q2: np.ndarray, draws: int, seed: int, **step: Any) -> Any:
        expected = {"the table that changed": shares(FAIR, draws)}
        for name, own, other in ("Q1", Q1, Q2), ("Q2", Q2, Q1):
            t, tables = Step(own, *step.values()), []
            for future in futures(own[t.s2], other[t.s2]):
                t.best = future
                t.Q[t.s, t.a] = rule(t)
                tables.append(t.Q.tolist())
            expected[name] = each(any_of(tables))
        return expected | {"the table of two calls in a row": repeats([0.5, 0.5], draws)}

    return reading


def _flipping(*outcomes: str) -> probes.Function:
    return lambda draws, **_: {
        "the table that changed": any_of(shares({outcome: 1}, draws) for outcome in outcomes)
    }


DOUBLE_Q_UPDATE = Exercise(
    "double_q_update",
    probes.coin_flips,
    modelled=True,
    right=_doubling(),
    examples=rows(
        "Q1 Q2 state action reward next_state alpha gamma draws seed",
        (np.array([[1.0, 2], [3, 4]]), np.array([[2.0, 0], [8, 6]]), 0, 0, 5, 1, 0.25, 0.9, 600, 1),
        (np.array([[4.0, -1, 2]]), np.array([[-3.0, 5, -2]]), 0, 0, 1, 0, 0.2, 0.5, 100, 2),
    ),
    mistakes={title: (why, _doubling(rule=rule)) for title, (why, rule) in ARITHMETIC.items()}
    | {
        "the other table picks and values": (
            "The maximum of the other table is still a maximum of noisy values. The table that "
            "learns picks the action; the other one only values it.",
            _doubling(lambda own, other: [other.max()]),
        ),
        "one table picks and values": (
            "That is plain Q-learning on one table. The other table must value the chosen action.",
            _doubling(lambda own, other: [own.max()]),
        ),
        "roles swapped": (
            "The roles are the other way round: the table that learns picks, the other values.",
            _doubling(lambda own, other: own[best_actions(other)]),
        ),
        "updates both tables": (
            "Flip a coin and update one table. If both see every step, they share their noise.",
            _flipping("Q1 and Q2"),
        ),
        "no coin": (
            "The same table learns every time. Draw from rng on each call, and do not seed it.",
            _flipping("Q1", "Q2"),
        ),
        "never stored": (NEVER_STORED[0], _flipping("neither")),
        "takes the tables in turn": (
            "The tables take turns. Flip a fresh coin on every call.",
            lambda draws, **_: {
                "the table of two calls in a row": shares({"different": 1}, draws // 2)
            },
        ),
    },
    advice="A coin picks the table that learns. It picks the next action; the other values it.",
)


def _regret(Q: np.ndarray, Q_star: np.ndarray) -> list[Any]:
    return [any_of(t.max() - t[best_actions(row)]) for row, t in zip(Q, Q_star, strict=True)]


ACTION_REGRET = Exercise(
    "action_regret",
    probes.result,
    right=_regret,
    examples=rows(
        "Q Q_star",
        (np.array([[1.0, 2], [5, 3], [0, 1]]), np.array([[0.5, 0.75], [0.25, 1], [0.5, 0.5]])),
    ),
    mistakes={
        "compares the tables' values": (
            "That is the error of the estimates. Q only chooses; both values come from Q_star.",
            lambda Q, Q_star: Q_star.max(axis=1) - Q.max(axis=1),
        ),
        "compares the actions": (
            "Different actions can be equally good. Compare their values in Q_star.",
            lambda Q, Q_star: (Q.argmax(axis=1) != Q_star.argmax(axis=1)) * 1.0,
        ),
        "wrong sign": (
            "Regret is the best value minus the chosen one, so it is never negative.",
            lambda Q, Q_star: Q_star[range(len(Q)), Q.argmax(axis=1)] - Q_star.max(axis=1),
        ),
        "tables swapped": (
            "Q chooses the action, and Q_star says what it is worth.",
            lambda Q, Q_star: _regret(Q_star, Q),
        ),
    },
    advice="Return one number a state: Q_star's best value there, minus its value of Q's choice.",
)


WOBBLE = Exercise(
    "wobble",
    probes.result,
    right=lambda runs, last: np.ptp(curves_of(runs)[:, -last:], axis=1).mean(),
    examples=rows("runs last", (runs_of([0, 0.5, 0.7, 1.0], [0, 0.7, 0.3, 0.4]), 3)),
    mistakes={
        "averages first": (
            "In the mean curve, the runs' ups and downs cancel. Measure each run, then average.",
            lambda runs, last: np.ptp(curves_of(runs).mean(axis=0)[-last:]),
        ),
        "whole curve": (
            "The climb from 0 is learning, not wobble. Use the last checkpoints only.",
            lambda runs, last: np.ptp(curves_of(runs), axis=1).mean(),
        ),
        "first checkpoints": (
            "Those are the first checkpoints. A negative index counts from the end.",
            lambda runs, last: np.ptp(curves_of(runs)[:, :last], axis=1).mean(),
        ),
        "one seed only": (ONE_SEED, lambda runs, last: np.ptp(runs[0].success[-last:])),
    },
    advice="For each run, subtract the lowest of its last successes from the highest. Average.",
)


def _estimates(runs: Any, state: int) -> np.ndarray:
    return np.array([run.Q[state] for run in runs])


def _bias(runs: Any, Q_star: np.ndarray, state: int) -> float:
    return _estimates(runs, state).max(axis=1).mean() - Q_star[state].max()


LEARNED = [SimpleNamespace(Q=np.array(Q)) for Q in ([[0.0, 0], [5, 1]], [[0.0, 9], [0, 2]])]

VALUE_BIAS = Exercise(
    "value_bias",
    probes.result,
    right=_bias,
    examples=rows("runs Q_star state", (LEARNED, np.array([[1.0, 2], [4, 3]]), 1)),
    mistakes={
        "sign lost": (
            "Keep the sign: estimate minus truth, so that an underestimate is negative.",
            lambda *case: -_bias(*case),
        ),
        "averages the tables first": (
            "Averaging first hides the bias. Take each run's own maximum, then average.",
            lambda runs, Q_star, s: _estimates(runs, s).mean(axis=0).max() - Q_star[s].max(),
        ),
        "one seed only": (ONE_SEED, lambda runs, *rest: _bias(runs[:1], *rest)),
        "state ignored": (
            "Use the row of the state that is passed in.",
            lambda runs, Q_star, state: _bias(runs, Q_star, 0),
        ),
    },
    advice="Average each run's value of the state, and subtract its value under Q_star.",
)

EXERCISES = [ACTION_REGRET, SARSA_UPDATE, DOUBLE_Q_UPDATE, WOBBLE, VALUE_BIAS]
