"""The commands that send marks out."""

from pathlib import Path

import click

from qcourse.cli.common import say, working_on
from qcourse.errors import CourseError


@click.command()
@click.argument("assignment")
@click.option(
    "--sheet",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A Canvas gradebook or Moodle grading worksheet (CSV) to fill in.",
)
@click.option("--column", help="The sheet's column that gets the marks, in place of any there.")
@click.option("--partial", is_flag=True, help="Also fill in marks that are not final.")
def report(assignment: str, sheet: Path | None, column: str | None, partial: bool) -> None:
    """Refresh feedback and reports after marking by hand, and fill in an LMS's grade sheet."""
    from qcourse import pipeline
    from qcourse.records.scorecard import OUT_OF_DATE
    from qcourse.reports.summary import summary
    from qcourse.reports.upload import fill_sheet

    with working_on(assignment) as (course, master):
        if not course.students(assignment, "autograded"):
            raise CourseError(f"Nothing is graded yet. Run `qcourse grade {assignment}` first.")
        cards = pipeline.report(course, master)
        say(summary(course, master, cards))
        if (stale := sum(card.state == OUT_OF_DATE for card in cards)) and not partial:
            raise CourseError(
                f"{stale} of these marks are out of date: the work, the tests or qcourse "
                f"changed. Run `qcourse grade {assignment}` before you hand out or upload any."
            )
        if sheet:
            say(fill_sheet(course, master, cards, sheet, column, partial))
