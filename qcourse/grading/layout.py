"""Match a student's cells with the master's, to find written answers and whatever they added."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from qcourse.grading.document import Cell, Figure, read_cell
from qcourse.grading.model import Master
from qcourse.grading.statements import statements
from qcourse.grading.submission import Submission

COLAB_BADGE = re.compile(r'<a [^>]*+><img [^>]*alt="Open In Colab"/></a>')


@dataclass
class Layout:
    """Each dict is keyed by the index of a master cell."""

    answers: dict[int, list[str]] = field(default_factory=lambda: defaultdict(list))
    extras: dict[int, list[Cell]] = field(default_factory=lambda: defaultdict(list))
    figures: dict[int, list[Figure]] = field(default_factory=lambda: defaultdict(list))
    unplaced: list[str] = field(default_factory=list)  # prose that belongs to no question
    untouched: set[int] = field(default_factory=set)


def _squeezed(text: str) -> str:
    return " ".join(text.split())


def _opening(text: str) -> str:
    return _squeezed(text.strip().split("\n")[0])


def lay_out(master: Master, submission: Submission) -> Layout:
    masters = [read_cell(cell) for cell in master.notebook["cells"]]
    unchanged = {_squeezed(cell.source): index for index, cell in enumerate(masters)}
    labelled = {label: index for index, cell in enumerate(masters) for label in cell.labels}
    # A question's answer is sought in its own cell, in the prompt above it, and in new cells below.
    asks = {i: q.index for q in master.questions for i in (q.index - 1, q.index)}
    asks |= {q.index: q.index for q in master.questions}
    openings = {_opening(masters[index].source): index for index in asks}
    given_lines = {_squeezed(line) for cell in masters for line in cell.source.split("\n")} - {""}
    homes = _homes(master, masters, submission)

    layout, place = Layout(), 0
    for number, cell in enumerate(submission.cells):
        known = next((labelled[label] for label in cell.labels if label in labelled), None)
        if (same := unchanged.get(_squeezed(cell.source))) is not None:
            place = same
            layout.untouched.add(place)
        elif number in homes:
            place = homes[number]
            layout.answers[place].append(cell.source)
        elif cell.source.startswith("#@title") and "def _helpers(" in cell.source:
            pass  # the set-up cell, which the master has in its short form
        elif cell.source.strip() and not COLAB_BADGE.fullmatch(cell.source.strip()):
            place = openings.get(_opening(cell.source), place if known is None else known)
            own = _own_lines(cell, given_lines)
            if place in asks and own:
                layout.answers[asks[place]].append(own)
            elif own and _does_something(cell):
                layout.extras[place].append(cell)
            elif own:
                layout.extras[place].append(Cell("text", own))
                layout.unplaced.append(own)
        layout.figures[place] += cell.figures
    return layout


def _does_something(cell: Cell) -> bool:
    """False for prose, also for prose typed into a code cell."""
    if cell.kind != "code":
        return False
    is_magic = cell.source.lstrip().startswith(("!", "%"))
    return is_magic or any(s.binds or s.reads for s in statements(cell.source))


def _own_lines(cell: Cell, known: set[str]) -> str:
    return "\n".join(
        line for line in cell.source.split("\n") if _squeezed(line) not in known
    ).strip()


def _homes(master: Master, masters: list[Cell], submission: Submission) -> dict[int, int]:
    """For each cell that holds an answer, the master cell in which that function is asked for."""
    homes: dict[int, int] = {}
    for index, cell in enumerate(masters):
        for statement in statements(cell.source) if cell.kind == "code" else ():
            for name in statement.binds.intersection(master.exercises):
                definition = submission.program.definition(name)
                if definition in submission.program.cell_of and len(submission.cells) > 1:
                    homes.setdefault(submission.program.cell_of[definition], index)
    return homes
