"""Run a notebook in a real kernel, as Run All does."""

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
from qcourse.errors import CourseError

CELL_SECONDS = 600


def run_all(notebook: source.JSON, folder: Path, python: str = sys.executable, **env: str) -> Any:
    """The notebook with its outputs, errors included. Raises CourseError if a cell never ends."""
    node, started = nbformat.from_dict(notebook), []
    with tempfile.TemporaryDirectory() as private:
        manager = AsyncKernelManager(transport="ipc", ip=f"{private}/kernel")
        command = [python, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
        manager._kernel_spec = KernelSpec(argv=command, language="python")
        client = NotebookClient(
            node,
            km=manager,
            record_timing=False,
            timeout=CELL_SECONDS,
            allow_errors=True,
            on_cell_execute=lambda cell, **_: started.append(cell),
        )
        try:
            client.execute(cwd=str(folder), cleanup_kc=True, env=os.environ | env)
        except (CellTimeoutError, DeadKernelError) as error:
            what = "ends the kernel" if type(error) is DeadKernelError else "does not finish"
            raise CourseError(f"The cell {source.name_of(started[-1])} {what}.") from None
    return node


def prove_runs(notebook: source.JSON, files: dict[str, bytes], is_solved: bool) -> None:
    """No cell may raise. In the blank, only a test or a stub may."""
    with tempfile.TemporaryDirectory() as folder:
        for name, data in files.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_bytes(data)
        validating = "1" if is_solved else ""  # which makes a failed self-check raise
        ran = run_all(notebook, Path(folder), NBGRADER_VALIDATING=validating)
    for number, cell in enumerate(ran.cells, 1):
        for error in (o for o in cell.get("outputs", []) if o.output_type == "error"):
            is_stub = source.role(cell).get("solution") and error.ename == "NotImplementedError"
            if not is_solved and (is_stub or source.is_test(cell)):
                continue
            start = cell.source.strip().split("\n")[0][:60]
            where = f"the cell {source.name_of(cell)} (number {number}, `{start}`)"
            if error.evalue.startswith(("✗", "○")):
                raise CourseError(f"The solution fails the self-check in {where}: {error.evalue}")
            advice = "" if is_solved else ' If it needs an answer, put it under `if ready("...")`.'
            raise CourseError(
                f"In the {'solved' if is_solved else 'blank'} release, {where} raises "
                f"{error.ename}: {error.evalue[:300].rstrip('.')}.{advice}"
            )
