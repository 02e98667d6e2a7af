"""The examples and the named mistakes of `qtable`. A mistake's code may call `solution`."""

from typing import Any

import numpy as np

from lessons import common
from lessons.helpers import probes
from qcourse.marking import Mistake, any_of

TABLE = np.array([[4.2, 9.8], [7.0, 1.5], [-5.0, -2.0]])
WIDE = np.array([[0, 0, 0, 0, 0], [0.25, -8, 0.25, 0, 0.333]])

DISCOUNTED_RETURN = dict(
    examples=[
        ([-1, 2, 10], 0.5),
        ([3], 0.9),
        ([], 0.9),
        ([1, 1, 0, 1], 0.333),
        ([2, 5], 0),
        ([2, 5], 1),
    ],
    mistakes={
        "no discount": (
            "That is the plain sum. Each later reward is multiplied by gamma once more.",
            "return sum(rewards)",
        ),
        "first reward discounted": (
            "You discount every reward once too often. The first comes now, so its power of "
            "gamma is 0.",
            "return gamma * solution(rewards, gamma)",
        ),
        "wrong way round": (
            "You discounted the early rewards most. It is the late ones that count less.",
            "return solution(rewards[::-1], gamma)",
        ),
        "one discount for all": (
            "Every reward got the same factor. Raise gamma to the power of the step's number.",
            "return gamma * sum(rewards)",
        ),
        "discounted only once": (
            "Every reward after the first gets the same factor gamma. Each step further "
            "multiplies by gamma once more.",
            "return sum(rewards[:1]) + gamma * sum(rewards[1:])",
        ),
        "mean for sum": (
            "You divide by the number of rewards. A return is their sum.",
            "return solution(rewards, gamma) / (len(rewards) or 1)",
        ),
        "first of equal rewards": Mistake(
            "Equal rewards all get the discount of the first of them, as "
            "they do with index(). "
            "Count the steps instead.",
            "return sum(r * gamma ** list(rewards).index(r) for r in rewards)",
            at="index",
        ),
    },
)

VALUE_OF_STATE = dict(
    examples=[(TABLE, 0), (TABLE, 1), (TABLE, 2), (WIDE, 0), (WIDE, 1)],
    mistakes={
        "argmax for max": (
            "You return which action is best, as np.argmax does. A state's value is that "
            "action's Q-value.",
            "return Q[state].argmax()",
        ),
        "mean for max": (
            "You averaged the row. The agent can choose, so a state is worth its best action.",
            "return Q[state].mean()",
        ),
        "whole row": ("That is the whole row. Return one number.", "return Q[state]"),
        "maximum of the whole table": (
            "You searched the whole table. Only this state's row counts.",
            "return Q.max()",
        ),
        "column for row": (
            "You read a column. States are rows, and actions are columns.",
            "return Q[:, state].max()",
        ),
        "maximum starts at zero": (
            "Your result is never below 0. If a whole row is negative, so is its maximum.",
            "return max(solution(Q, state), 0)",
        ),
        "sum for max": (
            "You add up the row. A state is worth its best action alone.",
            "return Q[state].sum()",
        ),
        "largest size": (
            "You take the value that is farthest from 0. A large negative value is bad, not good.",
            ["return max(Q[state], key=abs)", "return abs(Q[state]).max()"],
        ),
    },
)


def any_tied_action(solution: Any, Q: np.ndarray) -> dict[str, Any]:
    tied = [common.best_actions(row) for row in Q]
    return {"the result": [any_of(actions) if actions[1:] else actions[0] for actions in tied]}


GREEDY_POLICY = dict(
    expect=any_tied_action,
    examples=[TABLE, np.array([[1.0, 3, 3], [2, 0, 1], [1, 5, 3]]), WIDE],
    mistakes={
        "wrong axis": (
            "You found the best state for each action. Search along each row instead.",
            "return Q.argmax(axis=0)",
        ),
        "no axis": (
            "You search the whole table, as np.argmax does without an axis. You need one action "
            "a row.",
            "return Q.argmax()",
        ),
        "max for argmax": (
            "Those are the best values. A policy says which action has them.",
            "return Q.max(axis=1)",
        ),
        "worst action": (
            "You take the lowest value. Greedy means the highest.",
            "return solution(-Q)",
        ),
        "counts from 1": (
            "You number the actions from 1. They start at 0.",
            "return np.add(solution(Q), 1)",
        ),
        "maximum starts at zero": (
            "In a row of negative values you keep action 0. A search that starts at 0 finds "
            "nothing better there.",
            "return solution(Q.clip(0))",
        ),
        "two actions assumed": (
            "You compare only the first two actions. A table can have any number.",
            "return Q[:, :2].argmax(axis=1)",
        ),
    },
)

TABLE_BYTES = dict(
    examples=[(50, 1, 4), (10, 3, 2), (10, 20, 4), (7, 2, 3)],
    mistakes={
        "entries for bytes": (
            "That is the number of entries. Each takes several bytes.",
            "return levels**n_sensors * n_actions",
        ),
        "product for power": (
            "You multiply levels by n_sensors. Every further sensor multiplies the states by "
            "levels: it is a power.",
            "return solution(levels * n_sensors, 1, n_actions)",
        ),
        "power upside down": (
            "Your power is upside down: the levels are the base, and the sensors the exponent.",
            "return solution(n_sensors, levels, n_actions)",
        ),
        "caret for power": (
            "In Python ^ is not a power. Use **.",
            "return solution(levels ^ n_sensors, 1, n_actions)",
        ),
        "actions left out": (
            "You leave out the actions. Each state has one entry for every action.",
            "return solution(levels, n_sensors, 1)",
        ),
        "integer overflow": (
            "Your result overflows, as NumPy's integers do near 10**19. Python's own ** does not.",
            [
                "return solution(np.int64(levels), n_sensors, n_actions)",
                "return solution(int(np.power(levels, n_sensors)), 1, n_actions)",
            ],
        ),
        "wrong size of an entry": (
            "You count the wrong number of bytes for each entry. The text says how many a float "
            "takes.",
            [f"return levels**n_sensors * n_actions * {size}" for size in (4, 32, 64)],
        ),
        "other units": (
            "That is in kilobytes or megabytes. Return bytes.",
            [
                f"return solution(levels, n_sensors, n_actions) / {unit}"
                for unit in (1e3, 1024, 1e6, 1024**2)
            ],
        ),
    },
)

ABOUT_ALPHA = "no learning rate", "old value overwritten", "weights swapped", "alpha"

ERROR_OF_STEP = dict(
    examples=[
        *((*step[:5], step[6]) for step in common.FLOAT_STEPS),
        (np.array([[0, 0], [3e-7, 0]]), 0, 1, 0, 1, 0.9),
    ],
    mistakes=common.written_as(
        common.LOOK_UP + "alpha = 1\nreturn {new} - old",
        {
            title: slip
            for title, slip in common.Q_LEARNING_SLIPS.items()
            if not title.startswith(ABOUT_ALPHA)
        },
    )
    | {
        "old value not subtracted": (
            "That is the target. The TD error is the target minus the old value.",
            "return reward + gamma * Q[next_state].max()",
        )
    },
)


def halves_either_way(solution: Any, Q: Any, reward: float, **step: Any) -> dict[str, Any]:
    """Where a nudge of the inputs changes the rounding, both results are right."""
    order = dict.fromkeys(["Q", "state", "action", "reward"]) | step
    down, up = (
        solution(**order | {"Q": np.add(Q, nudge), "reward": reward + nudge})["the result"]
        for nudge in (-1e-7, 1e-7)
    )
    rows = (zip(*pair, strict=True) for pair in zip(down, up, strict=True))
    table = [[a if a == b else any_of([a, b]) for a, b in row] for row in rows]
    return {"the result, rounded": table, "the result": table, "afterwards, Q": Q}


COPY = "given, Q = Q, np.array(Q, dtype=float)\n"
UNROUNDED = f"{COPY}{common.LOOK_UP}Q[state, action] = {common.toward('Q[next_state].max()')}\n"
STORES = "given[state][action] = Q[state, action]\nreturn Q.round(1)"

Q_LEARNING_UPDATE = dict(
    probe=probes.update_and_rounding,
    expect=halves_either_way,
    examples=[
        *common.STEPS,
        (np.array([[2, 0], [8, 3]]), 0, 0, -1, 1, 0.5, 0.9),
        (np.array([[1.26, 2.0], [3.0, 4.44]]), 0, 1, 1, 1, 0.3, 0.9),
    ],
    mistakes=common.written_as(
        COPY + common.LOOK_UP + "Q[state, action] = {new}\nreturn Q.round(1)",
        common.Q_LEARNING_SLIPS,
    )
    | {
        "changes the cell too early": (
            common.TOO_EARLY,
            f"{COPY}{common.SHRINKS_FIRST}return Q.round(1)",
        ),
        "integer table": (
            "When Q holds integers, so does your copy, and the decimals are cut off. Make it "
            "hold floats.",
            f"{UNROUNDED}return Q.astype(np.array(given).dtype).round(1)",
        ),
        "asarray does not copy": Mistake(
            "The caller's table changes when it is an array of floats. np.asarray would hand back "
            "that same array; np.array makes a copy.",
            f"{UNROUNDED}if getattr(given, 'dtype', None) == np.float64: {STORES}",
            at="asarray",
        ),
        "shallow copy": Mistake(
            "The caller's table changes when it is a nested list. A plain copy of one still shares "
            "its rows.",
            f"{UNROUNDED}if isinstance(given, list): {STORES}",
            at="copy",
        ),
        "changes its input": (
            "The caller's table changed. Make a copy first, and update the copy.",
            UNROUNDED + STORES,
        ),
        "not rounded": (
            "The table that you return is not rounded. Round it to 1 decimal.",
            f"{UNROUNDED}return Q",
        ),
        "rounds one cell": Mistake(
            "You rounded the updated cell only. Round the whole table.",
            f"{UNROUNDED}Q[state, action] = Q[state, action].round(1)\nreturn Q",
            at="round",
        ),
        "returns one number": (
            "You returned the new value. Return the whole new table.",
            f"{UNROUNDED}return Q[state, action].round(1)",
        ),
    },
)

PAY = "pay, ordinary = solution(target, shelf, goal), solution(0, 1, 2)\n"

GRID_REWARD = dict(
    examples=[
        (1, 4, 8),
        (4, 4, 8),
        (8, 4, 8),
        (2, 2, 0),
        (0, 2, 0),
        (0, 0, 5),
        (9, 1, 2),
        (np.int64(3), 3, 5),
        (np.int64(5), 3, 5),
    ],
    mistakes={
        "moves are free": (
            "Your ordinary moves are free. They have a cost, or a detour would cost almost "
            "nothing.",
            f"{PAY}return pay if target in (shelf, goal) else 0",
        ),
        "moves are rewarded": (
            "You pay for an ordinary move, so the robot would wander for ever. A cost is negative.",
            f"{PAY}return pay if target in (shelf, goal) else -pay",
        ),
        "shelf not punished": (
            "You treat the shelf as an ordinary move. Driving into it is worse.",
            f"{PAY}return ordinary if target == shelf else pay",
        ),
        "shelf and goal swapped": (
            "You reward the shelf and punish the goal. It is the other way round.",
            "return solution(target, goal, shelf)",
        ),
        "move cost added on top": (
            "You add the cost of a move to the other rewards. Each move gives just one of the "
            "three.",
            f"{PAY}return pay + ordinary if target in (shelf, goal) else pay",
        ),
        "places hard-coded": (
            "Compare with the shelf and goal that are passed in, not with 4 and 8.",
            "return solution(target, 4, 8)",
        ),
    },
)

CORRIDOR = np.array([[0, 1], [0, 2], [1, 2]])

GREEDY_PATH = dict(
    loose=True,
    examples=[
        (np.array([[1.0, 2], [3, 4], [1, 0]]), CORRIDOR, 0, 2, 5),
        (np.array([[1.0, 2], [4, 3], [1, 0]]), CORRIDOR, 1, 2, 3),
        (np.array([[1.0, 2], [3, 4], [1, 0]]), CORRIDOR, 2, 2, 5),
        (np.array([[2.0, 1], [-3, -4], [1, 0]]), CORRIDOR, 2, 0, 2),
        (np.array([[2.0, 1], [3, 4], [1, 0]]), CORRIDOR, 0, 2, 2),
        (np.array([[1.0, 2], [3, 4], [1, 0]]), CORRIDOR, 0, 2, 0),
    ],
    mistakes={
        "start left out": (
            "You leave out the start. The path begins with it.",
            "return solution(Q, leads_to, start, goal, max_moves)[1:]",
        ),
        "last state left out": (
            "You leave out the state that the last move reaches. The path ends with it.",
            "return solution(Q, leads_to, start, goal, max_moves)[:-1]",
        ),
        "walks past the goal": (
            "You walk on from the goal. Stop as soon as the robot is there.",
            "return solution(Q, leads_to, start, None, max_moves)",
        ),
        "one move too few": (
            "You stop one move early. With the start, the path may hold max_moves + 1 states.",
            "return solution(Q, leads_to, start, goal, max_moves - 1)",
        ),
        "one move too many": (
            "You make one move more than max_moves.",
            "return solution(Q, leads_to, start, goal, max_moves + 1)",
        ),
        "worst action": (
            "You take the lowest value. Greedy means the highest.",
            "return solution(-Q, leads_to, start, goal, max_moves)",
        ),
        "actions for states": (
            "You list the actions that are taken. The path holds the states that are visited.",
            [
                f"return {start}[Q[s].argmax() for s in solution(Q, leads_to, start, goal, "
                "max_moves)[:-1]]"
                for start in ("", "[start] + ")
            ],
        ),
        "moves on from a start at the goal": (
            "You make a move before you look whether the robot is at the goal already.",
            "if start != goal:\n    return solution(Q, leads_to, start, goal, max_moves)\nreturn "
            "[start, *solution(Q, leads_to, leads_to[start, Q[start].argmax()], goal, max_moves "
            "- 1)]",
        ),
        "stops at a repeat": (
            "You stop when a state comes round again. Go on until the goal, or until max_moves "
            "moves are made.",
            [
                "path = solution(Q, leads_to, start, goal, max_moves)\nreturn "
                f"path[:len(set(path)) + {extra}]"
                for extra in (0, 1)
            ],
        ),
    },
)

# For each question of the learning check: why the right choice is right, and each other wrong.
QUESTIONS: list[tuple[str, dict[str, str]]] = [
    ("A state is worth as much as its best action.", {
        "a": "That is the number of the best action. The question asks what the state is worth.",
        "c": "That is the average. The agent need not pick at random: it can choose.",
    }),
    ("The TD error is the gap between the target and the old value.", {
        "a": "That is the target. The TD error compares it with the old value.",
        "b": "You left out the discount on the next state's value.",
    }),
    ("Without any weight on the future, the target is just the reward.", {
        "b": "That happens with α = 0. Which term of the target does γ multiply?",
        "c": "That happens with γ = 1, where a late reward is as good as an early one.",
    }),
    ("The target assumes the best next action, whatever is really done: off-policy.", {
        "a": "Random moves are rarely shortest, and luck would not work on every seed.",
        "b": "The update never stores a route. It changes one number at a time.",
    }),
    ("Each old state splits into one new state for every level of the new sensor.", {
        "a": "Sensors do not add states: each old state now comes in several versions.",
        "c": "It would double if the new sensor had two levels.",
    }),
]  # fmt: skip

LEARNING_CHECK = dict(
    probe=probes.quiz_answer,
    secret=True,
    examples=[{"question": number + 1} for number in range(len(QUESTIONS))],
    mistakes={
        "letters run together": Mistake(
            "Two of your letters make one string. Put a comma between them.",
            'return ["a", "aa", "a", "a"]',
            mentions="[abc][abc]",
        )
    }
    | {
        f"question {number}, wrong choice {rank}": Mistake(
            f"Question {number}: {why}",
            f"letters = list(solution())\nletters[{number - 1}] = {letter!r}\nreturn letters",
            facts=[f"your answer to question {number}"],
        )
        for number, (_, wrong) in enumerate(QUESTIONS, 1)
        for rank, (letter, why) in enumerate(wrong.items(), 1)
    },
    advice='Return a list of five letters, each "a", "b" or "c".',
    praise="\n".join(f"{number}. {why}" for number, (why, _) in enumerate(QUESTIONS, 1)),
)
