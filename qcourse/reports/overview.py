"""The class as a whole: what to reteach, and who needs a person."""

from dataclasses import dataclass

from qcourse.grading.model import GRADED
from qcourse.kit.diagnosis import NOT_WRITTEN
from qcourse.reports.standing import Standing


@dataclass
class Mistake:
    function: str
    title: str
    why: str
    makers: list[Standing]


def commonest_mistakes(standings: list[Standing]) -> list[Mistake]:
    found: dict[tuple[str, str], Mistake] = {}
    for standing in standings:
        for line in standing.functions.values():
            if line.finding and line.finding != NOT_WRITTEN and line.earned is not None:
                title, why = line.finding.mistake, line.finding.why.removeprefix("A likely cause: ")
                mistake = found.setdefault((line.name, title), Mistake(line.name, title, why, []))
                mistake.makers.append(standing)
    return sorted(found.values(), key=lambda mistake: -len(mistake.makers))


def needing_a_person(standings: list[Standing]) -> dict[str, list[tuple[Standing, str]]]:
    """Groups of students, each student with any detail."""
    graded = [s for s in standings if s.status == GRADED]
    files = sorted({name for s in graded for name in s.record.result.missing})
    groups = {
        "Not graded": [
            (s, f"{s.status}: {' '.join(s.notes)}") for s in standings if s.status != GRADED
        ],
        "Late": [(s, "") for s in standings if s.record.late],
        **{
            f"Missing {n}": [(s, "") for s in graded if n in s.record.result.missing] for n in files
        },
        "Waiting for hand marks": [(s, "") for s in graded if s.waiting],
        "Worth a look": [(s, " ".join(s.notes)) for s in graded if s.notes],
    }
    return {title: members for title, members in groups.items() if members}


def histogram(standings: list[Standing]) -> list[int]:
    """How many scores fall in each tenth of the maximum."""
    counts = [0] * 10
    for standing in standings:
        if standing.score is not None:
            counts[max(0, min(int(10 * standing.score / (standing.max_score or 1)), 9))] += 1
    return counts
