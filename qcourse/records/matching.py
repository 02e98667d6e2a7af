"""Whom on the list of people a row, a piece of work or a typed word means. Nothing is guessed.

This is the only place that compares ids and names. The strongest evidence decides, and equally
strong evidence for two people decides nothing.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import NamedTuple, TypeVar

from qcourse.errors import CourseError
from qcourse.records.people import CANVAS, EMAIL, FILE, KINDS, LMS_ID, NBGRADER, NUMBER, Id, Person
from qcourse.records.spelling import same_id, spellings, spellings_after_excel, words

# The strengths of evidence, weakest first. A mailbox is the part of an email before its @.
BY_NAME, BY_MAILBOX, BY_ANOTHER_KIND_OF_ID, BY_ID = range(4)
NAME, DAMAGED_NAME, MAILBOX = "name", "damaged name", "mailbox"  # kinds of clue that are no id
MOST_NAMESAKES = 20  # a name that more people share, such as "Participant", is no clue

# By claim and person, the strength and then how many claims match by the same two kinds of id.
Evidence = dict[tuple[Person, Person], tuple[int, int]]
Key = TypeVar("Key")
Item = TypeVar("Item")


class Match(NamedTuple):
    owner: Person | None
    candidates: list[Person]  # those for whom the evidence is strongest
    strength: int


def grouped(pairs: Iterable[tuple[Key, Item]]) -> defaultdict[Key, list[Item]]:
    """The items under each key, in their order."""
    groups = defaultdict(list)
    for key, item in pairs:
        groups[key].append(item)
    return groups


def _ids(person: Person) -> Iterator[Id]:
    yield from ((kind, same_id(text)) for kind, text in person.ids)
    yield from ((MAILBOX, same_id(t.partition("@")[0])) for _, t in person.ids if "@" in t)


def _names(person: Person) -> Iterator[Id]:
    for name in person.name, *person.other_names:
        yield from ((NAME, spelling) for spelling in spellings(name))
        yield from ((DAMAGED_NAME, spelling) for spelling in spellings_after_excel(name))


def _differing_kinds(one: Person, other: Person) -> set[str]:
    """The kinds of id that both have, but not alike. Anyone can name files in several ways."""
    in_both = {kind for kind, _ in one.ids} & {kind for kind, _ in other.ids}
    if not in_both or one.ids <= other.ids:
        return set()
    return in_both - {kind for kind, _ in set(_ids(one)) & set(_ids(other))} - {FILE}


def has_another_name(one: Person, other: Person) -> bool:
    """Whether both have a name, and no part of either is in the other. Canvas joins the parts."""
    a, b = (words(" ".join([p.name, *p.other_names]) * bool(p.name)) for p in (one, other))
    is_inside = any(word in "".join(y) for x, y in ((a, b), (b, a)) for word in x if word[2:])
    return bool(a and b) and not is_inside and set(a).isdisjoint(b)


def _strength(claim: Person, person: Person, kinds: set[str], text: str) -> int | None:
    """What one shared clue is worth. None if it is a coincidence."""
    differing = _differing_kinds(claim, person)
    is_private = not kinds <= {*KINDS, NAME, DAMAGED_NAME, MAILBOX}  # a number of one LMS's own
    if kinds == {DAMAGED_NAME} or (is_private and len(kinds) > 1):
        return None
    if kinds & {NAME, MAILBOX}:
        return None if differing else BY_NAME if NAME in kinds else BY_MAILBOX
    is_by_chance = len(kinds) > 1 and text.isdigit() and has_another_name(claim, person)
    if is_by_chance or differing - (set(KINDS) - {CANVAS}):  # an LMS has one number for a person
        return None
    return BY_ID if len(kinds) == 1 else BY_ANOTHER_KIND_OF_ID


def _evidence(
    people: Collection[Person], claims: Collection[Person], clues: Callable[[Person], Iterator[Id]]
) -> Evidence:
    index = grouped((text, (p, kind)) for p in people if claims for kind, text in clues(p))
    hits = [
        (strength, (kind, other), claim, person)
        for claim in claims
        for kind, text in clues(claim)
        if len(index[text]) <= MOST_NAMESAKES
        for person, other in index[text]
        if (strength := _strength(claim, person, {kind, other}, text)) is not None
    ]
    # One student's login may be another's number. The kind of id that most files go by wins.
    uses = Counter(kinds for strength, kinds, *_ in hits if strength == BY_ANOTHER_KIND_OF_ID)
    scored = (((claim, person), (strength, uses[kinds])) for strength, kinds, claim, person in hits)
    return dict(sorted(scored, key=lambda item: item[1]))


def match(people: Collection[Person], claims: Collection[Person]) -> dict[Person, Match]:
    """By claim, who is meant. Two claims from one list or LMS are never the same person."""
    evidence = _evidence(people, claims, _ids)
    with_id = {claim for claim, _ in evidence}
    evidence |= _evidence(people, [claim for claim in claims if claim not in with_id], _names)
    weakest_first = sorted(evidence.items(), key=lambda item: item[1])
    best = {(person, claim.source or claim): score for (claim, person), score in weakest_first}
    left = [(c, p, score) for (c, p), score in weakest_first if score == best[p, c.source or c]]
    strongest = {claim: score for claim, _, score in left}
    candidates = grouped(
        (claim, person) for claim, person, score in left if score == strongest[claim]
    )
    rivals = Counter((p, claim.source or claim) for claim, own in candidates.items() for p in own)

    def verdict(claim: Person) -> Match:
        own = candidates[claim]
        is_sure = len(own) == 1 and rivals[own[0], claim.source or claim] == 1
        return Match(own[0] if is_sure else None, own, strongest.get(claim, (BY_NAME,))[0])

    return {claim: verdict(claim) for claim in claims}


def add_rows(people: list[Person], rows: list[Person]) -> list[Person]:
    """Adds the rows of one list to `people`, and returns the person of each row.

    A row that is somebody new is put on the list itself.
    """
    uses = Counter((kind, same_id(i)) for row in rows for kind, i in row.ids if kind != NBGRADER)
    # An office may fill an email or a number with one value for many.
    if twice := [
        i for (kind, i), n in uses.items() if n > 1 and kind not in (EMAIL, NUMBER, LMS_ID)
    ]:
        raise CourseError(f"The id {twice[0]} is in several rows. Nothing was changed.")
    for row in rows:
        row.ids = {(kind, text) for kind, text in row.ids if uses[kind, same_id(text)] < 2}
    owners: list[Person] = []
    for row, (owner, candidates, strength) in match(people, rows).items():
        # A row that has the ids of two people, whom nothing tells apart, shows that they are one.
        is_link = strength == BY_ID and len(candidates) == 2 and set(candidates) <= set(people)
        if is_link and not _differing_kinds(*candidates) and not set(candidates) & set(owners):
            (owner := candidates[0]).absorb(candidates[1])
            people.remove(candidates[1])
        owners.append(owner or row)
        owners[-1].absorb(row)
        people += [] if owner else [row]
    return owners
