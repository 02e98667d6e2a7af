"""The command that takes work in and grades it."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from qcourse.cli.common import say, working_on
from qcourse.errors import CourseError

if TYPE_CHECKING:
    from qcourse.course import Course
    from qcourse.grading.model import Master


def grade_and_say(
    course: "Course",
    master: "Master",
    student: str | None,
    force: bool = False,
    scheduler: str | None = None,
) -> None:
    from qcourse import pipeline
    from qcourse.reports.summary import summary

    stores = [s for s in pipeline.submissions(course, master) if student in (None, s.student)]
    if not stores:
        whose = f" of {student}" if student else ""
        raise CourseError(
            f"submitted/ holds no work{whose} for {master.name}. Name a folder or a zip."
        )
    book, fresh = pipeline.grade(course, master, stores, force, scheduler)
    say(summary(book, fresh))
    pipeline.raise_on_faults(book.cards)


def filed_as(course: "Course", master: "Master", text: str) -> str | None:
    """The name under which the work of this student is filed. Any of their ids or names will do."""
    from qcourse import pipeline
    from qcourse.records.placing import one_called

    if text in (folders := course.students(master.name, "submitted")):
        return text
    card = one_called(text, pipeline.record(course, master).cards) if folders else None
    return card.student if card and not card.is_absent else None


@click.command()
@click.argument("assignment")
@click.argument("path", required=False, type=click.Path(exists=True, path_type=Path))
@click.option(
    "--student", metavar="ID", help="Grade only this student, whose work PATH is. Any id will do."
)
@click.option(
    "--force",
    is_flag=True,
    help="Grade again even what has not changed, and take PATH over a later download.",
)
@click.option("--scheduler", metavar="ADDRESS", help="Grade on this Dask cluster.")
def grade(
    assignment: str, path: Path | None, student: str | None, force: bool, scheduler: str | None
) -> None:
    """Grade a class, and write its feedback and reports.

    PATH is an LMS's bulk download, or holds <student>.ipynb files or <student>/ folders. It may be
    a zip. Without it, what is in submitted/ is graded.
    """
    with working_on(assignment, grades_here=not scheduler) as (course, master):
        student = student and (filed_as(course, master, student) or student)
        if path:
            from qcourse.intake.load import take_in

            say(take_in(course, master, path, student, force))
        grade_and_say(course, master, student, force, scheduler)
