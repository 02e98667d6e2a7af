"""The commands that say when a class's work is due, and when it was handed in."""

from pathlib import Path

import click

from qcourse.cli.common import say, working_on
from qcourse.cli.reporting import FILE
from qcourse.errors import CourseError


@click.command()
@click.argument("assignment")
@click.argument("time", required=False)
def due(assignment: str, time: str | None) -> None:
    """Set an assignment's due date, or show it.

    TIME is written as "2027-03-01 23:59", and is in the course's zone unless it names another.
    """
    from qcourse import pipeline
    from qcourse.records.times import read_time, with_zone
    from qcourse.reports.summary import summary

    with working_on(assignment) as (course, master):
        date = pipeline.due_date(course, master, read_time(time, course.zone) if time else None)
        say([f"{assignment} is due at {with_zone(date)}." if date else "It has no due date."])
        if time and course.students(assignment, "autograded"):
            say(summary(course, master, pipeline.report(course, master)))


@click.command()
@click.argument("assignment")
@click.argument("file", type=FILE)
def times(assignment: str, file: Path) -> None:
    """Say when each student handed in, from a table.

    FILE is a .csv or .xlsx file with a column of ids, logins, emails or names, and one called
    "Submitted at" or "Time". Each time is that of the attempt that counts.
    """
    from qcourse import pipeline
    from qcourse.intake.class_list import read_class_list
    from qcourse.records.placing import cards_of
    from qcourse.records.store import store_of
    from qcourse.records.times import read_time
    from qcourse.reports.summary import named, summary

    with working_on(assignment) as (course, master):
        rows = {row: read_time(text, course.zone) for row, text in read_class_list(file)[0] if text}
        if not rows:
            raise CourseError(f'{file} has no times in a column such as "Submitted at" or "Time".')
        pipeline.submissions(course, master)
        for row in rows:  # a student may have a row for each attempt
            row.source = ""
        found = cards_of(rows, pipeline.record(course, master))
        sure = {row: own[0] for row, own in found.items() if len(own) == 1 and not own[0].is_absent}
        latest = {sure[row]: rows[row] for row in sorted(sure, key=lambda r: rows[r].timestamp())}
        for card, handed_in in latest.items():
            store_of(course, assignment, card.student).attempts.set_time(handed_in)
        unknown = [row.who for row in rows if row not in sure]
        say([f"Took the times of {len(latest)} submissions from {file.name}."])
        say(named({"Rows that fit no submission, or several": unknown}))
        say(summary(course, master, pipeline.report(course, master)))
