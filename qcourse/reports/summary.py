"""The closing lines of a run."""

import os
import statistics

from qcourse.grading.model import Master
from qcourse.records.gradebook import Book
from qcourse.records.hand_marks import number
from qcourse.records.scorecard import FINAL, Scorecard
from qcourse.reports.overview import Listing, commonest_mistakes, needing_a_person, worth_knowing
from qcourse.reports.similar import listed_pairs

PLACE = (
    "Until all is placed, nobody gets 0 for missing work. Load a file with `qcourse grade "
    "ASSIGNMENT FILE --student ID`, or dismiss it with `qcourse place ASSIGNMENT FILE --nobody`. "
    "`qcourse extend` with `--days 0` takes an extension back."
)
SHOWN = 8  # students of one group; the class report has all
MOST_NAMED = 40


def named(groups: dict[str, list[str]]) -> list[str]:
    """A line for each cause, with the students whom it concerns."""
    return [
        f"  {cause} ({len(everyone)}): {'; '.join(who[:MOST_NAMED])}"
        + f"; and {len(who) - MOST_NAMED} more" * (len(who) > MOST_NAMED)
        for cause, everyone in groups.items()
        if (who := list(dict.fromkeys(everyone)))
    ]


def mark_of(card: Scorecard) -> str:
    """One student's mark, in a line."""
    if card.score is None:
        return f"{card.who}: {card.status}. {' '.join(card.notes)}".strip()
    penalty = f", after a late penalty of {number(card.penalty)}" * bool(card.penalty)
    penalty += f", after a deduction of {number(card.deduction)}" * bool(card.deduction)
    so_far = ", so far" * (card.state != FINAL)
    return f"{card.who}: {number(card.score)} of {number(card.max_score)}{penalty}{so_far}."


def moves_of(master: Master, card: Scorecard) -> str:
    """The tests whose automatic marks differ from those that the gradebook had."""
    before, now = card.entry.automatic, card.result.auto_marks
    tests = [test for test in master.tests if test.id in now]
    had_marks = any(before.get(test.id) is not None for test in tests)
    return ", ".join(
        f"{test.function} {number(before.get(test.id)) or 'none'} to "
        f"{number(now[test.id].points) or 'none'}"
        for test in tests
        if had_marks and before.get(test.id) != now[test.id].points
    )


def _listed(listing: Listing, most: int) -> list[str]:
    title, members, advice = listing
    head, foot = f"  {title} ({len(members)}):", [f"    {advice}"] * bool(advice)
    if any(detail for _, detail in members):
        return [head, *(f"    {c.who}: {text}".rstrip(": ") for c, text in members[:most]), *foot]
    names = ", ".join(card.who for card, _ in members[:most]) + ", ..." * (len(members) > most)
    return [f"{head} {names}", *foot]


def summary(book: Book, fresh: int | None = None) -> list[str]:
    """`fresh` is how many submissions this run has graded."""
    course, name, cards = book.course, book.master.name, book.handed_in
    scored = [card for card in cards if card.score is not None]
    final = sum(card.state == FINAL for card in cards)
    partly = f" ({fresh} graded now, the rest unchanged)" * (fresh not in (None, len(cards)))
    lines = [
        f"{name}: {len(scored)} of {len(cards)} submissions have a score, {final} final{partly}."
    ]
    if scores := [card.score or 0 for card in scored]:
        lines.append(
            f"  Median {number(statistics.median(scores))} of {number(scored[0].max_score)}, "
            f"lowest {number(min(scores))}, highest {number(max(scores))}."
        )
        lines += [
            f"  {mark.name} was not graded: {mark.diagnosis.example}."
            for mark in scored[0].functions.values()
            if mark.earned is None and mark.diagnosis and not mark.waits
        ]
    lines += [
        f"  Mistake in {mark.name}: {mark.diagnosis.mistake} ({len(makers)})"
        for mark, makers in commonest_mistakes(cards)[:3]
        if mark.diagnosis
    ]
    for listing in [*needing_a_person(name, book.cards), *worth_knowing(book.cards)]:
        lines += _listed(listing, SHOWN)
    if course.late_policy and not any(card.due for card in cards):
        lines.append(
            f'  The late policy needs a due date: `qcourse due {name} "2027-03-01 23:59"`.'
        )
    pairs = len(listed_pairs(book))
    moved = [(card, moves) for card in cards if (moves := moves_of(book.master, card))]
    return [
        *lines,
        *(f"  Not placed: {line}" for line in book.unplaced[:MOST_NAMED]),
        *[f"    {PLACE}".replace("ASSIGNMENT", name)] * bool(book.unplaced),
        *(_listed(Listing("Marks that moved", moved), len(moved)) if moved else []),
        *[f"  Similar work ({pairs}): see the class report."] * bool(pairs),
        f"Class report: {os.path.relpath(course.reports(name))}/report.html",
        f"Marks:        {os.path.relpath(course.reports(name))}/grades.csv",
        f"Feedback:     {os.path.relpath(book.store('<student>').feedback)}",
    ]
