"""What a worker does for one student. On a cluster it has no course folder, and only renders."""

from qcourse.course import write_whole
from qcourse.grading.grade import grade
from qcourse.grading.model import Autograded, Files, Master
from qcourse.grading.rebuild import not_graded
from qcourse.records.attempts import digest
from qcourse.records.scorecard import Scorecard, add_up
from qcourse.records.store import Store
from qcourse.reports.feedback import render_feedback, stamp_of, write_feedback

Job = tuple[Files, Scorecard, bytes]  # the work, its unscored card, and the start of its last page


def job_of(store: Store, card: Scorecard) -> Job | None:
    try:
        return store.attempts.files(), card, store.start_of_feedback()
    except OSError:  # which its scorecard reports
        return None


def grade_and_render(
    master: Master, job: Job
) -> tuple[Autograded, list[bytes] | None, bytes | None]:
    """The result, the graded notebooks, and the page if that has changed.

    The page is only a head start. Its stamp tells the writer whether it is of the card that counts,
    which it is not if a marker was at work meanwhile. Only the course can work out a late penalty.
    """
    files, card, last = job
    result, notebooks = grade(master, files)
    result.submission, result.grader = digest(files), master.grader
    if any(card.late_by):
        return result, notebooks, None
    card.result = result
    add_up(master, card, lambda *_: 0)
    if last.startswith(stamp_of(master, card)):
        return result, notebooks, None
    return result, notebooks, render_feedback(master, card, notebooks or [])


def keep(
    master: Master,
    store: Store,
    result: Autograded,
    notebooks: list[bytes] | None,
    page: bytes | None = None,
) -> None:
    if not result.submission:  # its worker failed
        result.submission, result.grader = store.attempts.digest(), master.grader
    store.save(master, result, notebooks or [not_graded(one, result) for one in master.notebooks])
    if page:
        write_whole(store.feedback, page)


def grade_and_keep(master: Master, whose: tuple[Store, Scorecard]) -> None:
    """On this machine. No file then passes through the main process."""
    if job := job_of(*whose):
        keep(master, whose[0], *grade_and_render(master, job))


def write_page(master: Master, whose: tuple[Store, Scorecard]) -> None:
    """On this machine."""
    store, card = whose
    write_feedback(master, card, store)
