"""The commands that send marks out."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from qcourse.cli.common import say, working_on
from qcourse.errors import CourseError

if TYPE_CHECKING:
    from qcourse.records.decisions import Decisions

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def _term(partial: bool) -> None:
    from qcourse import pipeline
    from qcourse.course import Course

    course = Course.here()
    with course.lock():
        say(pipeline.report_term(course, partial))


@click.command()
@click.argument("assignment", required=False)
@click.option(
    "--marks", multiple=True, type=FILE, help="A file saved from a marking page. May be repeated."
)
@click.option(
    "--sheet",
    type=FILE,
    help="Your LMS's grade sheet, to fill in. It is also the roster from now on.",
)
@click.option("--column", help="The sheet's column that gets the marks, in place of any there.")
@click.option("--partial", is_flag=True, help="Also send out marks that are not final.")
@click.option(
    "--missing-zero/--no-missing-zero",
    default=None,
    help="From now on, give 0 to those on the roster who handed in nothing.",
)
def report(
    assignment: str | None,
    marks: tuple[Path, ...],
    sheet: Path | None,
    column: str | None,
    partial: bool,
    missing_zero: bool | None,
) -> None:
    """Take in hand marks, refresh feedback and reports, and write what goes back to the LMS.

    Without ASSIGNMENT, write a table and a page for the whole term.
    """
    if column and not sheet:
        raise click.UsageError("--column needs --sheet.")
    if not assignment:
        if marks or sheet or missing_zero is not None:
            raise click.UsageError("Name the assignment that these options are for.")
        return _term(partial)

    from qcourse import pipeline
    from qcourse.handmarks.take_in import take_marks
    from qcourse.records.scorecard import OUT_OF_DATE
    from qcourse.reports.hand_back import hand_back
    from qcourse.reports.sheets import read_sheet
    from qcourse.reports.summary import summary
    from qcourse.reports.upload import fill_sheet

    def decide(decisions: "Decisions") -> None:
        if read:
            decisions.add_sheet(read.roster)
        if missing_zero is not None:
            decisions.missing_zero = missing_zero

    with working_on(assignment) as (course, master):
        if not course.students(assignment, "autograded"):
            raise CourseError(f"Nothing is graded yet. Run `qcourse grade {assignment}` first.")
        read = sheet and read_sheet(sheet, assignment, column)
        say(take_marks(course, master, marks))
        cards = pipeline.report(course, master, decide=decide)
        say(summary(course, master, cards))
        if (stale := sum(card.state == OUT_OF_DATE for card in cards)) and not partial:
            raise CourseError(
                f"{stale} of these marks are out of date: the work, the tests or qcourse "
                f"changed. Run `qcourse grade {assignment}` before you hand out or upload any."
            )
        say(hand_back(course, master, cards, partial))
        if sheet and read:
            say(fill_sheet(course, master, cards, read, sheet.stem, bool(column), partial))
