"""Small assignments that were written for stock nbgrader, and a plain course to hold them."""

import shutil
import textwrap

from qcourse.build.master import load_master
from qcourse.course import Course
from tests.conftest import result_of
from tests.notebooks import cell, graded_cell, saved

LIBRARIES = "import matplotlib.pyplot as plt\nimport numpy as np\nimport pandas as pd"


def answer(name, code):
    text = f"### BEGIN SOLUTION\n{textwrap.dedent(code).strip()}\n### END SOLUTION"
    return graded_cell(name, text)


def hidden(name, code, points=2):
    text = f"### BEGIN HIDDEN TESTS\n{textwrap.dedent(code).strip()}\n### END HIDDEN TESTS"
    return graded_cell(name, text, points)


def notebook(*cells, title="# A made-up problem set, for the tests", kernel="python3", **metadata):
    """In format 4.2, whose cells have no ids."""
    made = [
        {k: v for k, v in one.items() if k != "id"} for one in [cell(title, "markdown"), *cells]
    ]
    spec = {"name": kernel, "display_name": kernel, "language": "python"}
    return {
        "cells": made,
        "metadata": {"kernelspec": spec} | metadata,
        "nbformat": 4,
        "nbformat_minor": 2,
    }


def make_plain(desk):
    """Turns the desk's course into one that has never heard of qcourse."""
    shutil.rmtree(desk.root)
    desk.root.mkdir()
    config = "c = get_config()\nc.CourseDirectory.course_id = 'qcourse'\n"
    (desk.root / "nbgrader_config.py").write_text(config)
    return desk


def with_answers(handout, **answers):
    """A copy in which these cells hold this text."""
    cells = []
    for one in handout["cells"]:
        name = one["metadata"].get("nbgrader", {}).get("grade_id")
        cells.append(one | {"source": textwrap.dedent(answers.get(name, one["source"])).strip()})
    return handout | {"cells": cells}


def adopted(desk, monkeypatch, *cells, files=None):
    """Returns what grades the handout with some answers, and gives each test's mark."""
    make_plain(desk).receive({"ps.ipynb": notebook(*cells)} | (files or {}), desk.root / "source/ps")  # fmt: skip
    desk.run("qcourse", "adopt", "ps")
    monkeypatch.chdir(desk.root)
    master = load_master(Course.here(), "ps")

    def marks(change=None, **answers):
        work = with_answers(master.notebook, **answers)
        result = result_of(master, {"ps.ipynb": saved(change(work) if change else work)})
        assert (result.status, result.from_source) == ("graded", ""), result.notes
        return result.auto_marks

    marks.master = master
    return marks


def points(marks):
    return [mark.points for mark in marks.values()]
