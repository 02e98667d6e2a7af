"""The DQN preview. It is modelled in NumPy, so the build does not need PyTorch."""

from collections.abc import Callable
from typing import Any

import numpy as np

from qcourse.catalogue.exercise import Exercise, rows
from qcourse.kit import probes, torch_probes


def _network(n_states: int, n_actions: int) -> probes.Reading:
    return {
        "the result is a torch.nn.Module": True,
        "the output's shape": [n_states, n_actions],
        "it has weights to learn": True,
        "it can learn any real value": True,
    }


MAKE_NETWORK = Exercise(
    "make_network",
    torch_probes.network_made,
    modelled=True,
    libraries=["torch"],
    right=_network,
    examples=rows("n_states n_actions", (16, 4), (5, 3)),
    mistakes={
        "not a module": (
            "Return the network itself, for instance an nn.Sequential.",
            lambda **_: {"the result is a torch.nn.Module": False},
        ),
        "one output": (
            "The last layer needs one output for each action.",
            lambda n_states, **_: {"the output's shape": [n_states, 1]},
        ),
        "four actions hard-coded": (
            "Use n_actions for the size of the last layer.",
            lambda n_states, n_actions: _network(n_states, 4),
        ),
        "squashed output": (
            "Q-values can be any real number. Put no ReLU or softmax after the last layer.",
            lambda **sizes: _network(**sizes) | {"it can learn any real value": False},
        ),
    },
    advice="The first layer takes n_states inputs, and the last gives n_actions outputs.",
)


def _losing(
    future: Callable[..., Any] = lambda own, frozen, goes_on: goes_on * frozen.max(axis=1),
    summed: bool = False,
) -> probes.Function:
    def reading(network: Any, target_network: Any, gamma: float, **batch: Any) -> probes.Reading:
        ahead, cells = batch["next_states"], (batch["states"], batch["actions"])
        later = future(network[ahead], target_network[ahead], 1 - np.array(batch["terminated"]))
        errors = network[cells] - batch["rewards"] - gamma * later
        size, gradient = 1 if summed else len(errors), np.zeros_like(network)
        np.add.at(gradient, cells, 2 * errors / size)
        return {
            "the loss is one number that carries a gradient": True,
            "the loss": float((errors**2).sum() / size),
            "the gradient reaches target_network": False,
            "the gradient of network": gradient.tolist(),
        }

    return reading


def _loss_only(reading: probes.Function) -> probes.Function:
    return lambda **case: {"the loss": reading(**case)["the loss"]}


def _broadcast(network: Any, target_network: Any, gamma: float, **batch: Any) -> probes.Reading:
    later = (1 - np.array(batch["terminated"])) * target_network[batch["next_states"]].max(axis=1)
    values = network[batch["states"], batch["actions"]][:, None]
    return {"the loss": float(((values - batch["rewards"] - gamma * later) ** 2).mean())}


DQN_LOSS = Exercise(
    "dqn_loss",
    torch_probes.loss_and_gradients,
    modelled=True,
    libraries=["torch"],
    right=_losing(),
    examples=rows(
        "network target_network states actions rewards next_states terminated gamma",
        (
            np.array([[1.0, 2], [7, 4]]),
            np.array([[0.0, 6], [8, 2]]),
            *([0, 1], [1, 0], [2, 5], [1, 0], [0, 1], 0.5),
        ),
    ),
    mistakes={
        "targets not detached": (
            "Targets must be constants. Compute them under torch.no_grad(), or detach them.",
            lambda **case: _losing()(**case) | {"the gradient reaches target_network": True},
        ),
        "no gradient": (
            "Return a tensor with one number. Do not call .item(), or detach the predictions.",
            lambda **_: {"the loss is one number that carries a gradient": False},
        ),
        "bootstraps past the end": (
            "Where terminated is 1, nothing follows: the target is the reward alone.",
            _losing(lambda own, frozen, goes_on: frozen.max(axis=1)),
        ),
        "terminated inverted": (
            "The future counts where terminated is 0, and not where it is 1.",
            _losing(lambda own, frozen, goes_on: (1 - goes_on) * frozen.max(axis=1)),
        ),
        "targets from the learning network": (
            "The next states' values come from target_network.",
            _loss_only(_losing(lambda own, frozen, goes_on: goes_on * own.max(axis=1))),
        ),
        "sum for mean": ("The loss is the mean of the squared errors.", _losing(summed=True)),
        "shapes broadcast": (
            "A column minus a row makes a square: every prediction met every target. Give both "
            "the same shape.",
            _broadcast,
        ),
    },
    advice="Compare each action's value with its target, and average the squared errors.",
)

EXERCISES = [MAKE_NETWORK, DQN_LOSS]
