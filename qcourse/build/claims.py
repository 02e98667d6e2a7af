"""Turn each `{{check: ...}}` of a lesson's text into a cell that fails when the text goes stale."""

from collections.abc import Iterator

from nbformat.v4 import new_code_cell

from qcourse.source import CLAIM, JSON, name_of

STALE = "The text no longer holds"
CELL = """\
# check: {expression}
import re
found = f'''{{{expression}}}'''
is_said = found == "True" or re.search(rf"(?<![\\w.]){{re.escape(found)}}(?!\\.?\\w)", {before!r})
assert is_said, {complaint!r} + ("" if found == "False" else f" It now comes out as {{found}}.")
"""


def claims_in(notebook: JSON) -> Iterator[JSON]:
    """A claim must be True, or its value must stand on its line, before it."""
    for cell in (cell for cell in notebook["cells"] if cell["cell_type"] == "markdown"):
        for claim in CLAIM.finditer(cell["source"]):
            before = CLAIM.sub("", cell["source"][: claim.start()].rpartition("\n")[2])
            complaint = f"{STALE} in the cell {name_of(cell)}: “…{before[-80:]}”."
            yield new_code_cell(
                CELL.format(expression=claim[1], before=before, complaint=complaint)
            )
