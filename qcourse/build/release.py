"""`qcourse build`: nbgrader's own generate_assignment, between checks."""

import ast
import copy
import logging
import re
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from nbgrader.converters import GenerateAssignment
from nbgrader.coursedir import CourseDirectory
from nbgrader.utils import capture_log

from qcourse import source
from qcourse.build import handed_out, set_up
from qcourse.build.audit import code_lines, leaks
from qcourse.build.checks import prove_mistakes, stored_checks
from qcourse.build.kernel import prove_runs
from qcourse.build.master import load_master, naming, sources
from qcourse.build.mutants import survivors
from qcourse.course import Course
from qcourse.errors import CourseError, GraderFault
from qcourse.grading.grade import judge_code, prove_tests
from qcourse.grading.model import Master
from qcourse.source import JSON, read_source


def generate(course: Course, name: str, folder: Path, set_up_cell: str, record: bool) -> Path:
    """Writes the release under `folder`. With `record`, the gradebook gets its cells."""
    config = copy.deepcopy(course.config)
    config.QCourse.plugged_in = False  # nbgrader's own `start`, with our preprocessors
    config.Prepare.set_up = set_up_cell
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


def _set_up_in(path: Path) -> list[JSON]:
    return list(filter(source.is_set_up, read_source(path)["cells"])) if path.exists() else []


def set_up_for_students(course: Course, master: Master) -> str:
    prove_tests(master)
    others = [load_master(course, other) for other in master.settings.get("checks_from", [])]
    earlier = "".join(c["source"] for c in _set_up_in(course.notebook("release", master.name)))
    for cell in _set_up_in(course.notebook("source", master.name)):
        try:
            checks, parts = stored_checks(master, others, earlier), set_up.split(cell)
        except GraderFault as error:
            raise CourseError(f"In source/{master.name}: {error}.") from None
        texts = (text for text, tests in master.handout.cells if not tests)
        steps = (step for text in texts for step in source.steps_of(text))
        given = {
            name
            for node, sets, _ in steps
            if not isinstance(node, ast.If | ast.For)
            for name in sets
        }
        made = set_up.released(
            parts, course.root, checks, master.files, given - set(master.exercises)
        )
        return f"{made}\n{parts.rest}".strip()
    return ""


def _solved(release: JSON, original: JSON) -> JSON:
    solved = copy.deepcopy(release)
    answers = {cell["id"]: cell["source"] for cell in source.code_cells(original)}
    for cell in source.code_cells(solved):
        if source.role(cell).get("solution"):
            cell["source"] = re.sub(r"(?m)^.*(BEGIN|END) SOLUTION.*\n?", "", answers[cell["id"]])
    return solved


def _prove(master: Master, release: JSON, originals: dict[str, JSON]) -> tuple[int, list[str]]:
    """Returns the number of named mistakes, and the edits of the solution that get through."""
    blank = judge_code(master, [cell["source"] for cell in source.code_cells(release)])
    if free := [test for test, auto in blank.items() if auto.points]:
        raise CourseError(f"the blank notebook earns marks: {', '.join(free)}.")
    if found := list(leaks(release, originals.values())):
        raise CourseError(f"the release would leak: {'; '.join(found)}.")
    beside = {} if master.set_up and set_up.packed(master.files) else master.files
    with ThreadPoolExecutor() as pool:
        runs = [
            pool.submit(prove_runs, _solved(release, originals[master.name]), beside, True),
            pool.submit(prove_runs, release, beside, False),
        ]
        try:
            return prove_mistakes(master), survivors(master)
        except GraderFault as error:
            raise CourseError(f"{error}.") from None
        finally:  # what students would see matters more
            for run in runs:
                run.result()


def build(course: Course, master: Master) -> list[str]:
    """Replaces the release only if every check passes. Returns what to tell the instructor."""
    name, cell = master.name, set_up_for_students(course, master)
    originals = sources(course) | {name: read_source(course.notebook("source", name))}
    with tempfile.TemporaryDirectory() as scratch:
        made = generate(course, name, Path(scratch, "trial"), cell, record=False)
        release = read_source(made / f"{name}.ipynb")
        with naming(name):
            mistakes, gaps = _prove(master, release, originals)
        made = generate(course, name, Path(scratch, "final"), cell, record=True)
        handed_out.remember(course, name, release)
        target = course.folder("release", ".", name)
        shutil.rmtree(target, ignore_errors=True)
        shutil.copytree(made, target)

    given, solved = code_lines(release), code_lines(originals[name])
    points = sum(test.points for test in master.tests if test.function not in master.left_out)
    said = (
        f"{name}: the solution earns all {points:g} automatic marks and the blank none, both run "
        f"in a kernel, {mistakes} named mistakes are told apart, and nothing leaks. "
        f"{given / (solved or 1):.0%} of the code is given ({given} of {solved} lines)."
    )
    if master.left_out:
        said += f" Not checked, for lack of a library: {', '.join(master.left_out)}."
    if bare := [n for n, text in set_up.STORED_CHECK.findall(cell) if "Examples(" not in text]:
        said += f" The self-check has only the visible assertions for: {', '.join(bare)}."
    if master.files and not (master.set_up and set_up.packed(master.files)):
        said += f" Hand out with the notebook: {', '.join(master.files)}."
    if gaps:
        said += f" Of small edits of the solution, {len(gaps)} get through. Add inputs like theirs:"
    return [said, *(f"  {gap}" for gap in gaps)]
