"""The exact solver and the fast trainer."""

import _thread
import threading

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lessons.helpers import fast
from lessons.helpers.exact import Dynamics, best_possible_success, exact_success, optimal_table
from lessons.helpers.fast import fast_train
from tests.kernels import own_code

ICE = gym.make("FrozenLake-v1")


@pytest.fixture(scope="module")
def code():
    return own_code(
        "frozenlake", "lake", "table", "settings", "todo1", "todo2-select", "todo2-decay", "loop"
    )


@pytest.mark.parametrize(
    ("env", "figures"),
    [
        (ICE, (0.0139, 0.7402, 0.7442)),
        (gym.make("FrozenLake8x8-v1"), (0.0019, 0.8630, 0.9132)),
        (gym.make("FrozenLake-v1", map_name="8x8"), (0.0017, 0.6317, 0.6407)),
    ],
)
def test_the_lakes_exact_figures(env, figures):
    best = optimal_table(env, 0.99)
    found = exact_success(env, 0 * best), exact_success(env, best), best_possible_success(env)
    assert found == pytest.approx(figures, abs=6e-5)


@given(st.integers(0, 10**6))
def test_no_policy_beats_the_ceiling_and_a_stack_is_solved_like_its_tables(seed):
    tables = np.random.default_rng(seed).integers(3, size=(3, 16, 4))[[0, 0, 1, 2, 2]]
    each = [exact_success(ICE, table) for table in tables]
    assert exact_success(ICE, tables) == pytest.approx(each)
    assert 0 <= min(each) <= max(each) <= best_possible_success(ICE)


def test_the_dynamics_are_gymnasiums_own_table():
    model = Dynamics(ICE)
    arrays = np.stack([model.chance, model.target, model.reward, 1 - model.goes_on], axis=3)
    for state, action in np.ndindex(16, 4):
        listed = [tuple(outcome) for outcome in arrays[state, action] if outcome[0]]
        assert listed == ICE.unwrapped.P[state][action]


def table_of_random_play(gamma):
    """What each move is worth if all later ones are random."""
    model, table = Dynamics(ICE), np.zeros((16, 4))
    for _ in range(300):
        table = model.wins + gamma * model.moves @ table.mean(axis=1)
    return table


@pytest.mark.parametrize("rule", fast.RULES)
def test_random_moves_teach_the_exact_table(code, rule):
    """SARSA learns the worth of the moves that it makes, and the others that of the best ones."""
    settings = code["Settings"](
        400_000, 0.2, 0.9, epsilon_decay=1, alpha_decay=0.99999, check_every=10**6
    )
    runs = fast_train(ICE, settings, range(8), rule=rule)
    exact = table_of_random_play(0.9) if rule == "sarsa" else optimal_table(ICE, 0.9)
    assert np.mean([run.Q for run in runs], axis=0) == pytest.approx(exact, abs=0.015)
    assert np.mean([run.rewards for run in runs]) == pytest.approx(0.01394, abs=0.0003)


@pytest.mark.slow
def test_it_agrees_with_the_readable_loop_over_seeds(code):
    settings = code["Settings"](episodes=1250, alpha=0.3, epsilon_decay=0.997)
    slow, quick = code["train"](ICE, settings, range(16)), fast_train(ICE, settings, range(400))
    assert slow[0].episodes.tolist() == quick[0].episodes.tolist() == [*range(0, 1201, 100), 1250]
    for measure in (
        lambda run: run.success[-1],
        lambda run: run.rewards.mean(),
        lambda run: run.Q[0].max(),
    ):
        ours, theirs = [measure(run) for run in quick], [measure(run) for run in slow]
        assert np.mean(theirs) == pytest.approx(np.mean(ours), abs=3.5 * np.std(ours) / 4)


@pytest.mark.parametrize(
    ("rule", "success"), [("q-learning", 0.734), ("sarsa", 0.731), ("double", 0.646)]
)
def test_each_rule_ends_where_it_should_and_repeats_for_a_seed(code, rule, success):
    runs = fast_train(ICE, code["Settings"](), range(100), rule=rule)
    assert np.mean([run.success[-1] for run in runs]) == pytest.approx(success, abs=0.02)
    (again,) = fast_train(ICE, code["Settings"](), [7], rule=rule)
    assert np.array_equal(again.tables, runs[7].tables)
    assert not np.array_equal(again.tables, runs[8].tables)


def test_it_uses_every_core_shows_progress_and_can_be_interrupted(code, monkeypatch):
    import numba

    fast_train(ICE, code["Settings"](episodes=1), [0])
    threads, bar = set(), fast._progress_bar(1, "")
    monkeypatch.setattr(fast, "_progress_bar", lambda *_, **__: bar)

    def interrupt(done):
        if done and not threads:
            threads.update(t for t in threading.enumerate() if "ThreadPool" in t.name)
            _thread.interrupt_main()

    bar.update = interrupt
    with pytest.raises(KeyboardInterrupt):
        fast_train(ICE, code["Settings"](episodes=2_000_000, check_every=1000), range(2000))
    assert len(threads) == numba.config.NUMBA_DEFAULT_NUM_THREADS
    assert not any(thread.is_alive() for thread in threads)
