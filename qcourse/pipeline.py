"""The steps of `qcourse grade` and `qcourse report`. Each can be repeated after an interruption."""

import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from tqdm import tqdm

from qcourse.build.release import generate
from qcourse.course import Course, write_whole
from qcourse.errors import CourseError
from qcourse.grading.model import GRADED, GRADER_ERROR, Files, Master, Result
from qcourse.grading.tries import libraries_of
from qcourse.grading.workers import grade_all
from qcourse.intake.load import PLAIN, load
from qcourse.kit.checks import missing_library
from qcourse.records import gradebook
from qcourse.records.store import Store, copy_stamps, digest
from qcourse.reports.pages import UNPLACED, write_reports
from qcourse.reports.standing import Standing


def take_in(course: Course, master: Master, path: Path) -> list[str]:
    """Copies a download into submitted/, and returns what to tell the instructor."""
    if path.resolve() == course.folder("submitted", ".", ".").resolve():
        return []
    intake = load(course, master.name, path)
    write_whole(course.reports(master.name) / UNPLACED, "\n".join(intake.unplaced).encode())
    source = path.name if intake.system == PLAIN else f"the {intake.system} download"
    lines = [f"Found {intake.students} submissions in {source}: {intake.new} new or changed."]
    return lines + [f"Not placed: {line}" for line in intake.unplaced]


def _grader(master: Master) -> str:
    """All that a mark depends on, apart from the submission."""
    lacking = {missing_library(libraries_of(function)) for function in master.functions} - {None}
    return f"{master.digest} {sorted(map(str, lacking))}"


def out_of_date(course: Course, master: Master, students: list[str], retry: bool) -> list[str]:
    """Whose work or tests changed since grading. With `retry`, also where the grader failed."""
    grader = _grader(master)

    def is_current(store: Store) -> bool:
        if not (result := store.result()):
            return False
        if result.status == GRADER_ERROR:
            return not retry
        whole = result.status != GRADED or store.notebook.exists()
        return whole and result.grader == grader and result.submission == digest(store.files())

    return [s for s in students if not is_current(Store(course, master.name, s))]


def autograde(
    course: Course,
    master: Master,
    students: list[str],
    force: bool = False,
    scheduler: str | None = None,
) -> int:
    """Grades the submissions that changed, or whose tests did. Returns how many."""
    grader = _grader(master)

    def jobs() -> Iterator[tuple[tuple[Store, str], Files]]:
        for store in stale:
            try:
                files = store.files()
            except OSError as error:
                store.save(Result(GRADER_ERROR, [f"A file cannot be read: {error}"]), None)
            else:
                yield (store, digest(files)), files

    due = students if force else out_of_date(course, master, students, retry=True)
    stale = [Store(course, master.name, student) for student in due]
    for student in set(students) - set(due):  # the same work may have been handed in again
        store = Store(course, master.name, student)
        copy_stamps(store.submitted, store.autograded)
    if stale:
        graded = grade_all(master, jobs(), len(stale), scheduler)
        bar = tqdm(graded, "Grading", len(stale), leave=False, unit=" submissions", disable=None)
        for (store, submission), (result, notebook) in bar:
            result.submission, result.grader = submission, grader
            store.save(result, notebook)
    return len(stale)


def report(course: Course, master: Master) -> list[Standing]:
    """Brings the gradebook, the feedback and the reports up to date with the stored results."""
    if not gradebook.knows(course, master):
        with tempfile.TemporaryDirectory() as scratch:
            generate(course, master.name, Path(scratch))
    students = {
        s for step in ("submitted", "autograded") for s in course.students(step, master.name)
    }
    stores = [Store(course, master.name, student) for student in sorted(students)]
    records = [_record(store) for store in stores]
    gradebook.record(course, master, records)
    for store in stores:
        store.resubmitted.unlink(missing_ok=True)
    standings = [Standing(master, record) for record in records]
    write_reports(course, master, standings, stores)
    return standings


def raise_on_faults(standings: Iterable[Standing]) -> None:
    if any(standing.status == GRADER_ERROR for standing in standings):
        raise CourseError("The grader itself failed on some submissions. Run it again.")


def _record(store: Store) -> gradebook.Record:
    result = store.result() or Result("not-graded-yet", ["Run `qcourse grade`."])
    try:
        timestamp = store.timestamp()
    except (ValueError, OverflowError):
        timestamp = None
        result.notes.append("timestamp.txt holds no readable time, so lateness is unknown.")
    return gradebook.Record(
        store.student, result, store.receipt(), timestamp, store.resubmitted.exists()
    )
