"""Probes for the exercises of `ownlake` that need an agent or an environment."""

import random
from types import SimpleNamespace
from typing import Any

import numpy as np

from lessons.helpers.exact import greedy_shares
from lessons.helpers.lakes import STEP_LIMIT, Lake
from lessons.helpers.probes import action_counts

BUDGET = 10_000


def agent_facts(agent_class: Any, Q: np.ndarray, **case: Any) -> dict[str, Any]:
    """Tries `act` if the case has an epsilon, and otherwise `learn`."""
    agent = agent_class(*Q.shape, case.pop("alpha", 0.1), case.pop("gamma", 0.9))
    agent.Q = Q

    def act(Q: np.ndarray, state: int, epsilon: float, rng: Any) -> Any:
        agent.epsilon, agent.rng = epsilon, rng
        return agent.act(state)

    if "epsilon" in case:
        return action_counts(act, Q, **case)
    agent.learn(*case.values())
    return {"after learn, Q": agent.Q}


def training_calls(train: Any, episodes: list[list[tuple[int, float, str]]]) -> dict[str, Any]:
    """Each episode is scripted as its steps: the next state, the reward, and how it ends."""
    script, steps = iter(episodes), list[tuple[int, float, str]]()
    asked, lessons, moves, starts = list[int](), list[Any](), list[int](), list[int]()

    def reset(**_: Any) -> tuple[int, dict[str, Any]]:
        steps[:] = next(script, episodes[-1])
        starts.append(len(starts))
        return starts[-1], {}

    def step(action: int) -> tuple[int, float, bool, bool, dict[str, Any]]:
        if not steps:
            raise RuntimeError("env.step was called after the episode had ended")
        moves.append(action)
        state, reward, ending = steps.pop(0)
        return state, reward, "terminated" in ending, "truncated" in ending, {}

    def act(state: int) -> int:
        asked.append(state)
        return (state + len(lessons)) % 4  # so that acting before learning shows

    def learn(state: int, action: int, reward: float, next_state: int, terminated: bool) -> None:
        lessons.append([state, action, reward, next_state, terminated])

    agent, env = SimpleNamespace(act=act, learn=learn), SimpleNamespace(reset=reset, step=step)
    result = train(agent, env, len(episodes))
    return {
        "the number of calls of env.reset": len(starts),
        "the states that agent.act was given": asked,
        "the actions that env.step was given": moves,
        "the list of what agent.learn was given": lessons,
        "the result": result,
    }


class Disguised:
    """A lake with its states and actions renumbered, and a budget of steps."""

    def __init__(self, lake: Lake, seed: int, budget: int = BUDGET) -> None:
        self.n_states, self.n_actions, self.steps_left = len(lake.tiles), 4, budget
        self._model, self._start, self._chance = lake.model(), lake.start, random.Random(seed)
        self._states = self._chance.sample(range(self.n_states), self.n_states)
        self._actions = self._chance.sample(range(4), 4)
        self._state, self._steps, self._has_ended = lake.start, 0, True

    def reset(self, **_: Any) -> tuple[int, dict[str, Any]]:
        self._state, self._steps, self._has_ended = self._start, 0, False
        return self._states[self._state], {}

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, Any]]:
        if not self.steps_left:
            raise RuntimeError("the budget is used up: stop when env.steps_left is 0")
        if self._has_ended:
            raise RuntimeError("env.step needs env.reset first, and again after each episode")
        outcomes = self._model[self._state][self._actions[action]]
        chances = [outcome[0] for outcome in outcomes]
        _, self._state, reward, terminated = self._chance.choices(outcomes, chances)[0]
        self._steps, self.steps_left = self._steps + 1, self.steps_left - 1
        truncated = self._steps == STEP_LIMIT or not self.steps_left
        self._has_ended = terminated or truncated
        return self._states[self._state], reward, terminated, truncated, {}


def policy_learned(learn: Any, lake: Lake, seed: int, budget: int = BUDGET) -> np.ndarray:
    """The greedy policy of the table that `learn` returns, in the lake's own numbering."""
    env = Disguised(lake, seed, budget)
    table = np.asarray(learn(env, np.random.default_rng(seed)), dtype=float)
    if table.shape != (env.n_states, 4) or np.isnan(table).any():
        raise ValueError("the result must be a table of n_states by n_actions numbers")
    return greedy_shares(table[env._states][:, np.argsort(env._actions)])


def budget_facts(learn: Any, _lake: Lake, _seed: int) -> dict[str, Any]:
    return {"the policy": policy_learned(learn, _lake, _seed)}
