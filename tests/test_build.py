"""`qcourse build`, and what a release may hold."""

import ast
import copy
import re
import sys

import pytest

from qcourse.build.given_share import code_lines
from qcourse.runtime.diagnosis import failure
from qcourse.runtime.probes import observe
from tests.kernels import own_code, printed, run_all
from tests.notebooks import (
    ASSIGNMENTS,
    ROOT,
    answer_question,
    as_colab_saves,
    blank,
    by_id,
    cell,
    graded_cell,
    insert,
    load,
    read,
    replacing,
    rewrite,
    solved,
    typed_in,
)


@pytest.mark.parametrize(
    "name", [*ASSIGNMENTS, "ownlake", pytest.param("extensions", marks=pytest.mark.torch)]
)
@pytest.mark.slow
def test_the_committed_release_is_what_the_build_makes(instructor, name):
    """Without PyTorch, the self-checks that need it are kept from the last release."""
    output = instructor.run("qcourse", "build", name)
    assert "get through" not in output
    assert 60 <= int(re.search(r"(\d+)% of the code is given", output)[1]) <= 70
    path = f"release/{name}/{name}.ipynb"
    assert (instructor.root / path).read_bytes() == (ROOT / path).read_bytes(), "run qcourse build"


def test_lines_are_counted_as_the_docs_say():
    code = 'def f(x):\n    """Doc."""\n    # note\n\n    y = (1,\n         2)\n    raise NotImplementedError()'
    cells = [cell(code) | {"id": "a"}, cell("y = 1") | {"id": "setup"}, cell("text", "markdown")]
    assert code_lines({"cells": cells}) == 3


def metadata(**settings):
    return lambda notebook: notebook["metadata"]["qcourse"].update(settings)


def adding(source):
    return lambda notebook: insert(notebook, "sizes", cell(source) | {"id": "mine"})


def with_mistake(code):
    options = f"examples=[(2, 2, 2)], mistakes={{'a': ('', 'return 1'), 'b': ('', {code!r})}}"
    return replacing("test_table_bytes", "**TABLE_BYTES", options)


OTHERS_ANSWER = "values = Q[state]\nreturn rng.integers(len(values))\nbest_actions = np.flatnonzero(values == best_value)\nif rng.random() < epsilon:"
FAULTS = {
    "does not earn the 8 points of test_table_bytes": replacing("test_table_bytes", "marks.total()", "assert table_bytes(1, 1, 1) == 9"),
    "The blank notebook earns marks": replacing("test_grid_reward", "assert marks.agrees(inputs.floors(marks.seed, moved=True))", "pass"),
    "not 0 to 8 points": replacing("test_table_bytes", "marks.total()", "marks.total() + 1"),
    "would leak: the solution of cell todo2 ": replacing("todo2-text", "Go in", "state_count = levels ** n_sensors; entry_count = state_count * n_actions"),
    "the solution of cell todo2-select can be read": replacing("todo2-text", "Go in", OTHERS_ANSWER),
    "would leak: cell test_table_bytes": replacing("test_table_bytes", " HIDDEN TESTS", " hidden tests"),
    "no end solution statement": replacing("todo2", "### END SOLUTION", ""),
    "cell mine imports lessons.inputs": adding("import lessons.inputs"),
    "Students cannot be given `from lessons import inputs`": replacing("setup", "install_gymnasium()", "from lessons import inputs"),
    "of test_table_bytes: it fails the self-check's `assert": replacing("test_table_bytes", "== 1600", "== 1601"),
    "fails the self-check in the cell mine": adding('with self_check("table_bytes"):\n    assert table_bytes(1, 1, 1) == 9'),
    "In the solved release, the cell mine (number 18, `if ready(\"table_bytes\"):`) raises KeyError: 3": adding('if ready("table_bytes"):\n    {}[3]'),
    "In the blank release, the cell mine": adding("table_bytes(1, 1, 1)"),
    "the mistake 'b' is diagnosed as 'a'": with_mistake("return 3 - 2"),
    "the mistake 'b' earns full marks": with_mistake("return solution(levels, n_sensors, n_actions)"),
    "the mistake 'b' is not Python": with_mistake("return ("),
    "The tier 'Pass' names greedy_polcy": metadata(tiers=[{"name": "Pass", "needs": ["greedy_polcy"]}]),
    "The tier 'Pass' must have `needs`": metadata(tiers=[{"name": "Pass"}]),
    "no exercise, cell or heading is 'TODO 9'": replacing("title", "points: TODO 1", "points: TODO 9"),
}  # fmt: skip


@pytest.fixture
def short(desk):
    """qtable without its slow cells, and with the mistakes of one exercise only."""

    def shorten(notebook):
        notebook["cells"] = [c for c in notebook["cells"] if c["id"] not in ("env", "walk", "trained")]  # fmt: skip
        for one in notebook["cells"]:
            one["source"] = re.sub(r"\*\*(?!GRID|TABLE)([A-Z_]+)\)", r"**\1 | {'mistakes': {}})", one["source"])  # fmt: skip

    desk.edit_source(shorten)
    return desk


def release_of(desk):
    return read(desk.root / "release/qtable/qtable.ipynb")


@pytest.mark.parametrize("message", FAULTS)
@pytest.mark.slow
def test_a_faulty_source_is_refused_and_the_release_stays(short, message):
    short.edit_source(FAULTS[message])
    assert message in short.run("qcourse", "build", "qtable", fails=True)
    assert release_of(short) == blank("qtable")


@pytest.mark.slow
def test_an_instructors_honest_edits_are_built_and_graded(short, tmp_path):
    """All at once, on a course that has marks, and with a notebook that was handed out before."""
    short.download({"ada.ipynb": answer_question(solved("qtable"), "question1", "Luck.")})
    short.mark_by_hand("ada", "question1", 5, name="qtable")

    def change(notebook):
        replacing("todo4-reward", "return -10", "return -5")(notebook)
        replacing("test_grid_reward", "-1, -10", "-1, -5")(notebook)
        by_id(notebook, "test_grid_reward")["metadata"]["nbgrader"]["points"] = 9
        replacing("imports", "import numpy", "# The rest comes from qcourse.\nimport numpy")(
            notebook
        )
        replacing("setup", "#@title Set-up: run this cell first\n", "")(notebook)
        replacing("sizes", "    draw_sizes(", "    plot = draw_sizes\n    plot(")(notebook)
        metadata(tiers=[{"name": "B", "score": 80}, {"name": "A", "score": 85}])(notebook)
        as_colab_saves(notebook)

    short.edit_source(change)
    short.run("qcourse", "build", "qtable")
    release = release_of(short)
    assert "| 10 | 19 |" in by_id(release, "title")["source"]
    assert "`grid_reward`** (9 points)" in by_id(release, "todo4-text")["source"]
    new = typed_in(release, load("source", "qtable"))
    assert "✗ grid_reward" in printed(run_all(new, tmp_path))
    replacing("todo4-reward", "return -10", "return -5")(new)
    fixed = rewrite(copy.deepcopy(new), "grid_reward", "return {4: -5, 8: 10}.get(target, -1)")
    short.download({"bo.ipynb": new, "cy.ipynb": fixed, "dee.ipynb": solved("qtable")})
    assert {s: (r["score"], r["grid_reward"], r["tier"]) for s, r in short.grades("qtable").items()} == {
        "ada": ("87", "0", ""),  # whose second question waits
        "bo": ("91", "9", "A"),
        "cy": ("88", "6", "A"),
        "dee": ("82", "0", "Not yet"),
    }  # fmt: skip
    assert "For <b>B</b> you need 80% of the marks." in short.feedback("dee", "qtable")


@pytest.mark.slow
def test_edits_of_the_solution_that_get_through_are_reported(desk):
    desk.run("qcourse", "new", "own")
    solution = "def left(limit, taken):\n    ### BEGIN SOLUTION\n    return max(limit - taken, 0)\n    ### END SOLUTION"
    test = "### BEGIN HIDDEN TESTS\nfrom qcourse.marking import Marks\nm = Marks('left', examples=[(9, 0)])\nm.each([(7, 5), (4, 3)])\n### END HIDDEN TESTS"
    cells = [graded_cell("a", solution), graded_cell("t", test, 1)]
    desk.edit_source(lambda notebook: notebook["cells"].extend(cells), "own")
    said = desk.run("qcourse", "build", "own")
    assert "left: the self-check passes `return max(limit + taken, 0)`" in said
    assert "left: the tests pass `return limit - taken`" in said


@pytest.mark.slow
def test_a_cell_with_hand_marks_cannot_be_removed(short):
    short.download({"ada.ipynb": solved("qtable")})
    short.mark_by_hand("ada", "question1", 5, name="qtable")
    short.edit_source(replacing("question1-text", " ({{points: question1}} points)", ""))
    short.edit_source(lambda notebook: notebook["cells"].remove(by_id(notebook, "question1")))
    assert "has hand marks" in short.run("qcourse", "build", "qtable", fails=True)


@pytest.mark.slow
def test_a_late_penalty_plug_in_may_lie_in_the_course_folder(instructor):
    instructor.configure('c.AssignLatePenalties.plugin_class = "late_rule.Seven"')
    work = {"ada/qtable.ipynb": solved("qtable"), "ada/timestamp.txt": b"2027-01-02 10:00 UTC"}
    said = instructor.run("qcourse", "grade", "qtable", instructor.receive(work), fails=True)
    assert "late-penalty plug-in cannot be loaded" in said
    rule = "from nbgrader.plugins import BasePlugin\nclass Seven(BasePlugin):\n    def late_submission_penalty(self, *_): return 7"
    (instructor.root / "late_rule.py").write_text(rule)
    instructor.run(
        "nbgrader", "db", "assignment", "add", "qtable", "--duedate=2027-01-01 10:00 UTC"
    )
    instructor.run("qcourse", "grade", "qtable")
    assert instructor.grades("qtable")["ada"]["score"] == "81"


def test_the_engine_names_no_library_of_a_lesson():
    code = "".join(path.read_text("utf-8") for path in (ROOT / "qcourse").rglob("*.py"))
    code = re.sub(
        r"(?m)^FROM_CONDA = .*", "", code
    )  # where a bundle gets a library, for any lesson
    assert not re.findall(r"(?i)gymnasium|numba|seaborn|torch|q_value|epsilon", code)


@pytest.mark.parametrize("name", [*ASSIGNMENTS, "ownlake"])
@pytest.mark.slow
def test_no_function_in_a_release_is_an_answer_to_any_assignment(name):
    """Every function, the helpers' too, is pasted in as the answer to every exercise."""
    checks = {}
    for other in *ASSIGNMENTS, "ownlake":
        checks |= own_code(other)["self_check"].__self__.checks
    namespace = own_code(name)
    for one in blank(name)["cells"]:
        for node in ast.parse(one["source"]).body if one["cell_type"] == "code" else ():
            if isinstance(node, ast.FunctionDef):
                exec(ast.unparse(node), namespace)
    released = re.findall(r"module\('([\w.]+)'", by_id(blank(name), "setup")["source"])
    assert all(re.match("self_checks|course_helpers", module) for module in released)
    functions = [
        value
        for scope in [namespace, *(vars(sys.modules[module]) for module in released)]
        for key, value in scope.items()
        if getattr(value, "__globals__", None) is scope and not re.match("install|warm|_helpers", key)
    ]  # fmt: skip
    assert len(functions) > 30
    for exercise, check in checks.items():
        if not check.examples:  # ownlake's choices and its budget have many right answers
            continue
        (examples,) = check.examples
        for function in functions if not (check.libraries or "plot" in exercise) else ():
            readings = observe(examples.probe, function, examples.cases, {})
            assert any(map(failure, examples.cases, readings, examples.expected)), function
