"""Exact answers from an environment's own transition table, with no sampling."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np


class Dynamics:
    """The transition table as arrays, each indexed by [state, action, outcome]."""

    def __init__(self, env: Any) -> None:
        table = env.unwrapped.P
        self.n_states, self.n_actions = len(table), len(table[0])
        most = max(len(outcomes) for row in table.values() for outcomes in row.values())
        padded = np.zeros((self.n_states, self.n_actions, most, 4))
        for state, row in table.items():
            for action, outcomes in row.items():
                padded[state, action, : len(outcomes)] = outcomes
        self.chance, target, self.reward, ends = np.moveaxis(padded, 3, 0)
        self.target, self.goes_on = target.astype(int), 1 - ends
        self.start = int(np.argmax(env.unwrapped.initial_state_distrib))
        self.limit = env.spec.max_episode_steps

    @cached_property
    def moves(self) -> np.ndarray:
        """By [state, action, next state], the chance of getting there with the episode going on."""
        moves = np.zeros((self.n_states, self.n_actions, self.n_states))
        state, action, _ = np.indices(self.target.shape)
        np.add.at(moves, (state, action, self.target), self.chance * self.goes_on)
        return moves

    @cached_property
    def wins(self) -> np.ndarray:
        """By [state, action], the chance that the episode ends at once, with a reward."""
        return (self.chance * (self.reward > 0) * (1 - self.goes_on)).sum(axis=2)


def optimal_table(env: Any, gamma: float) -> np.ndarray:
    """Q*, for a gamma below 1. Policy iteration solves one system of equations in each round."""
    dynamics = Dynamics(env)
    moves, rewards = dynamics.moves, (dynamics.chance * dynamics.reward).sum(axis=2)
    policy, tried = greedy_shares(np.zeros_like(rewards)), set()
    while policy.tobytes() not in tried:
        tried.add(policy.tobytes())
        system = np.eye(len(moves)) - gamma * np.einsum("sa,san->sn", policy, moves)
        ahead = np.linalg.solve(system, np.sum(policy * rewards, axis=1))
        table = np.round(rewards + moves @ (gamma * ahead), 10) + 0.0  # equal worths tie exactly
        policy = greedy_shares(table)
    return table


def greedy_shares(Q: np.ndarray) -> np.ndarray:
    """How often the greedy policy takes each action. Tied ones share the choice evenly."""
    is_best = np.equal(Q, Q.max(axis=1, keepdims=True))
    return is_best / is_best.sum(axis=1, keepdims=True)


def best_possible_success(env: Any) -> float:
    """The highest chance that any agent has of reaching the goal within the step limit."""
    dynamics = Dynamics(env)
    chance = np.zeros(dynamics.n_states)
    for _ in range(dynamics.limit):
        chance = np.max(dynamics.wins + dynamics.moves @ chance, axis=1)
    return float(chance[dynamics.start])


def exact_success(env: Any, Q: np.ndarray) -> Any:
    """The chance that the greedy policy reaches the goal in time, for a table or a stack of them.

    Tied actions share the choice evenly, so a table of zeros is the random agent.
    """
    dynamics = Dynamics(env)
    n, width = dynamics.n_states, dynamics.n_actions
    moves = np.zeros((n + 1, width, n + 1))  # one more state, which means "has won"
    moves[n, :, n] = 1
    moves[:n, :, n], moves[:n, :, :n] = dynamics.wins, dynamics.moves

    by_action = np.ascontiguousarray(np.reshape(Q, (-1, n, width)).transpose(2, 1, 0))
    taken = np.ones((width, n + 1, by_action.shape[2]), dtype=bool)
    taken[:, :n] = ~(by_action < by_action.max(axis=0))
    # Checkpoints in a row often share a policy, which is then solved once.
    is_new = np.append(True, (taken[..., 1:] != taken[..., :-1]).any(axis=(0, 1)))
    policies = (taken[..., is_new] / taken[..., is_new].sum(axis=0)).transpose(1, 2, 0)
    chains = np.ascontiguousarray((policies @ moves).transpose(1, 0, 2))
    won = np.linalg.matrix_power(chains, dynamics.limit)[:, dynamics.start, n]
    won = won[np.cumsum(is_new) - 1]
    return won if np.ndim(Q) == 3 else float(won[0])


@dataclass(repr=False)
class Run:
    """The record of one training run."""

    env: Any
    tables: np.ndarray  # the Q-table at each checkpoint, starting with the untrained one
    rewards: np.ndarray  # each episode's total reward
    check_every: int

    @property
    def Q(self) -> np.ndarray:
        """The final table."""
        return self.tables[-1]

    @property
    def episodes(self) -> np.ndarray:
        """How many episodes had been played at each checkpoint: 0, 100, 200, ..."""
        return np.minimum(np.arange(len(self.tables)) * self.check_every, len(self.rewards))

    @cached_property
    def success(self) -> np.ndarray:
        """The exact success of the greedy policy at each checkpoint."""
        return exact_success(self.env, self.tables)

    def __repr__(self) -> str:
        return f"<Run of {len(self.rewards)} episodes>"
