"""The steps that every way in shares. Each can be repeated after an interruption."""

import contextlib
from collections.abc import Collection, Iterable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

from nbgrader.converters import Autograde, GenerateFeedback
from tqdm import tqdm

from qcourse.build import release
from qcourse.build.generate import record_cells
from qcourse.build.master import load_master
from qcourse.build.sources import is_ours, read_filled_in
from qcourse.course import Course
from qcourse.errors import CourseError
from qcourse.grading.model import GRADER_ERROR, Master
from qcourse.grading.workers import grade_all
from qcourse.records.database import opened
from qcourse.records.gradebook import Book, points_in, read_roster
from qcourse.records.people import Person
from qcourse.records.placing import place_work
from qcourse.records.scorecard import (
    NOT_GRADED_YET,
    OUT_OF_DATE,
    TESTS_CHANGED,
    Scorecard,
    current_result,
)
from qcourse.records.store import Store, copy_stamps, store_of
from qcourse.records.whole_class import has_stock_marks, ordinary_cards, score_class
from qcourse.records.worker_jobs import files_of, grade_and_save, grade_files
from qcourse.reports.class_files import write_class_files
from qcourse.reports.feedback import stamp_of, write_feedback
from qcourse.reports.outgoing import remove_stale
from qcourse.reports.similar import write_similar


def submissions(course: Course, master: Master) -> list[Store]:
    """Everyone who handed in this assignment, with their attempts put in order."""
    stores = [store_of(course, master.name, student) for student in course.students()]
    for store in stores:
        with contextlib.suppress(PermissionError):  # which its scorecard reports
            store.attempts.settle()
    return [store for store in stores if store.attempts.folder.is_dir()]


@contextlib.contextmanager
def recording(course: Course, master: Master) -> Iterator[Book]:
    """Stores what is changed in the book, and every mark that follows, in one transaction.

    The class is scored at the end. A caller that must see the outcome before it is stored calls
    `score_class` itself, after its changes, and may then refuse all of them by raising.
    """
    with opened(course) as gradebook:
        is_known = points_in(gradebook, master) == master.points
    if not is_known:
        record_cells(course, master)
    with opened(course) as gradebook:
        yield (book := Book(course, master, gradebook))
        for card in book.cards or score_class(book):
            card.stamp = stamp_of(master, card)
        remove_stale(course.reports(master.name), book.cards)
        book.write()


def record(course: Course, master: Master) -> Book:
    """Brings the gradebook up to date with the stored results."""
    with recording(course, master) as book:
        return book


def write_reports(book: Book, only: Collection[str] | None = None) -> Book:
    """Writes the class's files, and the feedback of all or `only` of some. Returns the book."""
    asked = (card for card in book.handed_in if only is None or card.student in only)
    write_feedback(book.master, [(book.store(card.student), card) for card in asked])
    write_class_files(book)
    return book


def report(book: Book, only: Collection[str] | None = None, converter: Any = None) -> Book:
    """The same, between the hooks of nbgrader's generate_feedback."""
    converter = converter or GenerateFeedback(book.course.directory, config=book.course.config)
    asked = (c.student for c in book.handed_in) if only is None else only
    with _hooks(converter, book.master, {name: book.store(name).autograded for name in asked}):
        return write_reports(book, only)


def build(course: Course, master: Master) -> list[str]:
    said = release.build(course, master)
    if course.students(master.name, "autograded"):  # Formgrader shows any new points from now on
        record(course, master)
    return said


def _grade_each(master: Master, stores: list[Store], scheduler: str | None) -> None:
    jobs: Iterable[tuple[Store, Any]] = ((store, store) for store in stores)
    if scheduler:
        jobs = ((store, files) for store in stores if (files := files_of(store)) is not None)
    work = grade_files if scheduler else grade_and_save
    done = grade_all(master, jobs, len(stores), scheduler, work)
    for store, graded in tqdm(
        done, "Grading", len(stores), False, unit=" submissions", disable=None
    ):
        if graded:  # it comes from a cluster, or its worker failed
            store.save(master, *graded)


def grade(
    course: Course,
    master: Master,
    stores: list[Store],
    force: bool = False,
    scheduler: str | None = None,
    converter: Any = None,
) -> tuple[Book, int]:
    """Grades the work that changed, or whose tests did, and reports. Also returns how many."""
    converter, strangers = converter or Autograde(course.directory, config=course.config), set()
    if not converter.create_student:
        with opened(course) as gradebook:
            strangers = {store.student for store in stores} - {s.id for s in gradebook.students}
    stores = [store for store in stores if store.student not in strangers]
    again = NOT_GRADED_YET, TESTS_CHANGED, GRADER_ERROR
    to_grade = [s for s in stores if force or current_result(master, s).status in again]
    for store in set(stores).difference(to_grade):  # the same work may have been handed in again
        copy_stamps(store.attempts.folder, store.autograded)
    with _hooks(converter, master, {s.student: s.attempts.folder for s in to_grade}):
        if to_grade:
            _grade_each(master, to_grade, scheduler)
        book = record(course, master)
        try:
            write_similar(
                book, [read_filled_in(course, master.name, n.title) for n in master.notebooks]
            )
        finally:  # a folder that cannot be read must not hold up the marks
            write_reports(book)
    if strangers:
        raise CourseError(
            "Autograde.create_student is off, and the gradebook lacks "
            f"{', '.join(sorted(strangers))}. The others were graded."
        )
    return book, len(to_grade)


def refresh_term(
    course: Course, with_reports: bool = True
) -> tuple[dict[str, Master], dict[str, list[Scorecard]], list[Person]]:
    """Our assignments, the cards of all in the order of their due dates, and the list of people."""
    cards: dict[str, list[Scorecard]] = {name: [] for name in course.assignments()}
    ours = (load_master(course, name) for name in cards if is_ours(course, name))
    masters = {master.name: master for master in ours if not has_stock_marks(course, master)}
    for name, master in masters.items():
        if submissions(course, master) or course.students(name, "autograded"):
            book = record(course, master)
            cards[name] = (report(book) if with_reports else book).cards
    with opened(course) as gradebook:
        people = read_roster(course, gradebook.db).people
        for assignment in gradebook.assignments:
            if assignment.name in cards.keys() - masters.keys():
                cards[assignment.name] = ordinary_cards(assignment)
                place_work(assignment.name, people, cards[assignment.name])
        due = {one.name: one.duedate for one in gradebook.assignments}
    in_order = sorted(cards, key=lambda name: due.get(name) or datetime.max)
    return masters, {name: cards[name] for name in in_order}, people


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


def refuse_if_out_of_date(book: Book) -> None:
    if stale := sum(card.state == OUT_OF_DATE for card in book.cards):
        raise CourseError(
            f"{stale} of these marks are out of date: the work, the tests or qcourse changed. Run "
            f"`qcourse grade {book.master.name}` before you mark, hand out or upload any."
        )
