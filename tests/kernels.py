"""Run a notebook in a real kernel, as Run All does."""

import ast
import json
import re
import sys

from qcourse.build import kernel
from tests.notebooks import by_id, load


def run_all(notebook, folder, python=sys.executable, allow_errors=False):
    """The notebook with its outputs. No cell may raise, unless that is allowed."""
    ran = json.loads(json.dumps(kernel.run_all(notebook, folder, str(python))))
    errors = [o["traceback"] for o in outputs(ran) if o["output_type"] == "error"]
    assert allow_errors or not errors, errors
    return ran


def own_code(name, *cell_ids):
    """A namespace with the release's set-up, and the definitions of these cells of the source."""
    namespace = {"__name__": "__main__"}
    exec(by_id(load("release", name), "setup")["source"], namespace)
    for cell_id in ("imports", *cell_ids):
        for node in ast.parse(by_id(load("source", name), cell_id)["source"]).body:
            if not isinstance(node, ast.Expr | ast.If):
                exec(ast.unparse(node), namespace)
    return namespace


def outputs(notebook):
    return [output for one in notebook["cells"] for output in one.get("outputs", [])]


def printed(notebook, stream="stdout"):
    text = "".join(o["text"] for o in outputs(notebook) if o.get("name") == stream)
    return re.sub(r"\x1b\[\d+m", "", text)


def pictures(notebook):
    return [o for o in outputs(notebook) if "image/png" in o.get("data", {})]


def without_demos(notebook):
    """Tags every cell that no test needs, so that nbgrader skips it."""
    for one in notebook["cells"]:
        needed = "nbgrader" in one["metadata"] or one["id"] in ("imports", "settings", "torch")
        if one["cell_type"] == "code" and not needed:
            one["metadata"]["tags"] = ["skip-execution"]
    return notebook
