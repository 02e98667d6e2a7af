"""`qcourse build`: nbgrader's own generate_assignment, between checks."""

import ast
import copy
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from qcourse import source
from qcourse.build import handed_out, set_up
from qcourse.build.audit import code_lines, leaks
from qcourse.build.checks import prove_mistakes, stored_checks
from qcourse.build.generate import generate
from qcourse.build.kernel import prove_runs
from qcourse.build.master import load_master
from qcourse.build.mutants import survivors
from qcourse.build.sources import naming, read_filled_in, sources
from qcourse.course import Course, write_whole
from qcourse.errors import CourseError, GraderFault
from qcourse.grading.grade import judge_code, prove_tests
from qcourse.grading.model import Master
from qcourse.names import steps_of
from qcourse.source import JSON, notebook_in, read_source


def _set_up_in(path: Path) -> list[JSON]:
    return list(filter(source.is_set_up, read_source(path)["cells"])) if path.exists() else []


def set_up_for_students(course: Course, master: Master) -> str:
    prove_tests(master)
    others = [load_master(course, other) for other in master.settings.get("checks_from", [])]
    earlier = "".join(
        c["source"] for c in _set_up_in(course.notebook("release", master.name, master.title))
    )
    for cell in _set_up_in(course.notebook("source", master.name, master.title)):
        try:
            checks, parts = stored_checks(master, others, earlier), set_up.split(cell)
        except GraderFault as error:
            raise CourseError(f"In source/{master.name}: {error}.") from None
        texts = (text for text, tests in master.handout.cells if not tests)
        steps = (step for text in texts for step in steps_of(text))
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


def _prove(
    master: Master, release: JSON, originals: dict[tuple[str, str], JSON]
) -> tuple[int, list[str]]:
    """Returns the number of named mistakes, and the edits of the solution that get through."""
    blank = judge_code(master, [cell["source"] for cell in source.code_cells(release)])
    if free := [test for test, auto in blank.items() if auto.points]:
        raise CourseError(f"the blank notebook earns marks: {', '.join(free)}.")
    if found := list(leaks(release, originals.values())):
        raise CourseError(f"the release would leak: {'; '.join(found)}.")
    beside = {} if master.set_up and set_up.packed(master.files) else master.files
    with ThreadPoolExecutor() as pool:
        runs = [
            pool.submit(
                prove_runs, _solved(release, originals[master.name, master.title]), beside, True
            ),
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
    name, originals = master.name, sources(course)
    cells = {one.title: set_up_for_students(course, one) for one in master.notebooks}
    releases = {
        title: notebook_in(data) for title, data in generate(course, master, cells, False).items()
    }
    for one in master.notebooks:
        originals[name, one.title] = read_filled_in(course, name, one.title)
        with naming(name, one.title):
            mistakes, gaps = _prove(one, release := releases[one.title], originals)
    files = {
        f"{title}.ipynb": data for title, data in generate(course, master, cells, True).items()
    }
    for title, release in releases.items():
        handed_out.remember(course, name, title, release)
    shutil.rmtree(target := course.folder("release", ".", name), ignore_errors=True)
    for file, data in (master.files | files).items():
        write_whole(target / file, data)

    given, solved, cell = code_lines(release), code_lines(originals[name, title]), cells[title]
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
