"""The command that hands answers to markers."""

import click

from qcourse.cli.common import say, working_on
from qcourse.errors import CourseError


@click.command()
@click.argument("assignment")
@click.option(
    "--split",
    metavar="N",
    type=click.IntRange(1, 200),
    default=1,
    help="Share the answers among this many markers, with a page for each.",
)
def mark(assignment: str, split: int) -> None:
    """Write pages for marking the written answers, and the functions that wait for a person."""
    from qcourse import pipeline
    from qcourse.handmarks.pages import write_pages
    from qcourse.handmarks.take_in import take_marks
    from qcourse.records.scorecard import OUT_OF_DATE

    with working_on(assignment) as (course, master):
        if not course.students(assignment, "autograded"):
            raise CourseError(f"Nothing is graded yet. Run `qcourse grade {assignment}` first.")
        say(take_marks(course, master, []))
        cards = pipeline.record(course, master)
        if stale := sum(card.state == OUT_OF_DATE for card in cards):
            raise CourseError(
                f"{stale} of the results are out of date: the work, the tests or qcourse changed. "
                f"Run `qcourse grade {assignment}` first."
            )
        say(write_pages(course, master, cards, split))
