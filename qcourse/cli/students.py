"""The commands for one student: an extension, an appeal, and their attempts."""

import os
from typing import TYPE_CHECKING

import click

from qcourse.cli.common import say, working_on
from qcourse.errors import CourseError

if TYPE_CHECKING:
    from qcourse.course import Course
    from qcourse.grading.model import Master
    from qcourse.records.scorecard import Scorecard

LENGTH = click.FloatRange(0, 10_000)


def meant_by(course: "Course", master: "Master", text: str) -> "Scorecard | None":
    """The one student whom this id, login, email or name fits, if any."""
    from qcourse import pipeline
    from qcourse.records.placing import called

    pipeline.submissions(course, master)
    if (found := called([text], pipeline.record(course, master))[text])[1:]:
        raise CourseError(f"{text!r} fits {' and '.join(c.who for c in found)}. Give the id.")
    return found[0] if found else None


def _who_handed_in(course: "Course", master: "Master", text: str) -> str:
    known = course.students(master.name, "submitted")
    if text in known:
        return text
    if not (known and (card := meant_by(course, master, text))) or card.is_absent:
        raise CourseError(f"No student with the id or name {text!r} has handed in {master.name}.")
    return card.student


def _mark_of(card: "Scorecard") -> str:
    from qcourse.records.scorecard import FINAL, number

    if card.score is None:
        return f"{card.who}: {card.status}. {' '.join(card.notes)}".strip()
    facts = [f"{number(card.score)} of {number(card.max_score)}"]
    facts += [f"after a late penalty of {number(card.penalty)}"] * bool(card.penalty)
    return f"{card.who}: {', '.join(facts)}{'' if card.state == FINAL else ', so far'}."


@click.command()
@click.argument("assignment")
@click.argument("student")
@click.option("--days", type=LENGTH, help="After the due date. 0 takes an extension back.")
@click.option("--hours", type=LENGTH, help="The same, in hours.")
@click.option("--until", metavar="TIME", help='Their own due date, as "2027-03-03 23:59".')
def extend(
    assignment: str, student: str, days: float | None, hours: float | None, until: str | None
) -> None:
    """Give a student more time, before or after they hand in.

    STUDENT is an id, a login, an email or a name. It replaces any earlier extension.
    """
    from qcourse import pipeline
    from qcourse.records.decisions import deciding
    from qcourse.records.people import Extension
    from qcourse.records.placing import called
    from qcourse.records.times import as_stamp, read_time, with_zone

    if (days is None and hours is None) == (until is None):
        raise click.UsageError("Give either --days or --hours, or else --until.")
    with working_on(assignment) as (course, master):
        end = None if until is None else read_time(until, course.zone)
        card, due = meant_by(course, master, student), pipeline.due_date(course, master)
        if end and due and end.timestamp() < due.timestamp():
            raise CourseError(f"{until} is before the due date, {with_zone(due)}.")
        extension = Extension(days or 0, hours or 0, as_stamp(end) if end else "")
        with deciding(course) as decided:  # the next look at the class gives it to its person
            decided[assignment].extensions.pop(student, None)
            if card or any(extension):
                decided[assignment].extensions[student] = extension
        found = called([student], pipeline.report(course, master))[student]
    given = "an extension" if any(extension) else "no extension"
    date = f" It is due at {with_zone(found[0].due)}." if found and found[0].due else ""
    say([f"{found[0].who if found else student} has {given} for {assignment}.{date}"])
    if found and not found[0].is_absent:
        say([_mark_of(found[0])])
    elif any(extension) and not found:
        say([f"Nobody is known as {student!r} yet. It applies once somebody is."])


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

        store = store_of(course, assignment, _who_handed_in(course, master, student))
        store.attempts.settle()
        failing = failing_inputs(master, store.attempts.files())  # grading ends the warm process
        cards, _ = pipeline.grade(course, master, [store], force=True)
        if not (card := next((card for card in cards if card.student == store.student), None)):
            raise CourseError(f"Other work of the same person counts in place of {student}.")
        pipeline.raise_on_faults([card])
        path = course.reports(assignment) / "appeals" / f"{card.student}.txt"
        whole = [_mark_of(card), *account_of(master, card, failing, in_full=True), ""]
        write_whole(path, "\n".join(whole).encode(errors="replace"))
        say([_mark_of(card), *account_of(master, card, failing, in_full=False)])
        say(["", f"The same, with no input cut short: {os.path.relpath(path)}"])


@click.command()
@click.argument("assignment")
@click.argument("student")
@click.option("--use", metavar="NUMBER", type=int, help="Make this attempt count, and grade it.")
@click.option("--time", metavar="TIME", help='When it was handed in, as "2027-03-02 09:30".')
@click.option(
    "--accept", is_flag=True, help="Let it count though it holds your solutions or tests."
)
def attempts(
    assignment: str, student: str, use: int | None, time: str | None, accept: bool
) -> None:
    """List a student's attempts, or decide about the one that counts."""
    from qcourse.cli.grading import grade_and_say
    from qcourse.records.decisions import deciding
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
        if use is not None or accept:
            with deciding(course) as decided:
                decided[assignment].chosen += [student] * (use is not None)
                decided[assignment].accepted |= {student: known.digest()} if accept else {}
        say(known.listing(course.zone))
        if use is not None or handed_in or accept:
            grade_and_say(course, master, student)
