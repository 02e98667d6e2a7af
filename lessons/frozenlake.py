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
    advice=common.TERM_BY_TERM,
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
    ),
    mistakes={
        "no tie-breaking": (
            "np.argmax always returns the first of several best actions. Collect all that equal "
            "the row's maximum, and draw one of them.",
            choosing("best[0]"),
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
        "epsilon inverted": (
            "epsilon is the chance of exploring. You explore with chance 1 - epsilon: turn the "
            "comparison round.",
            "return solution(Q, state, 1 - epsilon, rng)",
        ),
        "never explores": (
            "You never explore. With chance epsilon, any action must be possible.",
            "return solution(Q, state, 0, rng)",
        ),
        "always explores": (
            "You always explore. With chance 1 - epsilon, take a best action.",
            "return solution(Q, state, 1, rng)",
        ),
        "explores only worse actions": (
            "Exploring draws among all actions, the best ones included.",
            choosing(explore="rng.choice(np.flatnonzero(row < row.max()).tolist() or best)"),
        ),
        "four actions hard-coded": (
            "You assume four actions. Read their number from the table's shape.",
            choosing(explore="rng.integers(4)"),
        ),
        "last action never explored": (
            "The last action is never explored. NumPy's upper bound is already exclusive, so do "
            "not subtract 1.",
            choosing(explore="rng.integers(len(row) - 1)"),
        ),
        "explores one action too many": (
            "You draw an action that does not exist. random.randint includes its upper bound.",
            choosing(explore="rng.integers(len(row) + 1)"),
        ),
        "small gaps count as ties": (
            "A small lead is still a lead. Adding noise or rounding loses it, and early in "
            "training all leads are small.",
            "return solution(Q.round(4), state, epsilon, rng)",
        ),
        "picks the worst action": (
            "You took the lowest value. Greedy means the highest.",
            "return solution(-Q, state, epsilon, rng)",
        ),
        "seeds on every call": Mistake(
            "Every call does the same. Do not make or seed a generator inside the function: draw "
            "from the rng that is passed in.",
            "return solution(Q, state, epsilon, np.random.default_rng(0))",
            facts=["the action of two calls in a row"],
        ),
        "takes ties in turn": (
            "The shares are even, but the order is predictable. Draw afresh on every call.",
            "\n        select_action.calls = getattr(select_action, 'calls', 0) + 1"
            + choosing("best[select_action.calls % len(best)]"),
        ),
        "not an integer": Mistake(
            "The action must be one integer, which can index the table: no float and no array.",
            [f"return {form}(solution(Q, state, epsilon, rng))" for form in ("float", "np.ravel")],
        ),
        "uses env.action_space": Mistake(
            "No environment is passed to this function, so action_space belongs to some other "
            "lake, or to none. The table's shape gives the number of actions; draw one with rng.",
            choosing(explore="env.action_space.sample()"),
            mentions="action_space",
        ),
    },
    advice="Return one integer: with chance epsilon any action, and otherwise any best action.",
)

DECAY_EPSILON = dict(
    examples=[
        (0.8, 0.9, 0.01),
        (0.011, 0.5, 0.01),
        (0.2, 0.9, 0.2),
        (0.1, 0.9, 0.3),
        (0.123, 0.9999, 0.0),
        (0.0012345, 0.999, 0.0001),
    ],
    mistakes={
        "min for max": (
            "A floor needs the larger of the two numbers. With min, epsilon drops to it at once.",
            "return min(epsilon * decay_rate, epsilon_min)",
        ),
        "no floor": ("The result must never be below epsilon_min.", "return epsilon * decay_rate"),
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
            "The decay is a factor: multiply by it.",
            "return max(epsilon - decay_rate, epsilon_min)",
        ),
        "multiplies by 1 - rate": (
            "decay_rate is the share that is kept, not the share that is lost.",
            "return solution(epsilon, 1 - decay_rate, epsilon_min)",
        ),
        "floor hard-coded": (
            "Use the epsilon_min that is passed in, not 0.01.",
            "return solution(epsilon, decay_rate, 0.01)",
        ),
    },
    advice="Multiply first, then make sure that the result is not below the floor.",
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
        "absolute value of the sum": (
            "Rises and falls cancelled out. Take each cell's absolute difference first, then add.",
            "return abs((Q_new - Q_old).sum())",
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
        "Euclidean distance": (
            "That is the root of the summed squares. Δ adds plain absolute differences.",
            "return np.linalg.norm(Q_new - Q_old)",
        ),
        "sums one axis": (
            "Python's own sum adds the rows only, and leaves an array. NumPy's adds every cell.",
            "return sum(abs(Q_new - Q_old))",
        ),
        "difference of absolute values": (
            "Subtract first, then take absolute values: from -1 to 1 is a change of 2.",
            "return solution(abs(Q_new), abs(Q_old))",
        ),
        "changes its input": (
            "-= changes the caller's table. Put the difference in a new array.",
            "Q_new -= Q_old\nreturn solution(Q_new, 0 * Q_old)",
        ),
    },
    advice="Subtract the tables, take absolute values, and add up all the cells.",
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
        "last delta missing": ("Your loop ends one table early.", "return solution(tables)[:-1]"),
        "no absolute value": (
            "Rises and falls cancelled out. Let q_change compute each delta.",
            "return np.diff(tables.sum(axis=(1, 2)))",
        ),
    },
    advice="Call q_change on each pair of neighbouring tables, and collect the results.",
)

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
    ],
    mistakes={
        "stops at the first dip": (
            "That is the first small delta, and larger ones follow it. Δ is small before the agent "
            "has learned anything, so look for where it stays small.",
            "return next((i for i, delta in enumerate(deltas) if delta < threshold), None)",
        ),
        "index past the end": (
            "If the last delta is not small, or there is none, nothing has converged: return None.",
            f"{INDEX}return len(deltas) if index is None else index",
        ),
        "-1 for None": (
            "Return None when it never converges. As an index, -1 means the last checkpoint.",
            f"{INDEX}return -1 if index is None else index",
        ),
        "equal counts as below": (
            "A delta that equals the threshold is not below it.",
            "return solution(deltas, threshold + 1e-9)",
        ),
        "one too early": (
            "That is the last large delta. Convergence starts at the one after it.",
            f"{INDEX}return None if index is None else index - 1",
        ),
        "one too late": (
            "Indices start at 0: return the index of the first delta of the final small stretch.",
            f"{INDEX}return None if index is None else index + 1",
        ),
        "index 0 lost": (
            "If every delta is small, it has converged at index 0.",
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
    },
    advice="deltas may be a list or an array, even an empty one. Try walking back from its end.",
)


def curve_and_line(solution: Any, episodes: Any, deltas: Any, threshold: float) -> dict[str, Any]:
    return {
        "whether a curve is drawn": True,
        "the curve's y": deltas,
        "the curve's x": episodes,
        "the height of the horizontal line": threshold,
        "the labelling": "in place",
    }


UNLABELLED = "Label both axes, so that a reader knows what the figure shows."
SWAPPED = "Each label names what the other axis shows. The x axis is the one along the bottom."
LABELS = "\nplt.xlabel('x')\nplt.ylabel('y')"

PLOT_DELTAS = dict(
    probe=figure_probes.curve_shown,
    expect=curve_and_line,
    examples=[(np.array([100, 200, 300]), np.array([0.5, 0.9, 0.1]), 0.2)],
    mistakes={
        "no curve": ("Draw the deltas with plt.plot.", "plt.figure()"),
        "index on the x axis": Mistake(
            "Your x axis counts checkpoints. Give plt.plot the episodes as well.",
            "plt.plot(deltas)",
            facts=["the curve's x"],
        ),
        "axes swapped": Mistake(
            "x comes first: episodes go across and deltas go up.",
            "plt.plot(deltas, episodes)",
            facts=["the curve's y"],
        ),
        "no threshold line": (
            "Draw a horizontal line at the threshold.",
            f"plt.plot(episodes, deltas){LABELS}",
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
    },
    advice="Plot the deltas as they are. For a log scale, change the axis, not the numbers.",
)

LISTS = "alphas, gammas, decays"


def training(settings: str) -> str:
    return f"return solution(lambda env, s, seeds: trainer(env, {settings}, seeds), env, {LISTS}, seeds)"  # noqa: E501


SWEEP = dict(
    probe=probes.sweep_calls,
    examples=named("alphas gammas decays seeds", ([0.2, 0.5], [0.8, 0.9], [0.95, 0.99], [3, 7])),
    mistakes={
        "zip for all combinations": Mistake(
            "zip pairs the lists item by item. A sweep needs every combination.",
            f"return dict.fromkeys(zip({LISTS}))",
            facts=["the sorted list of keys"],
        ),
        "returns too early": (
            "Only one setting is there. Is the return inside a loop, or the dict made inside one?",
            "return solution(trainer, env, alphas[:1], gammas[:1], decays[:1], seeds)",
        ),
        "decay not passed on": (
            "Every run used the default decay. Set epsilon_decay in the Settings too.",
            training("Settings(alpha=s.alpha, gamma=s.gamma)"),
        ),
        "settings not passed on": (
            "Every run used the default Settings. Make new ones for each combination.",
            training("Settings()"),
        ),
        "one seed only": (
            "Hand the trainer all the seeds: it returns one run for each.",
            f"return solution(trainer, env, {LISTS}, seeds[:1])",
        ),
        "own seeds": (
            "Use the seeds that are passed in.",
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
    },
    advice="Call trainer(env, settings, seeds) once for each combination, and keep its result.",
)

RUNS = runs_of([0, 0.5, 1, 0.5, 0.75], [0, 0, 0.5, 0.25, 0.5], [0, 0.25, 0.75, 0.75, 0.8125])
UNEVEN = runs_of([0, 0.1, 0.4, 0.4], [0, 0.1, 0.4, 0.4], [0, 1, 0.4, 0.4], [0, 0.2, 0, 0.6])
ONE_LATE = runs_of([0, 0.5, 0.5, 0.5], [0, 0.5, 0.5, 0.5], [0, 0, 0.5, 0.5])
AN_INDEX = "That is the checkpoint's index. Look up its episode count in run.episodes."
CURVE = "curve = np.mean([run.success for run in runs], axis=0)\n"

FINAL_SUCCESS = dict(
    examples=[runs_of([0, 0.8, 0.6], [0, 0.2, 0.1], [0, 0.4, 0.2]), RUNS],
    mistakes={
        "one seed only": (ONE_SEED, "return solution(runs[:1])"),
        "last seed only": (
            "You used the last run only. Take the last checkpoint of every run, and average.",
            "return solution(runs[-1:])",
        ),
        "mean of the whole curve": (
            "You averaged all checkpoints, the untrained ones too. Use each run's last one.",
            f"{CURVE}return curve.mean()",
        ),
        "best checkpoint": (
            "You took each run's best checkpoint. The final policy is the one at its last.",
            "return np.mean([max(run.success) for run in runs])",
        ),
        "sum for mean": ("Divide by the number of runs.", "return solution(runs) * len(runs)"),
    },
    advice="Take the last entry of each run's success, and average those.",
)

REACHED = "played = solution(runs, level)\n"

EPISODES_TO_REACH = dict(
    examples=[
        (RUNS, 0.4),
        (RUNS, 0.9),
        (runs_of([0, 0.5, 0.75], every=50), 0.5),
        (RUNS, 0),
        (runs_of([0, 0.75, 0, 0, 0.25]), 0.5),
        (runs_of([0, 0.25, 0.5]), 0.5),
        (UNEVEN, 0.3),
    ],
    mistakes={
        "index for episodes": (
            AN_INDEX,
            f"{REACHED}return played and list(runs[0].episodes).index(played)",
        ),
        "one seed only": (ONE_SEED, "return solution(runs[:1], level)"),
        "0 when never reached": (
            "np.argmax gives 0 when nothing is true. If the level is never reached, return None.",
            f"{REACHED}return played or 0",
        ),
        "equal does not count": (
            "A success that equals the level has reached it.",
            "return solution(runs, level + 1e-9)",
        ),
        "checkpoint spacing hard-coded": (
            "Checkpoints need not be 100 episodes apart. Read the count from run.episodes.",
            f"{REACHED}return played and 100 * list(runs[0].episodes).index(played)",
        ),
    },
    advice="Average the runs' curves first, then find the first checkpoint at or above the level.",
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
        "one seed only": (ONE_SEED, "return solution(runs[:1], tolerance)"),
        "ignores overshoot": (
            "A curve that is far above its final value has not settled. Use the absolute distance.",
            f"{CURVE}return runs[0].episodes[converged_at(curve[-1] - curve, tolerance)]",
        ),
        "ignores shortfall": (
            "A curve that is far below its final value has not settled. Use the absolute distance.",
            f"{CURVE}return runs[0].episodes[converged_at(curve - curve[-1], tolerance)]",
        ),
    },
    advice="Measure each checkpoint's distance from the mean curve's last value.",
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


def showing(grid: str, ticks: str = "alphas", labels: str = LABELS) -> str:
    """`cube` holds the scores by alpha, gamma and decay, and `own` those of the given decay."""
    return f"""alphas, gammas, decays = (sorted(set(values)) for values in zip(*scores))
cube = np.reshape([scores[key] for key in sorted(scores)], (len(alphas), len(gammas), -1))
own = cube[..., decays.index(decay)]
plt.imshow({grid})
plt.xticks(range(len(gammas)), gammas)
plt.yticks(range(len({ticks})), {ticks}){labels}"""


SETTINGS = product([0.5, 0.1], [0.8, 0.9, 0.99], [0.9, 0.95, 0.99])
SCORES = {setting: round(0.03 * (7 * i % 18), 2) for i, setting in enumerate(SETTINGS)}
ROW_TICKS = ["the sorted list of row ticks"]
OTHER_DECAYS = "cube[..., 0]", "cube[..., -1]", "cube.mean(axis=2)", "cube.max(axis=2)"

PLOT_HEATMAP = dict(
    probe=figure_probes.heatmap_shown,
    expect=grid_of_scores,
    examples=[(SCORES, 0.95)],
    mistakes={
        "no heatmap": ("Draw the grid with sns.heatmap or plt.imshow.", "plt.figure()"),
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
            "Show the scores of the decay that is passed in only.",
            [showing(grid) for grid in OTHER_DECAYS],
        ),
    },
    advice="Read the alphas and gammas from the keys of scores: other sweeps have other values.",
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
            "max(scores) compares the keys. Compare the scores that they lead to.",
            "return max(scores)",
        ),
        "score for setting": (
            "That is the best score. Return the setting that has it.",
            "return max(scores.values())",
        ),
        "setting and score": (
            "Return the setting alone, without its score.",
            "return solution(scores), max(scores.values())",
        ),
        "lowest score": (
            "That is the worst setting. Higher scores are better.",
            "return min(scores, key=scores.get)",
        ),
        "best starts at zero": (
            "Your best score starts at 0, so nothing is chosen when all scores are 0.",
            "return solution(scores) if max(scores.values()) > 0 else None",
        ),
    },
    advice="Return the key of scores whose value is the highest.",
)
