"""Count lines of code, for the share of an assignment that students are given."""

import ast
import contextlib
import io
import re
import tokenize

from qcourse.runtime.stubs import is_stub
from qcourse.source import JSON, code_cells, is_set_up, role


def code_lines(notebook: JSON) -> int:
    """Lines of open, non-test code, without blank lines, comments, docstrings and stubs."""
    count = 0
    for cell in code_cells(notebook):
        source = re.sub(r"(?m)^\s*[%!].*", "", cell["source"])
        if role(cell).get("grade") or is_set_up(cell):
            continue
        with contextlib.suppress(SyntaxError):
            nodes = list(ast.walk(ast.parse(source)))
            tokens = tokenize.generate_tokens(io.StringIO(source).readline)
            lines = {t.start[0] for t in tokens if t.string.strip() and t.type != tokenize.COMMENT}
            for node in nodes:
                is_text = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
                if isinstance(node, ast.stmt) and (is_text or is_stub(node)):
                    lines.discard(node.lineno)
            count += len(lines)
    return count
