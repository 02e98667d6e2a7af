"""Which people of a roster each submission is from. Nothing is guessed."""

from collections import Counter, defaultdict
from typing import NamedTuple

from qcourse.errors import CourseError
from qcourse.records.roster import NBGRADER, Person, Roster, key, same_id, spellings, words
from qcourse.records.scorecard import Scorecard

Pairs = list[tuple[Person, Scorecard]]
OWN_NUMBERS = {"Canvas", "Moodle", "Brightspace"}  # which match another system's only by chance


class Matches(NamedTuple):
    pairs: Pairs
    namesakes: Pairs  # that only a name could pair, and the name is not theirs alone
    kind: int  # of id, by which the work is filed


def _by_id(people: list[Person], ids: dict[Scorecard, str]) -> tuple[Pairs, int]:
    known = defaultdict(list)
    for card, text in ids.items():
        known[same_id(text)].append(card)
    known.pop("", None)
    # One kind of id serves for the whole sheet, since one student's can equal another's of another.
    kinds = range(len(people[0].ids) if people else 1)
    kind = max(kinds, key=lambda kind: sum(same_id(p.ids[kind]) in known for p in people))
    pairs = [(p, card) for p in people for card in known.get(same_id(p.ids[kind]), [])]
    for text, count in Counter(same_id(p.ids[kind]) for p, _ in pairs).items():
        if count > 1:
            raise CourseError(f"The id {text} belongs to several rows or several students.")
    return pairs, kind


def _by_name(people: list[Person], cards: list[Scorecard]) -> tuple[Pairs, Pairs]:
    """The sure pairs, and the doubtful ones."""
    named = defaultdict(list)
    for person in people if cards else ():
        for spelling in spellings(person.name):
            named[spelling].append(person)
    pairs = [(p, card) for card in cards for p in named.get("".join(words(card.name)), [])]
    uses = Counter(side for pair in pairs for side in pair)
    sure = [pair for pair in pairs if uses[pair[0]] == uses[pair[1]] == 1]
    return sure, [pair for pair in pairs if uses[pair[0]] + uses[pair[1]] > 2]


def _team_column(roster: Roster, cards: list[Scorecard]) -> int | None:
    """Moodle's worksheet has one just if the work is handed in by teams."""
    if roster.has_teams is not None:
        return 0 if roster.has_teams else None
    names = {key(card.name) for card in cards} - {""}
    found = (at for p in roster.people for at, cell in enumerate(p.teams) if key(cell) in names)
    return min(found, default=None)


def _by_team(people: list[Person], cards: list[Scorecard], column: int) -> Pairs:
    """The number in a team's folder is the group's, so only its name says who is in it."""
    teams, groups = defaultdict(list), defaultdict(set)
    for card in cards:
        teams[key(card.name)].append(card)
    for person in people:
        groups[key(person.teams[column])].add(person.teams[column].strip())
    groups.pop("", None)
    teams.pop("", None)
    if alike := next(
        (n for n in groups if n in teams and len(teams[n]) + len(groups[n]) > 2), None
    ):
        raise CourseError(f"Several teams have a name like {min(groups[alike])!r}. Rename them.")
    pairs = [(p, card) for p in people for card in teams.get(key(p.teams[column]), [])]
    # Older versions of Moodle give each member a folder: <Group>-<Full Name>_<participant>.
    placed, rest = dict(pairs), {c: c.lms_id for c in cards if key(c.name) not in groups}
    return pairs + [
        (p, card)
        for p, card in _by_id(people, rest)[0]
        if p not in placed and key(card.name) in ("", key(p.name), key(p.teams[column] + p.name))
    ]


def _in_worksheet(roster: Roster, cards: list[Scorecard]) -> Pairs:
    if (column := _team_column(roster, cards)) is not None:
        return _by_team(roster.people, cards, column)
    pairs, _ = _by_id(roster.people, {card: card.lms_id for card in cards})
    named = [(p, card) for p, card in pairs if card.source == "Moodle" and p.name]
    if named and all(set(words(card.name)).isdisjoint(words(p.name)) for p, card in named):
        person, card = named[0]
        raise CourseError(
            f"Participant {person.id} is {person.name} in this sheet, but {card.name} in the "
            "download. For teams, the worksheet needs its Group column."
        )
    return pairs


def match(roster: Roster, cards: list[Scorecard]) -> Matches:
    system, people = roster.system, roster.people
    if system != NBGRADER:
        cards = [card for card in cards if card.source not in OWN_NUMBERS - {system}]
    if system == "Moodle":
        return Matches(_in_worksheet(roster, cards), [], 0)
    # An id that the instructor put into the gradebook says more than the download's.
    chosen = {c: c.entry.lms_id for c in cards if c.entry.lms_id not in ("", c.lms_id)}
    filed = {c: c.lms_id for c in cards if c.source != "Brightspace" and c.has_lasting_id}
    pairs: Pairs = []
    for ids in chosen, filed:
        taken, placed = dict(pairs), {card for _, card in pairs}
        rest = {card: text for card, text in ids.items() if card not in placed}
        more, kind = _by_id([person for person in people if person not in taken], rest)
        pairs += more
    taken, placed = dict(pairs), {card for _, card in pairs}
    by_name = [c for c in cards if c not in placed and (system == NBGRADER or c not in filed)]
    sure, doubtful = _by_name([person for person in people if person not in taken], by_name)
    return Matches(pairs + sure, doubtful, kind)
