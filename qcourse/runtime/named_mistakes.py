"""Tell which of the teacher's named mistakes an answer has made. `explain` is the caller."""

import itertools
import re
from collections import Counter
from collections.abc import Collection, Sequence

from qcourse.runtime.diagnosis import Examples, NamedMistake
from qcourse.runtime.readings import MISSING, Reading, difference

MOST_AT_ONCE = 3

Place = tuple[int, str]  # the number of an example, and one of its facts


def fact_of(reading: Reading, fact: str) -> object:
    """A crash stands in for every fact that it kept from being read."""
    return reading.get(fact, f"raises {reading['error']}" if "error" in reading else MISSING)


def _places(mistake: NamedMistake) -> dict[Place, object]:
    return {(i, fact): got for i, facts in mistake.readings.items() for fact, got in facts.items()}


def _explained(
    mistakes: Sequence[NamedMistake], readings: list[Reading], wrong: set[Place]
) -> set[Place]:
    """The wrong places that these mistakes account for together, or none if they do not fit.

    Where only one of them departs from the solution, the answer must do just what that one does.
    That has to be so in at least half of each one's places, since nothing is known of the others.
    A fact that is merely missing is no evidence. On the facts that they concern, the answer must
    be right everywhere else.
    """
    counts = Counter(place for mistake in mistakes for place in _places(mistake))
    for places in map(_places, mistakes):
        alone = {place for place in places if counts[place] == 1}
        differs = (difference(fact_of(readings[i], fact), places[i, fact]) for i, fact in alone)
        is_evident = any(places[place] != MISSING for place in alone & wrong)
        if 2 * len(alone) < len(places) or not is_evident or any(differs):
            return set()
    facts = {fact for _, fact in counts}
    concerned = {(index, fact) for index, fact in wrong if fact in facts}
    return concerned if concerned <= counts.keys() else set()


def mistakes_made(
    examples: Examples, readings: list[Reading], code: str, unused: Collection[int]
) -> list[NamedMistake]:
    """The fewest that account for the most of these readings. One told by a name comes first.

    Equal results alone could be chance. So the answer must also hold any name that a mistake
    `mentions`, and each parameter that all of them read. `unused` are the places of the others.
    """
    if len(readings) < len(examples.cases):
        return []
    wrong = {
        (index, fact)
        for index, reading in enumerate(readings)
        for fact, want in examples.expected[index].items()
        if difference(fact_of(reading, fact), want)
    }
    possible = []
    for mistake in examples.mistakes:
        if mistake.mentions and not re.search(rf"\b({mistake.mentions})\b", code):
            continue
        if mistake.mentions and not mistake.readings:
            return [mistake]
        places = _places(mistake).items()
        if any(not difference(fact_of(readings[i], fact), got) for (i, fact), got in places):
            possible.append(mistake)
    groups = [
        group
        for size in range(MOST_AT_ONCE + 1)
        for group in itertools.combinations(possible, size)
        if len({mistake.title for mistake in group}) == size
        if not (group and set(unused).intersection(*(mistake.reads for mistake in group)))
    ]
    sizes = [(len(_explained(group, readings, wrong)), group) for group in groups]
    best = max(sizes, key=lambda one: (one[0] > 0 and any(m.mentions for m in one[1]), one[0]))
    return list(best[1])
