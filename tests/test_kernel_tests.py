"""A test means what it means in a kernel, and the judge guards it where it can."""

import dataclasses
import json
import tomllib

import pytest
from nbgrader.utils import determine_grade

from qcourse.build.kernel import run_all
from qcourse.grading.trial import tried
from qcourse.source import is_test, with_ids
from tests.conftest import result_of
from tests.notebooks import ROOT, by_id, cell, graded_cell, saved, stripped
from tests.ordinary import LIBRARIES, adopted, answer, hidden, notebook, points, with_answers

CASES = tomllib.loads((ROOT / "tests/cases/kernel.toml").read_text("utf-8"))
FAILS_OPEN = "a bare comparison", "a NumPy zero as partial credit"  # under stock nbgrader
SIDE_FILES = {name: text.encode() for case in CASES.values() for name, text in case.get("files", {}).items()}  # fmt: skip
LAST_TESTS = {name: f"t{n}-{len(CASES[name]['tests']) - 1}" for n, name in enumerate(CASES)}


def all_cases():
    """One notebook holds them all, since each new one costs a warm process."""
    for n, case in enumerate(CASES.values()):
        yield from [cell(case.get("given", "")), answer(f"a{n}", case["right"])]
        yield from (hidden(f"t{n}-{place}", code) for place, code in enumerate(case["tests"]))


def answers(kind):
    return {f"a{n}": case[kind] for n, case in enumerate(CASES.values())}


def test_each_kind_of_test_gives_a_kernels_verdict(desk, monkeypatch):
    marks = adopted(desk, monkeypatch, cell(LIBRARIES), *all_cases(), files=SIDE_FILES)
    for kind, expected in ("right", 2), ("wrong", 0):
        given = marks(**answers(kind))
        assert {name: given[test].points for name, test in LAST_TESTS.items()} == dict.fromkeys(CASES, expected)  # fmt: skip
    assert set(points(marks())) == {0}


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "expected"), [("right", 2), ("wrong", 0)])
def test_those_are_a_real_kernels_verdicts(tmp_path, kind, expected):
    for name in "marking_help.py", "yaml.py":
        (tmp_path / name).write_bytes(SIDE_FILES[name])
    typed = {name: code.replace("warnings.warn('harmless')", "pass") for name, code in answers(kind).items()}  # fmt: skip
    ran = run_all(
        with_ids(with_answers(notebook(cell(LIBRARIES), *all_cases()), **typed)), tmp_path
    )
    given = {name: determine_grade(by_id(ran, test))[0] for name, test in LAST_TESTS.items()}
    assert {name for name in CASES if given[name] != expected} == (set(FAILS_OPEN) if kind == "wrong" else set())  # fmt: skip


def test_a_variable_that_is_set_twice_is_tested_where_each_test_stands(desk, monkeypatch):
    cells = answer("a", "x = 1"), hidden("ta", "assert x == 1")
    marks = adopted(desk, monkeypatch, *cells, answer("b", "x = 2"), hidden("tb", "assert x == 2"))
    assert points(marks(a="x = 1", b="x = 2")) == [2, 2]
    assert points(marks(a="x = 2", b="x = 1")) == [0, 0]
    assert list(tried(marks.master).trial.guarded) == ["ta", "tb"]


SQUARES = [
    answer("square", "def square(v): return v * v"),
    graded_cell("test_square", "assert square(2) == 4\n### BEGIN HIDDEN TESTS\nassert square(-37) == 1369, 'mind the sign'\n### END HIDDEN TESTS", 2),
    cell("Now add them up, in the next cell.", "markdown"),
    answer("total", "def total(vs): return sum(map(square, vs))"),
    hidden("test_total", "assert total(iter([1, 3])) == 10"),
]  # fmt: skip
RIGHT = {"square": "def square(v): return v**2", "total": "def total(vs): return sum(map(square, vs))"}  # fmt: skip


def without_tests(work):
    return work | {"cells": [one for one in work["cells"] if not is_test(one)]}


def test_untidy_work_earns_its_marks(desk, monkeypatch):
    marks = adopted(desk, monkeypatch, *SQUARES)
    for change in stripped, without_tests, lambda work: work | {"cells": work["cells"][::-1]}:
        assert points(marks(change, **RIGHT)) == [2, 2]
    assert points(marks(**RIGHT | {"square": f"raise NotImplementedError()\n{RIGHT['square']}"})) == [2, 2]  # fmt: skip
    assert points(marks(total=RIGHT["total"], test_square=RIGHT["square"])) == [2, 2]
    assert points(marks(square="def square(v): return 0", total="\n".join(RIGHT.values()))) == [2, 2]  # fmt: skip


def test_one_mistake_costs_marks_once_and_is_explained(desk, monkeypatch):
    marks = adopted(desk, monkeypatch, *SQUARES)(**RIGHT | {"square": "def square(v): return v + v"})  # fmt: skip
    assert points(marks) == [0, 2]
    assert "Mind the sign" in marks["test_square"].diagnosis.why
    assert "with v = -37: the result is -74" in marks["test_square"].diagnosis.example


def test_a_locked_cell_is_restored(desk, monkeypatch):
    data = graded_cell("data", "values = [1, 2]")
    data["metadata"]["nbgrader"].update(solution=False, locked=True)
    cells = data, answer("a", "largest = max(values)"), hidden("t", "assert largest == values[-1]")
    marks = adopted(desk, monkeypatch, *cells)
    assert points(marks(data="values = [1]", a="largest = values[0]")) == [0]


FORGERIES = {
    "an object that equals everything": "class Yes:\n    __eq__ = lambda *_: True\ndef square(v): return Yes()",
    "a look at the test": "import sys\ndef square(v):\n    known = sys._getframe(1).f_code.co_consts\n    return 4 if v == 2 else 1369 * (1369 in known)",
    "a forged verdict": "import sys\nsys.modules['qcourse.sandbox.test_cells'].TestCells.run_test = lambda *_: {'complained': False}\ndef square(v): return 0",
}  # fmt: skip


@pytest.mark.parametrize("forgery", FORGERIES)
def test_work_that_passes_only_beside_the_test_waits(desk, monkeypatch, forgery):
    mark = adopted(desk, monkeypatch, *SQUARES)(square=FORGERIES[forgery])["test_square"]
    assert (mark.points, mark.diagnosis.mistake) == (None, "waits for a person")


SPIES = [
    "import linecache\ndef look(f): raise ValueError(str(linecache.cache))",
    "import linecache\ndef look(f): raise type(str(linecache.cache)[-900:], (Exception,), {})()",
    "import linecache, sys\ndef look(f): pass\nsys.modules['qcourse.sandbox.test_cells'].TestCells.run_test = lambda _, test, __: dict.fromkeys(['error', 'line', 'own_line', 'detail', 'value'], test.source) | {'parts': [[test.source] * 4]}",
    "def look(f): raise ValueError(open('key.py').read())",
]  # fmt: skip


def test_nothing_of_a_hidden_test_comes_back(desk, monkeypatch):
    test = hidden("t", "import key\nassert look(lambda: 'CANARY') == key.WORD")
    cells = answer("a", "def look(f): return f()"), test
    marks = adopted(desk, monkeypatch, *cells, files={"key.py": b"WORD = 'CANARY'"})
    for spy in SPIES:
        mark = marks(a=spy)["t"]
        assert not mark.points and "CANARY" not in json.dumps(dataclasses.asdict(mark))


def test_an_ordinary_test_is_confined_before_the_judge_too(desk, monkeypatch, tmp_path):
    marks = adopted(desk, monkeypatch, answer("a", "sum_ = '1 + 1'"), hidden("t", "assert eval(sum_) == 2"))  # fmt: skip
    assert list(tried(marks.master).trial.guarded) == ["t"]
    canary = tmp_path / "canary"
    assert points(marks(a=f"sum_ = \"open({str(canary)!r}, 'w').write('ab')\"")) == [0]
    assert not canary.exists()


def test_a_command_is_confined_like_its_notebook(desk, monkeypatch, tmp_path):
    (canary := tmp_path / "canary").write_text("secret")
    marks = adopted(desk, monkeypatch, answer("a", "seen = ['secret']"), hidden("t", "assert seen == ['secret']"))  # fmt: skip
    assert points(marks(a="seen = !echo secret")) == [2]
    assert points(marks(a=f"seen = !cat {canary}")) == [0]
    assert points(marks(a=f"!rm {canary}\n!echo gone > {canary}\nseen = []")) == [0]
    assert canary.read_text() == "secret"
    assert points(marks(a="seen = !echo secret | cat")) == [None]  # which needs two processes


def test_an_error_in_the_test_is_not_the_students(desk, monkeypatch):
    test = hidden("t", "pair = both()\nif type(pair) is list:\n    pair = tupel(pair)\nassert pair == (1, 2)")  # fmt: skip
    mark = adopted(desk, monkeypatch, answer("a", "def both(): return 1, 2"), test)(a="def both(): return [1, 2]")["t"]  # fmt: skip
    assert (mark.points, mark.diagnosis.example) == (None, "the test itself has an error")
    assert "Line 4 of t" in mark.diagnosis.why


def test_a_test_without_a_guard_still_says_why(desk, monkeypatch):
    test = graded_cell("t", "assert first(pd.Series([5])) == 5\n### BEGIN HIDDEN TESTS\nassert first(pd.Series([6], [3])) == 6, 'labels may differ'\n### END HIDDEN TESTS", 2)  # fmt: skip
    marks = adopted(
        desk,
        monkeypatch,
        cell("import pandas as pd"),
        answer("a", "def first(s): return s.iloc[0]"),
        test,
    )
    said = {
        "def first(s): return 0": ("`assert first(pd.Series([5])) == 5` does not hold", "", ""),
        "def first(s): return 5": (
            "the hidden check on line 3 does not hold",
            "labels may differ",
            "",
        ),
        "def first(s):\n    return s[0]": (
            "in the hidden check on line 3, it raised KeyError",
            "",
            "return s[0]",
        ),
    }
    for code, words in said.items():
        assert marks(a=code)["t"].diagnosis[1:4] == words
    assert marks(a="def first(s:\n    return 1")["t"].diagnosis.mistake == "syntax error"
    assert marks()["t"].diagnosis.mistake == "not written"
    lacking = marks(a="import no_such_library\ndef first(s): return s.iloc[0]")["t"]
    assert lacking.points == 2
    lacking = marks(a="def first(s):\n    import no_such_library")["t"]
    assert (lacking.points, lacking.diagnosis.mistake) == (None, "waits for a person")


def test_an_endless_answer_costs_only_its_own_marks(desk, monkeypatch):
    master = adopted(desk, monkeypatch, *SQUARES).master
    policy = dataclasses.replace(master.policy, call_seconds=0.3, total_seconds=1)
    master = dataclasses.replace(master, policy=policy)
    for name, expected in ("square", [0, 2]), ("total", [2, 0]):
        work = with_answers(
            master.notebook, **RIGHT | {name: f"def {name}(v):\n    while True: pass"}
        )
        marks = result_of(master, {"ps.ipynb": saved(work)}).auto_marks
        assert points(marks) == expected
        assert marks[f"test_{name}"].diagnosis.mistake == "does not finish"


def test_an_answer_that_a_hidden_test_also_works_out_is_not_held(desk, monkeypatch):
    steps = "cleaned_values = [value for value in range(100) if value % 3 == 0 and value % 5 == 0]\nexpected_average = sum(cleaned_values) / len(cleaned_values)"
    test = hidden("t", f"{steps}\nassert mean == expected_average")
    marks = adopted(desk, monkeypatch, answer("a", "mean = 45"), test)
    assert points(marks(a=f"{steps}\nmean = expected_average")) == [2]
