"""The `qcourse` command. Each subcommand imports what it needs, so that --help is instant."""

import contextlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from qcourse.errors import CourseError

if TYPE_CHECKING:
    from qcourse.course import Course
    from qcourse.grading.model import Master


class Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        # jsonschema would spend half of our start-up on a grammar of IRIs that no notebook needs.
        sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
        try:
            return super().invoke(ctx)
        except (CourseError, OSError) as error:
            raise click.ClickException(str(error)) from None


def _say(lines: list[str]) -> None:
    for line in lines:  # students' names must not steer the terminal
        click.echo("".join(c if c.isprintable() else "?" for c in line))


@click.group(cls=Commands)
@click.version_option(package_name="qcourse")
def main() -> None:
    """Graded Jupyter assignments that teach tabular Q-learning."""


@main.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
def init(folder: Path) -> None:
    """Make a new course in DIR, which only you can read."""
    from qcourse.scaffold import new_course

    new_course(folder)
    _say([
        f"Made a course in {folder}. Publish release/ only: the rest holds the solutions.",
        "In that folder, grade with: qcourse grade frozenlake DOWNLOAD",
    ])  # fmt: skip


@main.command()
@click.argument("assignment")
def new(assignment: str) -> None:
    """Start an assignment of your own in source/."""
    from qcourse.build.master import refuse_old, sources
    from qcourse.course import Course
    from qcourse.scaffold import new_assignment

    refuse_old(sources(course := Course.here()))
    new_assignment(path := course.notebook("source", assignment))
    _say([f"Add exercises to {os.path.relpath(path)}, then run: qcourse build {assignment}"])


@main.command()
def upgrade() -> None:
    """Bring a course made by an earlier qcourse up to date, keeping all edits and marks."""
    from qcourse.course import Course
    from qcourse.upgrade import upgrade

    with (course := Course.here()).lock():
        _say(upgrade(course))


@main.command()
@click.argument("assignment", required=False)
def build(assignment: str | None) -> None:
    """Make release/ from source/, for one assignment or all.

    Fails unless the solution earns full marks, the blank earns none, both run in a real kernel,
    each named mistake gets its own diagnosis, and nothing leaks.
    """
    from qcourse import pipeline
    from qcourse.build.master import is_ours, load_master
    from qcourse.course import Course

    course = Course.here()
    ours = (name for name in course.assignments() if is_ours(course, name))
    with course.lock():
        for name in [assignment] if assignment else ours:
            _say(pipeline.build(course, load_master(course, name)))


@contextlib.contextmanager
def _working_on(assignment: str) -> Iterator[tuple["Course", "Master"]]:
    from qcourse.build.master import load_master
    from qcourse.course import Course

    course = Course.here()
    with course.lock():
        yield course, load_master(course, assignment)


def _grade(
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
    cards, fresh = pipeline.grade(course, master, stores, force, scheduler)
    _say(summary(course, master, cards, fresh))
    pipeline.raise_on_faults(cards)


@main.command()
@click.argument("assignment")
@click.argument("path", required=False, type=click.Path(exists=True, path_type=Path))
@click.option("--student", metavar="ID", help="Grade only this student, whose work PATH is.")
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
    from qcourse.intake.load import take_in

    with _working_on(assignment) as (course, master):
        if path:
            _say(take_in(course, master, path, student, force))
        _grade(course, master, student, force, scheduler)


@main.command()
@click.argument("assignment")
@click.argument("student")
@click.option("--use", metavar="NUMBER", type=int, help="Make this attempt count, and grade it.")
def attempts(assignment: str, student: str, use: int | None) -> None:
    """List a student's attempts, or choose the one that counts."""
    from qcourse.records.attempts import Attempts

    with _working_on(assignment) as (course, master):
        if student not in course.students(assignment, "submitted"):
            raise CourseError(f"No student with the id {student!r} has handed in {assignment}.")
        known = Attempts(course, assignment, student)
        known.settle()
        if use is not None:
            known.choose(use)
        _say(known.listing())
        if use is not None:
            _grade(course, master, student)


@main.command()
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

    with _working_on(assignment) as (course, master):
        if not course.students(assignment, "autograded"):
            raise CourseError(f"Nothing is graded yet. Run `qcourse grade {assignment}` first.")
        cards = pipeline.report(course, master)
        _say(summary(course, master, cards))
        if (stale := sum(card.state == OUT_OF_DATE for card in cards)) and not partial:
            raise CourseError(
                f"{stale} of these marks are out of date: the work, the tests or qcourse "
                f"changed. Run `qcourse grade {assignment}` before you hand out or upload any."
            )
        if sheet:
            _say(fill_sheet(course, master, cards, sheet, column, partial))
