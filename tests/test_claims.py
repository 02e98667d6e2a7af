"""What the notebooks' text says of their figures and numbers. Others are in test_notebooks.py."""

import itertools

import numpy as np
import pytest

from lessons.helpers.exact import best_possible_success, exact_success, optimal_table
from lessons.helpers.probes import QuickGenerator
from tests.kernels import own_code


def final(runs):
    return np.mean([run.success[-1] for run in runs])


def test_qtable():
    code = own_code("qtable", "todo2", "todo3-error", "todo3-update", "todo4-reward", "env", "walk")
    assert all(code["table_bytes"](k, 1, 4) < 16e9 < code["table_bytes"](k, 40, 4) for k in (2, 10, 100))  # fmt: skip
    history = code["wander"](code["make_warehouse"](), 12, 0.5, 0.9, 3)
    arrival = next(number for number, move in enumerate(history) if move[5])
    assert history[arrival - 1][-1].max() == 0 > history[arrival - 1][-1].min()
    assert np.argwhere(history[arrival][-1] > 0)[:, 0].tolist() in ([5], [7])
    assert history[-1][-1][0].max() > 0  # the good news has reached the start


@pytest.mark.slow
def test_frozenlake():
    code = own_code("frozenlake", "lake", "table", "settings", "todo1", "todo2-select", "todo2-decay", "loop")  # fmt: skip
    ice, dry = code["icy_lake"], code["train_one"](code["dry_lake"], code["dry_settings"], 0)
    assert (round(dry.Q[0].max(), 2), dry.success[-1]) == (0.95, 1)
    best = optimal_table(ice, 0.99)
    assert (round(exact_success(ice, best), 3), round(best_possible_success(ice), 3)) == (0.74, 0.744)  # fmt: skip
    assert best[4].argmax() == 0  # question 1
    assert (round(0.9999**10_000, 2), 0.995**460 < 0.1 < 0.995**459) == (0.37, True)

    grid = [0.05, 0.1, 0.2, 0.5], [0.9, 0.95, 0.99], [0.995, 0.999, 0.9999]
    runs = {
        (a, g, d): code["fast_train"](ice, code["Settings"](alpha=a, gamma=g, epsilon_decay=d), range(10))
        for a, g, d in itertools.product(*grid)
    }  # fmt: skip
    scores = np.reshape([final(own) for own in runs.values()], (4, 3, 3))
    alpha, gamma, decay = (np.ptp(scores.mean(axis=others)) for others in [(1, 2), (0, 2), (0, 1)])
    assert gamma > max(alpha, decay)
    assert (scores > 0.73).sum() >= 3
    assert 0.2 < scores.min() < scores.max() < 0.75  # the heatmaps' one scale
    default = runs[0.1, 0.99, 0.999]
    assert np.mean([run.rewards[-500:] for run in default]) < final(default)  # the win rate lags


@pytest.mark.slow
def test_extensions():
    code = own_code("extensions", "paste", "part1")
    experiment, small, big = code["experiment"], code["icy_lake"], code["big_lake"]

    def to_70(lake, **changes):
        return code["episodes_to_reach"](experiment(lake, **changes), 0.7)

    assert to_70(big) / to_70(small) == pytest.approx(2, abs=0.3)
    assert to_70(big, epsilon_decay=0.995) > to_70(big) + 2000
    assert to_70(big, gamma=0.9) is to_70(small, epsilon_decay=0.995) is None
    best, learned = optimal_table(big, 0.99), experiment(big)[0]
    assert 1 / exact_success(big, 0 * best) == pytest.approx(500, rel=0.1)
    assert (learned.Q.argmax(axis=1) != best.argmax(axis=1)).sum() > 10
    assert learned.success[-1] == pytest.approx(exact_success(big, best), abs=0.05)
    assert exact_success(big, best) < best_possible_success(big)
    plain, sarsa, double = (experiment(small, rule) for rule in ("q-learning", "sarsa", "double"))
    assert final(sarsa) == pytest.approx(final(plain), abs=0.02)
    assert final(double) < final(plain) - 0.03
    assert optimal_table(small, 0.99)[0].max() == pytest.approx(0.542, abs=0.0005)


def test_the_quick_generator_draws_what_numpy_does():
    def draws(rng):
        pools = [3, 5, 9], np.arange(7), [0.5, 2], 4, np.eye(2), (1, 2), range(3), [[1], [2]], [8]
        found = [rng.choice(pool) for pool in pools * 20] + [rng.choice([1, 2], p=[0.1, 0.9])]
        with pytest.raises(ValueError, match="empty"):
            rng.choice([])
        return repr([*found, rng.choice([4, 5, 6], 2), rng.random(), rng.spawn(1)[0].random()])

    assert draws(QuickGenerator(np.random.PCG64(3))) == draws(np.random.default_rng(3))
