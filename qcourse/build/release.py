"""`qcourse build`: nbgrader's own generate_assignment, between checks."""

import copy
import logging
import shutil
import tempfile
from pathlib import Path

from nbgrader.converters import GenerateAssignment
from nbgrader.coursedir import CourseDirectory
from nbgrader.utils import capture_log

from qcourse.build.audit import code_lines, leaks
from qcourse.build.master import read_source
from qcourse.course import Course
from qcourse.errors import CourseError
from qcourse.grading.grade import judge_code, prove_tests
from qcourse.grading.model import Master


def generate(course: Course, name: str, folder: Path, record: bool = True) -> Path:
    """Writes the release under `folder`. With `record`, the gradebook gets its cells."""
    config = copy.deepcopy(course.config)
    config.QCourse.plugged_in = False  # nbgrader's own `start`, with our preprocessors
    if not record:
        config.SaveCells.enabled, config.GenerateAssignment.no_database = False, True
    directory = CourseDirectory(config=config)
    directory.root, directory.db_url = course.directory.root, course.directory.db_url
    directory.assignment_id, directory.release_directory = name, str(folder)
    log = logging.Logger("generate_assignment", logging.ERROR)
    outcome = capture_log(GenerateAssignment(directory, config=config, log=log))
    if not outcome["success"]:
        causes = [line for line in outcome["log"].split("\n") if "Error: " in line]
        raise CourseError(f"source/{name} cannot be released. {causes[-1] if causes else outcome}")
    return Path(directory.format_path(str(folder), ".", name))


def build(course: Course, master: Master) -> str:
    """Replaces the release only if every check passes. Returns a line that says so."""
    name = master.name
    prove_tests(master)
    with tempfile.TemporaryDirectory() as scratch:
        made = generate(course, name, Path(scratch, "trial"), record=False)
        release = read_source(made / f"{name}.ipynb")
        blank = judge_code(master, [c.source for c in release.cells if c.cell_type == "code"])
        if free := [test for test, verdict in blank.items() if verdict.points]:
            raise CourseError(f"In {name}, the blank notebook earns marks: {', '.join(free)}.")
        paths = {other: course.notebook("source", other) for other in course.assignments()}
        sources = {other: read_source(path) for other, path in paths.items() if path.exists()}
        if found := list(leaks(release, sources.values())):
            raise CourseError(f"The release of {name} would leak: {'; '.join(found)}.")
        made = generate(course, name, Path(scratch, "final"))
        target = course.folder("release", ".", name)
        shutil.rmtree(target, ignore_errors=True)
        shutil.copytree(made, target)

    given, solved = code_lines(release), code_lines(sources[name])
    skipped = [test.function for test in master.tests if blank[test.id].points is None]
    points = sum(test.points for test in master.tests if test.function not in skipped)
    return (
        f"{name}: the solution earns all {points:g} automatic marks, the blank none, and nothing "
        f"leaks. {given / solved:.0%} of the code is given ({given} of {solved} lines)."
        + (f" Not checked, for lack of a library: {', '.join(skipped)}." if skipped else "")
    )
