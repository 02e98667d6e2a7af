"""Make a new course, or a new assignment in one."""

import re
import shutil
import stat
from pathlib import Path

from qcourse.errors import CourseError

_PACKAGE = Path(__file__).parent
TEMPLATE = _PACKAGE / "template" if (_PACKAGE / "template").exists() else _PACKAGE.parent
PARTS = ["source", "release", "lessons", "handed-out", "nbgrader_config.py"]
SET_UP = "from qcourse.authoring import ready, self_check, show_progress"
READ_ONLY = {"grade": False, "solution": False, "task": False, "locked": True, "schema_version": 3}
INTRODUCTION = """\
# {name}

This assignment is worth {{{{points: all}}}} points. Choose *Run all* now: it works on the blank \
notebook. Write your code in place of `raise NotImplementedError()`, then run the self-check below it.\
"""  # noqa: E501


def copy_part(part: str, folder: Path) -> None:
    """Copies a file or a folder of the template, but replaces no file that has anything in it.

    Each arrives whole or not at all. An empty one is what a killed run of 0.2.0 left.
    """
    for path in [TEMPLATE / part, *(TEMPLATE / part).rglob("*")]:
        target = folder / (own := path.relative_to(TEMPLATE))
        is_litter = re.search(r"(^|/)(\.|__pycache__)|\.png$", own.as_posix())
        if path.is_file() and not is_litter and not (target.exists() and target.stat().st_size):
            target.parent.mkdir(parents=True, exist_ok=True)
            Path(shutil.copyfile(path, target.with_name(".partial"))).replace(target)


def new_course(folder: Path) -> None:
    if taken := [part for part in PARTS if (folder / part).exists()]:
        raise CourseError(f"{folder} already holds {', '.join(taken)}. Nothing was changed.")
    folder.mkdir(parents=True, exist_ok=True)
    if folder.stat().st_mode & stat.S_ISVTX:  # such as /tmp, which must not become private
        raise CourseError(f"{folder} is shared with other users. Name a folder inside it.")
    folder.chmod(0o700)
    for part in PARTS:
        copy_part(part, folder)


def new_assignment(path: Path) -> None:
    if not re.fullmatch(r"\w[\w-]*", name := path.stem) or name != path.parent.name:
        raise CourseError("An assignment's name may hold letters, digits, _ and - only.")
    if path.parent.exists():
        raise CourseError(f"source/{name} exists already. Nothing was changed.")

    from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, writes_json  # slow

    cells = [
        new_markdown_cell(INTRODUCTION.format(name=name), id="title"),
        new_code_cell(SET_UP, id="setup", metadata={"nbgrader": READ_ONLY | {"grade_id": "setup"}}),
        new_code_cell("import numpy as np", id="imports"),
        new_code_cell("show_progress()", id="progress"),
    ]
    kernel = {"display_name": "Python 3 (ipykernel)", "language": "python", "name": "python3"}
    notebook = new_notebook(cells=cells, metadata={"kernelspec": kernel, "qcourse": {}})
    path.parent.mkdir(parents=True)
    path.write_text(writes_json(notebook), "utf-8")
