"""Make a new course, or a new assignment in one."""

import json
import re
import shutil
import stat
from pathlib import Path
from typing import Any

from qcourse.errors import CourseError

_PACKAGE = Path(__file__).parent
TEMPLATE = _PACKAGE / "template" if (_PACKAGE / "template").exists() else _PACKAGE.parent
PARTS = ["source", "release", "lessons", "handed-out", "nbgrader_config.py"]
SET_UP = "from qcourse.authoring import ready, self_check, show_progress"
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


def read_only(cell_id: str) -> dict[str, Any]:
    """nbgrader's metadata for a cell that students cannot change."""
    flags = dict.fromkeys(["grade", "solution", "task"], False)
    return {"nbgrader": flags | {"grade_id": cell_id, "locked": True, "schema_version": 3}}


def new_assignment(path: Path) -> None:
    if not re.fullmatch(r"\w[\w-]*", name := path.stem) or name != path.parent.name:
        raise CourseError("An assignment's name may hold letters, digits, _ and - only.")
    if path.parent.exists():
        raise CourseError(f"source/{name} exists already. Nothing was changed.")

    def code(cell_id: str, text: str, metadata: dict[str, Any]) -> dict[str, Any]:
        fields: dict[str, Any] = {"cell_type": "code", "execution_count": None, "outputs": []}
        return fields | {"id": cell_id, "metadata": metadata, "source": text}

    title = {"cell_type": "markdown", "id": "title", "metadata": {}}
    cells = [
        title | {"source": INTRODUCTION.format(name=name)},
        code("setup", SET_UP, read_only("setup")),
        code("imports", "import numpy as np", {}),
        code("progress", "show_progress()", {}),
    ]
    kernel = {"display_name": "Python 3 (ipykernel)", "language": "python", "name": "python3"}
    metadata = {"kernelspec": kernel, "qcourse": {}}
    notebook = {"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 5}
    path.parent.mkdir(parents=True)
    path.write_text(json.dumps(notebook, indent=1), "utf-8")
