"""What a marker is shown of one student's work, without the student's name."""

import functools
import re
from collections.abc import Iterator
from typing import NamedTuple

import msgspec
from markupsafe import Markup

from qcourse.grading.model import Question
from qcourse.records.gradebook import Book
from qcourse.records.hand_marks import number
from qcourse.records.scorecard import Scorecard
from qcourse.reports.written import answer, as_markdown
from qcourse.source import Test

WORD = re.compile(r"[^\W_]+")
HEADING = re.compile(r"#+ .*")
HIDDEN, SHORTEST_NAME = "[name]", 6


class Shown(NamedTuple):
    """Each text is markdown, unless it is Markup."""

    texts: tuple[str, ...]
    notice: str = ""  # ours, above them
    others: tuple[str, ...] = ()  # what else the student wrote, which may belong to it
    results: tuple[str, ...] = ()  # the figures and the output that it rests on


@functools.lru_cache(maxsize=256)
def _letters(text: str) -> str:
    return "".join(WORD.findall(text.casefold()))


def without_name(text: str, name: str) -> str:
    """Finds "Ada Lovelace" also by "Lovelace, Ada" or "lovelaceada". A lone "Max" stays."""
    letters, unspaced = _letters(name), _letters(text)
    # An LMS may have joined a name's parts, so it may begin at any letter. A number may not.
    turned = (letters[at:] + letters[:at] for at in range(1 if name.isdigit() else len(letters)))
    gap = "" if name.isdigit() else r"[\W_]*"
    found = "|".join(gap.join(one) for one in turned if one in unspaced)
    if not found or len(letters) < SHORTEST_NAME:
        return text
    pattern = rf"(?i)(?<![^\W_])(?<!\d\.)(?:{found})(?![^\W_])"
    return re.sub(pattern, lambda m: m[0] if m[0].isalpha() and name.isalpha() else HIDDEN, text)


class Work:
    def __init__(self, book: Book, card: Scorecard) -> None:
        self.master, self.scheme, self.card = book.master, book.scheme, card
        paths = book.store(card.student).notebooks(book.master)
        self.cells = book.master.joined([msgspec.json.decode(p.read_bytes()) for p in paths])[
            "cells"
        ]
        self.others = self._unnamed(*card.result.unplaced)
        self.notebook = tuple(self._notebook())

    def _unnamed(self, *texts: str) -> tuple[str, ...]:
        name, student = self.card.name, self.card.student
        return tuple(without_name(without_name(text, name), student) for text in texts if text)

    def _written(self, questions: list[Question]) -> tuple[str, ...]:
        answers = ((q.id, answer(self.master, q, self.card.result)) for q in questions)
        return self._unnamed(*(f"*Under {name}:*\n\n{text}" for name, text in answers if text))

    def _notebook(self) -> Iterator[str]:
        """All that the student added to the notebook, under its headings."""
        given = {cell["id"]: cell["source"] for cell in self.master.notebook["cells"]}
        asked = {self.master.notebook["cells"][q.index]["id"]: q for q in self.master.questions}
        for cell in self.cells:
            is_own = cell["source"] != given.get(cell["id"]) and not cell.get("outputs")
            if cell["id"] in asked:
                yield from self._written([asked[cell["id"]]])
            elif cell["cell_type"] == "code" and is_own:  # which is not worth typesetting
                yield from (
                    Markup("<pre>%s</pre>") % code for code in self._unnamed(cell["source"])
                )
            elif cell["cell_type"] != "code" and (
                heading := HEADING.match(given.get(cell["id"], ""))
            ):
                yield heading[0]
            yield from self._unnamed(self.card.result.outputs.get(cell["id"], ""))
        yield from self.others

    def at_question(self, question: Question) -> Shown:
        if question.is_task:
            return Shown(self.notebook, "A task may be about anything. This is all of it.")
        results = self._unnamed(*self.scheme.results_for(question, self.card.result))
        right = self.card.result.for_variant.get(question.id, "")
        if own := answer(self.master, question, self.card.result):
            return Shown(self._unnamed(own), right, self.others, results)
        notice = (
            f"Nothing stands under this question. The answer may be in this other text. {right}"
        )
        return Shown(
            self.others + self._written(self.master.questions), notice.strip(), (), results
        )

    def at_test(self, test: Test) -> Shown:
        mark, code = self.card.cells[test.id], self.card.result.code.get(test.function, "")
        notice = (
            "The tests could not mark it."
            if mark.automatic is None
            else f"The tests give {number(mark.automatic)}."
        )
        cause = f" They found: {mark.diagnosis.example}." if mark.diagnosis else ""
        return Shown(self._unnamed(as_markdown(code, "code")), notice + cause)
