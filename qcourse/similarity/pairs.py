"""Weigh what each two pieces of work share by how rare it is in the class.

Work is compared section by section: an exercise's code, a written answer, the comments, and so on.
A weight is roughly the logarithm of the odds against a coincidence, so weights add up.
`reports.similar` lists the pairs whose sum is too large for a class of that size.
"""

import functools
import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from qcourse.grading.own_work import CODE, PROSE, TRACES
from qcourse.similarity import fingerprints
from qcourse.similarity.fingerprints import Fingerprints, Span

COMMENTS, MISTAKES = "comments", "mistakes"  # further kinds of section
Work = dict[tuple[str, str], str]  # the text of each section, by its kind and its name


class Kind(NamedTuple):
    fingerprints_of: Callable[[str], Fingerprints]
    weight: float  # of one fingerprint that only two people have


KINDS = {
    CODE: Kind(fingerprints.of_code, 0.01),  # whole answers that are alike weigh far more
    PROSE: Kind(fingerprints.of_prose, 0.4),
    COMMENTS: Kind(fingerprints.of_prose, 0.4),
    MISTAKES: Kind(fingerprints.of_lines, 1.0),
    TRACES: Kind(fingerprints.of_lines, 15.0),
}
LEAST_LIKENESS = 0.7  # of two answers' code, below which it counts for nothing
IMAGINED_CLASSMATES = 20  # who share nothing, so that something can be rare in a small class
MOST_FOR_A_FINGERPRINT = 0.3  # of alike code, since short answers are alike by nature
COST_OF_A_SECTION = 0.7  # so that many faint likenesses add up to nothing
MOST_FOR_AN_EXERCISE = 7.0  # in a large class, a few always share one, from a tutor or a web page
LEAST_WEIGHT = 6.0
FAINT = 0.3  # a section that weighs less is not shown as evidence
PASTED_SHARE, PASTED_FINGERPRINTS = 0.8, 100  # of the solution's code


class Evidence(NamedTuple):
    """What a pair shares in one section."""

    section: "Section"
    likeness: float  # from 0 to 1
    others: int  # how many other people come as close


class Pair(NamedTuple):
    weight: float
    first: int  # places in the list of work
    second: int
    evidence: list[Evidence]


class Section:
    """One section of everybody's work. The last piece of work is the solution."""

    def __init__(self, kind: str, name: str, texts: list[str], given: set[int]) -> None:
        self.kind, self.name, self.texts, self.count = kind, name, texts, len(texts)
        self.fingerprints_of = functools.cache(KINDS[kind].fingerprints_of)
        self.prints = [self.fingerprints_of(text).keys() - given for text in texts]
        holders = defaultdict(list)
        for person, prints in enumerate(self.prints):
            for fingerprint in prints:
                holders[fingerprint].append(person)
        self.holders = {fingerprint: np.array(people) for fingerprint, people in holders.items()}
        self.most_holders = max(2, min(self.count // 2, 5), self.count // 20)  # of what is rare
        self.sizes = np.array([self._rarities(prints).sum() for prints in self.prints])

    def _rarities(self, prints: set[int]) -> np.ndarray:
        counts = np.array([len(self.holders[fingerprint]) for fingerprint in prints])
        return np.log((self.count + IMAGINED_CLASSMATES) / counts)

    def compare(self, person: int) -> tuple[np.ndarray, np.ndarray]:
        """For everybody: the weight of what they share with this person, and their likeness."""
        if not (prints := self.prints[person]):
            return np.zeros(self.count), np.zeros(self.count)
        groups = [self.holders[fingerprint] for fingerprint in prints]
        holders, counts = np.concatenate(groups), np.array(list(map(len, groups)))

        def shared(values: np.ndarray) -> np.ndarray:
            return np.bincount(holders, np.repeat(values, counts), self.count)

        likeness = 2 * shared(self._rarities(prints)) / (self.sizes + self.sizes[person])
        likeness[person] = 0
        scarcity = (counts <= self.most_holders) / np.maximum(counts - 1, 1)
        weights = KINDS[self.kind].weight * shared(scarcity)
        if self.kind == CODE:
            weights += self._weights_of_alike_code(likeness, len(prints))
        elif self.kind == PROSE:  # a model answer counts however many have pasted it
            pasted = shared(np.array([group[-1] == self.count - 1 for group in groups]))
            weights[-1] = KINDS[PROSE].weight * pasted[person]
        return weights, likeness

    def _weights_of_alike_code(self, likeness: np.ndarray, size: int) -> np.ndarray:
        """The fewer people come as close as somebody does, the more that weighs."""
        alike = np.flatnonzero(likeness > LEAST_LIKENESS)
        own = likeness[alike]
        as_close = len(alike) - np.searchsorted(np.sort(own), own - 1e-9)
        rarity = np.log((self.count + IMAGINED_CLASSMATES) / as_close)
        closeness = (own - LEAST_LIKENESS) / (1 - LEAST_LIKENESS)
        weights = closeness * np.minimum(rarity, MOST_FOR_A_FINGERPRINT * size)
        return np.bincount(alike, np.maximum(weights - COST_OF_A_SECTION, 0), self.count)

    def shared_spans(self, first: int, second: int) -> list[list[Span]]:
        """Where each of the two texts has what the other has too."""
        shared = self.prints[first] & self.prints[second]
        texts = self.texts[first], self.texts[second]
        return [sorted(self.fingerprints_of(text)[one] for one in shared) for text in texts]


def _sections(everyone: list[Work], handout: list[str]) -> Iterator[Section]:
    given = {
        name: {one for text in handout for one in kind.fingerprints_of(text)}
        for name, kind in KINDS.items()
    }
    for kind, name in dict.fromkeys(key for work in everyone for key in work):
        yield Section(kind, name, [work.get((kind, name), "") for work in everyone], given[kind])


def _threshold(people: int, exercises: int) -> float:
    """It grows with the number of chances for a coincidence: pairs of people, and of exercises."""
    chances = (people + IMAGINED_CLASSMATES) ** 2 * max(math.comb(exercises, 2), 3)
    return max(math.log(chances / 250), LEAST_WEIGHT)


def _has_pasted_the_solution(code: list[Section], person: int) -> bool:
    """Nearly all of a long solution is evidence, however many have pasted it."""
    shared = sum(len(section.prints[person] & section.prints[-1]) for section in code)
    whole = sum(len(section.prints[-1]) for section in code)
    return shared >= max(PASTED_SHARE * whole, PASTED_FINGERPRINTS)


def _pairs_with(person: int, sections: list[Section], threshold: float) -> Iterator[Pair]:
    """With each piece of work that stands after this person's."""
    compared = [(section, *section.compare(person)) for section in sections]
    by_name: dict[str, Any] = defaultdict(float)
    for section, weights, _ in compared:
        most = math.inf if section.kind in (PROSE, TRACES) else MOST_FOR_AN_EXERCISE
        by_name[section.name] = np.minimum(by_name[section.name] + weights, most)
    totals = np.sum([*by_name.values()], axis=0)
    is_pasted = _has_pasted_the_solution([s for s in sections if s.kind == CODE], person)
    totals[-1] += threshold * is_pasted
    for other in map(int, np.flatnonzero(totals >= threshold)):
        is_solution = is_pasted and other == len(totals) - 1
        evidence = (
            Evidence(section, likeness[other], np.sum(likeness >= likeness[other] - 1e-9) - 1)
            for section, weights, likeness in compared
            if weights[other] > FAINT or (is_solution and likeness[other] > LEAST_LIKENESS)
        )
        if other > person:
            yield Pair(totals[other], person, other, list(evidence))


def similar_pairs(students: list[Work], references: list[Work], handout: list[str]) -> list[Pair]:
    """The pairs that are worth a look, strongest first. The first of each is a student.

    The `references` are earlier terms' work and, last, the solution. They are numbered after the
    students. Nothing that stands in the `handout` counts.
    """
    sections = list(_sections([*students, *references], handout))
    exercises = sum(section.kind == CODE for section in sections)
    threshold = _threshold(len(students) + len(references), exercises)
    people = range(len(students) if sections else 0)
    pairs = (pair for person in people for pair in _pairs_with(person, sections, threshold))
    return sorted(pairs, key=lambda pair: -pair.weight)
