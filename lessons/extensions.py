"""The examples and the named mistakes of `extensions`. A mistake's code may call `solution`."""

from typing import Any

import numpy as np

from lessons import common
from lessons.common import ONE_SEED, best_actions, named, runs_of
from lessons.helpers import probes, torch_probes
from qcourse.marking import Mistake, any_of, each, shares


def regret_of_any_tie(solution: Any, Q: np.ndarray, Q_star: np.ndarray) -> dict[str, Any]:
    """The solution is asked once for each action, which then wins every tie that it is in."""
    favoured = (Q + 1e-9 * one for one in np.eye(Q.shape[1]))
    regrets = [solution(Q=table, Q_star=Q_star)["the result"] for table in favoured]
    return {"the result": [any_of(sorted(set(own))) for own in zip(*regrets, strict=True)]}


ACTION_REGRET = dict(
    expect=regret_of_any_tie,
    examples=[
        (np.array([[1.0, 2], [5, 3], [0, 1]]), np.array([[0.5, 0.75], [0.25, 1], [0.5, 0.5]])),
        (np.array([[-1.0, -2, -4], [0, 0, 0]]), np.array([[-3.0, -1.125, -2], [0, 0, 0]])),
    ],
    mistakes={
        "compares the tables' values": (
            "That is the error of the estimates. Q only chooses; both values come from Q_star.",
            "return Q_star.max(axis=1) - Q.max(axis=1)",
        ),
        "compares the actions": (
            "You say only whether the two actions differ. Compare their values in Q_star.",
            "return (Q.argmax(axis=1) != Q_star.argmax(axis=1)) * 1.0",
        ),
        "wrong sign": (
            "Your sign is turned. Regret is the best value minus the chosen one.",
            "return np.negative(solution(Q, Q_star))",
        ),
        "tables swapped": (
            "The tables have changed roles. Q chooses the action, and Q_star says what it is "
            "worth.",
            "return solution(Q_star, Q)",
        ),
        "one number": (
            "You combine all the states into one number. Return one for each state.",
            [f"return np.{how}(solution(Q, Q_star))" for how in ("sum", "mean")],
        ),
        "best of the whole table": (
            "You compare with the best value in all of Q_star. Use the best in that state's row.",
            "return Q_star.max() - Q_star.max(axis=1) + solution(Q, Q_star)",
        ),
    },
)

SARSA = "old = Q[state, action]\nQ[state, action] = {new}"

SARSA_UPDATE = dict(
    examples=[
        (np.array([[1.0, 2], [3, 4]]), 0, 1, 5, 1, 0, 0.25, 0.9),
        (np.array([[2.0, 9, 1], [-4, -2, -6]]), 0, 0, -1, 1, 2, 0.2, 0.8),
        (np.array([[3.0, 1], [7, 5]]), 1, 1, 10, 0, 0, 0.2, 0),
        (np.array([[8.0, 1], [2, 3]]), 0, 0, 1, 0, 0, 0.4, 0.5),
        (np.array([[0, 0], [0, 3e-7]]), 0, 0, 0, 1, 1, 0.1, 0.9),
    ],
    mistakes=common.written_as(
        SARSA,
        common.ARITHMETIC
        | {
            "takes the max": (
                "That is Q-learning. SARSA uses the value of next_action, the move really made.",
                common.toward("Q[next_state].max()"),
            ),
            "takes the mean": (
                "You average the next row. SARSA uses the value of next_action alone.",
                common.toward("Q[next_state].mean()"),
            ),
            "action for next_action": (
                "You looked up action in the next state. Use next_action there.",
                common.toward("Q[next_state, action]"),
            ),
            "state for next_state": (
                "You looked up next_action in state. Use the row of next_state.",
                common.toward("Q[state, next_action]"),
            ),
            "never stored": (common.NEVER_STORED, "old"),
        },
        ahead="Q[next_state, next_action]",
    )
    | {
        "changes the cell too early": (
            "You changed the cell before reading the next value, which can be that very cell.",
            common.SHRINKS_FIRST.replace("[next_state].max()", "[next_state, next_action]"),
        ),
    },
)


def fair_coin(solution: Any, _draws: int, _seed: int, **step: Any) -> dict[str, Any]:
    """Either table may learn what the solution has it learn, with any tie going either way."""
    tables: dict[str, list[Any]] = {"Q1": [], "Q2": []}
    place, ahead = (step["state"], step["action"]), step["next_state"]
    for name in tables:
        for action in best_actions(step[name][ahead]):
            favoured = step[name].copy()
            favoured[ahead, action] += 1e-12
            for learned in solution(**step | {name: favoured}, _draws=40, _seed=0)[name]:
                table = step[name].copy()
                table[place] = np.array(learned)[place]
                tables[name].append(table)
    return {
        "the table that changed": shares({"Q1": 0.5, "Q2": 0.5}, _draws),
        **{name: each(any_of(options)) for name, options in tables.items()},
        "the table of two calls in a row": common.repeats([0.5, 0.5], _draws),
    }


DOUBLE = """Q, other = (Q1, Q2) if rng.random() < 0.5 else (Q2, Q1)
old = Q[state, action]
Q[state, action] = {new}"""
STEP = "state, action, reward, next_state, alpha, gamma"
WHICH = ["the table that changed"]

DOUBLE_Q_UPDATE = dict(
    probe=probes.coin_flips,
    expect=fair_coin,
    examples=named(
        "Q1 Q2 state action reward next_state alpha gamma _draws _seed",
        (np.array([[1.0, 2], [3, 4]]), np.array([[2.0, 0], [8, 6]]), 0, 0, 5, 1, 0.25, 0.9, 600, 1),
        (np.array([[4.0, -1, 2]]), np.array([[-3.0, 5, -2]]), 0, 0, 1, 0, 0.2, 0.5, 100, 2),
        (
            np.array([[0.0, 1], [-3, -4]]),
            np.array([[2.0, 3], [-8, -6]]),
            *(0, 1, 0, 1, 0.3, 0.7, 40, 3),
        ),
    ),
    mistakes=common.written_as(
        DOUBLE,
        common.ARITHMETIC
        | {
            "the other table picks and values": (
                "You take the other table's maximum, which is still one of noisy values. The table "
                "that learns picks the action; the other one only values it.",
                common.toward("other[next_state].max()"),
            ),
            "one table picks and values": (
                "That is plain Q-learning on one table. The other table must value the action.",
                common.toward("Q[next_state].max()"),
            ),
            "roles swapped": (
                "The roles are the other way round: the table that learns picks, the other values.",
                common.toward("Q[next_state, other[next_state].argmax()]"),
            ),
            "never stored": (common.NEVER_STORED, "old"),
        },
        ahead="other[next_state, Q[next_state].argmax()]",
    )
    | {
        "updates both tables": Mistake(
            "You update both tables in every call, so they share their noise. Flip a coin, and "
            "update one.",
            "for Q in Q1, Q2:\n    Q[state, action] += alpha",
            facts=WHICH,
        ),
        "a coin for each table": Mistake(
            "Sometimes both tables learn, and sometimes neither. One flip must decide between "
            "them.",
            "for Q in Q1, Q2:\n    Q[state, action] += alpha * (rng.random() < 0.5)",
            facts=WHICH,
        ),
        "no coin": Mistake(
            "The same table learns on every call. Each of the two must learn on half of them.",
            [f"{Q}[state, action] += alpha" for Q in ("Q1", "Q2")],
            facts=WHICH,
        ),
        "takes the tables in turn": Mistake(
            "The tables take turns. Flip a fresh coin on every call.",
            "double_q_update.calls = getattr(double_q_update, 'calls', 0) + 1\n"
            "(Q1, Q2)[double_q_update.calls % 2][state, action] += alpha",
            facts=["the table of two calls in a row"],
        ),
    },
)

CURVES = "curves = np.array([run.success for run in runs])\n"

WOBBLE = dict(
    examples=[
        (runs_of([0, 0.5, 0.7, 1.0], [0, 0.7, 0.3, 0.4]), 3),
        (runs_of([0.9, 0.1, 0.6, 0.2], [0, 0.7, 0.3, 0.3], [0, 0, 0.1, 0.2]), 2),
        (runs_of([0, 0.5]), 1),
        (runs_of([0.37, 0.11, 0.59, 0.83, 0.71], [0.05, 0.97, 0.43, 0.29, 0.17]), 4),
    ],
    mistakes={
        "averages first": Mistake(
            "You measure the mean curve, in which ups and downs cancel. Measure each run, then "
            "average.",
            f"{CURVES}return np.ptp(curves.mean(axis=0)[-last:])",
            at="axis=0",
        ),
        "whole curve": (
            "You measure the whole curve, whose climb is learning. Use the last checkpoints only.",
            "return solution(runs, len(runs[0].success))",
        ),
        "first checkpoints": (
            "Those are the first checkpoints. A negative index counts from the end.",
            f"{CURVES}return np.ptp(curves[:, :last], axis=1).mean()",
        ),
        "one seed only": (ONE_SEED, "return solution(runs[:1], last)"),
        "all runs pooled": (
            "You take the highest and the lowest over all the runs together. Measure each run, "
            "then average.",
            f"{CURVES}return np.ptp(curves[:, -last:])",
        ),
        "standard deviation": (
            "That is the standard deviation. Subtract the lowest value from the highest.",
            f"{CURVES}return curves[:, -last:].std(axis=1).mean()",
        ),
        "ends for extremes": (
            "You compare the two ends of the stretch. Its highest and lowest values can lie in "
            "between.",
            [
                f"{CURVES}return np.mean({size}(curves[:, -1] - curves[:, -last]))"
                for size in ("abs", "")
            ],
        ),
        "largest wobble": (
            "You take the largest of the runs' wobbles. Return their mean.",
            f"{CURVES}return np.ptp(curves[:, -last:], axis=1).max()",
        ),
    },
)

LEARNED = [probes.Run(Q=np.array(Q)) for Q in ([[0.0, 0], [5, 1]], [[0.0, 9], [0, 2]])]

VALUE_BIAS = dict(
    examples=[
        (LEARNED, np.array([[1.0, 2], [4, 3]]), 1),
        (LEARNED, np.array([[1.0, 2], [4, 3]]), 0),
        (
            [*LEARNED, probes.Run(Q=np.array([[-2.0, -1], [0, 0]]))],
            np.array([[-1.0, -3], [4, 3]]),
            0,
        ),
    ],
    mistakes={
        "sign lost": (
            "You drop the sign. It is estimate minus truth, so that an underestimate is negative.",
            "return abs(solution(runs, Q_star, state))",
        ),
        "wrong sign": (
            "Your sign is turned. It is estimate minus truth, so that an overestimate is positive.",
            "return -solution(runs, Q_star, state)",
        ),
        "averages the tables first": Mistake(
            "You average the tables first, which hides the bias. Take each run's own maximum, "
            "then average.",
            "return np.mean([run.Q[state] for run in runs], axis=0).max() - Q_star[state].max()",
            at="axis=0",
        ),
        "one seed only": (ONE_SEED, "return solution(runs[:1], Q_star, state)"),
        "state ignored": (
            "You always use row 0. Use the row of the state that is passed in.",
            "return solution(runs, Q_star, 0)",
        ),
        "row's mean for its best": (
            "You average each run's row. A state's value is the best in its row.",
            [
                f"return np.mean([run.Q[state] for run in runs]) - Q_star[state].{how}()"
                for how in ("max", "mean")
            ],
        ),
    },
)

MAKE_NETWORK = dict(
    probe=torch_probes.network_made,
    examples=[(16, 4), (5, 3)],
    mistakes={
        "not a module": (
            "Return the network itself, for instance an nn.Sequential.",
            "return [solution(n_states, n_actions)]",
        ),
        "one output": (
            "Your network has one output. It needs one for each action.",
            "return solution(n_states, 1)",
        ),
        "four actions hard-coded": (
            "Your network always has 4 outputs. Use n_actions for the size of the last layer.",
            "return solution(n_states, 4)",
        ),
        "squashed output": Mistake(
            "Your output cannot take every real value, as a Q-value can. A ReLU, sigmoid or "
            "softmax after the last layer would do that.",
            "return nn.Sequential(solution(n_states, n_actions), nn.ReLU())",
            at="Softmax|Sigmoid|softmax|sigmoid",
        ),
    },
)


def loss_with(frozen: str = "target_network", terminated: str = "terminated") -> str:
    return (
        f"solution(network, {frozen}, states, actions, rewards, next_states, {terminated}, gamma)"
    )


UNDETACHED = """values = network(states).gather(1, actions[:, None])
targets = rewards + gamma * (1 - terminated) * target_network(next_states).max(dim=1).values
"""

DQN_LOSS = dict(
    probe=torch_probes.loss_and_gradients,
    examples=[
        (
            np.array([[1.0, 2], [7, 4]]),
            np.array([[0.0, 6], [8, 2]]),
            *([0, 1], [1, 0], [2, 5], [1, 0], [0, 1], 0.5),
        ),
        (
            np.array([[1.0, 2, 0], [7, 4, -1]]),
            np.array([[-1.0, -6, -2], [8, 2, 3]]),
            *([0, 1, 1, 0], [2, 0, 1, 0], [0, 1, -1, 0], [0, 1, 0, 0], [0, 0, 1, 0], 0.25),
        ),
    ],
    mistakes={
        "targets not detached": (
            "The gradient reaches target_network. Compute the targets under torch.no_grad(), or "
            "detach them.",
            f"{UNDETACHED}return ((values[:, 0] - targets) ** 2).mean()",
        ),
        "no gradient": Mistake(
            "Your loss is not one number with a gradient. Take the mean, and neither call "
            ".item() nor detach the predictions.",
            f"return {loss_with()}.item()",
            at="item",
        ),
        "bootstraps past the end": (
            "You add the future even where terminated is 1. There the target is the reward alone.",
            f"return {loss_with(terminated='0 * rewards')}",
        ),
        "terminated inverted": (
            "You add the future where terminated is 1. It counts where terminated is 0.",
            f"return {loss_with(terminated='1 - terminated')}",
        ),
        "targets from the learning network": Mistake(
            "You take the next states' values from network. They come from target_network.",
            f"return {loss_with(frozen='network')}",
            facts=["the loss"],
        ),
        "sum for mean": (
            "That is the sum of the squared errors. The loss is their mean.",
            f"return {loss_with()} * len(actions)",
        ),
        "shapes broadcast": Mistake(
            "A column minus a row makes a square: every prediction met every target. Give both "
            "the same shape.",
            f"{UNDETACHED}return ((values - targets) ** 2).mean()",
            facts=["the loss"],
        ),
    },
)
