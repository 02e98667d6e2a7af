"""The steps that every way in shares. Each can be repeated after an interruption."""

import contextlib
from collections.abc import Callable, Collection, Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from nbgrader.converters import Autograde, GenerateFeedback
from tqdm import tqdm

from qcourse.build import release
from qcourse.build.generate import record_cells
from qcourse.build.master import load_master
from qcourse.build.sources import is_ours
from qcourse.course import Course, write_whole
from qcourse.errors import CourseError
from qcourse.grading.model import GRADER_ERROR, Master
from qcourse.grading.workers import grade_all
from qcourse.records.decisions import AllDecisions
from qcourse.records.gradebook import Book, opened, points_in
from qcourse.records.ordinary import has_stock_marks, ordinary_cards
from qcourse.records.people import Person
from qcourse.records.placing import place_work
from qcourse.records.scorecard import (
    NOT_GRADED_YET,
    TESTS_CHANGED,
    Scorecard,
    current_result,
)
from qcourse.records.store import Store, copy_stamps, store_of
from qcourse.records.times import for_gradebook, in_zone
from qcourse.records.whole_class import scorecards, unscored_class
from qcourse.reports.beside_grading import (
    grade_and_keep,
    grade_and_render,
    job_of,
    keep,
    write_page,
)
from qcourse.reports.class_files import write_class_files
from qcourse.reports.feedback import is_current, write_feedback
from qcourse.reports.hand_back import remove_if_stale
from qcourse.reports.upload import remove_stale_sheets

Decide = Callable[[AllDecisions, list[Scorecard]], contextlib.AbstractContextManager[None]]
FEWEST_PAGES_FOR_A_POOL = 300


def submissions(course: Course, master: Master) -> list[Store]:
    """Everyone who handed in this assignment, with their attempts put in order."""
    stores = [store_of(course, master.name, student) for student in course.students()]
    for store in stores:
        with contextlib.suppress(PermissionError):  # which its scorecard reports
            store.attempts.settle()
    return [store for store in stores if store.attempts.folder.is_dir()]


def _record_points(course: Course, master: Master) -> None:
    with opened(course) as gradebook:
        is_known = points_in(gradebook, master) == master.points
    if not is_known:
        record_cells(course, master)


def record(course: Course, master: Master, decide: Decide | None = None) -> list[Scorecard]:
    """Brings the gradebook up to date with the stored results, in one transaction.

    `decide` may change the decisions first. It is a context, so it can still refuse the outcome.
    """
    _record_points(course, master)
    with opened(course) as gradebook:
        decided, cards = AllDecisions(course, gradebook), list[Scorecard]()
        with decide(decided, cards) if decide else contextlib.nullcontext():
            book, cards[:] = scorecards(course, master, gradebook, decided)
        remove_stale_sheets(course, master, cards)
        decided.write()
        book.write(cards)
    write_whole(course.unplaced(master.name), "\n".join(decided.unplaced).encode())
    for card in (card for card in cards if not card.is_absent):
        store_of(course, master.name, card.student).resubmitted.unlink(missing_ok=True)
    return cards


def due_date(course: Course, master: Master, new: datetime | None = None) -> datetime | None:
    """The class's due date, which is set first if a `new` one is given."""
    _record_points(course, master)
    with opened(course) as gradebook:
        assignment = gradebook.find_assignment(master.name)
        due = assignment.duedate = for_gradebook(new) or assignment.duedate
        gradebook.db.commit()
    return due and in_zone(due.replace(tzinfo=UTC), course.zone)


def build(course: Course, master: Master) -> list[str]:
    said = release.build(course, master)
    if course.students(master.name, "autograded"):  # Formgrader shows any new points from now on
        record(course, master)
    return said


def _grade_each(course: Course, master: Master, due: list[Store], scheduler: str | None) -> None:
    _record_points(course, master)
    with opened(course) as gradebook:
        book, decided = Book(gradebook, master), AllDecisions(course, gradebook)
        cards = {card.student: card for card in unscored_class(course, book, decided)}

    jobs: Iterable[tuple[Store, Any]] = ((store, (store, cards[store.student])) for store in due)
    if scheduler:
        jobs = ((store, job) for store, whose in jobs if (job := job_of(*whose)))
    done = grade_all(
        master, jobs, len(due), scheduler, grade_and_render if scheduler else grade_and_keep
    )
    bar = tqdm(done, "Grading", len(due), leave=False, unit=" submissions", disable=None)
    for store, graded in bar:
        if graded:  # it comes from a cluster, or its worker failed
            keep(master, store, *graded)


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
        roster = set() if converter.create_student else {s.id for s in gradebook.students}
        is_old = points_in(gradebook, master) and Book(gradebook, master).lacks_history()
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
    with _hooks(converter, master, {s.student: s.attempts.folder for s in due}):
        if due:
            _grade_each(course, master, due, scheduler)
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
    decide: Decide | None = None,
) -> list[Scorecard]:
    """Brings the gradebook, the reports and the feedback, perhaps `only` of some, up to date."""
    converter = converter or GenerateFeedback(course.directory, config=course.config)
    cards = record(course, master, decide)
    asked = [card.student for card in _with_work(cards, only)]
    with _hooks(converter, master, {s: course.folder("autograded", s, master.name) for s in asked}):
        return _write(course, master, cards, only)


def refresh_term(
    course: Course, with_reports: bool = True
) -> tuple[dict[str, Master], dict[str, list[Scorecard]], list[Person]]:
    """Our assignments, the cards of all in the order of their due dates, and the list of people."""
    names = course.assignments()
    masters = {name: load_master(course, name) for name in names if is_ours(course, name)}
    masters = {name: one for name, one in masters.items() if not has_stock_marks(course, one)}
    cards: dict[str, list[Scorecard]] = {name: [] for name in names}
    for name, master in masters.items():
        if submissions(course, master) or course.students(name, "autograded"):
            cards[name] = (report if with_reports else record)(course, master)
    with opened(course) as gradebook:
        people = AllDecisions(course, gradebook).people
        for assignment in gradebook.assignments:
            if assignment.name in cards.keys() - masters.keys():
                cards[assignment.name] = ordinary_cards(assignment)
                place_work(assignment.name, people, cards[assignment.name])
        due = {one.name: one.duedate for one in gradebook.assignments}
    in_order = sorted(names, key=lambda name: due.get(name) or datetime.max)
    return masters, {name: cards[name] for name in in_order}, people


def _with_work(cards: list[Scorecard], only: Collection[str] | None) -> list[Scorecard]:
    return [c for c in cards if not c.is_absent and (only is None or c.student in only)]


def _write_many(master: Master, stores: dict[Scorecard, Store]) -> None:
    """After marking, most pages change. A few tell if that is so, and all cores then write them."""
    graded = [(card, store) for card, store in stores.items() if card.score is not None]

    def changed(some: list[tuple[Scorecard, Store]]) -> list[tuple[Scorecard, Store]]:
        return [(card, store) for card, store in some if not is_current(master, card, store)]

    if 20 * len(changed(graded[::20])) >= FEWEST_PAGES_FOR_A_POOL:
        jobs = [(None, (store, card)) for card, store in changed(graded)]
        list(grade_all(master, jobs, len(jobs), None, write_page))


def _write(
    course: Course, master: Master, cards: list[Scorecard], only: Collection[str] | None = None
) -> list[Scorecard]:
    stores = {c: store_of(course, master.name, c.student) for c in _with_work(cards, only)}
    _write_many(master, stores)
    for card, store in stores.items():
        write_feedback(master, card, store)
    remove_if_stale(course, master, [store.feedback for store in stores.values()])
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
