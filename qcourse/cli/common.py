"""What the commands share."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from qcourse.course import Course
    from qcourse.grading.model import Master
    from qcourse.records.gradebook import Book

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def say(lines: list[str]) -> None:
    for line in lines:  # students' names must not steer the terminal
        click.echo("".join(c if c.isprintable() else "?" for c in line))


@contextlib.contextmanager
def working_on(assignment: str, grades_here: bool = False) -> Iterator[tuple["Course", "Master"]]:
    """A command that `grades_here` should import nothing slow before this."""
    from qcourse.sandbox import launch

    release = min(Path("release", assignment).glob("*.ipynb"), default=Path())
    with launch.head_start(release) if grades_here else contextlib.nullcontext() as is_ahead:
        from qcourse.build.master import load_master
        from qcourse.course import Course
        from qcourse.grading.notebook_process import sandbox

        course = Course.here()
        with course.lock():
            master = load_master(course, assignment)
            if is_ahead:
                sandbox(master.notebooks[0])
            yield course, master


def report_and_say(book: "Book") -> None:
    from qcourse import pipeline
    from qcourse.reports.summary import summary

    say(summary(pipeline.report(book)))
