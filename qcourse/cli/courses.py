"""The commands that make a course and its releases."""

import os
from pathlib import Path

import click

from qcourse.cli.common import say
from qcourse.errors import CourseError


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
def init(folder: Path) -> None:
    """Make a new course in DIR, which only you can read."""
    from qcourse.scaffold import new_course

    new_course(folder)
    say([
        f"Made a course in {folder}. Publish release/ only: the rest holds the solutions.",
        "In that folder, grade with: qcourse grade frozenlake DOWNLOAD",
    ])  # fmt: skip


@click.command()
@click.argument("assignment")
def new(assignment: str) -> None:
    """Start an assignment of your own in source/."""
    from qcourse.build.sources import refuse_old, sources
    from qcourse.course import Course
    from qcourse.scaffold import new_assignment

    refuse_old(sources(course := Course.here()))
    new_assignment(path := course.notebook("source", assignment))
    say([f"Add exercises to {os.path.relpath(path)}, then run: qcourse build {assignment}"])


@click.command()
def upgrade() -> None:
    """Bring a course made by an earlier qcourse up to date, keeping all edits and marks."""
    from qcourse.build.audit import leaks_in_release
    from qcourse.build.sources import notebooks_of
    from qcourse.course import Course
    from qcourse.upgrade import upgrade

    with (course := Course.here()).lock():
        say(upgrade(course))
        for name in course.assignments():
            if titles := list(notebooks_of(course, name)):
                say(leaks_in_release(course, name, titles))


@click.command()
@click.argument("assignment", required=False)
def adopt(assignment: str | None) -> None:
    """Make qcourse build and grade ordinary nbgrader assignments: this one, or all.

    Run it in a qcourse course or in a plain nbgrader one. No cell and no mark changes.
    """
    from qcourse.adopt import adopt
    from qcourse.build.sources import is_ours
    from qcourse.course import Course

    with (course := Course.here()).lock():
        if assignment not in (None, *(names := course.assignments())):
            raise CourseError(
                f"There is no assignment {assignment!r}. This course has: {', '.join(names)}."
            )
        names = (
            [assignment] if assignment else [name for name in names if not is_ours(course, name)]
        )
        for name in names:
            try:
                say(adopt(course, name))
            except CourseError as error:
                refusal = f"{name} is left to stock nbgrader. {error}"
                if assignment:
                    raise CourseError(refusal) from None
                say(refusal.split("\n"))
        say([] if names else ["Every assignment here is qcourse's already."])


@click.command()
@click.argument("assignment", required=False)
def build(assignment: str | None) -> None:
    """Make release/ from source/, for one assignment or all.

    Fails unless the solution earns full marks, the blank earns none, both run in a real kernel,
    each named mistake gets its own diagnosis, and nothing leaks.
    """
    from qcourse import pipeline
    from qcourse.build.master import load_master
    from qcourse.build.sources import is_ours
    from qcourse.course import Course

    course = Course.here()
    ours = (name for name in course.assignments() if is_ours(course, name))
    with course.lock():
        for name in [assignment] if assignment else ours:
            say(pipeline.build(course, load_master(course, name)))
