"""`qcourse adopt`: make qcourse build and grade assignments that were written for stock nbgrader.

Only a notebook's own metadata changes, and only if its tests can be run in confinement.
"""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from qcourse.build.audit import leaks_in_release
from qcourse.build.master import load_master
from qcourse.build.sources import metadata_problems, read_filled_in
from qcourse.course import Course, write_whole
from qcourse.errors import CourseError, naming, raise_all
from qcourse.grading.model import ADOPTED_AS, Master
from qcourse.grading.trial import trial_of
from qcourse.grading.verdicts import solution_fails
from qcourse.plugin import plug_in
from qcourse.records.attempts import TIMESTAMP
from qcourse.records.database import opened
from qcourse.records.gradebook import Book, points_in
from qcourse.records.store import store_of
from qcourse.source import JSON, read_source, role

PLUG_IN = """

# Lets nbgrader's commands and Formgrader's buttons use qcourse for the assignments that it adopted.
from qcourse.plugin import plug_in

plug_in(get_config())
"""
BROKEN_TESTS = (
    "Until the tests below are mended, it cannot be built again, and work that fails one of them "
    "waits for a person."
)
COPY = re.compile(r"-Copy\d+$|^Untitled\d*$|^Copy[ _]of[ _]| \(\d+\)$| [Cc]opy(?: \d+)?$")


def _own_notebooks(course: Course, name: str) -> dict[Path, JSON]:
    """Those with marks in the gradebook, and any other with nbgrader's cells that is no copy."""
    with opened(course) as gradebook:
        known = (one.notebooks for one in gradebook.assignments if one.name == name)
        marked = {
            notebook.name for notebooks in known for notebook in notebooks if notebook.submissions
        }
    paths = sorted(course.folder("source", ".", name).glob("[!.]*.ipynb"))
    found = {
        path: read_source(path)
        for path in paths
        if path.stem in marked or not COPY.search(path.stem)
    }
    return {
        path: notebook
        for path, notebook in found.items()
        if path.stem in marked
        or any(
            role(c).get(kind) for c in notebook["cells"] for kind in ("grade", "solution", "task")
        )
    }


def _other_languages(notebooks: dict[Path, JSON]) -> Iterator[str]:
    for path, notebook in notebooks.items():
        kernel, about = (
            notebook["metadata"].get(key, {}) for key in ("kernelspec", "language_info")
        )
        language = kernel.get("language") or about.get("name") or "python"
        if not language.lower().startswith("python"):
            yield f"{path.name} is written in {language}, and qcourse runs only Python."


def _failed_tests(course: Course, master: Master) -> Iterator[str]:
    """The tests of one notebook that its solution fails. Raises if qcourse cannot grade it."""
    tried, failures = trial_of(master)
    failed = sum(solution_fails(tried, test) for test in master.tests)
    refusals = list(metadata_problems(read_filled_in(course, master.name, master.title)))
    if refusals or 2 * failed > len(master.tests):
        with naming(master.name, master.title):
            raise_all(refusals + failures)
    return (f"  In {master.title}.ipynb: {failure}" for failure in failures)


def _keep_hand_marks(course: Course, master: Master) -> None:
    """Records what Formgrader showed, so that each hand mark counts after the next grading too."""
    with opened(course) as gradebook:
        if points_in(gradebook, master) is None:
            return
        book = Book(course, master, gradebook)
        for student in course.students(master.name, "autograded"):
            store = store_of(course, master.name, student)
            stamps = [folder / TIMESTAMP for folder in (store.autograded, store.attempts.folder)]
            graded, handed_in = (path.exists() and path.read_bytes() for path in stamps)
            if not store.result() and graded == handed_in:
                book.vouch_for(student, store.attempts.digest())
        book.write()


def adopt(course: Course, name: str) -> list[str]:
    """Returns what to tell the instructor. If it cannot, it changes nothing and raises."""
    plug_in(course.config)
    if not (notebooks := _own_notebooks(course, name)):
        raise CourseError("None of its notebooks has a cell that nbgrader grades.")
    raise_all(list(_other_languages(notebooks)))
    before = {path: path.read_bytes() for path in notebooks}
    try:
        for path, data in before.items():
            stored = json.loads(data)
            settings = stored.setdefault("metadata", {}).get("qcourse")
            if settings is None or settings.get(ADOPTED_AS, name) != path.stem:
                stored["metadata"]["qcourse"] = (settings or {}) | {ADOPTED_AS: path.stem}
                write_whole(path, f"{json.dumps(stored, indent=1, ensure_ascii=False)}\n".encode())
        master = load_master(course, name)
        failures = [line for one in master.notebooks for line in _failed_tests(course, one)]
    except BaseException:
        for path, data in before.items():
            write_whole(path, data)
        raise
    _keep_hand_marks(course, master)
    if (
        not course.settings.plugged_in
        and PLUG_IN not in (config := course.root / "nbgrader_config.py").read_text()
    ):
        write_whole(config, config.read_bytes() + PLUG_IN.encode())
    points, files = sum(test.points for test in master.tests), [path.name for path in notebooks]
    outcome = BROKEN_TESTS if failures else f"The solution earns all {points:g} automatic marks."
    said = f"{name}: adopted {', '.join(files)}. {outcome}"
    return [said, *failures, *leaks_in_release(course, name, [path.stem for path in notebooks])]
