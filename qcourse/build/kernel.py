"""Run a notebook in a real kernel, as Run All does."""

import logging
import os
import sys
import tempfile
from pathlib import Path
from typing import Any

import nbformat
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient
from nbclient.exceptions import CellTimeoutError, DeadKernelError

from qcourse import source
from qcourse.build.claims import STALE
from qcourse.course import write_whole
from qcourse.errors import CourseError
from qcourse.grading.side_files import HOW_TO_HAND_OUT

CELL_SECONDS = 600
# Formgrader would show a line for each message of the kernel.
QUIET = logging.Logger("kernel", logging.WARNING)


def run_all(notebook: source.JSON, folder: Path, python: str = sys.executable, **env: str) -> Any:
    """The notebook with its outputs, errors included. Raises CourseError if a cell never ends."""
    node, started = nbformat.from_dict(notebook), []
    with tempfile.TemporaryDirectory() as private:
        manager = AsyncKernelManager(transport="ipc", ip=f"{private}/kernel", log=QUIET)
        command = [python, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
        manager._kernel_spec = KernelSpec(argv=command, language="python")
        client = NotebookClient(
            node,
            km=manager,
            log=QUIET,
            record_timing=False,
            timeout=CELL_SECONDS,
            allow_errors=True,
            on_cell_execute=lambda cell, **_: started.append(cell),
        )
        client.widget_registry = {}  # answering for an output widget can stall the kernel
        try:
            client.execute(cwd=str(folder), cleanup_kc=True, env=os.environ | env)
        except (CellTimeoutError, DeadKernelError) as error:
            what = "ends the kernel" if type(error) is DeadKernelError else "does not finish"
            raise CourseError(f"The cell {source.name_of(started[-1])} {what}.") from None
    return node


def errors_of_a_run(notebook: source.JSON, files: dict[str, bytes], is_solved: bool) -> list[str]:
    """No cell may raise. In the blank, only a test or a stub may."""
    with tempfile.TemporaryDirectory() as folder:
        for name, data in files.items():
            write_whole(Path(folder, name), data)
        validating = "1" if is_solved else ""  # which makes a failed self-check raise
        ran = run_all(notebook, Path(folder), NBGRADER_VALIDATING=validating)
    problems = []
    for cell in ran.cells:
        for error in (o for o in cell.get("outputs", []) if o.output_type == "error"):
            where = source.describe(ran, cell)
            is_stub = source.role(cell).get("solution") and error.ename == "NotImplementedError"
            remedy = (
                "Mend it."
                if is_solved
                else 'If it needs an answer, put it under `if ready("...")`.'
            )
            if error.ename in ("FileNotFoundError", "ModuleNotFoundError"):
                remedy = f"If it lies beside the source: {HOW_TO_HAND_OUT}"
            if error.evalue.startswith(STALE):
                problems.append(error.evalue)
            elif is_solved and error.evalue.startswith(("✗", "○")):
                problems.append(f"The solution fails the self-check in {where}: {error.evalue}")
            elif is_solved or not (is_stub or source.is_test(cell)):
                problems.append(
                    f"In the {'solved' if is_solved else 'blank'} release, {where} raises "
                    f"{error.ename}: {error.evalue[:300].rstrip('.')}. {remedy}"
                )
    return problems
