"""One student's totals, worked out once for every page and sheet."""

from dataclasses import dataclass, field
from typing import Any

from qcourse.grading.model import GRADED, Master
from qcourse.kit.diagnosis import Finding
from qcourse.records.gradebook import Record


@dataclass
class Line:
    """The marks for one function or one question."""

    name: str
    points: float = 0.0
    earned: float | None = None
    finding: Finding | None = None
    parts: list[dict[str, Any]] = field(default_factory=list)
    waiting: bool = False


class Standing:
    def __init__(self, master: Master, record: Record) -> None:
        result = record.result
        self.record, self.status = record, result.status
        self.notes = record.receipt.notes + result.notes
        self.who = f"{record.name} ({record.student})" if record.name else record.student
        marks = record.marks if self.status == GRADED else {}

        self.functions = {name: Line(name) for name in master.functions}
        for test in master.tests:
            line = self.functions[test.function]
            line.points += test.points
            if (mark := marks.get(test.id)) is not None:
                line.earned = (line.earned or 0) + mark
            if verdict := result.verdicts.get(test.id):
                line.finding = line.finding or verdict.finding
                line.parts += verdict.parts
                line.waiting |= mark is None and not verdict.is_left_out
        self.questions = [
            Line(q.id, q.points, marks.get(q.id), waiting=q.id in record.waiting)
            for q in master.questions
        ]
        undecided = [line.name for line in self.functions.values() if line.waiting]
        cells = [test.id for test in master.tests if test.function in undecided]
        self.waiting = [*cells, *record.waiting] if self.status == GRADED else []
        for line in (self.functions[name] for name in undecided):
            if line.finding:
                self.notes.append(f"{line.name} waits: {line.finding.example}. {line.finding.why}")

        # A part that could not be graded here is left out of the maximum: it is not a 0.
        counted = [
            f for f in self.functions.values() if f.earned is not None or f.waiting or not marks
        ]
        self.max_score = sum(line.points for line in counted + self.questions)
        total = sum(line.earned or 0 for line in counted + self.questions) - record.penalty
        self.score = round(total, 6) if self.status == GRADED else None

        full = {f.name for f in self.functions.values() if (f.earned or 0) >= f.points}
        tiers = master.settings.get("tiers", [])
        reached = [tier["name"] for tier in tiers if full.issuperset(tier["needs"])]
        self.tiers_reached = len(reached)
        self.tier = reached[-1] if reached else "Not yet" if tiers and marks else ""
        self.next_tier = next(
            (
                (tier["name"], [name for name in tier["needs"] if name not in full])
                for tier in tiers
                if tier["name"] not in reached
            ),
            None,
        )


def number(value: float | None) -> str:
    return "" if value is None else f"{value:.2f}".rstrip("0").rstrip(".")
