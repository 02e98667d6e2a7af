"""Search for the smallest edit that makes an answer pass. The search is bounded by counts."""

import heapq
import math
import time
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from qcourse.runtime.readings import MISSING, Reading, difference

WORK = 1_000_000  # in lines run, with each version's cost
MOST_LINES = 3  # that a repair changes, unless no such repair is found
MOST_ALIKE = 4  # versions that behave the same, and are edited further
COSTLY_CASE, SLOW_CASE = 1500, 20_000
BATCH = 32
FIRST_CASES = 12  # further ones are tried only on a version that passes these

Scores = dict[int, float]  # by case


def closeness(reading: Reading, expected: Reading) -> float:
    """1 for a pass. Otherwise it rises with each fact and item that is right."""
    if "error" in reading and "error" not in expected:
        got_to = min(int(reading.get("line") or 0), 40) / 1000
        return 0.0 if reading["error"] in ("NameError", "no end") else 0.03 + got_to
    right = [_share(reading.get(fact, MISSING), want) for fact, want in expected.items()]
    return 1.0 if all(share == 1 for share in right) else 0.1 + 0.3 * sum(right) / len(right)


def _share(got: Any, want: Any) -> float:
    if not difference(got, want):
        return 1
    if isinstance(got, list) and isinstance(want, list):
        same = sum(a == b for a, b in zip(got, want, strict=False))
        return 0.3 + 0.5 * same / max(len(got), len(want))
    return 0.3 * (type(got) is type(want))


def _mean(scores: Scores) -> float:
    return sum(scores.values()) / len(scores)


class Offer(NamedTuple):
    """A version that is one edit further."""

    odds: int  # against its being the one that is needed
    number: int
    cost: int
    size: int


class Lead(NamedTuple):
    """A version whose edits are tried, the likeliest first. Lower ranks come first."""

    rank: float  # of its next edit
    number: int
    doubt: float  # its own share of that
    size: int  # of its edits so far, in lines
    scores: Scores
    offers: list[Offer] | None = None  # that are left, once they are made


class Search:
    """`workshop` is a Workshop, or a stand-in for one in another process."""

    def __init__(
        self, workshop: Any, expected: list[Reading], work: int = WORK, seconds: float = math.inf
    ) -> None:
        self.workshop, self.expected, self.work = workshop, expected, work
        self.deadline = time.monotonic() + seconds
        self.effort: dict[int, int] = {}  # that each case took, when it was first run alone
        self.own: Scores = {}  # of the answer itself
        self.behaviours: Counter[Any] = Counter()

    @property
    def failing(self) -> list[int]:
        return [case for case, score in self.own.items() if score < 1]

    def _goes_on(self) -> bool:
        return self.work > 0 and time.monotonic() < self.deadline

    def scores(self, numbers: list[int], cases: list[int]) -> list[Scores]:
        """For as many of these versions as the work that is left allows."""
        readings, work = self.workshop.run(numbers, cases, self.work)
        self.work -= max(work, len(numbers))
        return [
            {c: closeness(one, self.expected[c]) for c, one in zip(cases, own, strict=True)}
            for own in readings
        ]

    def _on_all(self, number: int, known: Scores) -> Scores:
        """Adds further cases, up to the first two that fail."""
        rest = [case for case in range(len(self.expected)) if case not in known]
        if number and max(self.effort.values()) > SLOW_CASE:  # the caller proves a repair anyway
            return known
        for start in range(0, len(rest) if min(known.values()) == 1 else 0, FIRST_CASES):
            (found,) = self.scores([number], rest[start : start + FIRST_CASES])
            if failing := [(case, score) for case, score in found.items() if score < 1]:
                return known | dict(failing[:2])
        return known

    def _first_scores(self) -> Scores:
        scores: Scores = {}
        for case in range(min(len(self.expected), FIRST_CASES)):
            before = self.work
            scores |= self.scores([0], [case])[0]
            self.effort[case] = before - self.work
            if scores[case] < 1 and self.effort[case] > SLOW_CASE:
                break
        return self._on_all(0, scores)

    def _telling(self, scores: Scores) -> list[int]:
        """One or two quick cases that fail. An edit that helps with neither is dropped."""
        wrong = {case: self.effort.get(case, 1 << 30) for case in scores if scores[case] < 1}
        quick = [case for case in wrong if wrong[case] <= min(wrong.values()) + 1000]
        return list(dict.fromkeys([quick[0], quick[-1]]))

    def _on_rest(self, number: int, lead: Lead, found: Scores) -> Scores:
        """The lead's other cases. A costly one is run only while all others pass."""
        rest = {case: self.effort.get(case, 0) for case in lead.scores if case not in found}
        found = found | self.scores([number], [c for c in rest if rest[c] <= COSTLY_CASE])[0]
        for case in sorted(rest.keys() - found.keys(), key=rest.__getitem__):
            if min(found.values()) == 1:
                found |= self.scores([number], [case])[0]
        return lead.scores | found

    def _tried(self, lead: Lead, batch: list[Offer]) -> Iterator[tuple[Offer, Scores]]:
        """Each edit that helps or does no harm, with its scores."""
        telling = self._telling(lead.scores)
        glances = self.scores([offer.number for offer in batch], telling)
        for offer, glance in zip(batch, glances, strict=False):
            if any(glance[case] > lead.scores[case] for case in telling):
                yield offer, self._on_all(offer.number, self._on_rest(offer.number, lead, glance))
            elif not offer.cost or all(glance[case] == lead.scores[case] for case in telling):
                yield offer, lead.scores

    def _next_batch(self, lead: Lead, queue: list[Lead]) -> list[Offer]:
        """Puts the lead back with the offers that remain."""
        offers, count = lead.offers, 0
        if offers is None:
            made = self.workshop.edits_of(lead.number, self.failing)
            offers = sorted(Offer(*offer) for offer in made)
            self.work -= 15 * len(offers)
        else:
            effort = self.effort.get(self._telling(lead.scores)[0], 1)
            count = max(1, min(BATCH, SLOW_CASE // effort))
        if rest := offers[count:]:
            rank = lead.doubt + math.log(rest[0].odds)
            heapq.heappush(queue, lead._replace(rank=rank, offers=rest))
        return offers[:count]

    def _doubt(self, lead: Lead, offer: Offer, found: Scores) -> float:
        """How unlikely it is that this version is on the way to a repair, as a logarithm."""
        odds = math.log(offer.odds)
        if found is lead.scores:  # two slips can hide each other
            return math.inf if lead.number else 0.6 * odds + (5 if offer.cost else 0.5)
        self.behaviours[key := tuple(found.items())] += 1
        gain = (_mean(found) - _mean(self.own)) / (1 - _mean(self.own))
        is_telling = not offer.cost or any(found.get(case) == 1 for case in self.failing)
        if self.behaviours[key] > MOST_ALIKE:
            return math.inf
        steps = 2.5 * (lead.size + offer.size) + (0 if is_telling else 1.5)
        return steps + 0.3 * odds + self.behaviours[key] - 1 - 3 * gain

    def repairs(self) -> Iterator[int]:
        """Versions that pass every case. The likeliest edit of any version is tried next."""
        self.own = self._first_scores() if self.expected and self.work else {}
        queue = [Lead(0, 0, 0, 0, self.own)] if self.failing else []
        larger = []
        while queue and self._goes_on():
            batch = self._next_batch(lead := heapq.heappop(queue), queue)
            for offer, found in self._tried(lead, batch) if batch else ():
                size = lead.size + offer.size
                if min(found.values()) < 1:
                    if (doubt := self._doubt(lead, offer, found)) < math.inf and size < MOST_LINES:
                        heapq.heappush(queue, Lead(doubt + 2, offer.number, doubt, size, found))
                elif size <= MOST_LINES:
                    yield offer.number
                else:
                    larger.append(offer.number)
        yield from larger
