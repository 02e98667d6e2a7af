"""Notice a submission that was made from the source notebook, which no student should have."""

import functools
import re

from qcourse.grading.document import Cell
from qcourse.grading.model import Master
from qcourse.lexing import telling_lines

MARKER = re.compile(r"(?:BEGIN|END)\W{1,3}(?:SOLUTION|HIDDEN TESTS|MARK SCHEME)")
# A test may also work out the answer, and a student may well do that in the same words.
ONLY_IN_A_TEST = re.compile(r"\bassert|\bMarks\b|\bmarks\.")
FEWEST_CHARACTERS = 100  # of such lines, since a student may write a few short assertions too


@functools.lru_cache(maxsize=16)
def _secrets(master: Master) -> tuple[set[str], list[tuple[str, set[str]]]]:
    """The lines that are handed out, and each test's function with the checks that are not."""
    cells = [cell["source"] for cell in master.notebook["cells"]]
    earlier = [text for texts in master.earlier.values() for text in texts]
    given = telling_lines([master.set_up, *cells, *earlier], 1)
    honest = given | telling_lines(master.solution, 1)
    hidden = [(test.function, telling_lines([test.source], 1) - honest) for test in master.tests]
    return given, [(name, set(filter(ONLY_IN_A_TEST.search, lines))) for name, lines in hidden]


def from_source(master: Master, documents: dict[str, list[Cell]]) -> str:
    """The evidence, as a sentence, if there is any."""
    given, hidden = _secrets(master)
    for name, cells in documents.items():
        own = telling_lines((cell.source for cell in cells), 1) - given
        if markers := MARKER.findall("\n".join(own)):
            return f"{name} holds the marker {min(markers)}."
        for function, lines in hidden:
            copied, whole = (len("".join(part)) for part in (lines & own, lines))
            if copied >= max(FEWEST_CHARACTERS, whole / 2):
                return f"{name} holds the hidden tests of {function}."
    return ""
