"""Write the pages that markers work in. `templates/marking.js` shows the data that they hold."""

import base64
import difflib
import hashlib
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from importlib import resources
from typing import Any

from markupsafe import Markup
from msgspec import structs, to_builtins
from PIL import Image, ImageOps

from qcourse.course import write_whole
from qcourse.grading.model import GRADED
from qcourse.grading.prose import UNREAD
from qcourse.grading.workers import cores
from qcourse.handmarks.alike import in_order
from qcourse.handmarks.answers import Shown, Work
from qcourse.handmarks.guides import guides
from qcourse.handmarks.take_in import FORMAT, alias, counted, course_id
from qcourse.lexing import squeezed
from qcourse.records.gradebook import Book
from qcourse.records.hand_marks import Basis, History, Rubric, Value, number
from qcourse.records.matching import grouped
from qcourse.records.rubric import TITLE, model_and_items
from qcourse.records.scorecard import Scorecard
from qcourse.reports.pages import template, with_code
from qcourse.reports.typeset import typeset
from qcourse.reports.written import figures_in

LIGHT_PICTURE, LONGEST_SIDE = 12_000, 1400  # characters; pixels
HEAVY_PAGE = 100e6  # bytes
ADDRESS = re.compile(r"attachment:[0-9a-f]{16}")
FENCE = re.compile("~~~|```")  # in code, spacing counts


@dataclass
class Group:
    """The students who gave one answer, with the same figures and the same other text."""

    cell: str
    answer: Shown
    members: list[dict[str, Any]] = field(default_factory=list)
    waits: bool = False


def lighter(source: str) -> str:
    """A class's figures and photographs would make a page that no browser opens."""
    if len(source) <= LIGHT_PICTURE:
        return source
    try:
        image = Image.open(io.BytesIO(base64.b64decode(source.partition(",")[2])))
        image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
        ImageOps.exif_transpose(image).save(small := io.BytesIO(), "WEBP", quality=65, method=1)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return source  # browsers show what they can of a damaged one
    return f"data:image/webp;base64,{base64.b64encode(small.getvalue()).decode()}"


def _reworded(value: Value, rubric: Rubric) -> Value:
    """With each tick on an item that has left the rubric moved to any that reads much like it."""
    unticked = [item for item in rubric.in_source if item not in value.ticks]
    gone = value.ticks.keys() - rubric.in_source.keys()
    new = {item: like for item in gone for like in difflib.get_close_matches(item, unticked, 1)}
    ticks, partial = (
        {new.get(k, k): v for k, v in d.items()} for d in (value.ticks, value.partial)
    )
    return structs.replace(value, ticks=ticks, partial=partial)


def _member(book: Book, card: Scorecard, cell: str) -> dict[str, Any]:
    """A mark that is in doubt is only offered, so that a person has to choose it."""
    hand, now = card.hand_marks[cell], card.bases[cell]
    offers = [
        {
            "by": v.marker,
            "value": _reworded(v.value, book.scheme.rubrics[cell]),
            "isEarlier": not v.is_about(now),
        }
        for v in hand.set_aside
        if card.cells[cell].waits
    ]
    return {
        "about": alias(book.master.name, card.student),
        "seen": sorted(card.entry.histories[cell].known),
        "given_for": now,
        "value": to_builtins(Value(comment=hand.value.comment) if hand.doubt else hand.value),
        "offers": to_builtins(offers),
        "why": hand.doubt,
    }


class Answers:
    """All that is marked by hand, in `groups`: cell by cell, with similar ones together."""

    def __init__(self, book: Book, cards: list[Scorecard], pool: Executor) -> None:
        self.notebooks: dict[str, tuple[str, ...]] = {}  # by a student's alias
        self.pictures: dict[str, Future[str]] = {}  # by address
        master = book.master
        found: dict[str, dict[Any, Group]] = {one.id: {} for one in master.questions + master.tests}
        for card in sorted(cards, key=lambda card: alias(master.name, card.student)):
            if not (cells := {name for name, m in card.cells.items() if m.waits or m.by_hand}):
                continue
            work = Work(book, card)
            self.notebooks[alias(master.name, card.student)] = work.notebook
            if new := set(ADDRESS.findall(" ".join(work.notebook))) - self.pictures.keys():
                figures = figures_in(work.cells).items()
                self.pictures |= {
                    at: pool.submit(lighter, data) for at, data in figures if at in new
                }
            answers = {q.id: work.at_question(q) for q in master.questions if q.id in cells}
            answers |= {test.id: work.at_test(test) for test in master.tests if test.id in cells}
            for cell, answer in answers.items():
                texts = tuple(
                    text if FENCE.search(text) else squeezed(text) for text in answer.texts
                )
                same = texts, answer.notice, card.bases[cell].context
                group = found[cell].setdefault(same, Group(cell, answer))
                group.members.append(_member(book, card, cell))
                group.waits |= card.cells[cell].waits
        self.groups: list[Group] = []
        for own in (list(groups.values()) for groups in found.values()):
            alike = [own[at] for at in in_order([" ".join(group.answer.texts) for group in own])]
            self.groups += sorted(alike, key=lambda group: group.answer.notice)  # blank ones last


def share_out(waiting: list[bool], markers: int) -> list[int]:
    """Each answer's marker. Each gets one stretch, with an equal share of those that wait."""
    *before, total = itertools.accumulate(
        waiting if any(waiting) else [1] * len(waiting), initial=0
    )
    return [min(count, total - 1) * min(markers, total) // total for count in before]


def _items(rubric: Rubric) -> list[dict[str, Any]]:
    return [
        {
            "about": item,
            "html": typeset(item, with_links=True),
            "value": rubric.points(item),
            "given_for": Basis("", None, in_source),
            "seen": sorted(rubric.repriced.get(item, History()).known),
            "wishes": [f"{who} says {number(n)}" for n, who in rubric.wishes(item).items()],
        }
        for item, in_source in rubric.in_source.items()
    ]


def _page(book: Book, answers: Answers, groups: list[Group], about: dict[str, Any]) -> str:
    """Each text and each picture is in the page once, however many students have it."""
    numbers: dict[str, int] = {}

    def numbered(texts: Iterable[str]) -> list[int]:
        return [numbers.setdefault(text, len(numbers)) for text in texts]

    by_cell = grouped(
        (
            group.cell,
            {
                "notice": with_code(group.answer.notice),
                "texts": numbered(group.answer.texts),
                "others": numbered(group.answer.others),
                "results": numbered(group.answer.results),
                "members": group.members,
            },
        )
        for group in groups
    )
    students = {member["about"]: None for group in groups for member in group.members}
    notebooks = {student: numbered(answers.notebooks[student]) for student in students}
    named = {text: answers.pictures.keys() & ADDRESS.findall(text) for text in numbers}
    parts = [
        about[cell]
        | {
            "cell": cell,
            "maximum": rubric.maximum,
            "start": rubric.start,
            "items": _items(rubric),
            "answers": own,
        }
        for cell, own in by_cell.items()
        if (rubric := book.scheme.rubrics[cell])
    ]
    script = resources.files(__package__).joinpath("templates/marking.js").read_text("utf-8")
    return template("marking.html", __package__).render(
        page={
            "format": FORMAT,
            "assignment": book.master.name,
            "course": course_id(book),
            "parts": parts,
            "notebooks": notebooks,
            "texts": [
                text if isinstance(text, Markup) else typeset(text, {at: f"#{at}" for at in own})
                for text, own in named.items()
            ],
        },
        pictures={
            at: answers.pictures[at].result() for own in named.values() for at in sorted(own)
        },
        script=script,
        script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _remarks(book: Book, cards: list[Scorecard], cells: set[str]) -> Iterator[str]:
    for question in (question for question in book.master.questions if question.id in cells):
        rubric = book.scheme.rubrics[question.id]
        total = rubric.start + sum(max(rubric.points(item), 0) for item in rubric.in_source)
        if not rubric.in_source and TITLE.search(model_and_items(book.course, question)[0]):
            yield (
                f"The rubric of {question.id} cannot be read as items, so markers type its score. "
                'Write it as "Rubric: 2 for this; 1 for that."'
            )
        elif rubric.in_source and number(total) != (most := number(rubric.maximum)):
            yield f"The items of {question.id} add up to {number(total)}, but it is worth {most}."
    for card in cards:
        if any(text.endswith(UNREAD) for text in card.result.unplaced):
            yield f"{card.who} handed in a document that no page can show: see submitted/."


def write_pages(book: Book, markers: int) -> list[str]:
    """The book must have been recorded. Returns what to say."""
    course, name = book.course, book.master.name
    cards, about = (
        [card for card in book.cards if card.status == GRADED],
        guides(course, book.master),
    )
    with ThreadPoolExecutor(cores()) as pool:
        groups = (answers := Answers(book, cards, pool)).groups
    whose, said = share_out([group.waits for group in groups], markers), []
    paths = [course.reports(name) / f"marking/marker-{at + 1}.html" for at in range(markers)]
    for at, path in enumerate(paths):
        own = [group for group, marker in zip(groups, whose, strict=True) if marker == at]
        write_whole(path, page := _page(book, answers, own, about).encode(errors="replace"))
        waiting = Counter(about[group.cell]["title"] for group in own if group.waits)
        listed = ", ".join(f"{count:,} of {title}" for title, count in waiting.items())
        size = (
            f"{len(page) / 1e6:.1f} MB{', which --split makes lighter' * (len(page) > HEAVY_PAGE)}"
        )
        said.append(f"{path.relative_to(course.root)}: {listed or 'nothing left'} to mark ({size})")
    for path in set(paths[0].parent.glob("marker-*.html")).difference(paths):
        path.unlink()
    total = sum(len(group.members) for group in groups)
    return [
        f"{name}: {counted(total, 'answer')}, of which {len(groups):,} differ.",
        *said,
        *_remarks(book, cards, {group.cell for group in groups}),
        "The pages hold the model answers, so give them to markers only. Open one in a browser, "
        f"press Save, and run `qcourse report {name} --marks FILE` with each file that was saved.",
    ]
