"""What a marker is shown of one student's work, without the student's name."""

import functools
import json
import re
from typing import Any, NamedTuple

from qcourse.grading.model import Master, Question
from qcourse.grading.prose import UNREAD
from qcourse.records.scorecard import Scorecard, number
from qcourse.records.store import Store
from qcourse.reports.written import answer, as_markdown, figures_in
from qcourse.source import Test

ADDRESS = re.compile(r"attachment:[0-9a-f]{16}")
WORD = re.compile(r"[^\W_]+")
HIDDEN, SHORTEST_NAME, MOST_WORDS = "[name]", 6, 4


class Shown(NamedTuple):
    """Each text is markdown."""

    texts: tuple[str, ...]
    notice: str = ""  # ours, above them
    others: tuple[str, ...] = ()  # what else the student wrote, which may belong to it


def without_name(text: str, name: str) -> str:
    """Finds "Ada Lovelace" also by "Lovelace, Ada" or "lovelaceada". A lone "Max" stays."""
    parts = WORD.findall(name.casefold())
    whole, folded = "".join(parts), text.casefold()
    if len(whole) < SHORTEST_NAME or not (whole[:2] in folded and whole[-2:] in folded):
        return text
    words, end, kept = list(WORD.finditer(text)), 0, []
    for first, word in enumerate(words):
        run = ""
        for last in words[first : first + MOST_WORDS] if word.start() >= end else ():
            run += last[0].casefold()
            if run not in whole * 2:
                break
            if len(run) == len(whole) and (last is not word or parts[1:]):
                kept += [text[end : word.start()], HIDDEN]
                end = last.end()
    return "".join([*kept, text[end:]])


class Work:
    def __init__(self, master: Master, card: Scorecard, store: Store) -> None:
        self.master, self.card, self.store = master, card, store

    def _cells(self) -> list[dict[str, Any]]:
        return self.master.joined(
            [json.loads(path.read_bytes()) for path in self.store.notebooks(self.master)]
        )["cells"]

    def _unnamed(self, *texts: str) -> tuple[str, ...]:
        return tuple(without_name(text, self.card.name) for text in texts if text)

    @functools.cached_property
    def others(self) -> tuple[str, ...]:
        """Here an id is hidden too. In an answer, it may be a number or words that matter."""
        texts, student = self.card.result.unplaced, self.card.student
        if len(student) >= SHORTEST_NAME and not student.isalpha():
            texts = [text.replace(student, HIDDEN) for text in texts]
        return self._unnamed(*(t if student.isdigit() else without_name(t, student) for t in texts))

    @property
    def has_files(self) -> bool:
        """Whether the same words may mean something else here, as "see my sketch" does."""
        return any(UNREAD in t or ADDRESS.search(t) or t.startswith("From ") for t in self.others)

    def pictures(self, texts: list[str]) -> dict[str, str]:
        """Those that these texts show. Most show none, and the notebook is slow to read."""
        wanted = {name for text in texts for name in ADDRESS.findall(text)}
        found = figures_in(self._cells()) if wanted else {}
        return {name: source for name, source in found.items() if name in wanted}

    def _written(self) -> list[str]:
        answers = ((q.id, answer(self.master, q, self.card.result)) for q in self.master.questions)
        return [f"*Under {name}:*\n\n{text}" for name, text in answers if text]

    def _drawn(self, cells: list[dict[str, Any]]) -> str:
        return "\n\n".join(f"![]({name})" for name in figures_in(cells))

    def at_question(self, question: Question) -> Shown:
        own, given = answer(self.master, question, self.card.result), self.master.notebook["cells"]
        if question.is_task:
            cells, sources = self._cells(), {cell["source"] for cell in given}
            code = [c for c in cells if c["cell_type"] == "code" and not c["outputs"]]
            added = (as_markdown(c["source"], "code") for c in code if c["source"] not in sources)
            texts = self._unnamed(*self._written(), *added, self._drawn(cells))
            return Shown(texts + self.others, "A task may be about anything. This is all of it.")
        if not own:
            notice = "Nothing stands under this question. The answer may be in this other text."
            return Shown(self.others + self._unnamed(*self._written()), notice)
        drawn = ""
        if given[question.index]["cell_type"] == "code":
            cells = self._cells()
            ids = [cell["id"] for cell in cells]
            start, *end = (
                ids.index(c["id"]) for c in given[question.index :][:2] if c["id"] in ids
            )
            drawn = self._drawn(cells[start : min(end, default=None)])
        return Shown(self._unnamed(own, drawn), "", self.others)

    def at_test(self, test: Test) -> Shown:
        mark, said = self.card.cells[test.id], []
        if mark.automatic is not None:
            said.append(f"The tests give {number(mark.automatic)}.")
        if found := mark.diagnosis:
            lead = "The tests could not mark it:" if mark.automatic is None else "They found:"
            said.append(f"{lead} {found.example}.")
        code = as_markdown(self.card.result.code.get(test.function, ""), "code")
        return Shown(self._unnamed(code), " ".join(said))
