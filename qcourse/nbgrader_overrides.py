"""What qcourse puts in place of some methods of nbgrader's commands and of Formgrader.

nbgrader's hooks come too late. Before any of them runs, it has passed over a zipped notebook, given
a renamed one 0, or deleted the release.
"""

import contextlib
import fnmatch
import glob
from collections.abc import Callable
from datetime import UTC
from functools import cache, partial, partialmethod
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
from qcourse.records.scorecard import OUT_OF_DATE, Scorecard
from qcourse.records.times import for_gradebook, read_time
from qcourse.records.whole_class import score_class
from qcourse.reports.summary import summary

Stock = Callable[..., Any]  # one of nbgrader's own methods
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


def _convert(converter: Any, stock: Stock, ours: Step, course: Course, name: str) -> None:
    if is_ours(course, name):
        with course.lock():
            return ours(converter, course, load_master(course, name))
    if isinstance(converter, Autograde):
        converter.log.warning("%s is no qcourse assignment: nbgrader runs it unconfined.", name)
    with temp_attrs(converter.coursedir, assignment_id=name):
        return stock(converter)


def _start_converter(converter: Any, stock: Stock, *, ours: Step, reads: str | None) -> None:
    """`reads` is the step in which an assignment must have work, to be matched by a pattern."""
    if not _is_plugged_in(converter):
        return stock(converter)
    course, failures = Course(converter.coursedir, converter.config), []
    names = [pattern := converter.coursedir.assignment_id]
    if glob.has_magic(pattern):
        matching = fnmatch.filter(course.assignments(), pattern)
        names = [n for n in matching if not reads or _asked_for(course, course.students(n, reads))]
    for name in names:
        try:
            _convert(converter, stock, ours, course, name)
        except (CourseError, NbGraderException) as error:
            failures.append(str(error))
    if failures or not names:
        cause = "\n".join(failures) or f"No assignment that matches {pattern!r} has anything to do."
        converter.log.error("%s", cause)
        raise NbGraderException(cause)


def _release_feedback(exchange: Any, stock: Stock) -> None:
    """Feedback is refreshed first, and that on work or tests which have changed is held back."""
    course, name = Course(exchange.coursedir, exchange.config), exchange.coursedir.assignment_id
    try:
        if not (_is_plugged_in(exchange) and is_ours(course, name)):
            return stock(exchange)
        with course.lock():
            book = pipeline.report(pipeline.record(course, load_master(course, name)))
    except CourseError as error:
        exchange.fail(str(error))
    held = _asked_for(course, [card.student for card in book.cards if card.state == OUT_OF_DATE])
    if held and held == _asked_for(course, [card.student for card in book.handed_in]):
        exchange.fail(
            f"Nothing was released, since the marks of {', '.join(held)} are out of date. "
            "Autograde first."
        )
    if held:
        exchange.log.warning("Held back until it is autograded again: %s", ", ".join(held))
    excluded = ",".join(filter(None, [course.directory.student_id_exclude, *held]))
    with temp_attrs(exchange.coursedir, student_id_exclude=excluded):
        stock(exchange)


def _cards(api: Any, name: str) -> list[Scorecard] | None:
    """For Formgrader's lists. None for an assignment that is left to stock nbgrader."""
    course = Course(api.coursedir, api.config)
    with contextlib.suppress(CourseError), opened(course) as gradebook:  # Autograde explains it
        if not (_is_plugged_in(api) and is_ours(course, name)):
            return None
        if points_in(gradebook, master := load_master(course, name)) is not None:
            return score_class(Book(course, master, gradebook))
    return []


def _graded_students(api: Any, stock: Stock, assignment_id: str) -> set[str]:
    """Formgrader calls work graded if its time is the gradebook's. We ask the scorecards."""
    if (cards := _cards(api, assignment_id)) is None:
        return stock(api, assignment_id)
    return {
        card.student
        for card in cards
        # A run may have been interrupted before the gradebook got these marks.
        if card.status == GRADED
        and card.entry.automatic == {name: mark.automatic for name, mark in card.cells.items()}
    }


def _rows_with_scores(api: Any, stock: Stock, assignment_id: str, *more: str, **named: str) -> Any:
    """Formgrader's sums have hand marks that no longer count, and lack late penalties.

    The row of one notebook among several is worth less than the card, and stays as it is.
    """
    cards = {c.student: c for c in _cards(api, assignment_id) or () if c.score is not None}
    return [
        row | {"score": card.score}
        if (card := cards.get(row["student"])) and row["max_score"] >= card.max_score
        else row
        for row in stock(api, assignment_id, *more, **named)
    ]


def _set_assignment(gradebook: Any, stock: Stock, name: str, **fields: Any) -> Any:
    """nbgrader reads a typed due date as UTC, even with `-0400` or `EDT` after it."""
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


@cache
def install() -> None:
    """Each of our functions is called in place of a method, and is given nbgrader's own."""
    overrides: list[tuple[type, str, Callable[..., Any]]] = [
        (GenerateAssignment, "start", partial(_start_converter, ours=_generate, reads=None)),
        (Autograde, "start", partial(_start_converter, ours=_autograde, reads="submitted")),
        (GenerateFeedback, "start", partial(_start_converter, ours=_feedback, reads="autograded")),
        (ExchangeReleaseFeedback, "start", _release_feedback),
        (Gradebook, "update_or_create_assignment", _set_assignment),
        (NbGraderAPI, "get_autograded_students", _graded_students),
        (NbGraderAPI, "get_submissions", _rows_with_scores),
        (NbGraderAPI, "get_notebook_submissions", _rows_with_scores),
    ]
    for owner, method, ours in overrides:
        setattr(owner, method, partialmethod(ours, getattr(owner, method)))
