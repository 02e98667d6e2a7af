"""Run nbgrader's own generate_assignment on just those notebooks and files that may go out."""

import copy
import json
import logging
import tempfile

from nbgrader.converters import GenerateAssignment
from nbgrader.coursedir import CourseDirectory
from nbgrader.utils import capture_log

from qcourse import source
from qcourse.build.sources import read_filled_in
from qcourse.course import Course
from qcourse.errors import CourseError
from qcourse.grading.model import Master
from qcourse.records.database import opened
from qcourse.source import JSON


def for_students(notebook: JSON, set_up_cell: str) -> JSON:
    """The notebook with its finished set-up cell, ready for nbgrader to hide the solutions."""
    notebook["metadata"].pop("widgets", None)  # which holds what the solution showed in them
    notebook["metadata"].get("kernelspec", {})["language"] = "python"  # however it was spelt
    for cell in notebook["cells"]:
        # Colab is reported to drop nbgrader's metadata from cells without an id of its kind.
        cell["metadata"]["id"] = cell["id"]
        if source.is_set_up(cell):
            cell["source"] = set_up_cell
            cell["metadata"].update(cellView="form", jupyter={"source_hidden": True})
    return notebook


def generate(
    course: Course, master: Master, set_up_cells: dict[str, str], record: bool
) -> dict[str, bytes]:
    """The released notebooks, by title. With `record`, the gradebook gets their cells."""
    config = copy.deepcopy(course.config)
    config.QCourse.plugged_in = False  # nbgrader's own `start`, with our preprocessors
    config.IncludeHeaderFooter.enabled = False  # `read_filled_in` has added them
    if not record:
        config.SaveCells.enabled, config.GenerateAssignment.no_database = False, True
    with tempfile.TemporaryDirectory() as scratch:
        directory = CourseDirectory(config=config)
        directory.root, directory.db_url = course.directory.root, course.directory.db_url
        directory.source_directory, directory.release_directory = f"{scratch}/in", f"{scratch}/out"
        directory.assignment_id = master.name
        directory.notebook_id = "?*"  # under `*`, it refuses a new notebook once there are marks
        staged = Course(directory, config)
        staged.folder("source", ".", master.name).mkdir(parents=True)
        for title, cell in set_up_cells.items():
            notebook = for_students(read_filled_in(course, master.name, title), cell)
            staged.notebook("source", master.name, title).write_text(json.dumps(notebook))
        log = logging.Logger("generate_assignment", logging.ERROR)
        outcome = capture_log(GenerateAssignment(directory, config=config, log=log))
        if not outcome["success"]:
            causes = [line for line in outcome["log"].split("\n") if "Error: " in line]
            cause = causes[-1] if causes else outcome
            raise CourseError(f"source/{master.name} cannot be released. {cause}")
        if record:
            _forget_other_notebooks(course, master.name, set(set_up_cells))
        return {t: staged.notebook("release", master.name, t).read_bytes() for t in set_up_cells}


def _forget_other_notebooks(course: Course, name: str, titles: set[str]) -> None:
    """Their points would count toward the assignment's maximum."""
    with opened(course) as gradebook:
        for notebook in gradebook.find_assignment(name).notebooks[:]:
            if notebook.name not in titles and notebook.submissions:
                raise CourseError(
                    f"The gradebook has marks for {notebook.name}.ipynb, which is no longer a "
                    f"notebook of {name}. Restore it, or run `qcourse adopt {name}`."
                )
            if notebook.name not in titles:
                gradebook.remove_notebook(notebook.name, name)


def record_cells(course: Course, master: Master) -> None:
    """Brings the gradebook's cells and points up to date, and leaves the release as it is."""
    generate(course, master, {one.title: one.set_up for one in master.notebooks}, record=True)
