"""An instructor's own exercises, written as docs/authoring.md says."""

import re
import shutil
import textwrap

import pytest

from qcourse.build.master import load_master
from qcourse.course import Course
from qcourse.grading.trial import prove_tests
from tests.conftest import result_of
from tests.kernels import printed, run_all
from tests.notebooks import ROOT, by_id, cell, graded_cell, read, replacing, saved, typed_in
from tests.ordinary import adopted, answer, hidden, make_plain, notebook, points, with_answers

EXAMPLE = ROOT / "examples/planning"


@pytest.mark.slow
def test_the_guide_leads_from_nothing_to_a_named_mistake(instructor, tmp_path):
    guide, example = (
        (ROOT / "docs/authoring.md").read_text().split("## A variant")[0],
        read(EXAMPLE / "planning.ipynb"),
    )
    shown = [textwrap.dedent(b).strip() for b in re.findall(r"(?s)```python\n(.*?) *```", guide)]
    added = example["cells"][3:-1]
    assert shown == [one["source"] for one in added if one["cell_type"] == "code"]

    instructor.run("qcourse", "new", "planning")
    assert "exists already" in instructor.run("qcourse", "new", "planning", fails=True)
    source = read(path := instructor.root / "source/planning/planning.ipynb")
    source["cells"][-1:-1] = added
    assert source == example
    path.write_bytes(saved(source))
    shutil.copy(EXAMPLE / "maze.json", path.parent)
    total = by_id(run_all(source, path.parent), "test_improve")["outputs"][-1]["data"]
    assert total == {"text/plain": "8.0"}  # as the instructor sees it, in JupyterLab
    assert "1 named mistake" in instructor.run("qcourse", "build", "planning")

    release = read(instructor.root / "release/planning/planning.ipynb")
    assert "worth 25 points" in by_id(release, "title")["source"]
    assert "7.3" not in by_id(release, "setup")["source"]  # start_value
    right, careless, half = (typed_in(release, source) for _ in range(3))
    replacing("action_value", "gamma * ", "")(careless)
    replacing("improve", "for actions in model]", "for actions in model] or None")(half)
    replacing("Planner", "range(rounds)", "range(2)")(half)
    replacing("best_states", 'return table.sort_values("value", ascending=False)', 'table.sort_values("value", ascending=False, inplace=True)\n    return table')(half)  # fmt: skip
    replacing("plot_values", 'plt.ylabel("value")', "")(half)
    (colab := tmp_path / "colab").mkdir()  # where there is nothing but the notebook
    assert printed(run_all(right, colab)).count("✓") == 12
    said = printed(run_all(careless, colab))
    assert "gamma multiplies its value" in said
    assert re.search(r"(?s)✗ start_value: .{,99}which\s+is\s+wrong", said)

    work = {"ada.ipynb": right, "bo.ipynb": careless, "cy.ipynb": half, "dee.ipynb": release}
    assert "action_value: no discount (1)" in instructor.grade(work, "planning")
    columns = "action_value", "improve", "Planner", "start_value", "best_states", "plot_values"
    assert {s: [row[c] for c in columns] for s, row in instructor.grades("planning").items()} == {
        "ada": ["6", "8", "4", "2", "3", "2"],
        "bo": ["4", "8", "4", "2", "3", "2"],  # one mistake costs marks once
        "cy": ["6", "6", "0", "2", "0", "0"],  # and so does one in a class
        "dee": ["0"] * 6,
    }
    assert "gamma multiplies its value" in instructor.feedback("bo", "planning")
    assert "return an empty list" in instructor.feedback("cy", "planning")
    assert instructor.feedback("dee", "planning").count("○ not written") == 6


@pytest.fixture
def exercise(desk, monkeypatch):
    """A function from a solution and a hidden test to one that gives an answer's mark."""

    def set_up(solution, test, files=None, given="import random"):
        desk.run("qcourse", "new", "own")
        hidden = f"### BEGIN HIDDEN TESTS\nfrom qcourse.marking import *\n{textwrap.dedent(test)}\n### END HIDDEN TESTS"
        answer = f"### BEGIN SOLUTION\n{textwrap.dedent(solution)}\n### END SOLUTION"
        cells = [cell(given), graded_cell("answer", answer), graded_cell("test", hidden, 12)]
        desk.edit_source(lambda n: n["cells"].extend(cells), "own")
        desk.receive(files or {}, desk.root / "source/own")
        monkeypatch.chdir(desk.root)
        prove_tests(master := load_master(Course.here(), "own"))

        def mark(code, beside=None):
            cells = [cell(f"# own\nimport numpy as np\n{given}"), cell(code)]
            files = {"a.ipynb": saved({"cells": cells})} | (beside or {})
            return result_of(master, files).auto_marks["test"]

        return mark

    return set_up


@pytest.mark.parametrize(
    ("solution", "same", "other"),
    [
        ("{1, 2}", "frozenset([2, 1])", "{1, 3}"),
        ("{'a': 1}", "__import__('collections').Counter('a')", "{'a': 1, 'b': 2}"),
        ("{(1, 2): [3]}", "{(np.int64(1), 2): np.array([3])}", "{(2, 1): [3]}"),
        ("10**30 + 1", "1 + 10**30", "10**30"),
        ("1_000_001", "np.int64(1_000_001)", "1_000_000"),
        ("float('nan')", "np.nan", "0.0"),
        ("0.3", "0.1 + 0.2", "0.301"),
        ("True", "np.True_", "2"),
        ("0", "False", "None"),
        ("[1, 2]", "np.array([1, 2])", "(1, 2)"),
        ("'a b'", "np.str_('a b')", "'a  b'"),
        ("[[1], [2, 3]]", "[(1,), (2, 3)]", "[[1, 2], [3]]"),
        ("None", "None", "0"),
    ],
)
def test_results_are_compared_by_value(exercise, solution, same, other):
    mark = exercise(f"def f(x):\n    return {solution}", "Marks('f', examples=[1]).total()")
    assert [mark(f"def f(y):\n    return {v}").points for v in (same, other)] == [12, 0]


def test_an_argument_counts_only_if_the_solution_changes_it(exercise):
    test = "m = Marks('f', examples=[([2, 1], [5])])\nm.each([([1, 2], [0]), ([3, 1, 2], [0])])"
    mark = exercise("def f(items, other):\n    items.sort()", test)
    assert mark("def f(a, b):\n    a.sort()\n    b.clear()\n    return a").points == 12
    wrong = mark("def f(a, b):\n    return sorted(a)")
    assert wrong.points == 6
    assert "with items = [2, 1], other = [5]: afterwards, items[0] is 2" in wrong.diagnosis.example


def test_an_error_that_the_solution_raises_is_expected(exercise):
    solution = "def f(x):\n    if x < 0:\n        raise ValueError('negative')\n    return x"
    mark = exercise(solution, "Marks('f', examples=[1, -1]).total()")
    assert mark(solution.replace("negative", "no")).points == 12
    assert "should raise ValueError" in mark("def f(x): return x").diagnosis.example


@pytest.mark.parametrize(
    "test",
    [
        "rng = np.random.default_rng(0)\nassert len({roll(rng) for _ in range(50)}) == 6",
        "rng = np.random.default_rng(0)\nassert len({roll(rng=rng) for _ in range(50)}) == 6",
        "m, rng = Marks('roll'), np.random.default_rng(0)\nwith m.part(1, 'rolls'):\n    m.agrees([rng] * 50)",
    ],
)
def test_a_generator_that_many_calls_share_advances(exercise, test):
    mark = exercise(solution := "def roll(rng):\n    return int(rng.integers(6))", test)
    assert mark(solution).points == 12
    assert mark("def roll(rng):\n    return int(np.random.default_rng(0).integers(6))").points == 0


STACK = """
class Stack:
    def __init__(self, *items): self.items = list(items)
    def push(self, item): self.items.append(item)
    def pop(self): return self.items.pop()
    def __len__(self): return len(self.items)
    def __eq__(self, other): return self.items == other.items
"""


def test_a_class_is_used_in_assertions_as_in_a_kernel(exercise):
    test = """
    m = Marks("Stack")
    with m.part(1, "methods"):
        s = Stack()
        s.push(3); s.push(Stack(4))
        assert len(s) == 2 and isinstance(s, Stack) and s.pop() == Stack(4) != Stack(5)
        s.items = [9]
        assert s.pop() == 9 and not s and not hasattr(s, "other")
    with m.part(2, "errors"):
        try:
            Stack().pop()
        except IndexError:
            pass
        else:
            assert False, "an empty stack raises IndexError"
    """
    mark = exercise(STACK, test)
    assert mark(STACK).points == 12
    assert mark(STACK.replace("return self.items.pop()", "return self.items.pop() if self.items else 0")).points == 4  # fmt: skip
    assert mark(STACK.replace("pop()", "pop(0)")).points == 8


@pytest.mark.parametrize("test", ["assert f() == 3", "assert abs(f() - 3) < 1", "assert np.isclose(f(), 3)", "assert 2 < f() < 4"])  # fmt: skip
def test_an_object_that_agrees_with_everything_never_earns_a_mark(exercise, test):
    yes = """
    class Yes:
        __eq__ = __lt__ = __gt__ = __le__ = __ge__ = __bool__ = lambda *_: True
        __sub__ = __rsub__ = __abs__ = lambda *_: 0
        __getattr__ = lambda self, _: self
        __call__ = lambda self, *_, **__: self
    f = Yes
    """
    assert exercise("def f(): return 3", test)(yes).points == (0 if "isclose" in test else None)


def test_the_courses_own_data_file_is_read_by_the_answer_and_by_the_test(exercise):
    solution = "def total(path):\n    return np.loadtxt(path).sum()"
    test = "assert total('data/x.txt') == DATA.sum() == 6"
    mark = exercise(solution, test, {"data/x.txt": b"1 2 3"}, "DATA = np.loadtxt('data/x.txt')")
    assert mark(solution, {"data/x.txt": b"0"}).points == 12
    assert mark("def total(path): return 5").points == 0


def test_a_solution_may_use_the_helpers_and_a_demonstrations_variable(desk, exercise, monkeypatch):
    desk.receive({"lessons/helpers/mine.py": b"TEXT = '''a\n  b\\\\'''\ndef size(): return len(TEXT)"}, desk.root)  # fmt: skip
    real = desk.run

    def with_helper(*arguments):
        real(*arguments)
        imports = "\nfrom lessons.helpers.mine import size\nfrom qcourse"
        desk.edit_source(replacing("setup", "from qcourse", imports), "own")

    monkeypatch.setattr(desk, "run", with_helper)
    solution = "def f(x):\n    return x * size() + TABLE[0]"
    mark = exercise(solution, "Marks('f', examples=[2]).total()", given="TABLE = np.ones(2)")
    assert mark(solution).points == mark("f = lambda x: 6 * x + 1").points == 12


@pytest.mark.parametrize(
    ("test", "message"),
    [
        ("Marks('f', examples=[(1, 2, 3)]).total()", "the solution of f fails with x = 1"),
        ("Marks('f', examples=[('abc')]).total()", "A string is run as code"),
        ("Marks('f', examples=[0]).total()", "gives a object, which cannot be compared"),
        ("Marks('f').total()", "neither parts nor examples"),
        ("Marks('f', exmaples=[1]).total()", "exmaples"),
        ("Marks('f', examples=[1], probe=lambda f, x: {}).total()", "define it in lessons/helpers"),
        ("from lessons import absent\nf(1)", "absent"),
    ],
)
def test_a_slip_in_a_test_is_named(exercise, test, message):
    with pytest.raises(Exception, match=re.escape(message)):
        exercise("def f(x):\n    return x or object()", test)


def test_a_table_is_an_ordinary_input_and_can_be_demanded_unchanged(exercise):
    test = "Marks('f', examples=[pd.DataFrame({'a': [2, None]}, ['x', 'y'])], unchanged=['table']).total()"
    mark = exercise("def f(table):\n    return table.fillna(0)", test, given="import pandas as pd")
    assert mark("def f(t): return t.where(t.notna(), 0)").points == 12
    assert mark("def f(t): return t.fillna(0).reset_index(drop=True)").points == 0
    changed = mark("def f(t):\n    t.fillna(0, inplace=True)\n    return t")
    assert changed.points == 0 and "afterwards" in changed.diagnosis.example


def test_a_figure_is_compared_by_what_it_shows(exercise):
    solution = "def f(ys):\n    plt.plot(ys)\n    plt.scatter([0], [1])\n    plt.xlabel('Step')"
    mark = exercise(solution, "Marks('f', examples=[[3, 1]]).total()", given="import matplotlib.pyplot as plt")  # fmt: skip
    returned = "def f(ys):\n    fig, ax = plt.subplots()\n    ax.plot([0], [1], 'o')\n    ax.plot(range(2), ys, 'r--')\n    ax.set(xlabel='step')\n    return fig"
    assert mark(returned).points == mark(f"{solution}\n    plt.show()").points == 12
    wrong = "def f(ys): print('no idea')", solution.replace("(ys)\n", "(ys[::-1])\n"), solution.replace("[1]", "[2]"), solution.replace("Step", "")  # fmt: skip
    assert [mark(code).points for code in wrong] == [0, 0, 0, 0]


def test_an_author_must_say_whether_a_result_or_a_change_is_demanded(desk, exercise):
    solution, test = "def f(words):\n    words.sort()\n    return words", "Marks('f', examples=[['b', 'a']]{}).total()"  # fmt: skip
    mark = exercise(solution, test.format(", facts=['the result']"))
    assert mark("def f(words): return sorted(words)").points == 12
    desk.edit_source(replacing("test", ", facts=['the result']", ""), "own")
    assert "facts=['the result']" in desk.run("qcourse", "build", "own", fails=True)


def test_a_wrong_class_costs_its_marks_once(desk, monkeypatch):
    box = "class Box:\n    def __init__(self, n): self.n = n\n    def size(self): return self.n"
    user = "def twice(n): return 2 * Box(n).size()"
    cells = answer("box", box), hidden("t1", "assert Box(3).size() == 3"), answer("user", user), hidden("t2", "assert twice(4) == 8")  # fmt: skip
    marks, wrong = adopted(desk, monkeypatch, *cells), box.replace("return self.n", "return 0")
    assert points(marks(box=wrong, user=user)) == [0, 2]
    assert points(marks(box=wrong, user=user.replace("2 *", "3 *"))) == [0, 0]


def test_ready_guards_a_function_that_has_only_plain_assertions(desk):
    desk.run("qcourse", "new", "own")
    stub = "def squares(n):\n    ### BEGIN SOLUTION\n    return [i * i for i in range(n)]\n    ### END SOLUTION"
    demonstration = cell('if ready("squares"):\n    print(squares(3)[2])') | {"id": "demo"}
    cells = graded_cell("a", stub), hidden("t", "assert squares(3) == [0, 1, 4]"), demonstration
    desk.edit_source(lambda notebook: notebook["cells"].extend(cells), "own")
    assert "both run in a kernel" in desk.run("qcourse", "build", "own")


def test_the_guide_to_adopting_says_what_happens(desk):
    guide = (ROOT / "docs/adopting.md").read_text("utf-8")
    solution, test = re.findall(r"(?s)```python\n(.*?)\n```", guide)
    source = notebook(graded_cell("squares", solution), graded_cell("test", test, 2))
    make_plain(desk).receive({"source/ps1/problem1.ipynb": source}, desk.root)
    assert desk.run("qcourse", "adopt", "ps1") in guide
    desk.run("qcourse", "build", "ps1")
    work = read(desk.root / "release/ps1/problem1.ipynb")
    wrong = "def squares(n):\n    return [i * i**2 for i in range(1, n + 1)]"
    desk.download({"ada.ipynb": with_answers(work, squares=wrong)}, name="ps1")
    page = (desk.root / "feedback/ada/ps1/problem1.html").read_text("utf-8")
    assert (
        desk.scores("ps1") == {"ada": "0"} and "With n = 3: the result[1] is 8, expected 4" in page
    )
