"""An ordinary assignment, graded by qcourse and by stock nbgrader: python -m benchmarks.adopted"""

import random
import shutil
import tempfile
import tomllib
from pathlib import Path

from benchmarks.common import run, scores, show
from benchmarks.grading import CLASS, FIRST, stock_class
from qcourse.grading.workers import cores
from tests.notebooks import cell, graded_cell, read, saved
from tests.ordinary import answer, notebook, with_answers

NAME = "weather"
PROBLEM_SET = tomllib.loads(Path(__file__).with_name("problem_set.toml").read_text("utf-8"))


def plain_course(folder):
    """Released by stock nbgrader."""
    cells = [cell(PROBLEM_SET["given"])]
    for name, exercise in PROBLEM_SET["exercises"].items():
        hidden = f"### BEGIN HIDDEN TESTS\n{exercise['hidden']}\n### END HIDDEN TESTS"
        cells.append(cell(f"Write `{name}`, as the lecture describes it.", "markdown"))
        cells.append(answer(name, exercise["right"][0]))
        cells.append(graded_cell(f"test_{name}", f"{exercise['visible']}\n{hidden}", 2))
    (source := folder / "source" / NAME).mkdir(parents=True)
    (source / f"{NAME}.ipynb").write_bytes(saved(notebook(*cells)))
    days = (f"{n % 12 + 1},{20 - 3 * abs(n % 12 - 6) + n % 5},{n % 7}" for n in range(360))
    (source / "weather.csv").write_text("\n".join(["month,celsius,rain", *days]))
    (folder / "nbgrader_config.py").write_text("get_config().CourseDirectory.course_id = 'qcourse'")
    run(folder, "nbgrader", "generate_assignment", NAME)
    return folder


def write_class(folder, seeds, release):
    """Each answer is drawn on its own, and is wrong 1 time in 12. No two are alike."""
    for seed in seeds:
        rng, answers = random.Random(seed), {}
        for name, exercise in PROBLEM_SET["exercises"].items():
            code = rng.choice(exercise["wrong" if rng.random() < 1 / 12 else "right"])
            answers[name] = f"attempt = {rng.randrange(10**9)}\n{code}"
        (home := folder / f"student{seed:05}" / NAME).mkdir(parents=True)
        (home / f"{NAME}.ipynb").write_bytes(saved(with_answers(release, **answers)))


def main(folder):
    template = plain_course(folder / "template")
    release = read(template / "release" / NAME / f"{NAME}.ipynb")
    course = shutil.copytree(template, folder / "adopted")
    show("qcourse adopt", run(course, "qcourse", "adopt"))
    write_class(course / "submitted", range(FIRST, FIRST + CLASS), release)
    show(f"qcourse grade: {CLASS} submissions", seconds := run(course, "qcourse", "grade", NAME))

    def write(submitted, seeds):
        write_class(submitted, seeds, release)

    tuned, theirs = stock_class("stock at its best", template, NAME, 12 * cores(), write, cores())
    ours = scores(course, NAME)
    assert theirs == {student: ours[student] for student in theirs}, "the marks differ"
    show("ratio to stock at its best", tuned / seconds, "x")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
