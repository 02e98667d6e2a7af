"""`qcourse adopt`, in a plain nbgrader course that is in the middle of its term."""

import json

import pytest

from tests.notebooks import cell, graded_cell, read, saved
from tests.ordinary import adopted, answer, hidden, make_plain, notebook, points, with_answers


def question(name):
    made = graded_cell(name, "BEGIN SOLUTION\nBecause it halves.\nEND SOLUTION", 3)
    made["metadata"]["nbgrader"]["solution"] = True
    return {key: made[key] for key in ("id", "metadata", "source")} | {"cell_type": "markdown"}


def in_old_metadata(made):
    for one in made["cells"]:
        one["metadata"].get("nbgrader", {}).pop("task", None)
        one["metadata"].get("nbgrader", {}).update(schema_version=1)
    return made


SETS = {
    "Part one.ipynb": notebook(
        cell("from tools import offset\nrows = open('data/rows.txt').read().split()"),
        answer("answer", "def shifted(n): return n + offset() + len(rows)"),
        cell("print(shifted(1))  # which raises while the answer is blank"),
        hidden("check", "assert shifted(1) == 13"),
        question("why"),
        title="# The first part of a made-up problem set",
    ),
    "zweiter-teil.ipynb": notebook(
        answer("answer", "def halved(n): return n / 2"),
        hidden("check", "assert halved(5) == 2.5", 4),
        title="# The second part, which has the same ids",
    ),
    "tools.py": b"def offset():\n    return 10\n",
    "data/rows.txt": b"a b",
}
RIGHT = {
    "Part one.ipynb": "def shifted(n): return 2 + n + offset()",
    "zweiter-teil.ipynb": "def halved(n): return 0.5 * n",
}


def work(desk, name, code=None, **others):
    return with_answers(read(desk.root / "release/ps" / name), answer=code or RIGHT[name], **others)


def test_several_old_notebooks_with_side_files_go_through_the_week(desk):
    old = {name: json.loads(json.dumps(content)) for name, content in SETS.items() if name in RIGHT}
    old = {name: in_old_metadata(content) for name, content in old.items()}
    old["zweiter-teil.ipynb"]["metadata"]["kernelspec"]["name"] = "conda-env-course-py"
    source = make_plain(desk).receive(SETS | old, desk.root / "source/ps")
    assert "earns all 6 automatic marks" in desk.run("qcourse", "adopt")
    assert all(read(source / name)["cells"] == old[name]["cells"] for name in RIGHT)
    assert "already" in desk.run("qcourse", "adopt")
    assert "Hand out with the notebook: data/rows.txt, tools.py" in desk.run("qcourse", "build")

    first, second = RIGHT
    desk.download(
        {
            f"ada/{first}": work(desk, first, why="It halves each time."),
            "ada/renamed (1).ipynb": work(desk, second),
            f"bo/{first}": work(desk, first, "def shifted(n): return n"),
            f"bo/{second}": work(desk, second),
            f"cy/{second}": work(desk, second, "def halved(n): return n // 2"),
        },
        name="ps",
    )
    with desk.gradebook() as book:
        assert book.find_assignment("ps").max_score == 9
        marks = {
            student: [book.find_grade("check", n[:-6], "ps", student).auto_score for n in RIGHT]
            for student in ("ada", "bo", "cy")
        }
    assert marks == {"ada": [2, 4], "bo": [0, 4], "cy": [0, 0]}
    page = (desk.root / "feedback/cy/ps/zweiter-teil.html").read_text("utf-8")
    assert " = 5: the result is 2, expected 2.5" in page and "Part one.ipynb" in page
    assert (desk.root / "autograded/ada/ps" / second).exists()
    desk.run("qcourse", "mark", "ps")
    assert "It halves each time." in next((desk.root / "reports/ps/marking").glob("*.html")).read_text("utf-8")  # fmt: skip


@pytest.mark.slow
def test_stock_nbgraders_marks_stay_whole(instructor):
    desk, (first, second) = make_plain(instructor), RIGHT
    desk.receive(SETS, desk.root / "source/ps")
    desk.receive({"ps.ipynb": SETS[second]}, desk.root / "source/other")
    desk.run("nbgrader", "generate_assignment", "ps")
    handed_in = {first: work(desk, first, why="It halves."), second: work(desk, second, "halved = abs")}  # fmt: skip
    desk.receive(handed_in, desk.root / "submitted/ada/ps")
    desk.run("nbgrader", "autograde", "ps")
    with desk.gradebook() as book:
        for title, name, score in (first, "why", 2.5), (second, "check", 1):
            mark = book.find_grade(name, title[:-6], "ps", "ada")
            mark.manual_score, mark.needs_manual_grade = score, False
        book.find_comment("why", first[:-6], "ps", "ada").manual_comment = "Nearly."
        book.db.commit()

    def exported():
        desk.run("nbgrader", "export")
        return [
            line for line in (desk.root / "grades.csv").read_text().split("\n") if "ada" in line
        ]

    before = exported()
    assert ",5.5," in before[0]
    desk.run("qcourse", "adopt", "ps")
    assert exported() == before
    desk.run("nbgrader", "autograde", "ps", "--force")
    assert exported() == before
    assert desk.grades("ps")["ada"]["score"] == "5.5"
    assert "Nearly." in (desk.root / "feedback/ada/ps/Part one.html").read_text("utf-8")
    desk.run("nbgrader", "generate_assignment", "other")  # which is still stock nbgrader's


def test_what_cannot_be_taken_is_named_and_left_as_it_was(desk):
    in_r = notebook(answer("a", "x <- 1"), hidden("t", "stopifnot(x == 1)"))
    in_r["metadata"]["kernelspec"] = {"name": "ir", "display_name": "R", "language": "R"}
    lacking = notebook(cell("import no_such_library as lib"), answer("a", "x = lib.one"), hidden("t", "assert x == 1"))  # fmt: skip
    files = {"r/stats.ipynb": in_r, "lib/week.ipynb": lacking, "ps/ps.ipynb": SETS["zweiter-teil.ipynb"]}  # fmt: skip
    source = make_plain(desk).receive(files, desk.root / "source")
    said = desk.run("qcourse", "adopt")
    assert "r is left to stock nbgrader. stats.ipynb is written in R" in said
    assert "lib is left to stock nbgrader" in said and "No module named 'no_such_library'" in said
    assert "ps: adopted ps.ipynb" in said
    for name in "r/stats.ipynb", "lib/week.ipynb":
        assert (source / name).read_bytes() == saved(files[name])


def test_a_test_that_the_solution_fails_costs_nobody_a_mark(desk, monkeypatch):
    cells = [answer("a", "def f(): return 1")]
    cells += [hidden(f"t{n}", code) for n, code in enumerate(["assert f() == 1", "assert f() < 2", "assert f() == 2", "assert f() == tow"])]  # fmt: skip
    marks = adopted(desk, monkeypatch, *cells)
    assert points(marks(a="def f(): return 1")) == [2, 2, None, None]
    assert points(marks(a="def f(): return 2")) == [0, 0, 2, None]
    assert points(marks()) == [0, 0, 0, 0]
    said = desk.run("qcourse", "build", "ps", fails=True)
    assert "2 problems" in said and "of t2: line 2, `assert f() == 2`" in said and "'tow'" in said
