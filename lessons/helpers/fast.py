"""A compiled trainer, for experiments that need hundreds of runs.

It is written for the machine, on flat arrays and raw random bits. To learn how Q-learning works,
read the notebook's own loop.
"""

import functools
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

import numpy as np
from tqdm import tqdm

from lessons.helpers.exact import Dynamics, Run

RULES = ("q-learning", "sarsa", "double")
SPAN = 2**32  # random draws are whole numbers below this


@functools.cache
def _compile(width: int, outcomes: int, rule: str, random_ties: bool) -> Callable[..., None]:
    """The arguments become constants, so loops unroll and unused branches vanish."""
    import numba

    on_policy, double = rule == "sarsa", rule == "double"
    times, plus, shift = (
        np.uint64(6364136223846793005),
        np.uint64(1442695040888963407),
        np.uint64(32),
    )
    u64, i64 = numba.uint64, numba.int64

    @numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, _nrt=False)
    def kernel(  # type: ignore[no-untyped-def]
        thresholds, next_states, rewards, discounts, start, limit, every, alphas, epsilons,
        agent_bits, env_bits, values, row_maxima, best_cells, n_best, checkpoints, totals, control,
    ):  # fmt: skip
        size = len(best_cells)
        for episode in range(len(totals)):
            alpha, epsilon = alphas[episode], epsilons[episode]
            state, total, planned = start, 0.0, -1
            for _ in range(limit):
                agent_bits = agent_bits * times + plus
                explore_draw = i64(agent_bits >> shift)
                agent_bits = agent_bits * times + plus
                action_draw = i64(agent_bits >> shift)
                env_bits = env_bits * times + plus
                outcome_draw = i64(env_bits >> shift)

                cell = i64(
                    best_cells[u64(state * width + (action_draw * n_best[u64(state)] >> 32))]
                )
                if explore_draw < epsilon:
                    cell = state * width + (action_draw * width >> 32)
                if on_policy and planned >= 0:
                    cell = planned
                outcome = cell * outcomes
                for k in range(outcomes - 1):
                    outcome += outcome_draw >= thresholds[u64(cell * outcomes + k)]
                next_state = i64(next_states[u64(outcome)])

                ahead, table_start = row_maxima[u64(next_state)], 0
                if on_policy:
                    if planned < 0:  # the first move has used these draws
                        agent_bits = agent_bits * times + plus
                        explore_draw = i64(agent_bits >> shift)
                        agent_bits = agent_bits * times + plus
                        action_draw = i64(agent_bits >> shift)
                    planned = i64(
                        best_cells[next_state * width + (action_draw * n_best[next_state] >> 32)]
                    )
                    if explore_draw < epsilon:
                        planned = next_state * width + (action_draw * width >> 32)
                    ahead = values[planned]
                if double:
                    agent_bits = agent_bits * times + plus
                    table_start = size * (i64(agent_bits >> shift) >> 31)
                    best = next_state * width
                    for k in range(next_state * width, next_state * width + width):
                        if values[table_start + k] > values[table_start + best]:
                            best = k
                    ahead = values[size - table_start + best]
                learner, discount = u64(table_start + cell), discounts[u64(outcome)]
                values[learner] -= alpha * (
                    values[learner] - rewards[u64(outcome)] - max(discount, 0.0) * ahead
                )

                # Keep this row's best cells up to date, so that the next visit just looks.
                peak, count, first = -np.inf, 0, state * width
                for k in range(width):
                    level = values[u64(first + k)] + (values[size + first + k] if double else 0.0)
                    peak = level if level > peak else peak
                for k in range(width):
                    level = values[u64(first + k)] + (values[size + first + k] if double else 0.0)
                    best_cells[u64(first + count)] = first + k
                    count += level >= peak
                row_maxima[u64(state)], n_best[u64(state)] = peak, count if random_ties else 1

                total += rewards[u64(outcome)]
                state = next_state
                if discount < 0:
                    break
            totals[episode] = total
            if (episode + 1) % every == 0 or episode + 1 == len(totals):
                for k in range(size):
                    level = (values[k] + values[size + k]) / 2 if double else values[k]
                    checkpoints[(episode // every + 1) * size + k] = level
                control[0] = episode + 1
                if control[1]:
                    return

    return kernel


def fast_train(
    env: Any, settings: Any, seeds: Iterable[int], rule: str = "q-learning", ties: str = "random"
) -> list[Run]:
    """Trains one agent for each seed, on all cores, and returns their Runs.

    `rule` is "q-learning", "sarsa" or "double". With ties="first" the agent always takes the first
    of several best actions.
    """
    if rule not in RULES or ties not in ("random", "first"):
        raise ValueError(f'rule must be one of {RULES}, and ties "random" or "first"')
    episodes, every, seeds = int(settings.episodes), int(settings.check_every), list(seeds)
    if episodes < 1 or every < 1:
        raise ValueError("episodes and check_every must be at least 1")
    model = Dynamics(env)
    n, width, outcomes = model.chance.shape
    kernel = _compile(width, outcomes, rule, ties == "random")
    played = np.arange(episodes)
    epsilons = (settings.epsilon_start * settings.epsilon_decay**played).clip(
        settings.epsilon_min, 1
    )
    shared = (
        (model.chance.cumsum(axis=2) * SPAN).round().astype(np.int64).ravel(),
        model.target.ravel(),
        model.reward.ravel(),
        np.where(model.goes_on, float(settings.gamma), -1.0).ravel(),
        model.start,
        int(model.limit),
        every,
        settings.alpha * float(settings.alpha_decay) ** played,
        (epsilons * SPAN).astype(np.int64),
    )
    controls = np.zeros((len(seeds), 16), dtype=np.int64)  # episodes done, and a stop flag

    def train_one(seed: int, control: np.ndarray) -> Run:
        agent_bits, env_bits = np.random.SeedSequence(seed).generate_state(2, np.uint64)
        tables, totals = np.zeros((-(-episodes // every) + 1, n, width)), np.zeros(episodes)
        memory = np.zeros(2 * n * width), np.zeros(n), np.arange(n * width)
        n_best = np.full(n, width if ties == "random" else 1)
        kernel(*shared, agent_bits, env_bits, *memory, n_best, tables.reshape(-1), totals, control)
        return Run(env, tables, totals, every)

    with (
        ThreadPoolExecutor(sys.modules["numba"].config.NUMBA_DEFAULT_NUM_THREADS) as pool,
        _progress_bar(episodes * len(seeds), "episodes", delay=2) as bar,
    ):
        try:
            jobs = [pool.submit(train_one, *job) for job in zip(seeds, controls, strict=True)]
            while wait(jobs, timeout=0.1).not_done:
                bar.update(int(controls[:, 0].sum()) - bar.n)
            bar.update(int(controls[:, 0].sum()) - bar.n)
            return [job.result() for job in jobs]
        finally:  # an interrupt arrives in this thread, and the others must hear of it
            controls[:, 1] = 1
            pool.shutdown(cancel_futures=True)


def _progress_bar(total: int, unit: str, delay: float = 0) -> Any:
    return tqdm(total=total, unit=f" {unit}", delay=delay, file=sys.stdout, ncols=80)


def with_progress(trainer: Callable[..., list[Run]], calls: int) -> Callable[..., list[Run]]:
    """The same trainer, with one progress bar over this many calls."""
    bar = _progress_bar(calls, "settings")

    def counted(env: Any, settings: Any, seeds: Iterable[int]) -> list[Run]:
        runs = trainer(env, settings, seeds)
        bar.update()
        if bar.n == calls:
            bar.close()
        return runs

    return counted
