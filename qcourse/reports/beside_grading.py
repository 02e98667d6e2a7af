"""Render a student's page where their work is graded, which may share no disk with the course."""

from pathlib import Path

from qcourse.course import write_whole
from qcourse.grading.grade import grade
from qcourse.grading.model import Autograded, Files, Master
from qcourse.records.attempts import digest
from qcourse.records.scorecard import Scorecard, add_up
from qcourse.reports.feedback import render_feedback, stamp_of

Job = tuple[Files, Scorecard, bytes]  # the work, its unscored card, and the start of its last page


def grade_and_render(master: Master, job: Job) -> tuple[Autograded, bytes | None, bytes | None]:
    """The result, the graded notebook, and the page if that has changed.

    The page is only a head start. Its stamp tells the writer whether it is of the card that counts,
    which it is not if a marker was at work meanwhile. Only the course can work out a late penalty.
    """
    files, card, last = job
    result, notebook = grade(master, files)
    result.submission, result.grader = digest(files), master.grader
    if any(card.late_by):
        return result, notebook, None
    card.result = result
    add_up(master, card, lambda *_: 0)
    if last.startswith(stamp_of(master, card)):
        return result, notebook, None
    return result, notebook, render_feedback(master, card, notebook or b"")


def write_page(master: Master, job: tuple[Scorecard, Path, Path]) -> None:
    """On this machine, from the graded notebook."""
    card, notebook, page = job
    write_whole(page, render_feedback(master, card, notebook.read_bytes()))
