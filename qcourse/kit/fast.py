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

from qcourse.kit.exact import Dynamics, Run

RULES = ("q-learning", "sarsa", "double")
SPAN = 2**32  # random draws are whole numbers below this


@functools.cache
def _compile(width: int, forks: int, rule: str, random_ties: bool) -> Callable[..., None]:
    """The arguments become constants, so loops unroll and unused branches vanish."""
    import numba

    on_policy, twin = rule == "sarsa", rule == "double"
    times, plus, shift = (
        np.uint64(6364136223846793005),
        np.uint64(1442695040888963407),
        np.uint64(32),
    )
    u64, i64 = numba.uint64, numba.int64

    @numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, _nrt=False)
    def kernel(  # type: ignore[no-untyped-def]
        cuts, lands, pays, carries, start, limit, every, paces, wanders, mind, world,
        cells, peaks, leads, n_leads, shots, totals, control,
    ):  # fmt: skip
        size = len(leads)
        for lap in range(len(totals)):
            pace, wander, here, total, planned = paces[lap], wanders[lap], start, 0.0, -1
            for _ in range(limit):
                mind = mind * times + plus
                roll = i64(mind >> shift)
                mind = mind * times + plus
                bits = i64(mind >> shift)
                world = world * times + plus
                luck = i64(world >> shift)

                slot = i64(leads[u64(here * width + (bits * n_leads[u64(here)] >> 32))])
                if roll < wander:
                    slot = here * width + (bits * width >> 32)
                if on_policy and planned >= 0:
                    slot = planned
                edge = slot * forks
                for k in range(forks - 1):
                    edge += luck >= cuts[u64(slot * forks + k)]
                there = i64(lands[u64(edge)])

                ahead, plane = peaks[u64(there)], 0
                if on_policy:
                    planned = i64(leads[there * width + (bits * n_leads[there] >> 32)])
                    if roll < wander:
                        planned = there * width + (bits * width >> 32)
                    ahead = cells[planned]
                if twin:
                    mind = mind * times + plus
                    plane = size * (i64(mind >> shift) >> 31)
                    lead = there * width
                    for k in range(there * width, there * width + width):
                        if cells[plane + k] > cells[plane + lead]:
                            lead = k
                    ahead = cells[size - plane + lead]
                spot, carry = u64(plane + slot), carries[u64(edge)]
                cells[spot] -= pace * (cells[spot] - pays[u64(edge)] - max(carry, 0.0) * ahead)

                # Keep this row's leading slots up to date, so that the next visit just looks.
                peak, count, first = -np.inf, 0, here * width
                for k in range(width):
                    level = cells[u64(first + k)] + (cells[size + first + k] if twin else 0.0)
                    peak = level if level > peak else peak
                for k in range(width):
                    level = cells[u64(first + k)] + (cells[size + first + k] if twin else 0.0)
                    leads[u64(first + count)] = first + k
                    count += level >= peak
                peaks[u64(here)], n_leads[u64(here)] = peak, count if random_ties else 1

                total += pays[u64(edge)]
                here = there
                if carry < 0:
                    break
            totals[lap] = total
            if (lap + 1) % every == 0 or lap + 1 == len(totals):
                for k in range(size):
                    level = (cells[k] + cells[size + k]) / 2 if twin else cells[k]
                    shots[(lap // every + 1) * size + k] = level
                control[0] = lap + 1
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
    laps, every, seeds = int(settings.episodes), int(settings.check_every), list(seeds)
    if laps < 1 or every < 1:
        raise ValueError("episodes and check_every must be at least 1")
    model = Dynamics(env)
    n, width, forks = model.chance.shape
    kernel = _compile(width, forks, rule, ties == "random")
    ticks = np.arange(laps)
    wanders = (settings.epsilon_start * settings.epsilon_decay**ticks).clip(settings.epsilon_min, 1)
    shared = (
        (model.chance.cumsum(axis=2) * SPAN).round().astype(np.int64).ravel(),
        model.target.ravel(),
        model.reward.ravel(),
        np.where(model.goes_on, float(settings.gamma), -1.0).ravel(),
        model.start,
        int(model.limit),
        every,
        settings.alpha * float(settings.alpha_decay) ** ticks,
        (wanders * SPAN).astype(np.int64),
    )
    controls = np.zeros((len(seeds), 16), dtype=np.int64)  # episodes done, and a stop flag

    def train_one(seed: int, control: np.ndarray) -> Run:
        mind, world = np.random.SeedSequence(seed).generate_state(2, np.uint64)
        tables, totals = np.zeros((-(-laps // every) + 1, n, width)), np.zeros(laps)
        memory = np.zeros(2 * n * width), np.zeros(n), np.arange(n * width)
        n_leads = np.full(n, width if ties == "random" else 1)
        kernel(*shared, mind, world, *memory, n_leads, tables.reshape(-1), totals, control)
        return Run(env, tables, totals, every)

    with (
        ThreadPoolExecutor(sys.modules["numba"].config.NUMBA_DEFAULT_NUM_THREADS) as pool,
        _progress_bar(laps * len(seeds), "episodes", delay=2) as bar,
    ):
        try:
            jobs = [pool.submit(train_one, *job) for job in zip(seeds, controls, strict=True)]
            while wait(jobs, timeout=0.1).not_done:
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
