import contextlib
import csv
import dataclasses
import functools
import os
import signal
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings
from nbgrader import api
from nbgrader.apps.api import NbGraderAPI

from qcourse.build.master import load_master
from qcourse.cli import main
from qcourse.course import Course
from qcourse.grading import workers
from qcourse.grading.grade import grade
from qcourse.sandbox import launch
from tests import notebooks

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
api.get_alembic_version = functools.cache(api.get_alembic_version)  # which starts a program
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts without it
BIN = Path(sys.executable).parent
os.environ["PATH"] += f"{os.pathsep}{BIN}"  # stock nbgrader runs `alembic`
# As `qcourse` does: jsonschema would spend two seconds of each start on a grammar of IRIs.
QUICK_START = "import sys; sys.modules['rfc3987_syntax'] = None"
NBGRADER = [
    sys.executable,
    "-c",
    f"{QUICK_START}; from nbgrader.apps.nbgraderapp import main; main()",
]


class Instructor:
    """Works in a new course folder, through the real commands."""

    def __init__(self, root):
        self.root, self.inbox = root / "course", root / "inbox"
        subprocess.run([BIN / "qcourse", "init", self.root], check=True, capture_output=True)

    def start(self, program, *arguments):
        return subprocess.Popen(
            [*(NBGRADER if program == "nbgrader" else [BIN / program]), *map(str, arguments)],
            cwd=self.root,
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
            env=os.environ | {"HUB_API_TOKEN": "canary-token"},
        )

    def run(self, program, *arguments, fails=False):
        process = self.start(program, *arguments)
        output = process.communicate(timeout=300)[0]
        assert bool(process.returncode) == fails, output
        assert "Traceback" not in output, output
        return output

    def configure(self, *lines):
        with (self.root / "nbgrader_config.py").open("a") as config:
            config.write("\n".join(["", *lines, ""]))

    def receive(self, files, folder=None):
        for name, content in files.items():
            path = (folder or self.inbox) / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else notebooks.saved(content))
        return folder or self.inbox

    def grade(self, files, name="frozenlake"):
        return self.run("qcourse", "grade", name, self.receive(files))

    def grades(self, name="frozenlake"):
        with (self.root / "reports" / name / "grades.csv").open(encoding="utf-8") as sheet:
            return {row["student"]: row for row in csv.DictReader(sheet)}

    def feedback(self, student, name="frozenlake"):
        return (self.root / "feedback" / student / name / f"{name}.html").read_text("utf-8")

    def gradebook(self):
        from nbgrader.api import Gradebook

        return Gradebook(f"sqlite:///{self.root}/gradebook.db", "qcourse")

    def mark_by_hand(self, student, cell, score, comment=None, name="frozenlake"):
        """Does to the gradebook what Formgrader does."""
        with self.gradebook() as book:
            mark = book.find_grade(cell, name, name, student)
            mark.manual_score, mark.needs_manual_grade = score, False
            if comment:
                book.find_comment(cell, name, name, student).manual_comment = comment
            book.db.commit()


class QuickInstructor(Instructor):
    """Runs `qcourse` in this process, and presses Formgrader's buttons through its API."""

    def run(self, program, *arguments, fails=False):
        if program != "qcourse":
            return super().run(program, *arguments, fails=fails)
        no_head_start = mock.patch.object(launch, "head_start", lambda _: contextlib.nullcontext())
        with contextlib.chdir(self.root), no_head_start:
            done = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert bool(done.exit_code) == fails, done.output
        return done.output

    def formgrader(self, method, *arguments):
        with contextlib.chdir(self.root):
            course = Course.here()
            course.config.Exchange.root = str(self.root.with_name("exchange"))
            return getattr(NbGraderAPI(course.directory, config=course.config), method)(*arguments)

    def download(self, files, *options, name="qtable", fails=False):
        """Grades these files as a zip of their own."""
        self.inbox.mkdir(exist_ok=True)
        path = self.inbox / f"download{len(list(self.inbox.iterdir()))}.zip"
        data = {n: c if isinstance(c, bytes) else notebooks.saved(c) for n, c in files.items()}
        path.write_bytes(notebooks.zipped(data))
        return self.run("qcourse", "grade", name, path, *options, fails=fails)

    def scores(self, name="qtable"):
        return {student: row["score"] for student, row in self.grades(name).items()}

    def filled(self, text, *options, name="qtable"):
        """What was printed, and the filled sheet's rows."""
        (path := self.root.with_name("Grades.csv")).write_text(text, "utf-8")
        output = self.run("qcourse", "report", name, "--sheet", path, *options)
        with (self.root / f"reports/{name}/Grades-filled.csv").open(encoding="utf-8") as sheet:
            return output, list(csv.reader(sheet))

    def edit_source(self, change, name="qtable"):
        path = self.root / f"source/{name}/{name}.ipynb"
        change(notebook := notebooks.read(path))
        path.write_bytes(notebooks.saved(notebook))


@pytest.fixture
def desk(tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "FEWEST_FOR_A_POOL", 99)
    monkeypatch.setattr(workers, "forget_sandboxes", lambda: None)
    monkeypatch.setattr(Course, "policy", property(_one_for_all))
    return QuickInstructor(tmp_path)


def _one_for_all(course, real=Course.policy.fget):
    """Courses then share their warm processes."""
    return dataclasses.replace(real(course), secrets=())


@pytest.fixture
def instructor(tmp_path):
    return Instructor(tmp_path)


@pytest.fixture(scope="session")
def masters():
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(notebooks.ROOT)
        course = Course.here()
    return {name: load_master(course, name) for name in notebooks.ASSIGNMENTS}


@pytest.fixture(scope="session")
def strict(masters):
    """frozenlake under tighter limits, so that runaway code costs the tests little time."""
    limits = {"call_seconds": 1, "total_seconds": 3, "idle_seconds": 1, "memory_mb": 200}
    master = masters["frozenlake"]
    return dataclasses.replace(master, policy=dataclasses.replace(master.policy, **limits))


def result_of(master, work):
    """`work` is a notebook, or files by name."""
    return grade(master, {"work.ipynb": notebooks.saved(work)} if "cells" in work else work)[0]


def losses(master, work):
    """The diagnosis for each function that lost marks."""
    result = result_of(master, work)
    assert result.status == "graded", result.notes
    auto_marks = ((test, result.auto_marks[test.id]) for test in master.tests)
    return {t.function: v.diagnosis for t, v in auto_marks if v.points not in (None, t.points)}
