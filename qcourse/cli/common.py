"""What the commands share."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from qcourse.course import Course
    from qcourse.grading.model import Master


def say(lines: list[str]) -> None:
    for line in lines:  # students' names must not steer the terminal
        click.echo("".join(c if c.isprintable() else "?" for c in line))


def warming_up(assignment: str) -> contextlib.AbstractContextManager[None]:
    """For a command that will run students' code. Enter it before any slow import."""
    from qcourse.sandbox.launch import head_start

    return head_start(Path("release", assignment, f"{assignment}.ipynb"))


@contextlib.contextmanager
def working_on(assignment: str) -> Iterator[tuple["Course", "Master"]]:
    from qcourse.build.master import load_master
    from qcourse.course import Course

    course = Course.here()
    with course.lock():
        yield course, load_master(course, assignment)
