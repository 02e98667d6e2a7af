"""The examples and the named mistakes of `frozenlake`. A mistake's code may call `solution`."""

from itertools import product
from typing import Any

import numpy as np

from lessons import common
from lessons.common import ONE_SEED, named, runs_of
from lessons.helpers import figure_probes, probes
from qcourse.marking import Mistake, any_of, shares

STEP = "state, action, reward, next_state, alpha, gamma"

UPDATE_Q_VALUE = dict(
    examples=[*common.FLOAT_STEPS, (np.array([[0, 0], [3e-7, 0]]), 0, 1, 0, 1, 0.1, 0.9)],
    mistakes=common.written_as(common.LOOK_UP + "Q[state, action] = {new}", common.Q_LEARNING_SLIPS)
    | {
        "changes the cell too early": (common.TOO_EARLY, common.SHRINKS_FIRST),
        "never stored": (common.NEVER_STORED, f"solution(Q.copy(), {STEP})"),
        "whole row changed": (
            "You changed the whole row. Only Q[state, action] learns.",
            f"solution(Q, {STEP})\nQ[state] = Q[state, action]",
        ),
        "rounds in training": (
            "Do not round: far from the goal the first updates are tiny, and rounding erases them.",
            f"solution(Q, {STEP})\nQ[state, action] = round(Q[state, action], 4)",
        ),
    },
)


def even_chances(
    solution: Any, Q: np.ndarray, state: int, epsilon: float, _draws: int, _seed: int
) -> dict[str, Any]:
    is_best = Q[state] == Q[state].max()
    chances = epsilon / len(is_best) + (1 - epsilon) * is_best / is_best.sum()
    return {
        "the action": shares({str(action): p for action, p in enumerate(chances)}, _draws),
        "the action of two calls in a row": common.repeats(chances, _draws),
        "the type of the action": "int",
        "afterwards, Q": Q,
    }


def choosing(greedy: str = "rng.choice(best)", explore: str = "rng.integers(len(row))") -> str:
    return f"""
        row = Q[state]
        best = np.flatnonzero(row == row.max())
        return {explore} if rng.random() < epsilon else {greedy}"""


SELECT_ACTION = dict(
    probe=probes.action_counts,
    expect=even_chances,
    examples=named(
        "Q state epsilon _draws _seed",
        (np.array([[9.0, 1, 2], [1, 5, 2]]), 1, 0.0, 60, 1),
        (np.array([[0.0, 0, 0, 0]]), 0, 0.0, 300, 2),
        (np.array([[1.0, 3, 0, 3]]), 0, 0.0, 300, 3),
        (np.array([[-3.0, -2, -1]]), 0, 0.0, 60, 4),
        (np.array([[1.0, 5, 2]]), 0, 1.0, 400, 5),
        (np.array([[0.0, 4, 1, 0, 2]]), 0, 0.3, 1200, 6),
        (np.array([[0, 1e-6, 0]]), 0, 0.0, 100, 7),
        (np.array([[2.0, 2]]), 0, 1.0, 100, 8),
        (np.array([[1.0, 2, 0], [3, 0, 1], [0, 1, 9]]), 1, 0.0, 60, 9),
    ),
    mistakes={
        "no tie-breaking": Mistake(
            "You always take the first of several best actions, as np.argmax does. Collect all "
            "that equal the row's maximum, and draw one of them.",
            choosing("best[0]"),
            at="argmax|index",
        ),
        "last of the ties": (
            "You always take the last of several best actions. Draw one of them at random.",
            choosing("best[-1]"),
        ),
        "breaks only full ties": (
            "You break ties only when the whole row is equal. Two best actions out of four are a "
            "tie as well.",
            choosing("rng.choice(best) if len(best) == len(row) else best[0]"),
        ),
        "any action on a tie": (
            "On a tie you draw among all actions. Draw among the best ones only.",
            choosing("rng.integers(len(row)) if len(best) > 1 else best[0]"),
        ),
        "place among the ties": (
            "You returned a position in your list of best actions. Return the action that stands "
            "at that position.",
            choosing("rng.integers(len(best))"),
        ),
        "epsilon inverted": Mistake(
            "epsilon is the chance of exploring. You explore with chance 1 - epsilon: turn the "
            "comparison round.",
            "return solution(Q, state, 1 - epsilon, rng)",
            at=r"random\(\) *>=? *epsilon",
        ),
        "never explores": (
            "You never explore. With chance epsilon, any action must be possible.",
            "return solution(Q, state, 0, rng)",
        ),
        "always explores": (
            "You always explore. With chance 1 - epsilon, take a best action.",
            "return rng.integers(Q.shape[1])",
        ),
        "explores only worse actions": (
            "Exploring draws among all actions, the best ones included.",
            choosing(explore="rng.choice(np.flatnonzero(row < row.max()).tolist() or best)"),
        ),
        "four actions hard-coded": Mistake(
            "You assume four actions. Read their number from the table's shape.",
            choosing(explore="rng.integers(4)"),
            at="4|3",
        ),
        "last action never explored": Mistake(
            "The last action is never explored. The upper bound of rng.integers is already left "
            "out.",
            choosing(explore="rng.integers(len(row) - 1)"),
            at="integers|randint|randrange",
        ),
        "explores one action too many": Mistake(
            "You draw an action past the last one. Actions run from 0 to their number minus 1.",
            choosing(explore="rng.integers(len(row) + 1)"),
            at="integers|randint|randrange",
        ),
        "small gaps count as ties": Mistake(
            "You treat a lead of 0.000001 as a tie. Noise, rounding or a wide tolerance loses it, "
            "and early in training all leads are small.",
            "return solution(Q.round(4), state, epsilon, rng)",
            at="isclose|round|normal",
        ),
        "picks the worst action": Mistake(
            "You took the lowest value. Greedy means the highest.",
            "return solution(-Q, state, epsilon, rng)",
            at="argmin|min",
        ),
        "seeds on every call": Mistake(
            "Every call does the same. Do not make or seed a generator inside the function: draw "
            "from the rng that is passed in.",
            "return solution(Q, state, epsilon, np.random.default_rng(0))",
            facts=["the action of two calls in a row"],
            mentions="default_rng|seed|RandomState|Random",
        ),
        "takes ties in turn": (
            "The shares are even, but the order is predictable. Draw afresh on every call.",
            "\n        select_action.calls = getattr(select_action, 'calls', 0) + 1"
            + choosing("best[select_action.calls % len(best)]"),
        ),
        "not an integer": Mistake(
            "The action must be one integer, which can index the table: no float and no array.",
            [f"return {form}(solution(Q, state, epsilon, rng))" for form in ("float", "np.ravel")],
            facts=["the type of the action"],
        ),
        "uses env.action_space": Mistake(
            "No environment is passed to this function, so action_space belongs to some other "
            "lake, or to none. The table's shape gives the number of actions; draw one with rng.",
            choosing(explore="env.action_space.sample()"),
            mentions="action_space",
        ),
        "explores among the states": Mistake(
            "You explore among as many actions as the table has rows. The rows are states: the "
            "actions are its columns.",
            choosing(explore="rng.integers(len(Q))"),
            at="integers|randint|randrange",
        ),
        "first action never explored": Mistake(
            "Action 0 is never explored. Actions are numbered from 0.",
            choosing(explore="rng.integers(1, len(row))"),
            at="integers|randint|randrange",
        ),
        "value for action": (
            "When you are greedy, you return the best value. Return the action that has it.",
            choosing("row.max()"),
        ),
        "explores among the values": (
            "When you explore, you return one of the row's values. Return the number of an action.",
            choosing(explore="rng.choice(row)"),
        ),
        "best of the whole table": (
            "You look for the best value in the whole table. Only the row of state counts.",
            "best = np.flatnonzero(Q == Q.max())\n"
            "return rng.integers(Q.shape[1]) if rng.random() < epsilon else rng.choice(best)",
        ),
        "epsilon inverted and no tie-breaking": (
            "You explore with chance 1 - epsilon: turn the "
            "comparison round. And of several best "
            "actions you always take the first: draw one of them.",
            "return rng.integers(Q.shape[1]) if rng.random() > epsilon else Q[state].argmax()",
        ),
        "earlier leaders stay": (
            "You draw among every action that was the best so far. Start "
            "the list of ties afresh "
            "when a better one turns up.",
            choosing("rng.choice(np.flatnonzero(row == np.maximum.accumulate(row)))"),
        ),
    },
)

DECAY_EPSILON = dict(
    examples=[
        (0.8, 0.9, 0.01),
        (0.011, 0.5, 0.01),
        (0.2, 0.9, 0.2),
        (0.1, 0.9, 0.3),
        (0.123, 0.9999, 0.0),
        (0.0012345, 0.999, 0.0001),
        (0.9, 0.25, 0.05),
    ],
    mistakes={
        "min for max": (
            "You return the smaller of the product and the floor. A floor needs the larger.",
            "return min(epsilon * decay_rate, epsilon_min)",
        ),
        "no floor": (
            "You return the product even when it is below epsilon_min.",
            "return epsilon * decay_rate",
        ),
        "checks the floor too early": (
            "You compare before you multiply, so one step can land below the floor. Compare the "
            "product.",
            "return epsilon * decay_rate if epsilon > epsilon_min else epsilon_min",
        ),
        "stops above or below the floor": (
            "You decay only while epsilon is above the floor, so it can end up below it and stay "
            "there. Compare the product with the floor.",
            "return epsilon * decay_rate if epsilon > epsilon_min else epsilon",
        ),
        "subtracts the rate": (
            "You subtract the rate. It is a factor: multiply by it.",
            "return max(epsilon - decay_rate, epsilon_min)",
        ),
        "multiplies by 1 - rate": (
            "You take decay_rate for the share that is lost. It is the share that is kept.",
            "return solution(epsilon, 1 - decay_rate, epsilon_min)",
        ),
        "floor hard-coded": (
            "Use the epsilon_min that is passed in, not 0.01.",
            "return solution(epsilon, decay_rate, 0.01)",
        ),
        "floor before the decay": (
            "You apply the floor first and multiply afterwards, so the result can fall below it.",
            "return max(epsilon, epsilon_min) * decay_rate",
        ),
        "decays the gap": (
            "You decay only the part of epsilon above the floor. Multiply epsilon itself.",
            [
                "return max(epsilon_min + (epsilon - epsilon_min) * decay_rate, epsilon_min)",
                "return epsilon_min + (epsilon - epsilon_min) * decay_rate",
            ],
        ),
        "stays above the floor": (
            "When the product would fall below the floor, you keep the old epsilon. Return the "
            "floor itself.",
            "return epsilon * decay_rate if epsilon * decay_rate >= epsilon_min else epsilon",
        ),
        "exponential formula": (
            "You use the rate in an exponential. Each episode simply multiplies epsilon by it.",
            "return max(epsilon * np.exp(-decay_rate), epsilon_min)",
        ),
    },
)

Q_CHANGE = dict(
    unchanged=["Q_new", "Q_old"],
    examples=[
        (np.array([[1.0, 2], [3, 4]]), np.array([[0.5, 3], [3, 2]])),
        (np.array([[-1.0, 2, 0]]), np.array([[1.0, -3, 0.25]])),
        (np.array([[0.0], [5.0]]), np.array([[4.0], [5.0]])),
        (np.array([[3e-7, 0], [0, 0], [0, 1e-7]]), np.zeros((3, 2))),
        (np.ones((1, 2)), np.ones((1, 2))),
    ],
    mistakes={
        "absolute value of the sum": Mistake(
            "Rises and falls cancelled out. Take each cell's absolute difference first, then add.",
            "return abs((Q_new - Q_old).sum())",
            at="abs",
        ),
        "no absolute value": (
            "Rises and falls cancelled out. A fall is a change too: take absolute values.",
            "return (Q_new - Q_old).sum()",
        ),
        "largest change": (
            "That is the largest change. Δ adds up the changes of all cells.",
            "return abs(Q_new - Q_old).max()",
        ),
        "mean change": (
            "That is the mean change. Δ is their sum.",
            "return abs(Q_new - Q_old).mean()",
        ),
        "Euclidean distance": Mistake(
            "That is the root of the summed squares. Δ adds plain absolute differences.",
            "return np.linalg.norm(Q_new - Q_old)",
            at="norm|sqrt",
        ),
        "sums one axis": (
            "You add up the rows only, as Python's own sum does, and an array is left. np.sum "
            "adds every cell.",
            "return sum(abs(Q_new - Q_old))",
        ),
        "difference of absolute values": (
            "You take absolute values before you subtract. From -1 to 1 is a change of 2.",
            "return solution(abs(Q_new), abs(Q_old))",
        ),
        "changes its input": (
            "You change the caller's Q_new. Put the difference in a new array.",
            "Q_new -= Q_old\nreturn solution(Q_new, 0 * Q_old)",
        ),
        "squares": (
            "You add up the squared differences. Δ adds plain absolute ones.",
            "return ((Q_new - Q_old) ** 2).sum()",
        ),
        "best values only": (
            "You compare each state's best value only. Δ counts every cell.",
            "return abs(Q_new.max(axis=1) - Q_old.max(axis=1)).sum()",
        ),
        "not added up": (
            "That is the table of changes. Δ is one number: their sum.",
            "return abs(Q_new - Q_old)",
        ),
        "counts the changes": (
            "You count the cells that changed. Δ adds up by how much they did.",
            "return (Q_new != Q_old).sum()",
        ),
    },
)

HISTORY = np.array([[[0.0, 0]], [[1, 2]], [[3, 1.5]]])

TRACK_CHANGES = dict(
    loose=True,
    examples=[HISTORY, HISTORY[:1], HISTORY[[0, 0, 1, 0, 1, 2, 1]] / 7],
    mistakes={
        "wraps round": (
            "Index -1 is the last table. The first table has none before it, so start at 1.",
            "return [q_change(tables[i], tables[i - 1]) for i in range(len(tables))]",
        ),
        "compares with the first table": (
            "Compare each table with the one just before it.",
            "return [q_change(table, tables[0]) for table in tables[1:]]",
        ),
        "last delta missing": (
            "You leave out the delta between the last two tables.",
            "return solution(tables)[:-1]",
        ),
        "no absolute value": (
            "Rises and falls cancelled out. Let q_change compute each delta.",
            "return np.diff(tables.sum(axis=(1, 2)))",
        ),
        "an entry for the first table": (
            "Your list has an entry for the first table, which has none before it. There is one "
            "delta fewer than there are tables.",
            "return [0, *solution(tables)]",
        ),
        "first delta missing": (
            "You leave out the delta between the first two tables.",
            "return solution(tables)[1:]",
        ),
        "running total": (
            "Each entry adds up all the deltas so far. Give each delta on its own.",
            "return np.cumsum(solution(tables))",
        ),
        "one total": (
            "You add all the deltas into one number. Return a list with one for each pair.",
            "return sum(solution(tables))",
        ),
    },
)

# Few different results are possible, so two mistakes could give the same on a few plain examples.
JAGGED = [
    [0.5, 0.1, 0.0, 0.4, 0.2, 0.1, 0.0],
    [0.0, 0.0, 0.0, 0.0, 0.4, 0.0, 0.0, 0.2],
    [0.9, 0.8, 0.2, 0.25, 0.1, 0.2, 0.0, 0.35],
    [0.2, 0.6, 0.4, 0.1, 0.25, 0.2, 0.28, 0.1, 0.2],
    [0.1, 0.7, 0.9, 0.45, 0.2, 0.6, 0.95, 0.55],
]
INDEX = "index = solution(deltas, threshold)\n"

CONVERGED_AT = dict(
    examples=[
        ([0.0, 0.9, 0.4, 0.005, 0.001], 0.01),
        ([0.9, 0.001, 0.5], 0.01),
        ([0.001, 0.002], 0.01),
        ([0.9, 0.5, 0.25], 0.5),
        ([], 0.01),
        (np.array([0.9, 0.1, 0.1]), 0.2),
        ([0.1, 0.9, 0.1, 0.9, 0.9, 0.1], 0.2),
        ([0.1], 0.2),
        ([0.9, *[0.1] * 5, 0.8, 0.1, 0.15], 0.2),
        *((curve, 0.3) for curve in JAGGED),
    ],
    mistakes={
        "stops at the first dip": (
            "That is the first small delta, and larger ones follow it. Δ is small before the agent "
            "has learned anything, so look for where it stays small.",
            "return next((i for i, delta in enumerate(deltas) if delta < threshold), None)",
        ),
        "index past the end": (
            "You return the index past the end. If the last delta is not small, or there is "
            "none, return None.",
            f"{INDEX}return len(deltas) if index is None else index",
        ),
        "-1 for None": Mistake(
            "You return -1 when it never converges. That means the last checkpoint: return None.",
            f"{INDEX}return -1 if index is None else index",
            at="return -1",
        ),
        "equal counts as below": (
            "You count a delta that equals the threshold. It must be strictly below.",
            "return solution(deltas, threshold + 1e-9)",
        ),
        "one too early": (
            "That is the last large delta. Convergence starts at the one after it.",
            f"{INDEX}return None if index is None else index - 1",
        ),
        "one too late": (
            "Your index is one too high. Return that of the first delta of the final small "
            "stretch.",
            f"{INDEX}return None if index is None else index + 1",
        ),
        "index 0 lost": (
            "You return None when every delta is small. Then it has converged at index 0.",
            f"{INDEX}return index or None",
        ),
        "threshold hard-coded": (
            "Use the threshold that is passed in, not 0.01.",
            "return solution(deltas, 0.01)",
        ),
        "fails on an empty list": (
            "An empty list has no last delta. It has not converged, so return None.",
            f"{INDEX}return index if deltas[-1] < threshold else None",
        ),
        "a few in a row": (
            "You take a few small deltas in a row for convergence, though a large one follows "
            "later. Every delta up to the end must be small.",
            [
                f"return next((i for i in range(len(deltas){end}) if max(deltas[i:i + {n}]) < "
                "threshold), None)"
                for n in (2, 3, 5)
                for end in ("", f" - {n - 1}")
            ],
        ),
        "the last small delta": (
            "That is the last delta. Return the first one of the final small stretch.",
            f"{INDEX}return None if index is None else len(deltas) - 1",
        ),
        "delta for index": (
            "That is the delta itself. Return its index.",
            f"{INDEX}return None if index is None else deltas[index]",
        ),
        "mean of the rest": (
            "You ask only the mean of the remaining deltas to be small. Every one of them must be.",
            "return next((i for i in range(len(deltas)) if np.mean(deltas[i:]) < threshold), None)",
        ),
        "first dip, and a small end": (
            "You return the first small delta if the last one is "
            "small too. Those in between must "
            "be small as well.",
            f"{INDEX}return index and next(i for i, d in enumerate(deltas) if d < threshold)",
        ),
    },
)


def curve_and_line(solution: Any, episodes: Any, deltas: Any, threshold: float) -> dict[str, Any]:
    return {
        "whether a curve is drawn": True,
        "the curve's y": deltas,
        "the curve's x": episodes,
        "the height of the horizontal line": threshold,
        "the labelling": "in place",
    }


UNLABELLED = "An axis has no label. Label both, so that a reader knows what the figure shows."
SWAPPED = "Each label names what the other axis shows. The x axis is the one along the bottom."
LABELS = "\nplt.xlabel('x')\nplt.ylabel('y')"

PLOT_DELTAS = dict(
    probe=figure_probes.curve_shown,
    expect=curve_and_line,
    examples=[(np.array([100, 200, 300]), np.array([0.5, 0.9, 0.1]), 0.2)],
    mistakes={
        "no curve": ("Your figure shows no curve. Draw the deltas with plt.plot.", "plt.figure()"),
        "index on the x axis": Mistake(
            "Your x axis counts checkpoints. Give plt.plot the episodes as well.",
            "plt.plot(deltas)",
            facts=["the curve's x"],
            at="plot|semilogy",
        ),
        "axes swapped": Mistake(
            "Your episodes go up the y axis. x comes first: episodes go across, and deltas go up.",
            "plt.plot(deltas, episodes)",
            facts=["the curve's y"],
            at="plot|semilogy",
        ),
        "no threshold line": Mistake(
            "Your figure has no horizontal line. Draw one at the threshold.",
            f"plt.plot(episodes, deltas){LABELS}",
            at="axvline",
        ),
        "threshold hard-coded": (
            "Draw the line at the threshold that is passed in, not at 0.01.",
            "solution(episodes, deltas, 0.01)",
        ),
        "unlabelled axes": (UNLABELLED, "plt.plot(episodes, deltas)\nplt.axhline(threshold)"),
        "labels swapped": (
            SWAPPED,
            "solution(episodes, deltas, threshold)\nplt.xlabel('delta')\nplt.ylabel('episode')",
        ),
        "logarithms for deltas": Mistake(
            "You draw the logarithms of the deltas. Draw them as they are: for a log scale, "
            "change the axis.",
            [f"plt.plot(episodes, np.{log}(deltas))" for log in ("log", "log10")],
            facts=["the curve's y"],
            at=r"np\.log\w*",
        ),
    },
)

LISTS = "alphas, gammas, decays"


def training(settings: str) -> str:
    return f"return solution(lambda env, s, seeds: trainer(env, {settings}, seeds), env, {LISTS}, seeds)"  # noqa: E501


SWEEP = dict(
    probe=probes.sweep_calls,
    examples=named("alphas gammas decays seeds", ([0.2, 0.5], [0.8, 0.9], [0.95, 0.99], [3, 7])),
    mistakes={
        "zip for all combinations": Mistake(
            "You pair the lists item by item, as zip does. A sweep needs every combination.",
            f"return dict.fromkeys(zip({LISTS}))",
            facts=["the sorted list of keys"],
            at="zip",
        ),
        "returns too early": (
            "Only one setting is there. Is the return inside a loop, or the dict made inside one?",
            "return solution(trainer, env, alphas[:1], gammas[:1], decays[:1], seeds)",
        ),
        "one alpha only": Mistake(
            "Only one alpha is there. Is the return inside a loop, or the dict made inside one?",
            [
                f"return solution(trainer, env, [alphas[{i}]], gammas, decays, seeds)"
                for i in (0, -1)
            ],
        ),
        "decay not passed on": Mistake(
            "Every run used the default decay. Set epsilon_decay in the Settings too.",
            training("Settings(alpha=s.alpha, gamma=s.gamma)"),
            at="Settings",
        ),
        "settings not passed on": Mistake(
            "Every run used the default Settings. Make new ones for each combination.",
            training("Settings()"),
            at="Settings",
        ),
        "one seed only": (
            "Each setting has only the first seed's run. Hand the trainer all the seeds, and "
            "keep the whole list.",
            f"return solution(trainer, env, {LISTS}, seeds[:1])",
        ),
        "own seeds": (
            "You train with seeds of your own. Use those that are passed in.",
            f"return solution(trainer, env, {LISTS}, range(len(seeds)))",
        ),
        "returns a list": (
            "Return a dict, so that each setting's runs can be looked up.",
            f"return list(solution(trainer, env, {LISTS}, seeds).values())",
        ),
        **{
            f"calls {name} itself": Mistake(
                f"Call the trainer that is passed in, not {name}.",
                f"return solution({name}, env, {LISTS}, seeds)",
                mentions=name,
            )
            for name in ("fast_train", "train")
        },
        "settings by position": Mistake(
            "Your values land in the wrong fields of Settings, whose first field is episodes. "
            "Give each by its name.",
            training("Settings(s.alpha, s.gamma, s.epsilon_decay)"),
            at="Settings",
        ),
        "a call for each seed": Mistake(
            "You call the trainer once for each seed. Call it once for each setting, with all the "
            "seeds.",
            "return solution(lambda e, s, seeds: [trainer(e, s, [n])[0] for n in seeds], env, "
            f"{LISTS}, seeds)",
            facts=["the number of calls to the trainer"],
            at="in seeds",
        ),
        "keys in another order": Mistake(
            "The parts of your keys are in the wrong order. A key is (alpha, gamma, decay).",
            [
                f"return {{({key}): [] for a in alphas for g in gammas for d in decays}}"
                for key in ("g, a, d", "a, d, g", "d, a, g", "d, g, a")
            ],
            facts=["the sorted list of keys"],
        ),
        "decay not in the key": Mistake(
            "Your keys leave out the decay, so its values overwrite each other.",
            "return {(a, g): [] for a in alphas for g in gammas}",
            facts=["the sorted list of keys"],
        ),
        "runs not kept": (
            "The dict does not hold the lists of runs. Store just what the trainer "
            "returns, and "
            "nothing made from it.",
            f"return dict.fromkeys(solution(trainer, env, {LISTS}, seeds), 0)",
        ),
        "one decay for all": (
            "Every run used the same decay, whatever its key says. Make the "
            "Settings inside the "
            "innermost loop.",
            [
                training(f"Settings(alpha=s.alpha, gamma=s.gamma, epsilon_decay=decays[{i}])")
                for i in (0, -1)
            ],
        ),
    },
)

RUNS = runs_of([0, 0.5, 1, 0.5, 0.75], [0, 0, 0.5, 0.25, 0.5], [0, 0.25, 0.75, 0.75, 0.8125])
UNEVEN = runs_of([0, 0.1, 0.4, 0.4], [0, 0.1, 0.4, 0.4], [0, 1, 0.4, 0.4], [0, 0.2, 0, 0.6])
ONE_LATE = runs_of([0, 0.5, 0.5, 0.5], [0, 0.5, 0.5, 0.5], [0, 0, 0.5, 0.5])
AN_INDEX = "That is the checkpoint's index. Look up its episode count in run.episodes."
CURVE = "curve = np.mean([run.success for run in runs], axis=0)\n"

FINAL_SUCCESS = dict(
    examples=[runs_of([0, 0.8, 0.6], [0, 0.2, 0.1], [0, 0.4, 0.2]), RUNS],
    mistakes={
        "one seed only": Mistake(
            ONE_SEED,
            "return solution(runs[:1])",
            at=r"runs\[0",
        ),
        "last seed only": Mistake(
            "You used the last run only. Take the last checkpoint of every run, and average.",
            "return solution(runs[-1:])",
            at=r"runs\[-1",
        ),
        "mean of the whole curve": (
            "You averaged all checkpoints, the untrained ones too. Use each run's last one.",
            f"{CURVE}return curve.mean()",
        ),
        "best checkpoint": (
            "You took each run's best checkpoint. The final policy is the one at its last.",
            "return np.mean([max(run.success) for run in runs])",
        ),
        "sum for mean": (
            "That is the sum over the runs. Divide by their number.",
            "return solution(runs) * len(runs)",
        ),
        "mean of the last run": (
            "You average the last run over its checkpoints. Average the runs at their last "
            "checkpoint.",
            "return runs[-1].success.mean()",
        ),
        "best run": (
            "You take the best run's final success. Average over all the runs.",
            "return max(run.success[-1] for run in runs)",
        ),
        "peak of the mean curve": (
            "That is the highest point of the mean curve. Take its last point.",
            f"{CURVE}return curve.max()",
        ),
        "percent": (
            "That is a percentage. Return the share itself, from 0 to 1.",
            "return 100 * solution(runs)",
        ),
    },
)

REACHED = "played = solution(runs, level)\n"
EACH_RUN = (
    "each = [solution([run], level) for run in runs]\nhit = [n for n in each if n is not None]\n"
)

EPISODES_TO_REACH = dict(
    examples=[
        (RUNS, 0.4),
        (RUNS, 0.9),
        (runs_of([0, 0.5, 0.75], every=50), 0.5),
        (RUNS, 0),
        (runs_of([0, 0.75, 0, 0, 0.25]), 0.5),
        (runs_of([0, 0.25, 0.5]), 0.5),
        (UNEVEN, 0.3),
        (UNEVEN, 0.8),
        (runs_of([0, 0.3, 0.4, 0.7], [0, 0.3, 0.55, 0.6]), 0.5),
        *((runs_of(curve, curve[::-1], every=20), 0.41) for curve in JAGGED),
        (runs_of([0, 0.25, 0.5, 1], [0, 0.75, 0.75, 1]), 0.6),
    ],
    mistakes={
        "index for episodes": (
            AN_INDEX,
            f"{REACHED}return played and list(runs[0].episodes).index(played)",
        ),
        "one seed only": Mistake(
            ONE_SEED,
            "return solution(runs[:1], level)",
            at=r"runs\[0\]\.success",
        ),
        "0 when never reached": Mistake(
            "You return 0 when the level is never reached, as np.argmax would. Return None.",
            f"{REACHED}return played or 0",
            at="argmax",
        ),
        "equal does not count": (
            "You pass over a success that equals the level. It has reached it.",
            "return solution(runs, level + 1e-9)",
        ),
        "checkpoint spacing hard-coded": Mistake(
            "You assume that checkpoints are 100 episodes apart. Read the count from run.episodes.",
            f"{REACHED}return played and 100 * list(runs[0].episodes).index(played)",
            at="100",
        ),
        "each run on its own": (
            "You find when each run reaches the level, and average those times. Average the "
            "curves first, and see when that one curve reaches it.",
            [
                f"{EACH_RUN}return np.mean(hit) if {test} else None"
                for test in ("hit", "hit == each")
            ],
        ),
        "any run counts": (
            "You stop as soon as one single run reaches the level. It is the mean curve that must "
            "reach it.",
            [
                f"{EACH_RUN}return {pick}"
                for pick in ("min(hit, default=None)", "(hit or [None])[0]")
            ],
        ),
        "last count when never reached": (
            "You return the last episode count when the level is never reached. Return None.",
            f"{REACHED}return runs[0].episodes[-1] if played is None else played",
        ),
        "must stay above": (
            "You ask the curve to stay at the level. The first time that it gets there counts.",
            f"{CURVE}index = converged_at(-curve, 1e-9 - level)\nreturn index if index is None "
            "else runs[0].episodes[index]",
        ),
        "one seed only and index for episodes": (
            "You used the first run only, where the mean "
            "curve is needed. And you return the "
            "checkpoint's index, not its episode count.",
            "return next((i for i, s in enumerate(runs[0].success) if s >= level), None)",
        ),
        "every run must reach it": (
            "You wait until every single run is at the level. It is the "
            "mean curve that must "
            "reach it.",
            "lowest = np.min([run.success for run in runs], axis=0)\n"
            "return next((n for n, s in zip(runs[0].episodes, lowest) if s >= level), None)",
        ),
        "sum for mean": (
            "You add the runs' curves up. Divide by their number to get the mean curve.",
            "return solution(runs, level / len(runs))",
        ),
    },
)

EPISODES_TO_SETTLE = dict(
    examples=[
        (RUNS, 0.1),
        (runs_of([0, 0.9, 0.5, 0.52], every=50), 0.05),
        (runs_of([0, 0.5, 0.5], [0, 0.1, 0.7]), 0.1),
        (runs_of([0.5, 0.5, 0.5]), 0.1),
        (runs_of([0, 0.25, 0.5, 0.25, 0.5]), 0.25),
        (UNEVEN, 0.1),
        (ONE_LATE, 0.1),
        (ONE_LATE, 0.2),
        (runs_of([0, 0.03, 0.1, 0.17, 0.24, 0.31]), 0.1),
        *((runs_of(curve, np.sort(curve) * 0.87, every=20), 0.16) for curve in JAGGED),
    ],
    mistakes={
        "index for episodes": (
            AN_INDEX,
            "return list(runs[0].episodes).index(solution(runs, tolerance))",
        ),
        "stops at the first visit": (
            "The curve comes close there, but leaves again. Find where it stays close.",
            f"{CURVE}return runs[0].episodes[np.argmax(abs(curve - curve[-1]) < tolerance)]",
        ),
        "one seed only": Mistake(
            ONE_SEED,
            "return solution(runs[:1], tolerance)",
            at=r"runs\[0\]\.success",
        ),
        "ignores overshoot": (
            "A curve that is far above its final value has not settled. Use the absolute distance.",
            f"{CURVE}return runs[0].episodes[converged_at(curve[-1] - curve, tolerance)]",
        ),
        "ignores shortfall": (
            "A curve that is far below its final value has not settled. Use the absolute distance.",
            f"{CURVE}return runs[0].episodes[converged_at(curve - curve[-1], tolerance)]",
        ),
        "compares neighbours": Mistake(
            "You compare each checkpoint with its neighbour. A slow drift passes that test: "
            "compare with the curve's last value.",
            [
                f"{CURVE}index = converged_at(abs(np.diff(curve)), tolerance)\nreturn {none} if "
                f"index is None else runs[0].episodes[index + {shift}]"
                for shift in (0, 1)
                for none in ("None", "runs[0].episodes[-1]")
            ],
            at="diff",
        ),
        "last checkpoint outside": (
            "That is the last checkpoint that is still too far off. The curve has settled at the "
            "next one.",
            "episodes = list(runs[0].episodes)\nreturn episodes[max(0, "
            "episodes.index(solution(runs, tolerance)) - 1)]",
        ),
        "each run on its own": (
            "You find when each run settles, and average those times. Average the curves first.",
            "return np.mean([solution([run], tolerance) for run in runs])",
        ),
        "compares with the peak": (
            "You measure the distance from the curve's highest value. Measure it from the last "
            "one.",
            f"{CURVE}index = converged_at(curve.max() - curve, tolerance)\nreturn index if index "
            "is None else runs[0].episodes[index]",
        ),
    },
)


def grid_of_scores(solution: Any, scores: dict[Any, float], decay: float) -> dict[str, Any]:
    alphas, gammas = (sorted({key[i] for key in scores}) for i in (0, 1))
    return {
        "whether a heatmap is drawn": True,
        "the sorted list of its values": sorted(v for key, v in scores.items() if key[2] == decay),
        "the sorted list of row ticks": alphas,
        "the sorted list of column ticks": gammas,
        "the heatmap": [[scores[alpha, gamma, decay] for gamma in gammas] for alpha in alphas],
        "the labelling": "in place",
    }


def showing(grid: str, ticks: str = "alphas", across: str = "gammas", labels: str = LABELS) -> str:
    """`cube` holds the scores by alpha, gamma and decay, and `own` those of the given decay."""
    grid = grid.replace("own", "cube[..., decays.index(decay)]")
    return f"""alphas, gammas, decays = (sorted(set(values)) for values in zip(*scores))
cube = np.reshape([scores[key] for key in sorted(scores)], (len(alphas), len(gammas), -1))
plt.imshow({grid})
plt.xticks(range(len(gammas)), {across})
plt.yticks(range(len({ticks})), {ticks}){labels}"""


SETTINGS = product([0.5, 0.1], [0.8, 0.9, 0.9925], [0.9, 0.95, 0.99])
SCORES = {setting: round(0.03 * (7 * i % 18), 2) for i, setting in enumerate(SETTINGS)}
ROW_TICKS = ["the sorted list of row ticks"]
OTHER_DECAYS = "cube[..., 0]", "cube[..., -1]", "cube.mean(axis=2)", "cube.max(axis=2)"

PLOT_HEATMAP = dict(
    probe=figure_probes.heatmap_shown,
    expect=grid_of_scores,
    examples=[(SCORES, 0.95)],
    mistakes={
        "no heatmap": (
            "Your figure shows no heatmap. Draw the grid with sns.heatmap or plt.imshow.",
            "plt.figure()",
        ),
        "transposed": Mistake(
            "Your rows are gammas. Make one row for each alpha, and one column for each gamma.",
            showing("own.T", "gammas"),
            facts=ROW_TICKS,
        ),
        "ticks show positions": Mistake(
            "The ticks say 0, 1, 2. Label them with the values of alpha and gamma.",
            showing("own", "range(len(alphas))"),
            facts=ROW_TICKS,
        ),
        "upside down": (
            "The rows and their ticks run in opposite directions.",
            showing("own[::-1]"),
        ),
        "unlabelled axes": (UNLABELLED, showing("own", labels="")),
        "labels swapped": (SWAPPED, showing("own") + "\nplt.xlabel('alpha')\nplt.ylabel('gamma')"),
        "ignores decay": (
            "Your grid does not follow decay: it shows another one's scores, or mixes them all.",
            [showing(grid) for grid in OTHER_DECAYS],
        ),
        "ticks swapped": Mistake(
            "The ticks down the side show values of gamma, though the rows are alphas.",
            showing("own", "gammas[:2]"),
            facts=ROW_TICKS,
            at="yticklabels|yticks",
        ),
        "ticks rounded": Mistake(
            "Your ticks are rounded, so 0.9925 does not show as it is. Show each value in full.",
            [showing("own", across=f"np.round(gammas, {digits})") for digits in (1, 2, 3)],
            facts=["the sorted list of column ticks"],
            at=r"round|\df",
        ),
    },
)


def any_tied_setting(solution: Any, scores: dict[Any, float]) -> dict[str, Any]:
    return {"the result": any_of(key for key in scores if scores[key] == max(scores.values()))}


BEST_SETTING = dict(
    expect=any_tied_setting,
    examples=[
        ({(0.1, 0.9, 0.99): 0.4, (0.2, 0.9, 0.99): 0.7, (0.5, 0.9, 0.99): 0.6},),
        ({(0.1, 0.9, 0.99): 0.0},),
        ({(0.5, 0.9, 0.9): 3.5, (0.1, 0.8, 0.9): 0.6, (0.9, 0.9, 0.9): 2.0},),
        ({(0.5, 0.9, 0.9): 0.7401, (0.2, 0.8, 0.9): 0.7401, (0.1, 0.9, 0.9): 0.7402},),
    ],
    mistakes={
        "largest key": (
            "You return the largest key, as max(scores) does. Compare the scores that the keys "
            "lead to.",
            "return max(scores)",
        ),
        "score for setting": Mistake(
            "That is the best score. Return the setting that has it.",
            "return max(scores.values())",
            at="values",
        ),
        "setting and score": (
            "You return the score too. Return the setting alone.",
            "return solution(scores), max(scores.values())",
        ),
        "lowest score": (
            "That is the worst setting. Higher scores are better.",
            "return min(scores, key=scores.get)",
        ),
        "best starts at zero": (
            "You choose nothing when all scores are 0. A best score that starts at 0 is never "
            "beaten then.",
            "return solution(scores) if max(scores.values()) > 0 else None",
        ),
        "position for setting": (
            "That is the position of the best score. Return the setting that has it.",
            "return np.argmax(list(scores.values()))",
        ),
    },
)
