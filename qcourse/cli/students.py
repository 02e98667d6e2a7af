"""The commands for one student: an appeal, their attempts, a hold and a deduction."""

import contextlib
import math
import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from qcourse.cli.common import say, working_on
from qcourse.cli.grading import filed_as, grade_and_say
from qcourse.errors import CourseError

if TYPE_CHECKING:
    from qcourse.course import Course
    from qcourse.grading.model import Master
    from qcourse.records.roster import Decisions


def _who_handed_in(course: "Course", master: "Master", text: str) -> str:
    if not (student := filed_as(course, master, text)):
        raise CourseError(f"No student with the id or name {text!r} has handed in {master.name}.")
    return student


@click.command()
@click.argument("assignment")
@click.argument("student")
def appeal(assignment: str, student: str) -> None:
    """Grade one student again, and show every input on which their functions fail."""
    with working_on(assignment, grades_here=True) as (course, master):
        from qcourse import pipeline
        from qcourse.course import write_whole
        from qcourse.grading.appeal import failing_inputs
        from qcourse.records.store import store_of
        from qcourse.reports.appeal import account_of
        from qcourse.reports.summary import mark_of

        store = store_of(course, assignment, _who_handed_in(course, master, student))
        store.attempts.settle()
        failing = failing_inputs(master, store.attempts.files())  # grading ends the warm process
        cards = pipeline.grade(course, master, [store], force=True)[0].cards
        if not (card := next((card for card in cards if card.student == store.student), None)):
            raise CourseError(f"Other work of the same person counts in place of {student}.")
        pipeline.raise_on_faults([card])
        path = course.reports(assignment) / "appeals" / f"{card.student}.txt"
        whole = [mark_of(card), *account_of(master, card, failing, in_full=True), ""]
        write_whole(path, "\n".join(whole).encode(errors="replace"))
        say([mark_of(card), *account_of(master, card, failing, in_full=False)])
        say(["", f"The same, with no input cut short: {os.path.relpath(path)}"])


@click.command()
@click.argument("assignment")
@click.argument("student")
@click.option("--use", metavar="NUMBER", type=int, help="Make this attempt count, and grade it.")
@click.option("--time", metavar="TIME", help='When it was handed in, as "2027-03-02 09:30".')
@click.option(
    "--accept", is_flag=True, help="Let it count despite your solutions or a classmate's id."
)
def attempts(
    assignment: str, student: str, use: int | None, time: str | None, accept: bool
) -> None:
    """List a student's attempts, or decide about the one that counts."""
    from qcourse.records.gradebook import changing_roster
    from qcourse.records.store import store_of
    from qcourse.records.times import read_time

    with working_on(assignment) as (course, master):
        student = _who_handed_in(course, master, student)
        handed_in = time and read_time(time, course.zone)
        known = store_of(course, assignment, student).attempts
        known.settle()
        if use is not None:
            known.choose(use)
        if handed_in:
            known.set_time(handed_in)
        say([f"{n}. {known.described(one, course.zone)}" for n, one in enumerate(known.all, 1)])
        if use is not None or handed_in or accept:
            with changing_roster(course) as roster:
                decisions = roster.decisions_for(assignment)
                decisions.chosen += [student] * (use is not None)
                decisions.accepted |= {student: known.digest()} if accept else {}
            grade_and_say(course, master, student)


@contextlib.contextmanager
def _deciding(assignment: str, text: str) -> Iterator[tuple["Decisions", str]]:
    """Yields the decisions and the student. Afterwards, their mark and all reports follow."""
    from qcourse import pipeline
    from qcourse.reports.summary import mark_of

    with working_on(assignment) as (course, master):
        student = _who_handed_in(course, master, text)
        with pipeline.recording(course, master) as book:
            yield book.decisions, student
        cards = pipeline.write_reports(book, [student]).cards
        say([mark_of(card) for card in cards if card.student == student])


@click.command()
@click.argument("assignment")
@click.argument("student")
@click.option("--release", is_flag=True, help="Let the mark go out again.")
def hold(assignment: str, student: str, release: bool) -> None:
    """Keep a student's mark from becoming final, for instance while you look into a copy."""
    with _deciding(assignment, student) as (decisions, student):
        decisions.held = decisions.held - {student} if release else decisions.held | {student}


@click.command()
@click.argument("assignment")
@click.argument("student")
@click.argument("points", type=float)
@click.option("--reason", default="", help="Which the student sees in their feedback.")
def deduct(assignment: str, student: str, points: float, reason: str) -> None:
    """Take POINTS off a student's mark, in place of any earlier deduction. 0 takes it back."""
    if not 0 <= points < math.inf or (points and not reason.strip()):
        raise CourseError("A deduction needs a number of 0 or more, and a --reason.")
    with _deciding(assignment, student) as (decisions, student):
        decisions.deductions[student] = points, reason
