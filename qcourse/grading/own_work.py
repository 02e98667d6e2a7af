"""Cut a notebook into the sections in which copies are searched for."""

import re
from collections import defaultdict
from collections.abc import Iterator

from qcourse import source
from qcourse.grading.document import Cell
from qcourse.grading.layout import Layout
from qcourse.grading.model import Master
from qcourse.grading.placing import is_given
from qcourse.lexing import blocks, defined_in

CODE, PROSE, TRACES = "code", "prose", "traces"
# It has eight characters, with four digits or with letters of mixed case.
LOOKS_RANDOM = re.compile(r"(?=.{8})(?:(?:\D*+\d){4}|(?:[^a-z]*+[a-z][^A-Z]*+[A-Z]){2})")


def _pieces(master: Master, layout: Layout) -> Iterator[tuple[str, str, str]]:
    """The kind, the name and the text of each. A helper counts toward its cell's first exercise."""
    for index, cell in enumerate(master.notebook["cells"]):
        is_code = cell["cell_type"] == "code"
        for text in layout.answers.get(index, []):
            exercises = [name for name in defined_in(text) if name in master.exercises and is_code]
            for block in blocks(text) if is_code else [text]:
                own = [name for name in defined_in(block)[:1] if name in exercises]
                yield CODE if is_code else PROSE, [*own, *exercises, source.name_of(cell)][0], block
        for added in layout.extras.get(index, []):
            yield CODE if added.kind == "code" else PROSE, "added cells", added.source


def _traces(master: Master, cells: list[Cell]) -> Iterator[str]:
    """What adding or running a cell left in the file. No two students get the same by chance."""
    given = {key for cell in master.notebook["cells"] for key in (cell["id"], source.name_of(cell))}
    for cell in cells:
        is_added = given.isdisjoint(cell.labels) and not is_given(master, cell)
        ids = (f"the id of an added cell: {label}" for label in cell.labels if is_added)
        traces = (trace[:200] for trace in (*ids, *cell.traces))
        yield from (trace for trace in traces if LOOKS_RANDOM.match(trace.partition(": ")[2]))


def own_work(master: Master, cells: list[Cell], layout: Layout) -> dict[str, str]:
    """Each key is like `code frozenlake/sweep`: a kind, the notebook's title, and a name."""
    sections = defaultdict(list)
    for kind, name, text in _pieces(master, layout):
        sections[f"{kind} {master.title}/{name}"].append(text.strip("\n"))
    sections[f"{TRACES} {master.title}/the saved file"] = sorted(set(_traces(master, cells)))
    return {key: "\n".join(texts) for key, texts in sections.items() if texts}
