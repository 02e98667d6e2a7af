"""The commands that send marks out."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from qcourse.cli.common import say, working_on
from qcourse.errors import CourseError

if TYPE_CHECKING:
    from qcourse.records.people import Person
    from qcourse.records.scorecard import Scorecard
    from qcourse.reports.sheets.table import Sheet

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def _term(partial: bool) -> None:
    from qcourse import pipeline
    from qcourse.course import Course
    from qcourse.reports.term_table import write_term

    with (course := Course.here()).lock():
        masters, cards, people = pipeline.refresh_term(course)
        if not any(cards.values()):
            raise CourseError("Nothing is graded yet. Run `qcourse grade ASSIGNMENT` first.")
        say(write_term(course, masters, cards, people, partial))


def _refuse_if_foreign(
    sheet: "Sheet", owners: dict["Person", "Person"], cards: list["Scorecard"]
) -> None:
    """A sheet of another course or LMS would put strangers on the list of people."""
    work, in_sheet = [card for card in cards if not card.is_absent], set(owners.values())
    is_known = any(row is not person for row, person in owners.items())
    is_known |= any(in_sheet.intersection(card.people) for card in work)
    other_systems = {"Canvas", "Moodle", "Brightspace"} - {sheet.system}
    if work and (not is_known or all(card.source in other_systems for card in work)):
        needs = {
            "Moodle": " For teams, the worksheet needs its Group column.",
            "Brightspace": " Only names match them, so export it with Last Name and First Name.",
        }
        raise CourseError(
            f"Nobody in this {sheet.system} sheet is a graded student, such as {work[0].who}. Do "
            f"the sheet and the download come from the same place?{needs.get(sheet.system, '')}"
        )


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
    from qcourse.records.decisions import AllDecisions
    from qcourse.records.gradebook import opened
    from qcourse.records.scorecard import OUT_OF_DATE
    from qcourse.reports.hand_back import hand_back
    from qcourse.reports.sheets import read_sheet
    from qcourse.reports.summary import summary
    from qcourse.reports.upload import fill_sheet

    owners: dict[Person, Person] = {}

    @contextlib.contextmanager
    def decide(decided: AllDecisions, cards: list["Scorecard"]) -> Iterator[None]:
        if read:
            owners.update(decided.add_sheet(assignment, read.people))
            decided[assignment].columns |= {read.system: column} if column else {}
        if missing_zero is not None:
            decided[assignment].missing_zero = missing_zero
        yield
        if read:
            _refuse_if_foreign(read, owners, cards)
        if missing_zero and not any(card.people for card in cards):
            raise CourseError(
                "There is no roster, so nobody is known to be missing. Add --sheet FILE, or run "
                "`qcourse roster FILE` first."
            )

    with working_on(assignment) as (course, master):
        if not course.students(assignment, "autograded"):
            raise CourseError(f"Nothing is graded yet. Run `qcourse grade {assignment}` first.")
        with opened(course) as gradebook:
            columns = AllDecisions(course, gradebook)[assignment].columns if sheet else {}
        read = sheet and read_sheet(sheet, assignment, column, columns)
        say(take_marks(course, master, marks))
        cards = pipeline.report(course, master, decide=decide)
        say(summary(course, master, cards))
        if (stale := sum(card.state == OUT_OF_DATE for card in cards)) and not partial:
            raise CourseError(
                f"{stale} of these marks are out of date: the work, the tests or qcourse "
                f"changed. Run `qcourse grade {assignment}` before you hand out or upload any."
            )
        if sheet and read:  # in the order of uploading, which matters to Moodle
            say(fill_sheet(course, master, cards, read, owners, sheet.stem, overwrite, partial))
        say(hand_back(course, master, cards, partial))
