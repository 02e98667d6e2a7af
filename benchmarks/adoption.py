"""Adopt other people's nbgrader courses, and compare each test cell's mark with a real kernel's.

    python -m benchmarks.adoption FOLDER [COURSE ...]

FOLDER holds `<course>/source/<assignment>/`. The libraries that they use must be installed. Each
assignment is adopted and built in a plain nbgrader course. Then three students hand in its release:
one with every answer, one with none, and one with every other answer. A test that is worth
nothing is given one point.
"""

import contextlib
import copy
import json
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import nbgrader
from nbgrader.api import Gradebook
from nbgrader.utils import determine_grade

from qcourse import source
from qcourse.build.kernel import run_all
from qcourse.build.sources import handout_of, notebooks_of, read_filled_in
from qcourse.course import Course

QCOURSE = Path(sys.executable).with_name("qcourse")
STUDENTS = {"solved": slice(None), "blank": slice(0), "half": slice(None, None, 2)}


def qcourse(course, *arguments):
    done = subprocess.run([QCOURSE, *arguments], cwd=course, capture_output=True, text=True)
    return done.returncode == 0, (done.stdout + done.stderr).strip()


def filled_in(release, original, cell_ids):
    """The release, with the original's text in these cells."""
    texts = {source.name_of(cell): cell["source"] for cell in original["cells"]}
    notebook = copy.deepcopy(release)
    for cell in (cell for cell in notebook["cells"] if source.name_of(cell) in cell_ids):
        lines = texts[source.name_of(cell)].split("\n")
        if not source.is_test(cell):
            lines = [line for line in lines if "BEGIN SOL" not in line and "END SOL" not in line]
        cell["source"] = "\n".join(lines)
    return notebook


def kernel_marks(notebook, original, side_files):
    """By nbgrader's own rule, except that a warning or other text on stderr costs nothing."""
    tests = {source.name_of(cell) for cell in filter(source.is_test, notebook["cells"])}
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(side_files, folder, dirs_exist_ok=True)
        ran = run_all(filled_in(notebook, original, tests), Path(folder))
    for cell in filter(source.is_test, ran.cells):
        cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
        try:
            yield source.name_of(cell), determine_grade(cell)[0]
        except ValueError:  # nbgrader stops at a cell that ends in more than its points
            yield source.name_of(cell), source.points_of(cell)


def compare(assignment, course, counts):
    name = assignment.name
    shutil.copytree(assignment, course / "source" / name)
    for path in (course / "source" / name).glob("*.ipynb"):  # or any verdict would agree
        path.write_text(re.sub(r'"points": 0(?=[,\s}])', '"points": 1', path.read_text()))
    (course / "nbgrader_config.py").write_text("c = get_config()\n")
    shutil.copy(Path(nbgrader.__file__).parent / "docs/source/user_guide/autotests.yml", course)
    is_adopted, said = qcourse(course, "adopt", name)
    if not is_adopted:
        notebooks = map(source.read_source, assignment.glob("*.ipynb"))
        counts["refused"] += sum(source.is_test(c) for n in notebooks for c in n["cells"])
        return print(f"  refused: {said}")
    is_built, more = qcourse(course, "build", name)
    counts["assignments built" if is_built else "assignments not built"] += 1
    print("\n".join(f"  {line[:300]}" for line in f"{said}\n{more}".split("\n")))

    with contextlib.chdir(course):
        here = Course.here()
        originals = {title: read_filled_in(here, name, title) for title in notebooks_of(here, name)}
    expected = {}
    for title, original in originals.items():
        path = here.notebook("release", name, title)
        release = source.read_source(path) if is_built else handout_of(here, original)
        answers = [source.name_of(c) for c in release["cells"] if source.role(c).get("solution")]
        counts["notebooks"] += 1
        for student, share in STUDENTS.items():
            notebook = filled_in(release, original, answers[share])
            (folder := course / "submitted" / student / name).mkdir(parents=True, exist_ok=True)
            (folder / path.name).write_text(json.dumps(notebook))
            for cell, points in kernel_marks(notebook, original, assignment):
                expected[student, title, cell] = points
    worked, said = qcourse(course, "grade", name)
    assert worked, said
    with Gradebook(f"sqlite:///{course}/gradebook.db") as gradebook:
        for (student, title, cell), points in expected.items():
            mark = gradebook.find_grade(cell, title, name, student).auto_score
            outcome = "waits" if mark is None else "agrees" if mark == points else "lower"
            outcome = "higher" if outcome == "lower" and mark > points else outcome
            counts[f"{student} {outcome}"] += 1
            if outcome != "agrees":
                print(f"  {student}, {title}, {cell}: {mark}, where a kernel gives {points}")


def main(folder, *courses):
    counts = Counter()
    for assignment in sorted(Path(folder).glob("*/source/*/")):
        if not courses or assignment.parents[1].name in courses:
            print(assignment.relative_to(folder), flush=True)
            with tempfile.TemporaryDirectory() as course:
                compare(assignment, Path(course), counts)
    print(*(f"{name}: {count}" for name, count in sorted(counts.items())), sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
