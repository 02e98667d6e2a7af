"""Give each piece of work and each extension to its person, and find who has handed in nothing."""

from collections import Counter
from collections.abc import Collection

from qcourse.errors import CourseError
from qcourse.grading.model import Autograded
from qcourse.records.gradebook import Book
from qcourse.records.matching import grouped, has_another_name, match
from qcourse.records.people import FILE, KINDS, NBGRADER, Person, SheetRow, labelled
from qcourse.records.roster import Decisions
from qcourse.records.scorecard import MISSING, SEVERAL, BookEntry, Scorecard
from qcourse.records.spelling import key

UNPLACED = "Handed in, but not placed on the roster"
NO_ZERO = "Nothing handed in, but not given 0"


def cards_of(claims: Collection[Person], cards: list[Scorecard]) -> dict[Person, list[Scorecard]]:
    """For each row of a table or typed word, the cards of those whom it may mean."""
    card_of = {person: card for card in cards[::-1] for person in [*card.people, card.label]}
    found = match(card_of, claims).items()
    return {claim: list({card_of[p]: None for p in one.candidates}) for claim, one in found}


def called(texts: Collection[str], cards: list[Scorecard]) -> dict[str, list[Scorecard]]:
    """For each id, login, email or name that an instructor typed, whom it may mean."""
    exact = {card.row_id: card for card in cards} | {card.student: card for card in cards}
    typed = {text: labelled(text) for text in texts if text not in exact}
    found = cards_of(typed.values(), cards)
    return {text: found[typed[text]] if text in typed else [exact[text]] for text in texts}


def one_called(text: str, cards: list[Scorecard]) -> Scorecard | None:
    """The same for one student. It is an error if the text fits several."""
    if (found := called([text], cards)[text])[1:]:
        raise CourseError(f"{text!r} fits {' and '.join(c.who for c in found)}. Give the id.")
    return found[0] if found else None


def _teams(name: str, people: list[Person], cards: list[Scorecard]) -> dict[str, list[Person]]:
    """By name, the members of each team of Moodle. Teams whose names are alike are left out."""
    members = grouped(
        (cell.strip(), p) for p in people if name in p.rows for cell in p.rows[name].teams
    )
    in_sheets, in_work = Counter(map(key, members)), Counter(key(c.name) for c in cards if members)
    return {
        key(t): own
        for t, own in members.items()
        if key(t) and in_sheets[key(t)] == in_work[key(t)] == 1
    }


def place_work(name: str, people: list[Person], cards: list[Scorecard]) -> None:
    """Gives each card its people. Work that fits several gets their names as a remark."""
    enrolled = {text for person in people for kind, text in person.ids if kind == NBGRADER}
    for card in cards:  # `nbgrader db student add WORK --lms-user-id=ID` says whose work it is
        if card.student not in enrolled and card.entry.lms_id not in ("", card.student):
            card.label.ids.add((FILE, card.entry.lms_id))
    placed = {one: person for person in people for one in person.placed}
    found, teams = match(people, [card.label for card in cards]), _teams(name, people, cards)
    # The number in a team's folder is the group's, and may be some participant's too. That shows
    # in the names. Older versions of Moodle give each member a folder, whose number is the
    # member's and whose name begins with the group's.
    numbered = [(c.label, found[c.label].owner) for c in cards if c.label.source == "Moodle"]
    participants = {i: p for p in people for kind, i in p.ids if kind == f"Moodle {name}"}
    are_teams = all(has_another_name(label, owner) for label, owner in numbered if owner)
    for card in cards:
        owner, candidates, _ = found[card.label]
        own_teams = [*owner.rows.get(name, SheetRow()).teams] if owner else []
        is_another_team = len(own_teams) == 1 and not key(card.name).startswith(key(own_teams[0]))
        if card.label.source == "Moodle" and (are_teams or is_another_team):
            owner = None
        if not (candidates or card.label.source):  # such as a file that was loaded with --student
            owner = participants.get(card.student)
        by_hand = [placed[one] for one in card.label.ids if one in placed][:1]
        card.people = by_hand or teams.get(key(card.name)) or ([owner] if owner else [])
        if candidates and not card.people:
            card.remarks[UNPLACED] = f"It may be from {' or '.join(p.who for p in candidates)}."
        for person in card.people if not card.label.source else ():
            card.row_id = person.id_of() if person.is_enrolled else card.student
            card.name = person.name or card.name


def _those_that_count(decisions: Decisions, cards: list[Scorecard]) -> list[Scorecard]:
    """One person's work may have come under two ids. One counts, and the instructor says which."""
    rank = {student: at for at, student in enumerate(decisions.chosen)}
    by_person = grouped((person, card) for card in cards for person in card.people)
    for own in (own for own in by_person.values() if own[1:]):
        counts = max(own, key=lambda card: (len(card.people), rank.get(card.student, -1)))
        cards = [card for card in cards if card is counts or card not in own or card.people[1:]]
        if counts.student not in rank:
            counts.holds[SEVERAL] = f"They are filed as {' and '.join(c.student for c in own)}."
    return cards


def _expected(name: str, people: list[Person]) -> tuple[list[Person], list[Person], str]:
    """Who should hand in, who else gets a row, and what says so.

    The assignment's own sheets know best, then the class list, and then the latest other sheets.
    """
    enrolled = [person for person in people if person.is_enrolled]
    if in_sheets := [person for person in people if name in person.rows]:
        return in_sheets, enrolled, "the sheet"
    sheets = ((row.read_at, other) for person in people for other, row in person.rows.items())
    latest = max(sheets, default=(0, ""))[1]
    # Under blind marking, a worksheet has nothing by which its students could be known again.
    lasting = (p for p in people if p.name or any(kind in KINDS for kind, _ in p.ids))
    elsewhere = [p for p in lasting if latest in p.rows and not p.rows[latest].has_left]
    return (enrolled, elsewhere, "the class list") if enrolled else (elsewhere, [], "the roster")


def _absentees(book: Book, people: list[Person], cards: list[Scorecard]) -> list[Scorecard]:
    """Cards for those without work. Each goes by the kind of id that the class's work has."""
    name, excluded = book.master.name, set(book.course.directory.student_id_exclude.split(","))
    placed, taken = {p for card in cards for p in card.people}, {card.row_id for card in cards}
    kinds = Counter(k for c in cards for p in c.people for k, text in p.ids if text == c.row_id)
    usual, absent = sorted(kinds, key=lambda kind: (-kinds[kind], kind))[:1], []
    for person in (person for person in dict.fromkeys(people) if person not in placed):
        row, student = person.rows.get(name, SheetRow()), person.id_of(*usual)
        if excluded & {text for _, text in person.ids} or (row.has_left and not row.exemption):
            continue
        while student in taken:  # such as a number that Moodle has given to somebody else
            student = f"roster-{student}"
        taken.add(student)
        result, entry = Autograded(row.exemption or MISSING), BookEntry(due=book.due)
        absent.append(Scorecard(student, student, person.name, result, entry, people=[person]))
    return sorted(absent, key=lambda card: card.student)


def _give_extensions(name: str, decisions: Decisions, cards: list[Scorecard]) -> list[str]:
    """Returns a line for each extension that fits nobody, or several."""
    unplaced = []
    for text, meant in called(decisions.extensions, cards).items():
        if len(meant) == 1:
            # Without a roster, the label on the work is all that there is of the person.
            for person in meant[0].people or [meant[0].label]:
                person.extensions[name] = decisions.extensions[text]
            if meant[0].people:
                del decisions.extensions[text]
        elif any(decisions.extensions[text]):  # or else it was taken back
            fits = f"{len(meant)} students" if meant else "no student yet"
            unplaced.append(f"The extension for {text}: it fits {fits}")
    return unplaced


def place_class(book: Book, cards: list[Scorecard]) -> list[Scorecard]:
    """Gives each card its people, and returns those that count with those of the absent.

    While any work, file or extension is not placed, it may be anyone's, so each absentee
    gets a remark that keeps it from a 0.
    """
    name, decisions, people = book.master.name, book.decisions, book.roster.people
    wanted = [card for card in cards if card.student not in decisions.dismissed]
    place_work(name, people, wanted)
    cards = _those_that_count(decisions, cards)
    expected, others, where = _expected(name, people)
    absent = _absentees(book, expected + others, cards)
    strays = [line for line, file in decisions.stray_files.items() if not file.is_settled]
    book.unplaced = strays + _give_extensions(name, decisions, cards + absent)
    inside, doubts = set(expected), [line.rpartition(": ")[0] for line in book.unplaced]
    for card in (card for card in wanted + absent if inside and inside.isdisjoint(card.people)):
        title = NO_ZERO if card.is_absent else UNPLACED
        card.remarks.setdefault(title, f"They are not in {where}." * bool(card.people))
        if not card.is_absent or any(card.people[0].extensions.get(name, ())):
            doubts.append(f"The {'extension' if card.is_absent else 'work'} of {card.who}")
    for card in (card for card in absent if card.status == MISSING):
        if card.people[0].rows.get(name, SheetRow()).has_work:
            card.remarks[NO_ZERO] = "The LMS has work that is not in the download."
        elif any(card.people[0].extensions.get(name, ())[:2]) and not book.due:
            card.remarks[NO_ZERO] = "They have an extension, but the assignment has no due date."
        elif doubts:
            more = ", or something else that is not placed," * bool(doubts[1:])
            card.remarks.setdefault(NO_ZERO, f"{doubts[0]}{more} may be theirs.")
    return cards + absent
