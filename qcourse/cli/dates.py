"""The commands that say when work is due, and when it was handed in."""

from pathlib import Path

import click

from qcourse.cli.common import FILE, report_and_say, say, working_on
from qcourse.errors import CourseError

LENGTH = click.FloatRange(0, 10_000)


@click.command()
@click.argument("assignment")
@click.argument("time", required=False)
def due(assignment: str, time: str | None) -> None:
    """Set an assignment's due date, or show it.

    TIME is written as "2027-03-01 23:59", and is in the course's zone unless it names another.
    """
    from qcourse import pipeline
    from qcourse.records.times import for_gradebook, read_time, with_zone

    with working_on(assignment) as (course, master):
        with pipeline.recording(course, master) as book:
            book.due = read_time(time, course.zone) if time else book.due
            book.assignment.duedate = for_gradebook(book.due)
        say(
            [
                f"{assignment} is due at {with_zone(book.due)}."
                if book.due
                else "It has no due date."
            ]
        )
        if time and book.handed_in:
            report_and_say(book)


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
    from qcourse.records.people import Extension
    from qcourse.records.placing import one_called
    from qcourse.records.times import as_stamp, read_time, with_zone
    from qcourse.records.whole_class import score_class
    from qcourse.reports.summary import mark_of

    if (days is None and hours is None) == (until is None):
        raise click.UsageError("Give either --days or --hours, or else --until.")
    with working_on(assignment) as (course, master):
        end = None if until is None else read_time(until, course.zone)
        extension = Extension(days or 0, hours or 0, as_stamp(end) if end else "")
        with pipeline.recording(course, master) as book:
            if end and book.due and end.timestamp() < book.due.timestamp():
                raise CourseError(f"{until} is before the due date, {with_zone(book.due)}.")
            book.decisions.extensions.pop(student, None)  # of one student's, the last one holds
            book.decisions.extensions[student] = extension
            card = one_called(student, score_class(book))
        pipeline.report(book)
    given = f"has {'an' if any(extension) else 'no'} extension for {assignment}."
    if card:
        date = f" It is due at {with_zone(card.due)}." if card.due else ""
        say([f"{card.who} {given}{date}", *[mark_of(card)] * (not card.is_absent)])
    else:
        unknown = f" Nobody is known as {student!r} yet. It applies once somebody is."
        say([f"{student} {given}{unknown * any(extension)}"])


@click.command()
@click.argument("assignment")
@click.argument("file", type=FILE)
def times(assignment: str, file: Path) -> None:
    """Say when each student handed in, from a table.

    FILE is a .csv or .xlsx file with a column of ids, logins, emails or names, and one called
    "Submitted at" or "Time". Each time is that of the attempt that counts.
    """
    from qcourse import pipeline
    from qcourse.intake.class_list import read_times
    from qcourse.records.placing import cards_of
    from qcourse.reports.summary import named

    with working_on(assignment) as (course, master):
        rows = read_times(file, course.zone)
        found = cards_of(rows, (book := pipeline.record(course, master)).cards)
        sure = {row: own[0] for row, own in found.items() if len(own) == 1 and not own[0].is_absent}
        for card, handed_in in (latest := {sure[row]: rows[row] for row in sure}).items():
            book.store(card.student).attempts.set_time(handed_in)
        say([f"Submissions whose time was taken from {file.name}: {len(latest)}."])
        unknown = [row.who for row in rows if row not in sure]
        say(named({"Rows that fit no submission, or several": unknown}))
        report_and_say(pipeline.record(course, master))
