"""Run a notebook in a real kernel, as Run All does."""

import ast
import json
import sys

import nbformat
from jupyter_client import AsyncKernelManager
from nbclient import NotebookClient

from tests.notebooks import by_id, load, saved


def run_all(notebook, folder, python=sys.executable, allow_errors=False):
    """The notebook with its outputs. An error in any cell raises."""
    node = nbformat.reads(saved(notebook).decode(), 4)
    manager = AsyncKernelManager(kernel_name="python3", transport="ipc", ip=f"{folder}/kernel")
    manager.kernel_spec.argv[0] = str(python)
    client = NotebookClient(
        node, km=manager, record_timing=False, timeout=300, allow_errors=allow_errors
    )
    client.execute(cwd=str(folder), cleanup_kc=True)
    return json.loads(json.dumps(node))


def own_code(name, *cell_ids):
    """A namespace with the definitions and imports of these cells of the instructor's notebook."""
    namespace = {"__name__": "__main__"}
    for cell_id in ("setup", "imports", *cell_ids):
        for node in ast.parse(by_id(load("source", name), cell_id)["source"]).body:
            if not isinstance(node, ast.Expr | ast.If):
                exec(ast.unparse(node), namespace)
    return namespace


def outputs(notebook):
    return [output for one in notebook["cells"] for output in one.get("outputs", [])]


def printed(notebook, stream="stdout"):
    return "".join(o["text"] for o in outputs(notebook) if o.get("name") == stream)


def pictures(notebook):
    return [o for o in outputs(notebook) if "image/png" in o.get("data", {})]


def without_demos(notebook):
    """Tags every cell that no test needs, so that nbgrader skips it."""
    for one in notebook["cells"]:
        needed = "nbgrader" in one["metadata"] or one["id"] in ("imports", "settings", "torch")
        if one["cell_type"] == "code" and not needed:
            one["metadata"]["tags"] = ["skip-execution"]
    return notebook
