"""The class as a whole: what to reteach, and who needs a person."""

from collections import Counter
from typing import NamedTuple

from qcourse.grading.model import GRADED, Master
from qcourse.records.hand_marks import DISAGREE
from qcourse.records.lateness import NO_TIME
from qcourse.records.matching import grouped
from qcourse.records.people import NOT_ASSIGNED
from qcourse.records.placing import NO_ZERO, UNPLACED
from qcourse.records.scorecard import (
    FROM_SOURCE,
    HELD,
    HOW_LATE,
    ITEM_DISPUTED,
    MISSING,
    OUT_OF_DATE,
    SEVERAL,
    WAITING,
    Mark,
    Scorecard,
)
from qcourse.records.times import with_zone
from qcourse.runtime.diagnosis import NOT_WRITTEN


def commonest_mistakes(cards: list[Scorecard]) -> list[tuple[Mark, list[Scorecard]]]:
    """For each mistake, the mark of the first who made it, and all who did."""
    makers = grouped(
        ((mark.name, mark.diagnosis.mistake), card)
        for card in cards
        for mark in card.functions.values()
        if mark.diagnosis and mark.diagnosis != NOT_WRITTEN and mark.automatic is not None
    )
    found = ((own[0].functions[function], own) for (function, _), own in makers.items())
    return sorted(found, key=lambda mistake: -len(mistake[1]))


def why_it_waits(mark: Mark) -> str:
    """Empty for a question that simply has no mark yet."""
    if mark.state == OUT_OF_DATE:
        return f"{mark.name}: {mark.change}."
    if mark.state == WAITING and mark.diagnosis:
        return f"{mark.name} waits: {mark.diagnosis.example}. {mark.diagnosis.why}"
    return ""


def _rivals(card: Scorecard, cell: str) -> str:
    """Whose marks disagree, which only the instructor is told."""
    hand = card.hand_marks.get(cell)
    markers = {v.marker: None for v in hand.set_aside} if hand and hand.doubt == DISAGREE else {}
    return f" They are {' and '.join(markers)}." * bool(markers)


def when_due(card: Scorecard) -> str:
    """The two times by which a student's lateness is judged, as far as they are known."""
    times = {"handed in": card.handed_in, "extended to" if card.is_extended else "due": card.due}
    return ", ".join(f"{what} {with_zone(time)}" for what, time in times.items() if time)


class Listing(NamedTuple):
    title: str
    members: list[tuple[Scorecard, str]]  # each with any detail
    advice: str = ""


def _answered_nothing(card: Scorecard) -> bool:
    """Whether nothing at all was answered, as in the notebook that was handed out."""
    tried = (m for m in card.functions.values() if m.automatic is not None or m.waits)
    wrote = card.result.unplaced or any(card.result.written.values())
    return card.status == GRADED and not wrote and all(m.diagnosis == NOT_WRITTEN for m in tried)


def _saying(title: str, cards: list[Scorecard], advice: str = "") -> Listing:
    found = ((card, card.holds | card.remarks) for card in cards)
    return Listing(title, [(card, said[title]) for card, said in found if title in said], advice)


def _with_members(*listings: Listing) -> list[Listing]:
    return [listing for listing in listings if listing.members]


def needing_a_person(name: str, cards: list[Scorecard]) -> list[Listing]:
    """Most urgent first: what a student must hear of soon, then what holds up a mark."""
    graded = [card for card in cards if card.status == GRADED]
    failed = [card for card in cards if card.status != GRADED and not card.is_absent]
    marks = [(c, m) for c in graded for m in [*c.functions.values(), *c.questions] if m.waits]
    missing = [c for c in cards if c.status == MISSING and c.score is None and not c.remarks]
    attempts, mark = f"`qcourse attempts {name} STUDENT", f"Run `qcourse mark {name}`."
    return _with_members(
        Listing("Not graded", [(c, f"{c.status}: {' '.join(c.notes)}") for c in failed]),
        _saying(FROM_SOURCE, cards, f"The mark waits for {attempts} --accept`."),
        _saying(HELD, cards, f"`qcourse hold {name} STUDENT --release` lets the mark go out."),
        Listing(
            "Handed in a blank notebook",
            [(card, "") for card in graded if _answered_nothing(card)],
            "It may be the wrong copy.",
        ),
        _saying(
            UNPLACED,
            cards,
            f"Say whose it is with `qcourse place {name} WORK STUDENT`, or `--nobody`, or give the "
            "list or the sheet that has them. Until then, nobody gets 0 for missing work.",
        ),
        _saying(SEVERAL, cards, f"Choose the one that counts: {attempts} --use 1`."),
        _saying(NO_ZERO, cards),
        Listing(
            "Handed in nothing",
            [(card, " ".join(card.notes)) for card in missing],
            f"`qcourse report {name} --missing-zero` gives 0 once their time is up.",
        ),
        Listing(
            "Functions that wait for a person",
            [(c, why_it_waits(m)) for c, m in marks if m.state == WAITING and m.diagnosis],
            mark,
        ),
        Listing(
            "Hand marks to confirm or change",
            [(c, why_it_waits(m) + _rivals(c, m.name)) for c, m in marks if m.state == OUT_OF_DATE],
            mark,
        ),
        _saying(ITEM_DISPUTED, cards, mark),
        _saying(
            HOW_LATE,
            cards,
            f"Moodle's worksheet has the times: give it to --sheet. Otherwise run `qcourse times "
            f"{name} FILE`, {attempts} --time TIME`, or `qcourse extend {name} STUDENT`. The "
            f"assignment needs a due date, from `qcourse due {name} TIME`.",
        ),
        Listing(
            "Waiting for hand marks",
            [(card, "") for card in graded if any(m.state == WAITING for m in card.questions)],
            mark,
        ),
    )


def worth_knowing(cards: list[Scorecard]) -> list[Listing]:
    """What holds up nothing."""
    graded = [card for card in cards if card.status == GRADED and not _answered_nothing(card)]
    files = sorted({name for card in graded for name in card.result.missing})
    return _with_members(
        Listing("Worth a look", [(card, " ".join(card.notes)) for card in graded if card.notes]),
        Listing("Late", [(card, when_due(card)) for card in cards if card.late]),
        Listing("Has an extension", [(c, when_due(c)) for c in cards if c.is_extended]),
        _saying(NO_TIME, cards),
        *(
            Listing(f"Missing {n}", [(c, "") for c in graded if n in c.result.missing])
            for n in files
        ),
        Listing(
            "Handed in nothing, and given 0",
            [(c, "") for c in cards if c.is_absent and c.score == 0],
        ),
        Listing("Excused", [(card, "") for card in cards if card.is_excused]),
        Listing("Not assigned", [(card, "") for card in cards if card.status == NOT_ASSIGNED]),
    )


class ClassResult(NamedTuple):
    """How the class did in one function or question."""

    name: str
    points: float
    mean: float | None
    full: int
    blank: int
    waiting: int


def by_exercise(master: Master, graded: list[Scorecard]) -> list[ClassResult]:
    """While answers wait, a question's mean is of those that were marked, without the blanks."""
    asked, found = {q.id: q for q in master.questions}, []
    for marks in zip(*([*c.functions.values(), *c.questions] for c in graded), strict=True):
        name, points, waiting = marks[0].name, marks[0].points, sum(m.waits for m in marks)
        blank = sum(mark.diagnosis == NOT_WRITTEN for mark in marks)
        if name in asked and not asked[name].is_task:
            blank = sum(not card.result.written.get(name) for card in graded)
        is_by_hand_only = name in asked and (waiting or not any(mark.by_hand for mark in marks))
        scores = [
            m.earned for m in marks if m.earned is not None and (m.by_hand or not is_by_hand_only)
        ]
        mean = sum(scores) / len(scores) if scores else None
        found.append(
            ClassResult(name, points, mean, sum(s >= points for s in scores), blank, waiting)
        )
    return found


def histogram(cards: list[Scorecard]) -> list[int]:
    """How many scores fall in each tenth of the maximum."""
    shares = (card.score / (card.max_score or 1) for card in cards if card.score is not None)
    counts = Counter(max(0, min(int(10 * share), 9)) for share in shares)
    return [counts[tenth] for tenth in range(10)]
