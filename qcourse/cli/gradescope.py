"""The command that writes a Gradescope autograder."""

import os

import click

from qcourse.cli.common import say, working_on


@click.command()
@click.argument("assignment")
def gradescope(assignment: str) -> None:
    """Write an autograder to upload to Gradescope. It holds the solutions."""
    from qcourse.course import write_whole
    from qcourse.gradescope.bundle import advice, bundle

    with working_on(assignment) as (course, master):
        path = course.reports(assignment) / "autograder.zip"
        write_whole(path, bundle(course, master))
        say([f"Wrote {os.path.relpath(path)}. Keep it from students.", *advice(master)])
