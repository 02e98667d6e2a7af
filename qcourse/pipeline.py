"""The steps that every way in shares. Each can be repeated after an interruption."""

import contextlib
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

from nbgrader.converters import Autograde, GenerateFeedback
from tqdm import tqdm

from qcourse.build import release
from qcourse.build.master import is_ours, load_master
from qcourse.course import Course
from qcourse.errors import CourseError
from qcourse.grading.model import GRADER_ERROR, Files, Master
from qcourse.grading.rebuild import not_graded
from qcourse.grading.workers import grade_all
from qcourse.records import term
from qcourse.records.attempts import digest
from qcourse.records.gradebook import Book, opened, points_in
from qcourse.records.ordinary import ordinary_cards
from qcourse.records.scorecard import (
    NOT_GRADED_YET,
    TESTS_CHANGED,
    Scorecard,
    current_result,
)
from qcourse.records.store import Store, copy_stamps
from qcourse.records.term import scorecards
from qcourse.reports.class_files import write_class_files
from qcourse.reports.feedback import write_feedback
from qcourse.reports.hand_back import remove_if_stale
from qcourse.reports.term_table import write_term

Decision = Callable[[term.Term], None]


def submissions(course: Course, master: Master) -> list[Store]:
    """Everyone who handed in this assignment, with their attempts put in order."""
    stores = [Store(course, master.name, student) for student in course.students()]
    for store in stores:
        with contextlib.suppress(PermissionError):  # which its scorecard reports
            store.attempts.settle()
    return [store for store in stores if store.attempts.folder.is_dir()]


def record(course: Course, master: Master, decide: Decision | None = None) -> list[Scorecard]:
    """Brings the gradebook up to date with the stored results, and with any decision."""
    with opened(course) as gradebook:
        is_known = points_in(gradebook, master.name) == master.points
    if not is_known:
        with tempfile.TemporaryDirectory() as scratch:
            release.generate(course, master.name, Path(scratch), master.set_up, record=True)
    with opened(course) as gradebook:
        terms = term.Terms(gradebook)
        if decide:
            decide(terms[master.name])
        book, cards = scorecards(course, master, gradebook, terms)
        term.write(book, terms, cards)
    for card in (card for card in cards if not card.is_absent):
        Store(course, master.name, card.student).resubmitted.unlink(missing_ok=True)
    return cards


def due_date(course: Course, master: Master) -> datetime | None:
    with opened(course) as gradebook:
        return gradebook.find_assignment(master.name).duedate


def build(course: Course, master: Master) -> list[str]:
    said = release.build(course, master)
    if course.students(master.name, "autograded"):  # Formgrader shows any new points from now on
        record(course, master)
    return said


def grade(
    course: Course,
    master: Master,
    stores: list[Store],
    force: bool = False,
    scheduler: str | None = None,
    converter: Any = None,
) -> tuple[list[Scorecard], int]:
    """Grades the work that changed, or whose tests did, and reports. Also returns how many."""
    converter = converter or Autograde(course.directory, config=course.config)
    with opened(course) as gradebook:
        roster = {student.id for student in gradebook.students}
        is_old = points_in(gradebook, master.name) and Book(gradebook, master).lacks_history()
    if is_old:  # its hand marks must be tied to the results that are about to be replaced
        record(course, master)
    strangers = [
        s.student for s in stores if s.student not in roster and not converter.create_student
    ]
    due = []
    for store in (store for store in stores if store.student not in strangers):
        if force or current_result(master, store).status in (
            NOT_GRADED_YET,
            TESTS_CHANGED,
            GRADER_ERROR,
        ):
            due.append(store)
        else:  # the same work may have been handed in again
            copy_stamps(store.attempts.folder, store.autograded)

    def jobs() -> Iterator[tuple[tuple[Store, str], Files]]:
        for store in due:
            with contextlib.suppress(OSError):  # which its scorecard reports
                files = store.attempts.files()
                yield (store, digest(files)), files

    with _hooks(converter, master, {s.student: s.attempts.folder for s in due}):
        graded = grade_all(master, jobs(), len(due), scheduler) if due else ()
        bar = tqdm(graded, "Grading", len(due), leave=False, unit=" submissions", disable=None)
        for (store, submission), (result, notebook) in bar:
            result.submission, result.grader = submission, master.grader
            store.save(result, notebook or not_graded(master, result))
        cards = _write(course, master, record(course, master))
    if strangers:
        raise CourseError(
            f"Autograde.create_student is off, and the gradebook lacks {', '.join(strangers)}. "
            "The others were graded."
        )
    return cards, len(due)


def report(
    course: Course,
    master: Master,
    only: Collection[str] | None = None,
    converter: Any = None,
    decide: Decision | None = None,
) -> list[Scorecard]:
    """Brings the gradebook, the reports and the feedback, perhaps `only` of some, up to date."""
    converter = converter or GenerateFeedback(course.directory, config=course.config)
    cards = record(course, master, decide)
    asked = [card.student for card in _with_work(cards, only)]
    with _hooks(converter, master, {s: course.folder("autograded", s, master.name) for s in asked}):
        return _write(course, master, cards, only)


def report_term(course: Course, partial: bool) -> list[str]:
    """Refreshes each assignment that has work, and writes the term's table and page."""
    names = course.assignments()
    masters = {name: load_master(course, name) for name in names if is_ours(course, name)}
    cards: dict[str, list[Scorecard]] = {name: [] for name in names}
    for name, master in masters.items():
        if submissions(course, master) or course.students(name, "autograded"):
            cards[name] = report(course, master)
    with opened(course) as gradebook:
        for assignment in gradebook.assignments:
            if assignment.name in cards.keys() - masters.keys():
                cards[assignment.name] = ordinary_cards(assignment)
        due = {one.name: one.duedate for one in gradebook.assignments}
    cards = {name: cards[name] for name in sorted(names, key=lambda n: due.get(n) or datetime.max)}
    if not any(cards.values()):
        raise CourseError("Nothing is graded yet. Run `qcourse grade ASSIGNMENT` first.")
    return write_term(course, masters, cards, partial)


def _with_work(cards: list[Scorecard], only: Collection[str] | None) -> list[Scorecard]:
    return [c for c in cards if not c.is_absent and (only is None or c.student in only)]


def _write(
    course: Course, master: Master, cards: list[Scorecard], only: Collection[str] | None = None
) -> list[Scorecard]:
    pages = []
    for card in _with_work(cards, only):
        write_feedback(master, card, store := Store(course, master.name, card.student))
        pages.append(store.feedback)
    remove_if_stale(course, master, pages)
    write_class_files(course, master, cards)
    return cards


@contextlib.contextmanager
def _hooks(converter: Any, master: Master, folders: dict[str, Path]) -> Iterator[None]:
    """nbgrader's hooks, once for each student. As there, one that fails stops nothing."""

    def call(name: str) -> None:
        for student, folder in folders.items() if (hook := getattr(converter, name)) else ():
            notebooks = sorted(map(str, folder.glob("*.ipynb")))
            try:
                hook(assignment=master.name, student=student, notebooks=notebooks)
            except Exception as error:
                converter.log.warning("%s failed for %s: %r", name, student, error)

    call("pre_convert_hook")
    yield
    call("post_convert_hook")


def raise_on_faults(cards: Iterable[Scorecard]) -> None:
    if any(card.status == GRADER_ERROR for card in cards):
        raise CourseError("The grader itself failed on some submissions. Run it again.")
