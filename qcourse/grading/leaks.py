"""Notice a submission that was made from the source notebook, which no student should have."""

import functools
import re

from qcourse.grading.document import Cell
from qcourse.grading.model import Master

MARKER = re.compile(r"(?:BEGIN|END)\W{1,3}(?:SOLUTION|HIDDEN TESTS|MARK SCHEME)")
FEWEST_CHARACTERS = 60  # of a test's hidden lines; a student may well write a short assertion too


def _lines(text: str) -> set[str]:
    return set(map(str.strip, text.split("\n")))


@functools.lru_cache(maxsize=16)
def _secrets(master: Master) -> tuple[set[str], dict[str, set[str]]]:
    """The lines that are handed out, and by function, the lines of its tests that are not."""
    cells = [cell["source"] for cell in master.notebook["cells"]]
    earlier = [text for texts in master.earlier.values() for text in texts]
    given = _lines("\n".join([master.set_up, *cells, *earlier]))
    hidden = {
        test.function: {line for line in _lines(test.source) - given if not line.startswith("#")}
        for test in master.tests
    }
    return given, hidden


def from_source(master: Master, documents: dict[str, list[Cell]]) -> str:
    """The evidence, as a sentence, if there is any."""
    given, hidden = _secrets(master)
    for name, cells in documents.items():
        own = _lines("\n".join(cell.source for cell in cells)) - given
        if markers := MARKER.findall("\n".join(own)):
            return f"{name} holds the marker {min(markers)}."
        for function, lines in hidden.items():
            copied, whole = (len("".join(part)) for part in (lines & own, lines))
            if copied >= max(FEWEST_CHARACTERS, whole / 2):
                return f"{name} holds the hidden tests of {function}."
    return ""
