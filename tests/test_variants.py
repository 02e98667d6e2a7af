"""Data that is drawn from a student's id, and text that fails the build when it goes stale."""

import json
import re
import textwrap

import numpy as np
import pytest

from lessons.helpers.variants import variant_seed
from qcourse.build.master import load_master
from qcourse.course import Course
from qcourse.gradescope.run import TYPE_YOUR_ID
from tests.notebooks import ROOT, by_id, cell, graded_cell, read, replacing
from tests.ordinary import answer, hidden, with_answers
from tests.test_gradescope import results_for


@pytest.fixture
def dice(desk):
    """The guide's assignment with variants, built."""
    guide = (ROOT / "docs/authoring.md").read_text("utf-8").split("## A variant for each")[1]
    helper, given, solution, test = map(textwrap.dedent, re.findall(r"(?s)```python\n(.*?)\n *```", guide)[:4])  # fmt: skip
    question = graded_cell("why", "BEGIN SOLUTION\nChance.\n\nTheir mean is {{value: rolls.mean():.2f}}.\nEND SOLUTION", 1)  # fmt: skip
    question["metadata"]["nbgrader"].update(solution=True, locked=False)
    cells = [
        cell(given) | {"id": "id"},
        graded_cell("a", solution),
        graded_cell("t", test, 4),
        answer("b", "def double(v): return 2 * v"),
        hidden("t2", "assert double(2) == 4"),
        {key: question[key] for key in ("id", "metadata", "source")} | {"cell_type": "markdown"},
        cell("You have 20 rolls {{check: len(rolls)}} of a die {{check: rolls.max() < 7}}.", "markdown") | {"id": "text"},
    ]  # fmt: skip
    desk.run("qcourse", "new", "dice")
    desk.edit_source(lambda notebook: notebook["cells"].extend(cells), "dice")
    desk.edit_source(replacing("setup", "from qcourse", f"{helper}\nfrom qcourse"), "dice")
    return desk


def mean_of(student_id):
    return np.random.default_rng(variant_seed(student_id, "first")).integers(1, 7, 20).mean()


def test_each_student_is_graded_on_their_own_variant(dice, tmp_path, monkeypatch):
    assert "on 20 variants" in dice.run("qcourse", "build", "dice")
    release = read(dice.root / "release/dice/dice.ipynb")
    assert by_id(release, "text")["source"] == "You have 20 rolls of a die."

    def work(typed, mean="rolls.mean()", term="first"):
        notebook = with_answers(release, a=f"mean = {mean}", b="def double(v): return v + v", why="Luck.")  # fmt: skip
        replacing("id", '""', typed)(notebook)
        replacing("id", "first", term)(notebook)
        return notebook

    assert mean_of("ada") != mean_of("cy")
    said = dice.download(
        {
            "ada.ipynb": work('" A DA "', mean_of("ada")),
            "bo.ipynb": work("'ada'"),
            "cy.ipynb": work('"cy"', mean_of("ada")),
            "dee.ipynb": work('""'),
            "eli.ipynb": work('"eli"', term="last year"),
            "fay.ipynb": work("20270001"),
            "gus.ipynb": work('"x"'),
            "hal.ipynb": work('"X"'),
        },
        name="dice",
    )
    grades = dice.grades("dice")
    assert {name: row["mean"] for name, row in grades.items()} == dict.fromkeys(grades, "") | {"ada": "4", "cy": "0", "fay": "4"}  # fmt: skip
    assert {row["double"] for row in grades.values()} == {"2"}
    for cause in "ada has the id 'ada' too", "no single id is typed", "another term's notebook":
        assert cause in said
    assert "ada has" not in dice.feedback("bo", "dice")
    assert "mean: 0 of 4" in dice.run("qcourse", "appeal", "dice", "cy")
    dice.run("qcourse", "attempts", "dice", "bo", "--accept")
    assert dice.grades("dice")["bo"]["mean"] == "4"

    dice.run("qcourse", "mark", "dice")
    page = next((dice.root / "reports/dice/marking").glob("*.html")).read_text("utf-8")
    assert all(f"Their mean is {mean_of(name):.2f}." in page for name in ("ada", "cy"))
    assert "{{value" not in page and "Their mean" not in dice.feedback("ada", "dice")

    monkeypatch.chdir(dice.root)
    users = {"users": [{"email": "ada@example.invalid", "sid": "1", "name": "Ada Madeup"}]}
    (tmp_path / "submission_metadata.json").write_text(json.dumps(users))
    for typed, score in ('"Ada"', 6), ('"cy"', 0):
        files = {"dice.ipynb": json.dumps(work(typed)).encode()}
        found = results_for(load_master(Course.here(), "dice"), tmp_path, files)
        assert (found["score"], TYPE_YOUR_ID in found["output"]) == (score, not score)


def test_stale_text_and_a_solution_that_fails_on_some_variants_stop_the_build(dice):
    dice.edit_source(replacing("id", "7, 20", "9, 30"), "dice")
    sample = np.random.default_rng(variant_seed("", "first")).integers(1, 9, 30)[0]
    dice.edit_source(replacing("t2", "== 4", f"== 4 and rolls[0] == {sample}"), "dice")
    said = dice.run("qcourse", "build", "dice", fails=True)
    assert "in the cell text: “…You have 20 rolls”. It now comes out as 30." in said
    assert "“…You have 20 rolls of a die”." in said
    assert "The solution fails t2 for the student id sample" in said


def test_a_todo_is_dropped_without_editing_the_tiers(desk, monkeypatch):
    def drop(notebook):
        assert "table_bytes" in notebook["metadata"]["qcourse"]["tiers"][-1]["needs"]
        notebook["cells"] = [c for c in notebook["cells"] if "table_bytes" not in c["source"]]
        replacing("title", "{{points: TODO 2}}", "")(notebook)

    desk.edit_source(drop)
    monkeypatch.chdir(desk.root)
    master = load_master(Course.here(), "qtable")
    assert sorted(master.settings["tiers"][-1]["needs"]) == sorted(master.functions)
