"""The class as a whole: what to reteach, and who needs a person."""

from dataclasses import dataclass

from qcourse.grading.model import GRADED
from qcourse.records.scorecard import OUT_OF_DATE, WAITING, Mark, Scorecard
from qcourse.runtime.diagnosis import NOT_WRITTEN


@dataclass
class Mistake:
    function: str
    title: str
    why: str
    line: str  # of the first who made it
    makers: list[Scorecard]


def commonest_mistakes(cards: list[Scorecard]) -> list[Mistake]:
    found: dict[tuple[str, str], Mistake] = {}
    for card in cards:
        for line in card.functions.values():
            if line.diagnosis and line.diagnosis != NOT_WRITTEN and line.automatic is not None:
                title, why = (
                    line.diagnosis.mistake,
                    line.diagnosis.why,
                )
                mistake = found.setdefault(
                    (line.name, title), Mistake(line.name, title, why, line.diagnosis.line, [])
                )
                mistake.makers.append(card)
    return sorted(found.values(), key=lambda mistake: -len(mistake.makers))


def why_it_waits(mark: Mark) -> str:
    """Empty for a question that simply has no mark yet."""
    if mark.state == OUT_OF_DATE:
        return f"{mark.name}: {mark.change}."
    if mark.state == WAITING and mark.diagnosis:
        return f"{mark.name} waits: {mark.diagnosis.example}. {mark.diagnosis.why}"
    return ""


def needing_a_person(cards: list[Scorecard]) -> dict[str, list[tuple[Scorecard, str]]]:
    """Groups of students, each student with any detail."""
    graded = [card for card in cards if card.status == GRADED]
    files = sorted({name for card in graded for name in card.result.missing})
    marks = [(c, mark) for c in graded for mark in [*c.functions.values(), *c.questions]]
    groups = {
        "Not graded": [
            (c, f"{c.status}: {' '.join(c.notes)}") for c in cards if c.status != GRADED
        ],
        "Functions that wait for a person": [
            (card, why_it_waits(mark))
            for card, mark in marks
            if mark.state == WAITING and mark.diagnosis
        ],
        "Hand marks to confirm or change in Formgrader": [
            (card, why_it_waits(mark)) for card, mark in marks if mark.state == OUT_OF_DATE
        ],
        "Waiting for hand marks": [
            (card, "") for card in graded if any(mark.state == WAITING for mark in card.questions)
        ],
        "Late": [(card, "") for card in cards if card.late],
        **{f"Missing {n}": [(c, "") for c in graded if n in c.result.missing] for n in files},
        "Worth a look": [(card, " ".join(card.notes)) for card in graded if card.notes],
    }
    return {title: members for title, members in groups.items() if members}


def histogram(cards: list[Scorecard]) -> list[int]:
    """How many scores fall in each tenth of the maximum."""
    counts = [0] * 10
    for card in cards:
        if card.score is not None:
            counts[max(0, min(int(10 * card.score / (card.max_score or 1)), 9))] += 1
    return counts
