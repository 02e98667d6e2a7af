"""The fast trainer, beside the readable loop and EnvPool: python -m benchmarks.sweep"""

import itertools
import statistics
import tempfile
import time

import envpool
import numpy as np

from benchmarks.common import show
from qcourse.grading.workers import cores
from tests import kernels, notebooks

CELLS = ["lake", "table", "settings", "todo1", "todo2-select", "todo2-decay", "loop"]
GRID = [0.05, 0.1, 0.2, 0.5], [0.9, 0.95, 0.99], [0.995, 0.999, 0.9999]
TIMED = f"""
import sys, time
assert "numba" not in sys.modules
start = time.perf_counter()
found = sweep(fast_train, icy_lake, *{GRID}, range(100, 110))
print(max(map(final_success, found.values())), time.perf_counter() - start)
"""


def fresh_sweep():
    """In a new kernel: numba's import, compilation, 360 runs and their exact success."""
    notebook = notebooks.solved()
    wanted = ["setup", "imports", "lake", "settings", "todo4-sweep", "todo4-measures"]
    notebook["cells"] = [notebooks.by_id(notebook, name) for name in wanted]
    notebook["cells"].append(notebooks.cell(TIMED) | {"id": "timed"})
    with tempfile.TemporaryDirectory() as folder:
        best, seconds = map(float, kernels.printed(kernels.run_all(notebook, folder)).split()[-2:])
    assert best > 0.73
    return seconds


def readable_sweep(code):
    """One seed of each of the 36 settings, scaled to ten."""
    start = time.perf_counter()
    for alpha, gamma, decay in itertools.product(*GRID):
        settings = code["Settings"](alpha=alpha, gamma=gamma, epsilon_decay=decay)
        assert code["train_one"](code["icy_lake"], settings, 100).success.size
    return 10 * (time.perf_counter() - start)


def our_steps(code):
    """Steps a second, in ordinary training.

    Each step pays a tiny extra reward, so that an episode's total also gives its length.
    """
    twin, tick = code["gym"].make("FrozenLake-v1"), 2.0**-40
    for row in twin.unwrapped.P.values():
        for action, outcomes in row.items():
            row[action] = [(p, to, reward + tick, end) for p, to, reward, end in outcomes]
    code["fast_train"](twin, code["Settings"](), [0])
    start = time.perf_counter()
    runs = code["fast_train"](twin, code["Settings"](), range(400))
    seconds = time.perf_counter() - start
    return sum((run.rewards % 1).sum() / tick for run in runs) / seconds


def envpool_steps(size, threads):
    pool = envpool.make("FrozenLake-v1", env_type="gymnasium", num_envs=size, num_threads=threads)
    pool.reset()
    actions = np.random.default_rng(0).integers(4, size=(1_000_000 // size, size), dtype=np.int32)
    start = time.perf_counter()
    for batch in actions:
        pool.step(batch)
    return actions.size / (time.perf_counter() - start)


def main():
    code = kernels.own_code("frozenlake", *CELLS)
    fast = statistics.median(fresh_sweep() for _ in range(5))
    show("the 360-run sweep in a fresh kernel (median of 5)", fast)
    slow = readable_sweep(code)
    show("the readable loop, estimated from 36 of the runs", slow)
    ours = statistics.median(our_steps(code) for _ in range(5))
    show("fast trainer, warm (median of 5)", ours / 1e6, "million steps/s")
    theirs = max(envpool_steps(n, t) for n in (64, 512, 4096) for t in {1, cores()})
    show("EnvPool, at its best batch size and thread count", theirs / 1e6, "million steps/s")
    show("ratio to the readable loop", slow / fast, "x")
    show("ratio to EnvPool", ours / theirs, "x")


if __name__ == "__main__":
    main()
