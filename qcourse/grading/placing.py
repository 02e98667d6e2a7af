"""Find where each test belongs among a student's cells, and restore the cells that are locked."""

import functools
from collections import defaultdict

from qcourse import source
from qcourse.grading.document import Cell
from qcourse.grading.model import Master
from qcourse.lexing import blocks, defined_in, squeezed
from qcourse.sandbox.policy import TEST_MARKER
from qcourse.source import Test


def marker(test: Test) -> str:
    return TEST_MARKER + test.id


@functools.lru_cache(maxsize=16)
def _indexes(master: Master) -> tuple[dict[str, int], dict[str, list[int]]]:
    """The places of the master's cells, by nbgrader's id and by each wording."""
    by_id, by_text = {}, defaultdict(list)
    for index, cell in enumerate(master.notebook["cells"]):
        by_id[source.role(cell).get("grade_id", "")] = index
        for text in filter(
            None, map(squeezed, [cell["source"], *master.earlier.get(cell["id"], ())])
        ):
            by_text[text].append(index)
    return by_id, dict(by_text)


def _origins(master: Master, cells: list[Cell]) -> list[int]:
    """For each cell, the place of the master's that it was made from, or -1."""
    (by_id, by_text), origins, place = _indexes(master), [], -1
    for cell in cells:
        labelled = [by_id[label] for label in cell.labels if label and label in by_id]
        alike = by_text.get(squeezed(cell.source), [])
        later = [index for index in alike if index > place] if alike[1:] else alike
        # Every blank answer reads alike, so that text alone says nothing of its place.
        is_blank = later and source.role(master.notebook["cells"][later[0]]).get("solution")
        origins.append([*labelled, *([] if is_blank else later), -1][0])
        place = origins[-1] if origins[-1] >= 0 else place
    return origins


def is_given(master: Master, cell: Cell) -> bool:
    return squeezed(cell.source) in _indexes(master)[1] or cell.source.startswith(TEST_MARKER)


def with_markers(master: Master, cells: list[Cell]) -> list[Cell]:
    """The cells, with a marker in each test that needs a kernel.

    A test that was deleted goes above the first cell that followed it in the handout, or last.
    """
    given, tests = master.notebook["cells"], {t.id: t for t in master.tests if t.needs_kernel}
    markers = {
        index: Cell("code", f"{marker(tests[source.name_of(cell)])}\n{cell['source']}")
        for index, cell in enumerate(given)
        if source.name_of(cell) in tests
    }
    origins, placed = _origins(master, cells), []
    last_copies = {origin: number for number, origin in enumerate(origins)}
    deleted = [index for index in markers if index not in last_copies]
    for number, (cell, origin) in enumerate(zip(cells, origins, strict=True)):
        while deleted and deleted[0] < origin:
            placed.append(markers[deleted.pop(0)])
        text, is_original = cell.source.replace(TEST_MARKER, "#"), last_copies[origin] == number
        is_locked = origin in markers or (origin >= 0 and _is_locked(given[origin]))
        if is_locked and is_original:
            restored = markers.get(origin, Cell("code", given[origin]["source"]))
            placed += [_answers_in(master, text, given[origin]), restored]
        else:
            placed.append(Cell(cell.kind, text))
    return [cell for cell in placed + [markers[index] for index in deleted] if cell.source.strip()]


def _is_locked(cell: source.JSON) -> bool:
    is_given_code = cell["cell_type"] == "code" and not (
        source.is_set_up(cell) or source.is_test(cell)
    )
    return is_given_code and bool(
        source.role(cell).get("locked") and not source.role(cell).get("solution")
    )


def _answers_in(master: Master, text: str, original: source.JSON) -> Cell:
    """Colab lets a student type into a locked cell. Any answer or import in it is kept."""
    added = (block for block in blocks(text) if block.strip() not in original["source"])
    kept = (
        block
        for block in added
        if block.startswith(("import ", "from ", "def "))
        or master.exercises.keys() & defined_in(block)[:1]
    )
    return Cell("code", "".join(kept))


def answer_to(master: Master, test: Test, placed: list[Cell]) -> str:
    """The student's own code cells that a test is most likely about."""
    own = [cell.source for cell in placed if cell.kind == "code" and not is_given(master, cell)]
    own = [text for text in own if "def _helpers(" not in text]
    recent, is_tested = list[str](), False
    for cell in placed:
        if cell.source.startswith(f"{marker(test)}\n"):
            break
        if cell.source.startswith(TEST_MARKER):
            is_tested = True
        elif cell.source in own:
            recent, is_tested = [*([] if is_tested else recent), cell.source], False
    naming = [
        [text for text in texts if test.function in defined_in(text)] for texts in (recent, own)
    ]
    mentioning = [text for text in recent if test.function in text or "import *" in text]
    is_cell = master.exercises[test.function].kind == source.CELL
    return "\n\n".join(naming[0] or mentioning or naming[1] or (recent if is_cell else []))
