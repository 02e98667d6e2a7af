"""The tests of the tests."""

import dataclasses
import itertools
import math
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qcourse.grading.autograde import NotebookMarks
from qcourse.grading.document import Cell
from qcourse.grading.grade import judge_code
from qcourse.grading.trial import tried
from qcourse.grading.tries import Tries
from qcourse.runtime import readings
from tests.conftest import losses, result_of
from tests.notebooks import ASSIGNMENTS, ROOT, TORCH, answers, blank, cell, solved


def judged(master, work):
    return judge_code(master, [c["source"] for c in work["cells"] if c["cell_type"] == "code"])


def rounds():
    """Each holds the next answer to every function of an assignment."""
    for name, needs_torch in itertools.product(ASSIGNMENTS, (False, True)):
        own = [
            a for a in answers() if a.assignment == name and (a.function in TORCH) == needs_torch
        ]
        groups = (list(group) for _, group in itertools.groupby(own, lambda a: a.function))
        for number, some in enumerate(itertools.zip_longest(*groups)):
            marks, label = [pytest.mark.torch] * needs_torch, f"{name}{'-torch' * needs_torch}"
            yield pytest.param(name, [a for a in some if a], marks=marks, id=f"{label}-{number}")


@pytest.mark.parametrize(("name", "some"), list(rounds()))
def test_each_answer_is_judged_in_its_own_column_and_its_mistake_is_named(masters, name, some):
    work = solved(name, **{a.function: a.body for a in some})
    cells = [Cell("code", c["source"]) for c in work["cells"] if c["cell_type"] == "code"]
    auto_marks = NotebookMarks(tried(masters[name]), cells, {}, explains=True).marks
    lost = {test: v.diagnosis.mistake for test, v in auto_marks.items() if v.points is not None and v.diagnosis}  # fmt: skip
    assert lost == {f"test_{a.function}": a.mistake for a in some if a.mistake}


def test_every_function_has_right_and_wrong_answers(masters):
    functions = {function for master in masters.values() for function in master.functions}
    assert len(functions) == 29
    assert {a.function for a in answers() if a.mistake} == functions
    assert {a.function for a in answers() if not a.mistake} == functions


@pytest.mark.parametrize("name", ASSIGNMENTS)
@pytest.mark.parametrize("body", [None, "return None", "return 0", "print('to do')"])
def test_an_empty_answer_earns_nothing(masters, name, body):
    master = masters[name]
    work = solved(name, **dict.fromkeys(master.functions, body)) if body else blank(name)
    assert {v.points for v in judged(master, work).values()} - {None} == {0}


def test_the_grader_runs_no_self_check_when_an_answer_needs_the_set_up(masters):
    body = "return {k: fast_train(env, Settings(), seeds) for k in zip(alphas, gammas, decays)}"
    cells = [Cell("code", c["source"]) for c in solved(sweep=body)["cells"] if c["cell_type"] == "code"]  # fmt: skip
    tries = Tries(masters["frozenlake"], cells, {}).run()
    assert tries.auto_marks["test_sweep"].points == 0
    assert (len(tries.plan.needed), tries.plan.slow) == (1, set())


def test_a_replay_reports_the_first_wrong_update(masters):
    body = """
    update_q_value.lake_steps = getattr(update_q_value, "lake_steps", 0) + (len(Q) == 16)
    if update_q_value.lake_steps != 23:
        Q[state, action] += alpha * (reward + gamma * max(Q[next_state]) - Q[state, action])
    """
    found = losses(masters["frozenlake"], solved(update_q_value=body))
    assert found["update_q_value"].example.startswith("update 23 is the first wrong one")


def test_one_mistake_costs_marks_once(masters):
    """The instructor's own track_changes and episodes_to_settle call these two."""
    work = solved(q_change="return (Q_new - Q_old).max()", converged_at="while True: return 0")
    assert set(losses(masters["frozenlake"], work)) == {"q_change", "converged_at"}


@pytest.mark.parametrize("ending", ["", "marks.total()\nassert callable(decay_epsilon)"])
def test_a_cell_that_does_not_end_in_its_total_does_not_fail_open(masters, ending):
    (test,) = [t for t in masters["frozenlake"].tests if t.function == "decay_epsilon"]
    edited = dataclasses.replace(test, source=test.source.replace("marks.total()", ending))
    master = dataclasses.replace(masters["frozenlake"], tests=[edited])
    assert judge_code(master, ["decay_epsilon = lambda e, r, m: e * r"])[test.id].points == 2


@pytest.mark.slow
def test_a_regrade_repeats_even_an_unseeded_coin(masters):
    body = "return int(np.random.default_rng().integers(3) + np.random.randint(2))"
    first, second = (result_of(masters["frozenlake"], solved(select_action=body)) for _ in "12")
    assert first.auto_marks["test_select_action"].parts[0]["note"]
    assert first.auto_marks == second.auto_marks


@pytest.mark.slow
@pytest.mark.parametrize("batch", range(2))
def test_right_answers_lose_no_mark_under_50_seeds(masters, batch):
    """Each seed takes the next assignment, and other right answers to all of its functions."""
    for seed in range(25 * batch + 1, 25 * batch + 26):
        name, rng = ASSIGNMENTS[seed % 3], np.random.default_rng(seed)
        right = [a for a in answers() if a.assignment == name and not a.mistake]
        work = solved(
            name, **{right[i].function: right[i].body for i in rng.permutation(len(right))}
        )
        master = dataclasses.replace(masters[name], seed=seed)
        auto_marks = judged(master, work)
        assert [
            v.diagnosis for v in auto_marks.values() if v.points is not None and v.diagnosis
        ] == []


def test_chance_fails_a_right_answer_less_than_once_in_a_million(masters, monkeypatch):
    """Adds Chernoff's bound over every share that the hidden tests compare."""
    compared, real = [], readings.PATTERNS["$shares"]

    def counting(counts, want, name):
        compared.extend(chance for chance in want["$shares"].values() if 0 < chance < 1)
        return real(counts, want, name)

    monkeypatch.setitem(readings.PATTERNS, "$shares", counting)
    for master in masters.values():
        judge_code(master, master.solution)
    assert 0 < len(compared) * 2 * math.exp(-readings.SURPRISE) < 1e-6
    stated = re.search(r"(\d+) shares", (ROOT / "docs/marks.md").read_text("utf-8"))
    assert int(stated[1]) == len(compared)


@given(st.integers(8, 400), st.floats(0.01, 0.99))
def test_one_comparison_is_within_the_bound(draws, chance):
    expected = readings.shares({"a": chance, "b": 1 - chance}, draws)
    refused = sum(
        math.comb(draws, k) * chance**k * (1 - chance) ** (draws - k)
        for k in range(draws + 1)
        if readings.difference({"a": k, "b": draws - k}, expected)
    )
    assert refused <= 2 * math.exp(-readings.SURPRISE)


def test_a_later_and_worse_try_does_not_lower_a_part_mark(masters):
    work = solved(decay_epsilon="return epsilon * decay_rate")
    work["cells"].append(cell("def decay_epsilon(e, d, m):\n    return -1"))
    assert judged(masters["frozenlake"], work)["test_decay_epsilon"].points == 2
