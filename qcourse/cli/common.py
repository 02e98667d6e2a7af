"""What the commands share."""

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from qcourse.course import Course
    from qcourse.grading.model import Master


def say(lines: list[str]) -> None:
    for line in lines:  # students' names must not steer the terminal
        click.echo("".join(c if c.isprintable() else "?" for c in line))


@contextlib.contextmanager
def working_on(assignment: str) -> Iterator[tuple["Course", "Master"]]:
    from qcourse.build.master import load_master
    from qcourse.course import Course

    course = Course.here()
    with course.lock():
        yield course, load_master(course, assignment)
