"""A student is told only what is proven on their own code."""

import signal
import time

import pytest

from qcourse.runtime import timeout
from qcourse.runtime.checks import message
from qcourse.runtime.repair.search import Search
from tests import ordinary
from tests.conftest import losses, result_of
from tests.notebooks import solved

GREEDY = "rng.choice(np.flatnonzero(Q[state] == Q[state].max()))"
STEP = "Q[state, action] += alpha * (reward + gamma * {} - Q[state, action])"
HEATMAP = "a, g = (sorted({k[i] for k in scores}) for i in (0, 1))\nsns.heatmap([[scores[x, y, decay] for y in g] for x in a], xticklabels=[f'{y:.2f}' for y in g], yticklabels=a)\nplt.xlabel('gamma')\nplt.ylabel('alpha')"


def told(masters, function, body):
    found = losses(masters["frozenlake"], solved(**{function: body}))[function]
    return found, " ".join(message(function, found).split())


@pytest.mark.parametrize(
    ("function", "body", "said", "not_said"),
    [
        ("select_action", "return np.argmax(Q[state])", ["never explore", "first of several"], "seed"),
        ("select_action", "if rng.random() < epsilon:\n    return rng.integers(4)\nreturn np.argmax(Q[state])", ["four actions", "first of several"], "integer,"),
        ("select_action", f"return rng.randint(len(Q[0])) if rng.random() < epsilon else {GREEDY}", ["Generator has nothing called `randint`"], "Quick"),
        ("decay_epsilon", "return epsilon_min", ["never uses `epsilon` or `decay_rate`"], "subtract"),
        ("update_q_value", f"if not 0 < gamma <= 1:\n    raise ValueError('gamma')\n{STEP.format('max(Q[next_state])')}", ["A check of your own", "`<` is false when both sides are equal"], "indent"),
        ("update_q_value", STEP.format("np.argmax(Q[next_state])").replace("+=", "="), ["`argmax` gives the position", "`=` replaces"], "What your code did"),
        ("q_change", "return round(abs((Q_new - Q_old).sum()), 2)", ["`round` drops digits", "With only those changed"], "`2`"),
        ("sweep", "return {(a, g, d): trainer(env, Settings(alpha=a, gamma=a, epsilon_decay=d), seeds) for a in alphas for g in gammas for d in decays}", ["where `g` is needed", "the gamma of the runs under ("], "key number"),
        ("plot_heatmap", HEATMAP, ["Your ticks are rounded"], "passes"),
    ],
)  # fmt: skip
def test_each_cause_is_the_true_one(masters, function, body, said, not_said):
    text = told(masters, function, body)[1]
    assert [words for words in said if words not in text] == [], text
    assert not_said not in text


def test_the_faulty_token_is_marked_and_its_value_is_shown(masters):
    found, _ = told(masters, "decay_epsilon", "new = epsilon / decay_rate\nreturn max(new, epsilon_min)")  # fmt: skip
    assert found.marked == "new = epsilon / decay_rate\n              ^"
    assert "In the example, `epsilon / decay_rate` is 0.888889." in found.why


def test_a_named_mistake_gets_its_line_without_a_repair(masters):
    body = "if rng.random() < epsilon:  # not argmax\n    return rng.integers(4)\nreturn Q[state].argmax()"
    found, _ = told(masters, "select_action", body)
    assert (found.marked.split("\n"), found.repair) == (
        ["return rng.integers(4)", " " * 20 + "^", "return Q[state].argmax()", " " * 16 + "^" * 6],
        "",
    )


def test_without_a_cause_the_student_sees_what_their_code_did(desk):
    body = "n = levels * 7 + n_sensors * 3\nfor _ in range(2):\n    n = n % 5 + n_actions\nreturn n"
    desk.download({"ada.ipynb": solved("qtable", table_bytes=body)})
    page = desk.feedback("ada", "qtable")
    assert "the result is 6, expected 1600" in page
    steps = "n = levels * 7 + n_sensors * 3  →  n = 353\nfor _ in range(2):  →  _ = 0\nn = n % 5 + n_actions  →  n = 7"
    assert steps in page
    assert steps in (desk.root / "reports/qtable/mistakes.csv").read_text("utf-8")
    assert "it passes" not in page


def test_equal_code_is_searched_once_and_no_mark_depends_on_the_search(masters, monkeypatch):
    work = solved(decay_epsilon="kept = epsilon + decay_rate\nreturn max(kept, epsilon_min)")
    first = result_of(masters["frozenlake"], work).auto_marks
    assert "epsilon * decay_rate" in first["test_decay_epsilon"].diagnosis.repair
    monkeypatch.setattr(Search, "_edits_of", lambda *_: int("the search is broken"))
    assert result_of(masters["frozenlake"], work).auto_marks == first

    work = solved(decay_epsilon="other = epsilon + decay_rate\nreturn max(other, epsilon_min)")
    mark = result_of(masters["frozenlake"], work).auto_marks["test_decay_epsilon"]
    assert (mark.points, mark.diagnosis.repair) == (first["test_decay_epsilon"].points, "")


def test_plain_assertions_demand_no_side_effects_and_a_repair_passes_every_test(desk, monkeypatch):
    squares = "def squares(n):\n    if n < 1:\n        raise ValueError\n    return [i**2 for i in range(1, n + 1)]"
    refuses = "try:\n    squares(0)\nexcept ValueError:\n    pass\nelse:\n    raise AssertionError"
    marks = ordinary.adopted(
        desk,
        monkeypatch,
        ordinary.answer("a", "def longest_first(words):\n    words.sort(key=len, reverse=True)\n    return words"),
        ordinary.hidden("test_a", "assert longest_first(['a', 'ccc', 'bb']) == ['ccc', 'bb', 'a']"),
        ordinary.answer("b", squares),
        ordinary.hidden("test_b", "assert squares(2) == [1, 4]\nassert squares(3) == [1, 4, 9]"),
        ordinary.hidden("test_c", refuses),
    )  # fmt: skip
    ascending = "def longest_first(words):\n    return sorted(words, key=len, reverse=False)"
    found = marks(a=ascending, b="def squares(n):\n    return [i**2 for i in range(n)]")
    assert found["test_a"].diagnosis.repair == ascending.replace("False", "True")
    assert "`reverse=False` sorts from the smallest" in found["test_a"].diagnosis.why
    for test in "test_b", "test_c":
        assert (found[test].points, found[test].diagnosis.repair) == (0, "")
    assert "expected" in found["test_b"].diagnosis.example
    assert "→  [0, 1]" in found["test_b"].diagnosis.trace


@pytest.mark.parametrize(("step", "is_stopped"), [("steps += 1", True), ("done = True", False)])
def test_only_a_stuck_loop_is_stopped_early_even_without_signals(monkeypatch, tmp_path, step, is_stopped):  # fmt: skip
    monkeypatch.delattr(signal, "setitimer")  # as on Windows
    monkeypatch.setattr(timeout, "STUCK_SECONDS", 0.5)
    training = f"def f(steps=0):\n  for episode in range(120):\n    done = False\n    while not done:\n      {step}\n      sleep(0.01)"
    (path := tmp_path / "cell.py").write_text(training)
    exec(compile(path.read_text(), path, "exec"), namespace := {"sleep": time.sleep})
    try:
        with timeout.loop_watchdog(namespace, seconds=60):
            namespace["f"]()
    except timeout.OutOfTime:
        assert is_stopped
    else:
        assert not is_stopped
