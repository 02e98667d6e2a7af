"""The commands that hand answers to markers, and that send marks out."""

from pathlib import Path

import click

from qcourse.cli.common import FILE, report_and_say, say, working_on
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

    with working_on(assignment) as (course, master):
        course.refuse_if_ungraded(assignment)
        pipeline.refuse_if_out_of_date(book := pipeline.record(course, master))
        say(write_pages(book, split))


def _term(partial: bool) -> None:
    from qcourse import pipeline
    from qcourse.course import Course
    from qcourse.reports.term_table import write_term

    with (course := Course.here()).lock():
        masters, cards, people = pipeline.refresh_term(course)
        if not any(cards.values()):
            raise CourseError("Nothing is graded yet. Run `qcourse grade ASSIGNMENT` first.")
        say(write_term(course, masters, cards, people, partial))


@click.command()
@click.argument("assignment", required=False)
@click.option(
    "--marks", multiple=True, type=FILE, help="A file saved from a marking page. May be repeated."
)
@click.option(
    "--sheet",
    type=FILE,
    help="Your LMS's grade sheet, to fill in. Its students join the roster.",
)
@click.option("--column", help="The sheet's column that gets the marks, from now on.")
@click.option("--overwrite", is_flag=True, help="Also replace marks that qcourse did not write.")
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
    overwrite: bool,
    partial: bool,
    missing_zero: bool | None,
) -> None:
    """Take in hand marks, refresh feedback and reports, and write what goes back to the LMS.

    Without ASSIGNMENT, write a table and a page for the whole term.
    """
    if (column or overwrite) and not sheet:
        raise click.UsageError("--column and --overwrite need --sheet.")
    if not assignment:
        if marks or sheet or missing_zero is not None:
            raise click.UsageError("Name the assignment that these options are for.")
        return _term(partial)

    from qcourse import pipeline
    from qcourse.handmarks.take_in import take_marks
    from qcourse.records.whole_class import score_class
    from qcourse.reports.hand_back import hand_back
    from qcourse.reports.sheets import read_sheet
    from qcourse.reports.upload import fill_sheet, refuse_if_foreign

    with working_on(assignment) as (course, master):
        course.refuse_if_ungraded(assignment)
        with pipeline.recording(course, master) as book:
            said = take_marks(book, marks)
            if missing_zero is not None:
                book.decisions.missing_zero = missing_zero
            if table := sheet and read_sheet(sheet, assignment, column, book.decisions.columns):
                owners = book.roster.add_sheet(assignment, table.people)
                book.decisions.columns |= {table.system: column} if column else {}
            cards = score_class(book)
            if table:
                refuse_if_foreign(book, table, owners)
            if missing_zero and not any(card.people for card in cards):
                raise CourseError(
                    "There is no roster, so nobody is known to be missing. Add --sheet FILE, or "
                    "run `qcourse roster FILE` first."
                )
        say(said)
        report_and_say(book)
        if not partial:
            pipeline.refuse_if_out_of_date(book)
        if sheet and table:  # in the order of uploading, which matters to Moodle
            say(fill_sheet(book, table, owners, sheet.stem, overwrite, partial))
        say(hand_back(book, partial))
