"""The commands that make a course and its releases."""

import os
from pathlib import Path

import click

from qcourse.cli.common import say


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
    from qcourse.course import Course
    from qcourse.upgrade import upgrade

    with (course := Course.here()).lock():
        say(upgrade(course))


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
