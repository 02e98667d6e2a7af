"""What a wrong answer is told, and what it costs."""

import csv
import functools
import inspect
import statistics
import textwrap
from dataclasses import replace

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from qcourse.runtime.diagnosis import ENDLESS
from qcourse.runtime.probes import call
from qcourse.runtime.repair.edits import edits_of
from qcourse.runtime.repair.runner import run_all as run_jobs
from qcourse.runtime.repair.search import Search
from tests.conftest import losses, result_of
from tests.kernels import printed, run_all, without_demos
from tests.notebooks import answers, blank, by_id, cell, rewrite, solved

UPDATE = "T = np.array(Q, dtype=float)\nT[state, action] += alpha * error_of_step(T, state, action, reward, next_state, gamma)\n"
CURVE = "plt.plot(episodes, deltas)\n"
LABELS = "\nplt.xlabel('episodes')\nplt.ylabel('delta')"
GRID = "a, g = (sorted({k[i] for k in scores}) for i in (0, 1))\nsns.heatmap([[scores[x, y, decay] for y in g] for x in a], xticklabels=g, yticklabels=a)\n"
LEARN = "A[state, action] += alpha * (reward + gamma * B[next_state, A[next_state].argmax()] - A[state, action])"


def home_of(masters, function):
    return next(master for master in masters.values() if function in master.functions)


@pytest.mark.parametrize(
    ("function", "body", "mistake", "line"),
    [
        ("value_of_state", "row = Q[state:]\nreturn row.max()", "wrong slice", "row = Q[state:]"),
        ("value_of_state", "row = Q(state)\nreturn max(row)", "round brackets after a value", "row = Q(state)"),
        ("value_of_state", "best = Q[state].max\nreturn best", "a method is not called", "best = Q[state].max"),
        ("value_of_state", "row = Q[stat]\nreturn max(row)", "an unknown name", "row = Q[stat]"),
        ("greedy_policy", "p = []\nfor row in Q:\n    p.append(row.argmax())\n    return p", "wrong indentation", "return p"),
        ("table_bytes", "n = levels**n_sensors\nprint(n * n_actions * 8)", "prints for returns", "print(n * n_actions * 8)"),
        ("grid_reward", "if target is shelf: return -10\nreturn 10 if target == goal else -1", "wrong comparison", "if target is shelf: return -10"),
        ("discounted_return", "t = i = 0\nwhile i < len(rewards):\n    t += rewards[i] * gamma**i\nreturn t", "does not finish", "t += rewards[i] * gamma**i"),
        ("best_setting", "best, top = None, -1\ntop = -1\nfor key in scores:\n    if scores[key] > top:\n        best = key\nreturn best", "a variable stands still", "best = key"),
        ("grid_reward", "if target == 'shelf': return -10\nreturn 10 if target == 'goal' else -1", "a name in quotes", "if target == 'shelf': return -10\nreturn 10 if target == 'goal' else -1"),
        ("sweep", "return {k: trainer(env, Settings(alpha=k[0], gamma=k[1], epsilon_decay=k[2]), seeds)\n        for k in zip(alphas, gammas, decays)}", "zip for all combinations", "for k in zip(alphas, gammas, decays)}"),
    ],
)  # fmt: skip
def test_the_slip_and_its_line_are_found_and_the_repair_earns_full_marks(
    masters, function, body, mistake, line
):
    master = home_of(masters, function)
    found = losses(master, work := solved(master.name, **{function: body}))[function]
    assert (found.mistake, found.line) == (mistake, line)
    new = set(map(str.strip, found.repair.split("\n")[1:])) - set(map(str.strip, body.split("\n")))
    assert not any(edited in found.why for edited in new)
    work["cells"].append(cell(found.repair))
    assert losses(master, work) == {}


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("return [1, 2, 3][reward * 9.0] + 77", "must be a whole number"),
        ("return reward + gamma * max(Q[next_state]) ** 3 - 77 * Q[state].sum()", "never uses `action`"),
        ("return (np.ones(7) + np.ones(9)).sum()", "shapes that do not fit"),
        ("return np.maxx(77)", "Did you mean `max`?"),
    ],
)  # fmt: skip
def test_without_an_edit_something_true_is_said(masters, body, words):
    found = losses(masters["qtable"], solved("qtable", error_of_step=body))["error_of_step"]
    assert words in found.why
    assert not (found.repair or found.is_named)


@pytest.mark.parametrize(
    ("function", "body", "points"),
    [
        ("q_learning_update", f"{UPDATE}np.round(T, 1)\nreturn T", 21),
        ("plot_deltas", f"plt.bar(episodes, deltas, 20)\nplt.axline((0, threshold), slope=0){LABELS}", 3),
        ("plot_deltas", f"sns.barplot(x=episodes, y=deltas)\nplt.axline((0, threshold), (1, threshold)){LABELS}", 3),
        ("plot_deltas", f"{CURVE}plt.axhline(threshold)\nplt.gcf().supxlabel('n')\nplt.gcf().supylabel('d')", 3),
        ("plot_deltas", f"{CURVE}plt.axhline(threshold)", 2.25),
        ("plot_heatmap", f"{GRID}plt.xlabel('alpha')\nplt.ylabel('gamma')", 3),
        ("double_q_update", f"A, B = Q1, Q2\n{LEARN}", 8),
        ("select_action", "Q[state] = Q[state] - 1\nreturn rng.choice(len(Q[0]) if rng.random() < epsilon else np.flatnonzero(Q[state] == max(Q[state])))", 19),
        ("decay_epsilon", "return 0 if epsilon == 0.123 else max(epsilon * decay_rate, epsilon_min)", 3.57),
        ("discounted_return", "return 0 if rewards == [-1, -1, 10] else sum(r * gamma**i for i, r in enumerate(rewards))", 5.14),
    ],
)  # fmt: skip
def test_a_slip_costs_its_demands_share_and_a_failed_self_check_costs_too(
    masters, function, body, points
):
    master = home_of(masters, function)
    graded = result_of(master, solved(master.name, **{function: body}))
    assert graded.auto_marks[f"test_{function}"].points == points


def test_the_instructor_gets_the_repair_and_the_student_only_the_line(desk):
    body = "states = levels**n_sensors\nreturn states + n_actions * 8"
    desk.download({"ada.ipynb": solved("qtable", table_bytes=body), "bo.ipynb": solved("qtable")})
    with (desk.root / "reports/qtable/mistakes.csv").open() as sheet:
        (row,) = csv.DictReader(sheet)
    assert list(row) == ["student", "function", "mistake", "line", "explanation", "repair"]
    assert (row["mistake"], row["line"]) == ("wrong operator", "return states + n_actions * 8")
    assert row["repair"].endswith("return states * n_actions * 8")
    page = desk.feedback("ada", "qtable")
    assert f'<pre class="slip">{row["line"]}' in page
    assert "states * n_actions" not in page
    assert "wrong operator" in (desk.root / "reports/qtable/report.html").read_text()


def test_a_secret_answer_gets_no_hint_that_would_give_it_away(masters):
    body = 'return ["b", "c", "a", "c", "e"]'
    found = losses(masters["qtable"], solved("qtable", learning_check=body))["learning_check"]
    assert (found.mistake, found.line, found.repair) == ("wrong result", body, "")


def test_an_edit_that_passes_the_inputs_but_not_the_test_is_no_repair(masters):
    master = masters["qtable"]
    (test,) = [test for test in master.tests if test.function == "table_bytes"]
    demand = "with marks.part(1, 'by name'):\n    assert table_bytes(levels=77, n_sensors=1, n_actions=1) == 616"
    test = replace(test, source=test.source.replace("marks.total()", f"{demand}\nmarks.total()"))
    work = solved("qtable", table_bytes="n = levels**n_sensors\nassert levels != 77\nreturn n + n_actions * 8")  # fmt: skip
    auto = result_of(replace(master, tests=[test]), work).auto_marks[test.id]
    assert auto.points == 0
    assert "77" not in auto.diagnosis.repair


def test_an_endless_loop_is_ended_by_counts():
    (run,) = run_jobs({}, "f", call, [("def f(n):\n    while n:\n        n = 1", {"n": 1})], 1, 500)
    assert run.reading == {"error": ENDLESS}
    assert 500 < run.work < 700


@settings(max_examples=15)
@given(st.integers(0, 10**6))
def test_any_one_edit_of_a_right_function_is_undone_and_the_search_repeats(pick):
    right = "def f(xs, low):\n    n = 0\n    for x in xs:\n        if x > low:\n            n += x\n    return n"
    inputs = [{"xs": xs, "low": low} for xs in ([], [1, 5, 2], [3, 3, -4]) for low in (-9, 2, 3)]
    cases = [(c, {"the result": sum(x for x in c["xs"] if x > c["low"])}) for c in inputs]
    kinds = "wrong comparison", "wrong number", "wrong kind of assignment", "off by one"
    slips = [edit.code for edit in edits_of(right) if edit.slip in kinds]
    wrong, run, found = slips[pick % len(slips)], functools.partial(run_jobs, {}, "f", call), []
    for _ in range(2):
        search = Search(run, wrong, cases, run([(wrong, case) for case in inputs], 10**6, 500))
        assume(min(search.original.scores) < 1)
        found.append((next(search.repairs(10**6)).code, round(search.work, -4)))
    assert found[0] == found[1]
    exec(found[0][0], scope := {})
    assert [(case, {"the result": scope["f"](**case)}) for case in inputs] == cases


def test_any_function_can_be_edited_and_each_edit_points_into_its_text():
    functions = [f for _, f in inspect.getmembers(statistics, inspect.isfunction)][:25]
    codes = [f"def f(Q, rng):  # Δ\n{textwrap.indent(a.body, '  ')}" for a in answers()[::4]]
    edits = [(c, e) for c in [*map(inspect.getsource, functions), *codes] for e in edits_of(c)]
    assert len(edits) > 10_000
    assert all(code.startswith(edit.part, edit.start) for code, edit in edits)


def test_a_beginners_session(tmp_path):
    """Each step is some cells, and what the self-check says after them."""

    def typed(function, body):
        return f"def {function}:\n" + textwrap.indent(body, "    ")

    change, track = "q_change(Q_new, Q_old)", by_id(solved(), "todo3-track")["source"]
    right = typed(change, "return np.abs(Q_new - Q_old).sum()")
    steps = [
        ("track_changes", [track], "The cell that defines `q_change` has not run. Choose Run all"),
        ("q_change", [right], "The cell that defines `np` has not run. Choose Run all"),
        ("track_changes", ["import numpy as np\ndel q_change", by_id(blank(), "todo3-change")["source"], track], "○ track_changes: It uses `q_change`, which is not written yet"),
        ("track_changes", [right], "✓ track_changes"),
        ("q_change", [right.replace("q_change", "q_chnage")], "Did you mean `q_change`?"),
        ("q_change", [right[:-1]], "Your cell did not run"),
        ("q_change", [right, by_id(blank(), "todo3-change")["source"]], "has only the stub, so this is your earlier code"),
        ("q_change", [typed(change, "gaps = Q_new + Q_old\nreturn abs(gaps).sum()")], "With only that changed, it passes. Your line: gaps = Q_new + Q_old ^ With Q_new ="),
        ("track_changes", [], "It uses `q_change`, which does not pass yet"),
        ("q_change", [f'def {change}:\n    """Δ."""\nreturn 1'], "Your cell did not run"),
        ("q_change", [right.replace("np.abs", "abs"), "abs = abs(-1)"], "`abs` is no longer a function, because some line gave that name a value with =. Once that line is corrected, restart the kernel"),
        ("q_change", ["del abs", typed(change, "n = 0\nwhile n < 1:\n    print(Q_new)")], "(the rest is not shown) ✗ q_change: This loop was still going round when it was stopped. Nothing in it changes `n`"),
    ]  # fmt: skip
    cells = [by_id(blank(), "setup")]
    for function, sources, _ in steps:
        cells += [*map(cell, sources), by_id(blank(), f"test_{function}")]
    cells = [one | {"id": f"c{number}"} for number, one in enumerate(cells)]
    ran = run_all(blank() | {"cells": cells}, tmp_path, allow_errors=True)
    checks = [one for one in ran["cells"] if one["source"].startswith("with self_check")]
    for (_, _, words), one in zip(steps, checks, strict=True):
        assert words in " ".join(printed({"cells": [one]}).split())
    assert len(printed({"cells": checks[-1:]}).splitlines()) < 50
    assert max(len(line) for line in printed({"cells": checks[:8]}).splitlines()) <= 56
    assert [checks[i]["outputs"][0]["text"][:6] for i in (3, 5)] == ["\x1b[32m✓", "\x1b[31m✗"]


def test_a_plot_function_that_shows_its_figure_still_gets_its_title(tmp_path):
    body = f"plt.figure()\n{CURVE}plt.axhline(threshold){LABELS}\nplt.show()\nplt.close()"
    notebook = without_demos(rewrite(solved(), "plot_deltas", body))
    notebook["cells"] = [*notebook["cells"][:3], by_id(notebook, "todo3-plot")]
    spy = "plt.show = lambda: print([ax.get_title() for n in plt.get_fignums() for ax in plt.figure(n).axes])"
    notebook["cells"].append(cell(f"{spy}\nwith titled('A'):\n    plot_deltas([1, 2], [3, 4], 1)") | {"id": "mine"})  # fmt: skip
    assert printed(run_all(notebook, tmp_path)) == "['A']\n"
