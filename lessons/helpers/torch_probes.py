"""Probes for the PyTorch exercises."""

from typing import Any

import numpy as np

Reading = dict[str, Any]


def network_made(function: Any, n_states: int, n_actions: int) -> Reading:
    """Feeds the network every one-hot state, then tries to fit it to a table of both signs."""
    import torch

    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        network = function(n_states, n_actions)
        if not isinstance(network, torch.nn.Module):
            return {"whether the result is a torch.nn.Module": False}
        states = torch.eye(n_states)
        shape = list(network(states).shape)
        reading: Reading = {
            "whether the result is a torch.nn.Module": True,
            "the output's shape": shape,
        }
        weights = [weight for weight in network.parameters() if weight.requires_grad]
        if shape != [n_states, n_actions] or not weights:
            return reading | {"whether it has weights to learn": bool(weights)}
        goal = torch.tensor([3.0, -3.0]).repeat(n_actions)[:n_actions].expand(n_states, -1)
        reached = False
        for step in range(400):
            values = network(states)
            if reached := bool(values.max() > 1.5 and values.min() < -1.5):
                break
            slopes = torch.autograd.grad(((values - goal) ** 2).sum(), weights, allow_unused=True)
            with torch.no_grad():
                for weight, slope in zip(weights, slopes, strict=True):
                    if slope is not None:
                        weight -= (0.02 if step < 50 else 0.05) * slope.sign()
        return reading | {
            "whether it has weights to learn": True,
            "whether it can learn any real value": reached,
        }


def loss_and_gradients(
    function: Any, network: np.ndarray, target_network: np.ndarray, gamma: float, **batch: Any
) -> Reading:
    """Both networks are given as tables: each becomes one linear layer over one-hot states."""
    import torch

    layers = []
    for table in (network, target_network):
        layer = torch.nn.Linear(*table.shape, bias=False)
        layer.weight.data = torch.tensor(table.T, dtype=torch.float32)
        layers.append(layer)
    one_hot = torch.eye(len(network))
    loss = function(
        *layers,
        one_hot[batch["states"]],
        torch.tensor(batch["actions"]),
        torch.tensor(batch["rewards"], dtype=torch.float32),
        one_hot[batch["next_states"]],
        torch.tensor(batch["terminated"], dtype=torch.float32),
        gamma,
    )
    if not (isinstance(loss, torch.Tensor) and loss.requires_grad and loss.numel() == 1):
        return {"whether the loss is one number that carries a gradient": False}
    loss.backward()
    own, other = (layer.weight.grad for layer in layers)
    return {
        "whether the loss is one number that carries a gradient": True,
        "the loss": loss.item(),
        "whether the gradient reaches target_network": other is not None and bool(other.any()),
        "the gradient of network": None if own is None else own.T,
    }
