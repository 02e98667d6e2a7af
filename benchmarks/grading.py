"""Grading, beside stock nbgrader on the same cores: python -m benchmarks.grading"""

import contextlib
import functools
import json
import resource
import shutil
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from nbgrader.api import Gradebook

from benchmarks.common import new_course, run, scores, show, write_class
from qcourse.build.master import load_master
from qcourse.course import Course
from qcourse.grading.workers import cores
from tests.kernels import without_demos

CLASS = 200
FIRST = 50_000  # the first student's seed; the profiler has seen none from here on


def stock(template, name, seeds, write, processes):
    """Seconds for autograde and feedback, with the class shared out among courses; and the marks.

    `write(folder, seeds)` makes the submissions.
    """
    courses = []
    for number in range(processes):
        course = shutil.copytree(template, Path(tempfile.mkdtemp(dir=template.parent), "course"))
        (course / "nbgrader_config.py").write_text(
            "c = get_config()\nc.CourseDirectory.course_id = 'qcourse'\nc.Execute.timeout = 600\n"
        )
        write(course / "submitted", seeds[number::processes])
        courses.append(course)

    def work(course):
        run(course, "nbgrader", "autograde", name)
        run(course, "nbgrader", "generate_feedback", name)

    start = time.perf_counter()
    with ThreadPoolExecutor(processes) as pool:
        list(pool.map(work, courses))
    seconds, marks = time.perf_counter() - start, {}
    for course in courses:
        with Gradebook(f"sqlite:///{course}/gradebook.db", "qcourse") as book:
            marks |= {s.student_id: s.score for s in book.assignment_submissions(name)}
    return seconds, marks


def stock_class(label, template, name, sample, write, processes):
    """A sample is timed at two sizes, so that start-up counts once in the estimate."""
    seeds = range(FIRST, FIRST + sample)
    few, _ = stock(template, name, seeds[:processes], write, processes)
    many, marks = stock(template, name, seeds, write, processes)
    estimate = many + (many - few) / (sample - processes) * (CLASS - sample)
    show(f"{label}: a sample of {sample}", many)
    show(f"{label}: {CLASS}, estimated from that", estimate)
    return estimate, marks


OTTER_TEST = """
from otter.test_files import test_case
OK_FORMAT = False
name = {test.function!r}

@test_case(points={test.points})
def test(env):
    import contextlib, IPython
    with contextlib.chdir({home!r}):  # from where a test finds the solution
        import qcourse.marking
    names = dict(env)
    exec({hidden!r}, names)
    assert names["marks"].total() == {test.points}
"""


def otter(folder, template, sample):
    """Seconds for the class, from a sample: the same tests, no demos, all cores, no Docker."""
    (home := folder / "otter").joinpath("tests").mkdir(parents=True)
    with contextlib.chdir(template):
        for test in load_master(Course.here(), "frozenlake").tests:
            hidden = test.source.split("### BEGIN HIDDEN TESTS")[1]
            (home / f"tests/{test.function}.py").write_text(
                OTTER_TEST.format(
                    test=test, hidden=hidden, home=str(template / "release/frozenlake")
                )
            )
    run(home, "otter", "generate", "--no-requirements")

    def lean(notebook):
        cells = without_demos(notebook)["cells"]
        cells = [
            c for c in cells if "tags" not in c["metadata"] and not c["id"].startswith("test_")
        ]
        return notebook | {"cells": cells}

    def work(path):
        run(path.parent, "otter", "run", "-a", home / "autograder.zip", path.name)
        return sum(
            t.get("score", 0)
            for t in json.loads(path.with_name("results.json").read_text())["tests"]
        )

    paths = write_class(home / "class", range(FIRST, FIRST + sample), lean, tidy=True).rglob(
        "*.ipynb"
    )
    start = time.perf_counter()
    with ThreadPoolExecutor(cores()) as pool:
        assert max(pool.map(work, list(paths))) > 70, "the tests did not run"
    return (time.perf_counter() - start) / sample * CLASS


def cpu():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def ours(folder, template, seeds):
    course = shutil.copytree(template, Path(tempfile.mkdtemp(dir=folder), "course"))
    download = write_class(course.with_name("download"), seeds)
    before = cpu()
    return run(course, "qcourse", "grade", "frozenlake", download), cpu() - before, scores(course)


def main(folder):
    template = new_course(folder / "template")
    seconds, used, marks = ours(folder, template, range(FIRST, FIRST + CLASS))
    show(f"qcourse grade: {CLASS} submissions", seconds)
    singles = [ours(folder, template, [FIRST + n]) for n in range(5)]
    one, one_used = (statistics.median(single[i] for single in singles) for i in (0, 1))
    show("qcourse grade: one submission (median of 5)", one)
    show("qcourse grade: CPU for each further submission", (used - one_used) / (CLASS - 1))

    # Stock nbgrader gets tidy notebooks only, because it stops at the others.
    tidy = functools.partial(write_class, tidy=True)
    lean = functools.partial(tidy, prepare=without_demos)
    tuned, theirs = stock_class(
        "stock at its best", template, "frozenlake", 12 * cores(), lean, cores()
    )
    assert theirs == {student: marks[student] for student in theirs}, "the marks differ"
    alone = [stock(template, "frozenlake", [FIRST + n], lean, 1)[0] for n in range(5)]
    show("stock at its best: one submission (median of 5)", statistics.median(alone))
    plain, _ = stock_class("stock", template, "frozenlake", 10, tidy, 1)

    peer = otter(folder, template, 6 * cores())
    show(f"otter-grader: {CLASS}, estimated from {6 * cores()}", peer)

    show("ratio to otter-grader", peer / seconds, "x")
    show("ratio to stock", plain / seconds, "x")
    show("ratio to stock at its best", tuned / seconds, "x")
    show("ratio on one submission", statistics.median(alone) / one, "x")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
