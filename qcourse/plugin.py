"""Make `nbgrader` and Formgrader's buttons take the same path as `qcourse`."""

import fnmatch
import functools
import os
import sysconfig
from collections.abc import Callable
from typing import Any

from nbgrader.converters import Autograde, GenerateAssignment, GenerateFeedback, NbGraderException
from nbgrader.preprocessors import SaveCells
from traitlets.config import Config

from qcourse import pipeline
from qcourse.build.inline import InlineKit
from qcourse.build.master import is_ours, load_master
from qcourse.course import Course
from qcourse.errors import CourseError
from qcourse.records.cells import UpdateCells
from qcourse.reports.summary import summary


def plug_in(config: Config) -> None:
    """Call this from nbgrader_config.py."""
    config.QCourse.plugged_in = True
    # nbgrader runs `alembic` to make a gradebook, which fails unless the venv is activated.
    if (scripts := sysconfig.get_path("scripts")) not in os.get_exec_path():
        os.environ["PATH"] = os.pathsep.join([scripts, *os.get_exec_path()])
    config.ExportApp.plugin_class = "qcourse.reports.export.QuotedCsv"
    stock = GenerateAssignment.class_traits()["preprocessors"].default()
    steps = [InlineKit, *(UpdateCells if step is SaveCells else step for step in stock)]
    config.GenerateAssignment.preprocessors = [f"{s.__module__}.{s.__name__}" for s in steps]
    # nbgrader's hooks come too late: before any of them runs, it has already passed over a
    # renamed or zipped notebook, or given it 0. So these two converters get another `start`.
    for converter in Autograde, GenerateFeedback:
        if "start" not in vars(converter):
            converter.start = _taking_over(converter.start)
    config.GenerateAssignment.exporter_class = "qcourse.build.inline.ReleaseExporter"


def _taking_over(stock: Callable[[Any], None]) -> Callable[[Any], None]:
    @functools.wraps(stock)
    def start(converter: Any) -> None:
        if not converter.config.get("QCourse", {}).get("plugged_in"):
            return stock(converter)
        try:
            course = Course(converter.coursedir, converter.config)
            asked = fnmatch.filter(course.assignments(), converter.coursedir.assignment_id)
            if not (ours := [name for name in asked if is_ours(course, name)]):
                converter.log.warning(
                    "Not a qcourse assignment: stock nbgrader takes it, unconfined."
                )
                return stock(converter)
            with course.lock():
                for name in ours:
                    _run(converter, course, name)
        except CourseError as error:
            converter.log.error("%s", error)
            raise NbGraderException(str(error)) from None

    return start


def _run(converter: Any, course: Course, name: str) -> None:
    master, graded = load_master(course, name), None
    students: list[str] = []
    if isinstance(converter, Autograde):
        everyone, asked = course.students("submitted", name), course.directory.student_id
        students = [asked] if asked in everyone else fnmatch.filter(everyone, asked)
        students = [s for s in students if s not in course.directory.student_id_exclude.split(",")]
        if not students:
            raise CourseError(f"No submission of {name} matches the student {asked!r}.")
        graded = pipeline.autograde(course, master, students, converter.force)
    standings = pipeline.report(course, master)
    for line in summary(course, master, standings, graded):
        converter.log.info("%s", line)
    pipeline.raise_on_faults(s for s in standings if s.record.student in students)
