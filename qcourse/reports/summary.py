"""The closing lines of a run."""

import os
import statistics

from qcourse.records.gradebook import Book
from qcourse.records.scorecard import FINAL, Scorecard, number
from qcourse.reports.overview import commonest_mistakes, needing_a_person, worth_knowing

PLACE = (
    "Until all is placed, nobody gets 0 for missing work. Load a file with `qcourse grade "
    "ASSIGNMENT FILE --student ID`, or dismiss it with `qcourse place ASSIGNMENT FILE --nobody`. "
    "`qcourse extend` with `--days 0` takes an extension back."
)
SHOWN = 8  # students of one group; the class report has all
MOST_NAMED = 40


def named(groups: dict[str, list[str]]) -> list[str]:
    """A line for each cause, with the students whom it concerns."""
    lines = []
    for cause, everyone in groups.items():
        who = list(dict.fromkeys(everyone))
        more = f"; and {len(who) - MOST_NAMED} more" * (len(who) > MOST_NAMED)
        lines += [f"  {cause} ({len(everyone)}): {'; '.join(who[:MOST_NAMED])}{more}"] * bool(who)
    return lines


def mark_of(card: Scorecard) -> str:
    """One student's mark, in a line."""
    if card.score is None:
        return f"{card.who}: {card.status}. {' '.join(card.notes)}".strip()
    penalty = f", after a late penalty of {number(card.penalty)}" * bool(card.penalty)
    so_far = ", so far" * (card.state != FINAL)
    return f"{card.who}: {number(card.score)} of {number(card.max_score)}{penalty}{so_far}."


def summary(book: Book, fresh: int | None = None) -> list[str]:
    """`fresh` is how many submissions this run has graded."""
    course, master, cards = book.course, book.master, book.handed_in
    groups = [*needing_a_person(master.name, book.cards), *worth_knowing(book.cards)]
    scored = [s for s in cards if s.score is not None]
    final = sum(card.state == FINAL for card in cards)
    head = f"{master.name}: {len(scored)} of {len(cards)} submissions have a score, {final} final"
    partly = fresh not in (None, len(cards))
    lines = [f"{head} ({fresh} graded now, the rest unchanged)." if partly else f"{head}."]
    if scored:
        scores = [s.score or 0 for s in scored]
        lines.append(
            f"  Median {number(statistics.median(scores))} of {number(scored[0].max_score)}, "
            f"lowest {number(min(scores))}, highest {number(max(scores))}."
        )
        for mark in scored[0].functions.values():
            if mark.earned is None and mark.diagnosis and not mark.waits:
                lines.append(f"  {mark.name} was not graded: {mark.diagnosis.example}.")
    lines += [
        f"  Mistake in {mark.name}: {mark.diagnosis.mistake} ({len(makers)})"
        for mark, makers in commonest_mistakes(cards)[:3]
        if mark.diagnosis
    ]
    for title, members, advice in groups:
        names = ", ".join(s.who for s, _ in members[:SHOWN]) + ", ..." * (len(members) > SHOWN)
        detailed = any(detail for _, detail in members)
        lines.append(f"  {title} ({len(members)}):" + ("" if detailed else f" {names}"))
        lines += [f"    {s.who}: {text}".rstrip(": ") for s, text in members[:SHOWN] if detailed]
        lines += [f"    {advice}"] * bool(advice)
    if course.late_policy and not any(card.due for card in cards):
        lines.append(
            f'  The late policy needs a due date: `qcourse due {master.name} "2027-03-01 23:59"`.'
        )
    if book.unplaced:
        lines += [
            *(f"  Not placed: {line}" for line in book.unplaced[:MOST_NAMED]),
            f"    {PLACE}".replace("ASSIGNMENT", master.name),
        ]
    tested = {test.id: test.function for test in master.tests}
    if moved := [card for card in cards if card.moved]:
        lines.append(f"  Marks that moved ({len(moved)}):")
    for card in moved:
        pairs = (
            (tested[test], [number(m) or "none" for m in pair]) for test, pair in card.moved.items()
        )
        lines.append(
            f"    {card.who}: " + ", ".join(f"{name} {a} to {b}" for name, (a, b) in pairs)
        )
    reports = os.path.relpath(course.reports(master.name))
    feedback = os.path.relpath(course.folder("feedback", "<student>", master.name))
    return [
        *lines,
        f"Class report: {reports}/report.html",
        f"Marks:        {reports}/grades.csv",
        f"Feedback:     {feedback}/{master.name}.html",
    ]
