"""Our own `start` for nbgrader's commands, which Formgrader's buttons call too.

nbgrader's hooks come too late. Before any of them runs, it has passed over a zipped notebook, given
a renamed one 0, or deleted the release.
"""

import fnmatch
import functools
import glob
from collections.abc import Callable
from datetime import UTC
from pathlib import Path
from typing import Any

from nbgrader.api import Gradebook, InvalidEntry
from nbgrader.apps.api import NbGraderAPI
from nbgrader.apps.baseapp import NbGrader
from nbgrader.converters import Autograde, GenerateAssignment, GenerateFeedback, NbGraderException
from nbgrader.exchange.default import ExchangeReleaseFeedback
from nbgrader.utils import temp_attrs
from traitlets.config import Application

from qcourse import pipeline
from qcourse.build.master import load_master
from qcourse.build.sources import is_ours
from qcourse.course import Course
from qcourse.errors import CourseError
from qcourse.grading.model import GRADED, Master
from qcourse.records.database import opened
from qcourse.records.gradebook import Book, points_in
from qcourse.records.scorecard import OUT_OF_DATE
from qcourse.records.times import for_gradebook, read_time
from qcourse.records.whole_class import score_class
from qcourse.reports.summary import summary

Step = Callable[[Any, Course, Master], None]


def _is_plugged_in(app: Any) -> bool:
    return bool(app.config.get("QCourse", {}).get("plugged_in"))


def _asked_for(course: Course, students: list[str]) -> list[str]:
    pattern = course.directory.student_id
    return [pattern] if pattern in students else fnmatch.filter(students, pattern)


def _generate(converter: Any, course: Course, master: Master) -> None:
    if course.folder("release", ".", master.name).exists() and not converter.force:
        converter.log.info("Skipping %s, which is released. --force makes it again.", master.name)
    else:
        converter.log.info("%s", "\n".join(pipeline.build(course, master)))


def _autograde(converter: Any, course: Course, master: Master) -> None:
    everyone = {store.student: store for store in pipeline.submissions(course, master)}
    if not (students := _asked_for(course, list(everyone))):
        raise CourseError(
            f"No submission of {master.name} matches {course.directory.student_id!r}."
        )
    stores = [everyone[student] for student in students]
    book, fresh = pipeline.grade(course, master, stores, converter.force, converter=converter)
    converter.log.info("%s", "\n".join(summary(book, fresh)))
    asked = [card for card in book.cards if card.student in students]
    pipeline.raise_on_faults(asked)
    if students == [course.directory.student_id] and asked and asked[0].status != GRADED:
        raise CourseError(f"The work of {asked[0].who} was not graded. {' '.join(asked[0].notes)}")


def _feedback(converter: Any, course: Course, master: Master) -> None:
    if not (students := _asked_for(course, course.students(master.name, "autograded"))):
        raise CourseError(f"No graded {master.name} matches {course.directory.student_id!r}.")
    only = None if course.directory.student_id == "*" else students
    book = pipeline.report(pipeline.record(course, master), only, converter)
    converter.log.info("%s", "\n".join(summary(book)))


def _converting(stock: Callable[[Any], None], ours: Step) -> Callable[[Any], None]:
    def convert(converter: Any, course: Course, name: str) -> None:
        if is_ours(course, name):
            with course.lock():
                return ours(converter, course, load_master(course, name))
        if isinstance(converter, Autograde):
            converter.log.warning("%s is no qcourse assignment: nbgrader runs it unconfined.", name)
        with temp_attrs(converter.coursedir, assignment_id=name):
            return stock(converter)

    @functools.wraps(stock)
    def start(converter: Any) -> None:
        if not _is_plugged_in(converter):
            return stock(converter)
        course, failures = Course(converter.coursedir, converter.config), []
        names = [pattern := converter.coursedir.assignment_id]
        if glob.has_magic(pattern):
            names = fnmatch.filter(course.assignments(), pattern)
            if not isinstance(converter, GenerateAssignment):
                step = "submitted" if isinstance(converter, Autograde) else "autograded"
                names = [name for name in names if _asked_for(course, course.students(name, step))]
        if not names:
            converter.log.error("No assignment that matches %r has anything to do.", pattern)
            raise NbGraderException(pattern)
        for name in names:
            try:
                convert(converter, course, name)
            except (CourseError, NbGraderException) as error:
                if isinstance(error, CourseError):
                    converter.log.error("%s", error)
                failures.append(str(error))
        if failures:
            raise NbGraderException(" ".join(failures))

    return start


def _releasing(stock: Callable[[Any], None]) -> Callable[[Any], None]:
    """Feedback is refreshed first, and that on work or tests which have changed is held back."""

    @functools.wraps(stock)
    def start(exchange: Any) -> None:
        course, name = Course(exchange.coursedir, exchange.config), exchange.coursedir.assignment_id
        held = []
        try:
            if _is_plugged_in(exchange) and is_ours(course, name):
                with course.lock():
                    cards = pipeline.report(
                        pipeline.record(course, load_master(course, name))
                    ).cards
                held = _asked_for(course, [c.student for c in cards if c.state == OUT_OF_DATE])
        except CourseError as error:
            exchange.fail(str(error))
        if held == [course.directory.student_id]:
            exchange.fail(f"The marks of {held[0]} are out of date. Autograde first.")
        if held:
            exchange.log.warning("Held back until it is autograded again: %s", ", ".join(held))
        excluded = ",".join(filter(None, [course.directory.student_id_exclude, *held]))
        with temp_attrs(exchange.coursedir, student_id_exclude=excluded):
            stock(exchange)

    return start


def _listing(stock: Callable[[Any, str], set[str]]) -> Callable[[Any, str], set[str]]:
    """Formgrader calls work graded if its time is the gradebook's. We ask the scorecards."""

    @functools.wraps(stock)
    def get_autograded_students(api: Any, assignment_id: str) -> set[str]:
        course = Course(api.coursedir, api.config)
        try:
            if not (_is_plugged_in(api) and is_ours(course, assignment_id)):
                return stock(api, assignment_id)
            master = load_master(course, assignment_id)
        except CourseError:  # which the Autograde button explains
            return set()
        with opened(course) as gradebook:
            if points_in(gradebook, master) is None:
                return set()
            cards = score_class(Book(course, master, gradebook))
        return {card.student for card in cards if card.status == GRADED and card.is_recorded}

    return get_autograded_students


def _dating(stock: Callable[..., Any]) -> Callable[..., Any]:
    """nbgrader reads a typed due date as UTC, even with `-0400` or `EDT` after it."""

    @functools.wraps(stock)
    def set_assignment(gradebook: Any, name: str, **fields: Any) -> Any:
        if isinstance(text := fields.get("duedate"), str) and text.strip():
            # Formgrader may run outside the course, but its form has a field for the zone.
            zone = Course.here().zone if Path("nbgrader_config.py").exists() else UTC
            try:
                fields["duedate"] = for_gradebook(read_time(text, zone))
            except CourseError as error:
                # A command ends with this one line. Formgrader's server must go on.
                is_command = isinstance(Application._instance, NbGrader)
                raise (SystemExit if is_command else InvalidEntry)(f"Error: {error}") from None
        return stock(gradebook, name, **fields)

    return set_assignment


@functools.cache
def install() -> None:
    steps = {GenerateAssignment: _generate, Autograde: _autograde, GenerateFeedback: _feedback}
    for converter, step in steps.items():
        converter.start = _converting(converter.start, step)
    ExchangeReleaseFeedback.start = _releasing(ExchangeReleaseFeedback.start)
    Gradebook.update_or_create_assignment = _dating(Gradebook.update_or_create_assignment)
    NbGraderAPI.get_autograded_students = _listing(NbGraderAPI.get_autograded_students)
