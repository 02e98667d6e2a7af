"""Turn nbgrader's AUTOTEST lines into tests. That takes a kernel, so the result is kept."""

import contextlib
import hashlib
import json
import shutil
import tempfile
from typing import Any

from nbgrader.preprocessors import InstantiateTests

from qcourse.build.handed_out import FOLDER
from qcourse.course import Course, write_whole
from qcourse.errors import CourseError


def write_out_autotests(course: Course, name: str, title: str, notebook: Any) -> None:
    """Changes the cells of the notebook, if it has any such lines."""
    step, folder = InstantiateTests(config=course.config), course.folder("source", ".", name)
    if not any(
        step.autotest_delimiter in cell.source
        for cell in notebook.cells
        if cell.cell_type == "code"
    ):
        return
    paths = [course.root / step.autotest_filename, *sorted(folder.rglob("[!.]*"))]
    inputs = [
        path.read_bytes()
        for path in paths
        if path.is_file() and path.suffix not in (".ipynb", ".pyc")
    ]
    digest = hashlib.sha256(
        repr([inputs, [cell.source for cell in notebook.cells]]).encode()
    ).hexdigest()
    kept = course.root / FOLDER / name / f"{title}.autotests.json"
    if not kept.exists() or digest not in json.loads(kept.read_bytes()):
        runnable = type(notebook)(notebook, metadata={"kernelspec": {"name": "python3"}})
        with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(course.root):
            shutil.copytree(folder, scratch, dirs_exist_ok=True)
            try:
                step.preprocess(runnable, {"metadata": {"path": scratch}})
            except Exception as error:  # nbgrader raises whatever it runs into
                raise CourseError(
                    f"nbgrader cannot make tests of its AUTOTEST lines: {error!r}"
                ) from None
        write_whole(kept, json.dumps({digest: [cell.source for cell in notebook.cells]}).encode())
    for cell, text in zip(notebook.cells, json.loads(kept.read_bytes())[digest], strict=True):
        cell.source = text
