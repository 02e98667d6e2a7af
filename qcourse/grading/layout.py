"""Match a student's cells with the master's, to find written answers and whatever they added."""

import copy
import functools
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from urllib.parse import unquote

from qcourse.grading.document import Cell, Figure, address, read_cell
from qcourse.grading.model import Master
from qcourse.grading.plans import without_helpers
from qcourse.grading.prose import prose_in_code
from qcourse.lexing import blocks, defined_in, squeezed
from qcourse.sandbox.policy import SET_UP
from qcourse.source import is_test

TITLE_ALONE = re.compile(r"# ?@title.*+(?:\s*+#.*+){,2}\s*+")  # the comments above the helpers
COLAB_BADGE = re.compile(r'<a [^>]*+><img [^>]*alt="Open In Colab"/></a>')
PICTURE = re.compile(  # in markdown or HTML: what leads up to its name, and the name
    r"""(!\[[^]\n]{0,200}+]\(<?|<img\s[^<>]{0,200}?src=["'])"""
    r"""((?:[^()<>"'\n]|\([^()\n]{0,20}+\)){1,300}+)"""
)


@dataclass
class Layout:
    """Each dict is keyed by the index of a master cell."""

    answers: dict[int, list[str]] = field(default_factory=lambda: defaultdict(list))
    extras: dict[int, list[Cell]] = field(default_factory=lambda: defaultdict(list))
    figures: dict[int, list[Figure]] = field(default_factory=lambda: defaultdict(list))
    with_output: dict[int, list[Cell]] = field(default_factory=lambda: defaultdict(list))
    unplaced: list[str] = field(default_factory=list)  # prose that belongs to no question


def _opening(text: str) -> str:
    return squeezed(text.strip().split("\n")[0])


def _own_lines(source: str, wordings: list[str]) -> str:
    """What is left when each line of the closest given text is taken out once."""

    def without(given: str) -> str:
        left, own = Counter(filter(None, map(squeezed, given.split("\n")))), []
        for line in source.split("\n"):
            left[squeezed(line)] -= 1
            own += [line] * (left[squeezed(line)] < 0)
        return "\n".join(own).strip()

    return min(map(without, wordings), key=len)


def _file_name(path: str) -> str:
    return re.split(r"[/\\:]", unquote(path))[-1].strip().lower()


def _with_addresses(text: str, pictures: dict[str, list[Figure]]) -> str:
    """The text, with the address of each of these pictures in place of its name."""
    known = {_file_name(name): found[0][1] for name, found in pictures.items() if found}

    def addressed(use: re.Match[str]) -> str:
        encoded = known.get(_file_name(use[2]))
        return use[1] + address(encoded) + " " * use[2].endswith(" ") if encoded else use[0]

    return PICTURE.sub(addressed, text) if known else text


class _Matcher:
    def __init__(self, master: Master) -> None:
        self.masters = masters = [read_cell(cell) for cell in master.notebook["cells"]]
        ids = [cell["id"] for cell in master.notebook["cells"]]
        self.wordings = [
            [c.source, *master.earlier.get(i, ())] for c, i in zip(masters, ids, strict=True)
        ]
        self.tests = {i for i, cell in enumerate(master.notebook["cells"]) if is_test(cell)}
        texts = [(index, text) for index, own in enumerate(self.wordings) for text in own]
        self.unchanged = {squeezed(text): index for index, text in texts}
        gone = (own for cell, own in master.earlier.items() if cell not in ids)
        self.removed = {squeezed(text) for own in gone for text in own}
        self.labelled = {label: i for i, cell in enumerate(masters) for label in cell.labels}
        self.openings: dict[str, list[int]] = defaultdict(list)
        for index, opening in dict.fromkeys((index, _opening(text)) for index, text in texts):
            self.openings[opening] += [index] * (masters[index].kind != "code")
        code = [(index, text) for index, text in texts if masters[index].kind == "code"]
        self.blocks = {squeezed(b): i for i, source in code for b in blocks(source)}
        self.phrases = {phrase for _, source in code for phrase in prose_in_code(source)}
        self.homes = {
            name: index
            for index, source in code
            for name in defined_in(source)
            if name in master.exercises
        }
        # An answer is sought in its own cell, in the prompt above it, and in new cells below.
        self.asks = {q.index - 1: q.index for q in master.questions}
        self.asks |= {q.index: q.index for q in master.questions}

    def match(self, cells: list[Cell], pictures: dict[str, list[Figure]]) -> Layout:
        self.layout, self.place, self.pictures = Layout(), 0, pictures
        for cell in cells:
            self._add(cell)
        return self.layout

    def _add(self, cell: Cell) -> None:
        if cell.kind == "code":
            cell = replace(cell, source=without_helpers(cell.source))
        if (same := self._same(cell.source)) is not None:
            self.place = same
        elif squeezed(cell.source) in self.removed:
            pass
        elif cell.kind == "code":
            self._add_code(cell)
        elif not COLAB_BADGE.fullmatch(cell.source.strip()) and "def _helpers(" not in cell.source:
            for piece in self._pieces(cell):
                self._add_text(piece, self.pictures | cell.attached)
        self.layout.figures[self.place] += cell.figures
        if cell.kind == "code" and self.tests.isdisjoint([same, self._labelled(cell)]):
            self.layout.with_output[self.place] += [cell] * bool(cell.figures or cell.printed)

    def _same(self, source: str) -> int | None:
        """The master cell with this very text, unless several begin alike."""
        if len(self.openings.get(_opening(source), ())) > 1:
            return None
        return self.unchanged.get(squeezed(source))

    def _labelled(self, cell: Cell) -> int | None:
        return next((self.labelled[label] for label in cell.labels if label in self.labelled), None)

    def _pieces(self, cell: Cell) -> Iterator[Cell]:
        """Cuts cells apart that were merged, as an export to a script merges them."""
        lines, start = cell.source.strip().split("\n"), 0
        for number, line in enumerate(lines):
            if number and self.openings.get(squeezed(line)):
                yield Cell("text", "\n".join(lines[start:number]), () if start else cell.labels)
                start = number
        yield Cell("text", "\n".join(lines[start:]), () if start else cell.labels)

    def _add_text(self, cell: Cell, pictures: dict[str, list[Figure]]) -> None:
        known, alike = self._labelled(cell), self.openings.get(_opening(cell.source))
        if alike and known not in alike:
            known = next((index for index in alike if index > self.place), alike[-1])
        own = cell.source.strip()
        if known is not None:
            self.place, own = known, _own_lines(own, self.wordings[known])
        own = _with_addresses(own, pictures)
        if own and self.place in self.asks:
            self.layout.answers[self.asks[self.place]].append(own)
        elif own and (home := self._home(own)) is not None:
            self.layout.answers[home].append(own)
        elif own:
            self.layout.extras[self.place].append(Cell("text", own))
            self.layout.unplaced.append(own)

    def _add_code(self, cell: Cell) -> None:
        if (known := self._labelled(cell)) is not None:
            self.place = known
        own = []
        for block in blocks(cell.source):
            if (index := self.blocks.get(squeezed(block))) is not None:
                self.place = self.place if self.place in self.asks else index
            elif f"{SET_UP}()" not in block and not TITLE_ALONE.fullmatch(block):
                own.append(block)
        if not "".join(own).strip():
            return
        if (home := self._home("".join(own))) is not None:
            self.place = home
            self.layout.answers[home].append(cell.source)
        elif self.place in self.asks:
            given = self.wordings[self.place] if known is not None else [""]
            if answer := _own_lines("".join(own), given):
                self._answer_in_code(self.asks[self.place], answer, cell.figures)
            return
        else:
            self.layout.extras[self.place].append(cell)
        phrases = (phrase for block in own for phrase in prose_in_code(block))
        if prose := [phrase for phrase in phrases if phrase not in self.phrases]:
            self.layout.unplaced.append("\n".join(prose))

    def _answer_in_code(self, index: int, code: str, figures: list[Figure]) -> None:
        """Where the question expects markdown, the code and its figures become that."""
        texts = [code]
        if self.masters[index].kind != "code":
            if not all(line.startswith("#") for line in code.split("\n") if line.strip()):
                texts = [f"~~~~\n{code}\n~~~~"]
            texts += [f"![]({address(encoded)})" for _, encoded in figures]
        self.layout.answers[index] += texts

    def _home(self, source: str) -> int | None:
        """The master cell that asks for a function which this text defines."""
        return next((self.homes[name] for name in defined_in(source) if name in self.homes), None)


_matcher = functools.lru_cache(maxsize=8)(_Matcher)


def lay_out(master: Master, cells: list[Cell], pictures: dict[str, list[Figure]]) -> Layout:
    """`pictures` are the files that were handed in too."""
    return copy.copy(_matcher(master)).match(cells, pictures)
