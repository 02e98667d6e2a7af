"""Write the pages that markers work in."""

import base64
import hashlib
import io
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from importlib import resources
from typing import Any

from PIL import Image, ImageOps

from qcourse.course import Course, write_whole
from qcourse.grading.model import GRADED, Master
from qcourse.grading.prose import UNREAD
from qcourse.handmarks.alike import in_order
from qcourse.handmarks.answers import ADDRESS, Shown, Work
from qcourse.handmarks.files import FORMAT
from qcourse.handmarks.ledger import Ledger, alias
from qcourse.handmarks.rubric import TITLE, guides
from qcourse.handmarks.take_in import counted
from qcourse.lexing import squeezed
from qcourse.records.database import opened
from qcourse.records.facts import bases
from qcourse.records.gradebook import Book
from qcourse.records.scorecard import Mark, Scorecard, number
from qcourse.records.store import store_of
from qcourse.reports.pages import template, with_code
from qcourse.reports.typeset import typeset

LIGHT_PICTURE, LONGEST_SIDE = 60_000, 1400  # characters; pixels
FENCE = re.compile("~~~|```")  # in code, spacing counts


@dataclass
class Group:
    """The students who gave one answer."""

    cell: str
    answer: Shown
    members: list[dict[str, Any]] = field(default_factory=list)
    pictures: dict[str, str] = field(default_factory=dict)
    waits: bool = False


def lighter(source: str) -> str:
    """A class's photographs would make a page that no browser opens."""
    if len(source) <= LIGHT_PICTURE:
        return source
    try:
        image = Image.open(io.BytesIO(base64.b64decode(source.partition(",")[2])))
        image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
        ImageOps.exif_transpose(image).save(small := io.BytesIO(), "WEBP", method=1)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return source  # browsers show what they can of a damaged one
    return f"data:image/webp;base64,{base64.b64encode(small.getvalue()).decode()}"


def _html(texts: tuple[str, ...], pictures: dict[str, str]) -> list[str]:
    return [typeset(text, {name: f"#{name}" for name in pictures}) for text in texts]


def _member(ledger: Ledger, student: str, mark: Mark) -> dict[str, Any]:
    """A mark that is in doubt is only offered, so that a person has to choose it."""
    lineage = ledger.mark(ledger.grade(student, mark.name), mark.name)
    member = {"about": alias(ledger.book.master.name, student), "seen": lineage.seen}
    if not (mark.change or lineage.disputed):
        return member | {"value": lineage.current.value, "offers": []}
    why = f"{mark.change.capitalize()}." if mark.change else "Markers disagree."
    versions = [version for version in (lineage.current, *lineage.disputed) if version.value]
    offers = [{"by": version.marker, "value": version.value} for version in versions]
    return member | {"value": None, "offers": offers, "why": why}


def _groups(course: Course, ledger: Ledger, cards: list[Scorecard]) -> list[Group]:
    """Cell by cell, with similar answers together and blank ones last."""
    master = ledger.book.master
    found: dict[str, dict[Any, Group]] = {cell: {} for cell in ledger.guides}
    for card in sorted(cards, key=lambda card: alias(master.name, card.student)):
        work = Work(master, card, store_of(course, master.name, card.student))
        now = bases(master, card.result)
        marks = {c: m for c, m in card.cells.items() if m.waits or m.by_hand}
        answers = {q.id: work.at_question(q) for q in master.questions if q.id in marks}
        answers |= {test.id: work.at_test(test) for test in master.tests if test.id in marks}
        pictures = work.pictures([t for one in answers.values() for t in one.texts + one.others])
        pictures = {name: lighter(source) for name, source in pictures.items()}
        for cell, answer in answers.items():
            same = tuple(text if FENCE.search(text) else squeezed(text) for text in answer.texts)
            apart = work.has_files and cell in card.result.written and card.student
            group = found[cell].setdefault((same, answer.notice, apart), Group(cell, answer))
            member = _member(ledger, card.student, marks[cell])
            others = _html(answer.others, pictures)
            group.members.append(member | {"given_for": now[cell][1:], "others": others})
            group.waits |= ledger.score(cell, member["value"]) is None
            used = ADDRESS.findall(" ".join(answer.texts + answer.others))
            group.pictures |= {name: pictures[name] for name in used if name in pictures}
    ordered = []
    for own in (list(groups.values()) for groups in found.values()):
        alike = [own[at] for at in in_order([" ".join(group.answer.texts) for group in own])]
        ordered += sorted(alike, key=lambda group: group.answer.notice)
    return ordered


def share_out(waiting: list[bool], markers: int) -> list[int]:
    """Each answer's marker. Each gets one stretch, with an equal share of those that wait."""
    weights = waiting if any(waiting) else [True] * len(waiting)
    total, before, found = sum(weights), 0, []
    for weight in weights:
        found.append(min(before, total - 1) * min(markers, total) // total)
        before += weight
    return found


def _part(ledger: Ledger, cell: str, groups: list[Group]) -> dict[str, Any]:
    guide = ledger.guides[cell]
    items = [
        {
            "about": text,
            "html": typeset(text),
            "value": (item := ledger.item(cell, text)).current.value,
            "seen": item.seen,
            "wishes": [f"{v.marker} asked for {number(v.value)}" for v in item.disputed],
        }
        for text in guide.items
    ]
    answers = [
        {
            "notice": with_code(group.answer.notice),
            "texts": _html(group.answer.texts, group.pictures),
            "members": group.members,
        }
        for group in groups
    ]
    return {
        "cell": cell,
        "title": guide.title,
        "maximum": ledger.maximum[cell],
        "start": ledger.start(cell),
        "prompt": typeset(guide.prompt, guide.pictures),
        "model": typeset(guide.model, guide.pictures),
        "items": items,
        "answers": answers,
    }


def _page(ledger: Ledger, marker: str, groups: list[Group]) -> str:
    by_cell = defaultdict(list)
    for group in groups:
        by_cell[group.cell].append(group)
    script = resources.files(__package__).joinpath("templates/marking.js").read_text("utf-8")
    return template("marking.html", __package__).render(
        page={
            "format": FORMAT,
            "assignment": ledger.book.master.name,
            "course": ledger.book.assignment.id,
            "marker": marker,
            "parts": [_part(ledger, cell, own) for cell, own in by_cell.items()],
        },
        pictures={name: source for group in groups for name, source in group.pictures.items()},
        script=script,
        script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _remarks(ledger: Ledger, cards: list[Scorecard], cells: set[str]) -> list[str]:
    said = []
    for cell, guide in ledger.guides.items():
        total = ledger.start(cell) + sum(max(points, 0) for points in ledger.points[cell].values())
        if cell in cells and not guide.items and TITLE.search(guide.model):
            said.append(
                f"The rubric of {cell} cannot be read as items, so markers type its score. "
                'Write it as "Rubric: 2 for this; 1 for that."'
            )
        elif cell in cells and guide.items and round(total - ledger.maximum[cell], 6):
            most = number(ledger.maximum[cell])
            said.append(f"The items of {cell} add up to {number(total)}, but it is worth {most}.")
    for card in cards:
        if any(text.endswith(UNREAD) for text in card.result.unplaced):
            said.append(f"{card.who} handed in a document that no page can show: see submitted/.")
    return said


def write_pages(course: Course, master: Master, cards: list[Scorecard], markers: int) -> list[str]:
    """`cards` must have been recorded. Returns what to say."""
    folder = course.reports(master.name) / "marking"
    graded = [card for card in cards if card.status == GRADED]
    paths = [folder / f"marker-{at + 1}.html" for at in range(markers)]
    with opened(course) as gradebook:
        ledger = Ledger(Book(course, master, gradebook), guides(course, master))
        groups, said = _groups(course, ledger, graded), []
        whose = share_out([group.waits for group in groups], markers)
        for at, path in enumerate(paths):
            own = [group for group, marker in zip(groups, whose, strict=True) if marker == at]
            write_whole(path, _page(ledger, path.stem, own).encode(errors="replace"))
            waiting = Counter(ledger.guides[group.cell].title for group in own if group.waits)
            listed = ", ".join(f"{count:,} of {title}" for title, count in waiting.items())
            said.append(f"{path.relative_to(course.root)}: {listed or 'nothing left'} to mark")
        remarks = _remarks(ledger, graded, {group.cell for group in groups})
    for path in set(folder.glob("marker-*.html")).difference(paths):
        path.unlink()
    answers = sum(len(group.members) for group in groups)
    return [
        f"{master.name}: {counted(answers, 'answer')}, of which {len(groups):,} differ.",
        *said,
        *remarks,
        "The pages hold the model answers, so give them to markers only. Open one in a browser, "
        f"press S to save the marks, and run `qcourse report {master.name} --marks FILE`.",
    ]
