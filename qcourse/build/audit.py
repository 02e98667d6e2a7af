"""What the build checks and counts in a release."""

import ast
import io
import re
import tokenize
from collections.abc import Iterable, Iterator

from qcourse.build.modules import imported_by
from qcourse.build.set_up import STORED_CHECK
from qcourse.names import steps_of
from qcourse.runtime.stubs import is_stub
from qcourse.sandbox.lessons import PACKAGE
from qcourse.source import JSON, SET_UP_ID, code_cells, is_set_up, role

REGION = re.compile(r"BEGIN (SOLUTION|HIDDEN TESTS|MARK SCHEME).*\n((?:.*\n)*?).*END \1")
MARKER = re.compile(r"(BEGIN|END)\W+(SOLUTION|HIDDEN|MARK\b)", re.I)
SHORTEST_CLUE = 12  # characters; a shorter line, such as `return None`, gives nothing away


def _squeezed(text: str) -> str:
    return re.sub(r"\s+", "", text)


def leaks(release: JSON, sources: Iterable[JSON]) -> Iterator[str]:
    """Stray markers, and hidden regions of any assignment of which half or more can be read."""
    for cell in release["cells"]:
        if marker := MARKER.search(cell["source"]):
            yield f"cell {cell['id']} still holds {marker[0]!r}"
        for node, _, _ in steps_of(cell["source"]) if cell["cell_type"] == "code" else ():
            if ours := [m for m in imported_by(node) if m.split(".")[0] in ("qcourse", PACKAGE)]:
                yield (
                    f"cell {cell['id']} imports {ours[0]}, which only hidden tests and the set-up "
                    f"cell may do (the one with the id {SET_UP_ID})"
                )
    # The self-checks' examples stand among the hidden tests, but are meant to be released.
    text = _squeezed("".join(STORED_CHECK.sub("", cell["source"]) for cell in release["cells"]))
    for cell in (cell for source in sources for cell in source["cells"]):
        for kind, region in REGION.findall(cell["source"]):
            lines = (_squeezed(line).removeprefix("return") for line in region.split("\n"))
            clues = [line for line in lines if len(line) >= SHORTEST_CLUE and line[0] != "#"]
            shown = [line for line in clues if line in text]
            if shown and 2 * len("".join(shown)) >= len("".join(clues)):
                yield f"the {kind.lower()} of cell {cell['id']} can be read: {max(shown, key=len)}"


def code_lines(notebook: JSON) -> int:
    """Lines of open, non-test code, without blank lines, comments, docstrings and stubs."""
    count = 0
    for cell in code_cells(notebook):
        source = re.sub(r"(?m)^\s*[%!].*", "", cell["source"])
        if role(cell).get("grade") or is_set_up(cell) or not steps_of(source):
            continue
        tokens = tokenize.generate_tokens(io.StringIO(source).readline)
        lines = {t.start[0] for t in tokens if t.string.strip() and t.type != tokenize.COMMENT}
        for node in ast.walk(ast.parse(source)):
            is_text = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
            if isinstance(node, ast.stmt) and (is_text or is_stub(node)):
                lines.discard(node.lineno)
        count += len(lines)
    return count
