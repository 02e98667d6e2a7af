"""The `qcourse` command. Each subcommand imports what it needs, so that --help is instant."""

import shutil
import stat
import sys
from pathlib import Path
from typing import Any

import click

from qcourse.errors import CourseError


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
    package = Path(__file__).parent
    template = package / "template" if (package / "template").exists() else package.parent
    parts = ["source", "release", "nbgrader_config.py"]
    if taken := [part for part in parts if (folder / part).exists()]:
        raise CourseError(f"{folder} already holds {', '.join(taken)}. Nothing was changed.")
    folder.mkdir(parents=True, exist_ok=True)
    if folder.stat().st_mode & stat.S_ISVTX:  # such as /tmp, which must not become private
        raise CourseError(f"{folder} is shared with other users. Name a folder inside it.")
    folder.chmod(0o700)
    for part in parts[:2]:
        ignore = shutil.ignore_patterns(".*", "*.png")
        shutil.copytree(
            template / part, folder / part, ignore=ignore, copy_function=shutil.copyfile
        )
    shutil.copyfile(template / parts[2], folder / parts[2])
    _say([
        f"Made a course in {folder}. Publish release/ only: source/ holds the solutions.",
        "In that folder, grade with: qcourse grade frozenlake DOWNLOAD",
    ])  # fmt: skip


@main.command()
@click.argument("assignment", required=False)
def build(assignment: str | None) -> None:
    """Make release/ from source/, for one assignment or all.

    Fails unless the solution earns full marks, the blank earns none, and nothing leaks.
    """
    from qcourse.build import master, release
    from qcourse.course import Course

    course = Course.here()
    ours = (name for name in course.assignments() if master.is_ours(course, name))
    with course.lock():
        for name in [assignment] if assignment else ours:
            _say([release.build(course, name)])


@main.command()
@click.argument("assignment")
@click.argument("path", required=False, type=click.Path(exists=True, path_type=Path))
@click.option("--force", is_flag=True, help="Grade again even what has not changed.")
@click.option("--scheduler", metavar="ADDRESS", help="Grade on this Dask cluster.")
def grade(assignment: str, path: Path | None, force: bool, scheduler: str | None) -> None:
    """Grade a class, and write its feedback and reports.

    PATH is an LMS's bulk download, or holds <student>.ipynb files or <student>/ folders. It may be
    a zip. Without it, what is in submitted/ is graded.
    """
    from qcourse import pipeline
    from qcourse.build.master import load_master
    from qcourse.course import Course
    from qcourse.reports.summary import summary

    course = Course.here()
    with course.lock():
        master = load_master(course, assignment)
        if path:
            _say(pipeline.take_in(course, master, path))
        if not (students := course.students("submitted", assignment)):
            raise CourseError(f"submitted/ holds no work for {assignment}. Name a folder or a zip.")
        graded = pipeline.autograde(course, master, students, force, scheduler)
        standings = pipeline.report(course, master)
    _say(summary(course, master, standings, graded))
    pipeline.raise_on_faults(standings)


@main.command()
@click.argument("assignment")
@click.option(
    "--sheet",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A Canvas gradebook or Moodle grading worksheet (CSV) to fill in.",
)
@click.option("--column", help="The heading of the sheet's column that gets the marks.")
def report(assignment: str, sheet: Path | None, column: str | None) -> None:
    """Refresh feedback and reports after marking by hand, and fill in an LMS's grade sheet."""
    from qcourse import pipeline
    from qcourse.build.master import load_master
    from qcourse.course import Course
    from qcourse.reports.summary import summary
    from qcourse.reports.upload import fill_sheet

    course = Course.here()
    with course.lock():
        master = load_master(course, assignment)
        if not course.students("autograded", assignment):
            raise CourseError(f"Nothing is graded yet. Run `qcourse grade {assignment}` first.")
        standings = pipeline.report(course, master)
        _say(summary(course, master, standings))
        students = course.students("submitted", assignment)
        if stale := pipeline.out_of_date(course, master, students, retry=False):
            raise CourseError(
                f"{len(stale)} of these marks are out of date: the work, the tests or qcourse "
                f"changed. Run `qcourse grade {assignment}` before you hand out or upload any."
            )
        if sheet:
            _say(fill_sheet(course, master, standings, sheet, column))
