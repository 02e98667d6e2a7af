"""`qcourse build`, and what a release may hold."""

import ast
import json
import re
import textwrap

import nbformat
import pytest
from qcourse.catalogue import CATALOGUE

from qcourse import kit
from qcourse.build.audit import code_lines
from qcourse.runtime.diagnosis import diagnose
from qcourse.runtime.probes import observe
from tests.notebooks import (
    ASSIGNMENTS,
    ROOT,
    blank,
    by_id,
    cell,
    insert,
    load,
    replacing,
    saved,
    solved,
)


def test_the_committed_release_is_what_the_build_makes(instructor):
    output = instructor.run("qcourse", "build")
    shares = [int(share) for share in re.findall(r"(\d+)% of the code is given", output)]
    assert len(shares) == 3
    assert all(60 <= share <= 70 for share in shares)
    for name in ASSIGNMENTS:
        path = f"release/{name}/{name}.ipynb"
        assert (instructor.root / path).read_bytes() == (ROOT / path).read_bytes(), (
            "run qcourse build"
        )


def test_lines_are_counted_as_the_docs_say():
    code = 'def f(x):\n    """Doc."""\n    # note\n\n    y = (1,\n         2)\n    raise NotImplementedError()'
    notebook = {"cells": [cell(code), cell("#@title x\ny = 1"), cell("text", "markdown")]}
    assert code_lines(nbformat.from_dict(notebook)) == 3


def edit_source(instructor, change, name="qtable"):
    notebook = load("source", name)
    change(notebook)
    (instructor.root / f"source/{name}/{name}.ipynb").write_bytes(saved(notebook))


OTHERS_ANSWER = "values = Q[state]\nreturn rng.integers(len(values))\nbest_actions = np.flatnonzero(values == best_value)\nif rng.random() < epsilon:"
FAULTS = {
    "the solution earns 0 of the 8 points": replacing("todo2", "* 8", "* 4"),
    "the blank notebook earns marks": replacing(
        "test_grid_reward", "assert marks.agrees(inputs.floors(marks.seed, moved=True))", "pass"
    ),
    "not 0 to 8 points": replacing("test_table_bytes", "part(2,", "part(3,"),
    "would leak: the solution of cell todo2 ": replacing(
        "todo2-text",
        "Go in",
        "state_count = levels ** n_sensors; entry_count = state_count * n_actions",
    ),
    "the solution of cell todo2-select can be read": replacing(
        "todo2-text", "Go in", OTHERS_ANSWER
    ),
    "would leak: cell test_table_bytes": replacing(
        "test_table_bytes", " HIDDEN TESTS", " hidden tests"
    ),
    "no end solution statement": replacing("todo2", "### END SOLUTION", ""),
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_faulty_source_is_refused_and_the_release_stays(instructor, message):
    edit_source(instructor, FAULTS[message])
    assert message in instructor.run("qcourse", "build", "qtable", fails=True)
    assert (
        json.loads((instructor.root / "release/qtable/qtable.ipynb").read_bytes())["cells"]
        == json.loads(saved(blank("qtable")))["cells"]
    )


def test_the_guides_example_changes_an_exercise_and_adds_one(instructor):
    """It runs the very cells that docs/authoring.md shows, on a course that has marks already."""
    instructor.grade({"ada.ipynb": solved("qtable")}, "qtable")
    instructor.mark_by_hand("ada", "question1", 5, name="qtable")
    guide = (ROOT / "docs/authoring.md").read_text("utf-8")
    part, answer, test, entry = (
        textwrap.dedent(b) for b in re.findall(r"(?s)```python\n(.*?) *```", guide)
    )

    def change(notebook):
        replacing("test_table_bytes", "marks.total()", f"{part}marks.total()")(notebook)
        by_id(notebook, "test_table_bytes")["metadata"]["nbgrader"]["points"] = 10
        new = [cell(answer) | {"id": "steps"}, cell(test) | {"id": "test_steps_left"}]
        for one, model in zip(new, ["todo2", "test_table_bytes"], strict=True):
            one["metadata"]["nbgrader"] = by_id(notebook, model)["metadata"]["nbgrader"] | {
                "grade_id": one["id"]
            }
        new[1]["metadata"]["nbgrader"]["points"] = 4
        insert(notebook, "sizes", *new)
        replacing("setup", '    "TODO 5"', f'    {entry}    "TODO 5"')(notebook)

    edit_source(instructor, change)
    instructor.run("qcourse", "build", "qtable")
    release = (instructor.root / "release/qtable/qtable.ipynb").read_text()
    assert "def steps_left" in release
    assert "max(limit" not in release
    careless = cell("def steps_left(limit, taken):\n    return limit - taken")
    instructor.grade({"bo.ipynb": insert(solved("qtable"), "sizes", careless)}, "qtable")
    found = {
        s: (row["score"], row["steps_left"], row["max_score"])
        for s, row in instructor.grades("qtable").items()
    }
    assert found == {"ada": ("95", "0", "106"), "bo": ("93", "3", "106")}
    assert "never negative" in instructor.feedback("bo", "qtable")

    edit_source(instructor, lambda notebook: notebook["cells"].remove(by_id(notebook, "question1")))
    assert "has hand marks" in instructor.run("qcourse", "build", "qtable", fails=True)
    edit_source(instructor, lambda notebook: None)
    instructor.run("qcourse", "grade", "qtable")
    assert instructor.grades("qtable")["ada"]["score"] == "93"


def test_the_kits_modules_can_share_one_scope():
    names = []
    for path in ROOT.glob(f"{kit.__name__.replace('.', '/')}/*.py"):
        for node in ast.parse(path.read_text("utf-8")).body:
            targets = [t.id for t in getattr(node, "targets", [])]
            names += [node.name] if hasattr(node, "name") else targets
    assert len(names) == len(set(names)) > 50


@pytest.mark.parametrize("name", ASSIGNMENTS)
def test_no_function_in_a_release_is_an_answer_to_any_assignment(name):
    """Every function, the helpers' too, is pasted in as the answer to every exercise."""
    (setup,) = [c["source"] for c in blank(name)["cells"] if c["source"].startswith("#@title")]
    namespace = {"__name__": "__main__"}
    body = ast.parse(setup).body[0].body
    exec(
        compile(
            ast.Module([n for n in body if not isinstance(n, ast.Return | ast.Expr)], []),
            "",
            "exec",
        ),
        namespace,
    )
    for one in blank(name)["cells"]:
        for node in (
            ast.parse(one["source"]).body
            if one["cell_type"] == "code" and one["id"] != "setup"
            else ()
        ):
            if isinstance(node, ast.FunctionDef):
                exec(ast.unparse(node), namespace)
    functions = [
        f
        for n, f in namespace.items()
        if getattr(f, "__globals__", None) is namespace
        and n not in ("install_gymnasium", "patience")
    ]
    assert len(functions) > 30
    for exercise in CATALOGUE.values():
        for function in functions if not exercise.libraries else ():
            readings = observe(exercise.probe, function, exercise.examples)
            assert diagnose(exercise.stored, readings, ()), (function, exercise.name)
