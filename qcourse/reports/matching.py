"""Whose marks belong in which row of a grade sheet."""

import re
import unicodedata
from collections import Counter, defaultdict

from qcourse.errors import CourseError
from qcourse.records.scorecard import Scorecard
from qcourse.reports.sheets import Row, Sheet, key

Pairs = list[tuple[Row, Scorecard]]


def _id(text: str) -> str:
    """Spreadsheets drop leading zeros."""
    return text.lstrip("0") if text.isdigit() else text.casefold()


def _words(name: str) -> set[str]:
    plain = "".join(c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
    return set(re.findall(r"[^\W\d_]+", plain.casefold()))


def _by_id(sheet: Sheet, cards: list[Scorecard]) -> Pairs:
    known = defaultdict(list)
    for card in cards:
        known[_id(card.lms_id)].append(card)
    known.pop("", None)
    # One kind of id serves for the whole sheet, since one student's can equal another's of another.
    id_of = max(sheet.ids, key=lambda read: sum(_id(read(row)) in known for row in sheet.people))
    pairs = [(row, card) for row in sheet.people for card in known.get(_id(id_of(row)), [])]
    for text, count in Counter(_id(id_of(row)) for row, _ in pairs).items():
        if count > 1:
            raise CourseError(f"The id {text} belongs to several rows or several students.")
    return pairs


def _group_column(sheet: Sheet, cards: list[Scorecard]) -> int | None:
    """Moodle's worksheet has one just if the work is handed in by teams."""
    heading, names = sheet.rows[0], {key(card.name) for card in cards} - {""}
    if "Group" in heading or "Identifier" in heading:
        return heading.index("Group") if "Group" in heading else None
    # In another language, it is the column after the students' names that holds the teams'.
    return next(
        (i for i in range(2, sheet.column) for r in sheet.people if key(r[i]) in names), None
    )


def _by_team(sheet: Sheet, cards: list[Scorecard], group: int) -> Pairs:
    """The number in a team's folder is the group's, so only its name says who is in it."""
    teams, groups = defaultdict(list), defaultdict(set)
    for card in cards:
        teams[key(card.name)].append(card)
    for row in sheet.people:
        groups[key(row[group])].add(row[group].strip())
    groups.pop("", None)
    if alike := next(
        (n for n in groups if n in teams and len(teams[n]) + len(groups[n]) > 2), None
    ):
        raise CourseError(f"Several teams have a name like {min(groups[alike])!r}. Rename them.")
    pairs = [
        (row, card)
        for row in sheet.people
        if key(row[group])
        for card in teams.get(key(row[group]), [])
    ]
    # Older versions of Moodle give each member a folder: <Group>-<Full Name>_<participant>.
    placed, rest = {id(row) for row, _ in pairs}, [c for c in cards if key(c.name) not in groups]
    return pairs + [
        (row, card)
        for row, card in _by_id(sheet, rest)
        if id(row) not in placed and key(card.name) in ("", key(row[1]), key(row[group] + row[1]))
    ]


def match(sheet: Sheet, cards: list[Scorecard]) -> Pairs:
    # Canvas and Moodle both number their students from 1, so their ids would match by chance.
    own = [card for card in cards if card.source not in {"Canvas", "Moodle"} - {sheet.system}]
    group = _group_column(sheet, own) if sheet.system == "Moodle" else None
    pairs = _by_id(sheet, own) if group is None else _by_team(sheet, own, group)
    named = [(row, card) for row, card in pairs if card.source == "Moodle" and group is None]
    if named and not any(_words(card.name) & _words(" ".join(row[:2])) for row, card in named):
        row, card = named[0]
        raise CourseError(
            f"{row[0]} is {row[1]} in this sheet, but {card.name} in the download. For teams, the "
            "worksheet needs its Group column."
        )
    if not pairs:
        raise CourseError(
            f"No id in this {sheet.system} sheet is that of a graded student, such as "
            f"{cards[0].who}. Do the sheet and the download come from the same place?"
        )
    return pairs
