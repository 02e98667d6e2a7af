"""One function for each system's grade sheet. Each takes rows that begin with the heading."""

import re
from dataclasses import replace
from itertools import product, takewhile

from qcourse.errors import CourseError
from qcourse.records import people as kinds
from qcourse.records.people import EXCUSED, NOT_ASSIGNED, Person, SheetRow, listed
from qcourse.records.spelling import key
from qcourse.records.spreadsheets import Row, whole_number
from qcourse.records.times import CLOCK
from qcourse.reports.sheets.table import (
    Sheet,
    cells,
    column_for,
    number_in,
    one_of,
    places,
    tidy,
)

# What a cell says in place of a mark, for a student who need not hand in.
EXEMPTIONS = {"ex": EXCUSED, "exempt": EXCUSED, "exempted": EXCUSED, "na": NOT_ASSIGNED}

CANVAS_IDS = {"ID": kinds.CANVAS, "SIS Login ID": kinds.LOGIN, "SIS User ID": kinds.NUMBER}
CANVAS_NAMES = ["Student", "LastName", "FirstName"]
CANVAS_COLUMN = re.compile(r"(.*)\(\d+\)")
POINTS_POSSIBLE = "Points Possible"

HANDED_IN = "Last modified (submission)"
MOODLE = [
    *("Identifier", "Full name", "Email address", "Status", "Group", "Grade", "Maximum Grade"),
    *("Grade can be changed", HANDED_IN, "Last modified (grade)", "Feedback comments", "Due date"),
]
PARTICIPANT = re.compile(r"[^\d,;\t]+?(\d+)")  # "Participant 12", in any language

NAMES = ["Last Name", "First Name"]
BLACKBOARD_COMMENT = ["Feedback to Learner", "Feedback Format"]
BLACKBOARD_IDS = {"Username": kinds.LOGIN, "Student ID": kinds.NUMBER}
BLACKBOARD_COLUMN = re.compile(r"(.*)\[[^\[\]:]*:\s*([\d.,]+)\s*([^\[\]]*)\]\s*\|\s*\d+")
HAS_WORK = re.compile(r"(?i)(?:Needs (?:Grading|Marking)|Ready to Post).*")  # in Blackboard

BRIGHTSPACE_IDS = {"Username": kinds.LOGIN, "OrgDefinedId": kinds.NUMBER}
END_OF_LINE = "End-of-Line Indicator"
BRIGHTSPACE_COLUMN = re.compile(r"(?i)(.*?)\s*Points\s+Grade\s*(?:<.*?MaxPoints:([\d.,]+).*)?")


def _gradebook(
    system: str,
    rows: list[Row],
    assignment: str,
    target: int,
    most: float | None,
    ids: dict[int, str],
    names: list[int],
) -> Sheet:
    """A sheet with a column for each assignment. Its students are the rows that have an id.

    `ids` has the kind of id in each column. A name with a comma begins with the family name.
    """
    for row, index in product(rows[1:], ids):
        row[index] = whole_number(row[index])
    own = [row for row in rows[1:] if any(row[i] for i in ids) and sum(map(bool, row)) > 1]

    def person(row: Row) -> Person:
        last, _, first = ",".join(row[index] for index in names).partition(",")
        facts = SheetRow(
            EXEMPTIONS.get(key(row[target]), ""), bool(HAS_WORK.match(row[target].strip()))
        )
        known = ((kind, row[index].lstrip("#")) for index, kind in ids.items())  # Brightspace's #
        return listed(system, f"{first} {last}", known, {assignment: facts})

    return Sheet(system, list(map(person, own)), rows, own, target, lambda _: most)


def _id_columns(heading: Row, kinds_by_title: dict[str, str]) -> dict[int, str]:
    return {index: kinds_by_title[heading[index]] for index in places(heading, kinds_by_title)}


def canvas(rows: list[Row], assignment: str, column: str | None) -> Sheet:
    heading, *below = rows = tidy(rows, [*CANVAS_NAMES, *CANVAS_IDS, "Integration ID", "Section"])
    target, ids = (
        column_for(heading, CANVAS_COLUMN, assignment, column),
        _id_columns(heading, CANVAS_IDS),
    )
    names = places(heading, CANVAS_NAMES)
    # In any language, the points are in the row above the students that has a number.
    above = takewhile(lambda row: not any(row[index].strip() for index in ids), below)
    most = next(filter(None, (number_in(row[target]) for row in above)), None)
    for row in (row for row in below if key(row[names[0]]) == key(POINTS_POSSIBLE)):
        row[names[0]] = row[names[0]] if POINTS_POSSIBLE in row[names[0]] else POINTS_POSSIBLE
        if (most := number_in(row[target])) is None:
            raise CourseError(f"{heading[target]!r} has {row[target]!r} as its Points Possible.")
    return _gradebook("Canvas", rows, assignment, target, most, ids, names)


def _moodles_grade(heading: Row, own: list[Row], column: str | None) -> tuple[int, int]:
    """Headings may be in any language, so the maximum is also known by its one constant number."""
    if not column and "Grade" in heading and "Maximum Grade" in heading:
        return heading.index("Grade"), heading.index("Maximum Grade")
    constant = [
        index
        for index in range(2, len(heading))
        if len(values := {row[index].strip() for row in own}) == 1
        and re.fullmatch(r"[\d.,]+", values.pop())
    ]
    fitting = [index - 1 for index in constant if index + 1 not in constant]
    fitting = (
        [i for i, cell in enumerate(heading) if key(cell) == key(column)] if column else fitting
    )
    target = one_of(dict(enumerate(heading)), fitting, "the grade, with a maximum after it")
    return target, min(target + 1, len(heading) - 1)


def _moodles_time(heading: Row, own: list[Row], maximum: int) -> int | None:
    """In another language, it is the first of the two columns of times after the maximum."""
    if "Identifier" in heading:
        return heading.index(HANDED_IN) if HANDED_IN in heading else None
    times = [
        index
        for index in range(maximum + 1, len(heading))
        if all(row[index].strip() == "-" or CLOCK.search(row[index]) for row in own)
    ]
    return times[0] if len(times) == 2 else None


def moodle(rows: list[Row], assignment: str, column: str | None) -> Sheet:
    heading, *below = rows = tidy(rows, MOODLE)
    is_english = "Identifier" in heading
    who = heading.index("Identifier") if is_english else 0
    own = [row for row in below if PARTICIPANT.fullmatch(row[who].strip())]
    target, most = _moodles_grade(heading, own, column)
    time = _moodles_time(heading, own, most)

    if wrong := next((row for row in own if not number_in(row[most])), None):
        raise CourseError(f"{wrong[who]} has {wrong[most]!r} as {heading[most]}, not a number.")

    def person(row: Row) -> Person:
        about = cells(heading, row, "Email address", "Status") if is_english else row[2:target]
        # One part of the status is an extension's date: "Submitted - Extension granted until: ...".
        dates = [part for cell in about for part in cell.split(" - ")[1:]]
        dates += cells(heading, row, "Due date")
        handed_in = row[time].strip().strip("-") if time is not None else ""
        facts = SheetRow(
            "",
            bool(handed_in) and not any(c.startswith(("No submission", "Draft")) for c in about),
            handed_in,
            next(filter(CLOCK.search, dates), ""),
            cells(heading, row, "Group") if is_english or "Group" in heading else [*about, ""],
        )
        ids = [(kinds.EMAIL, cell) for cell in about if re.fullmatch(r"\S+@\S+", cell.strip())]
        ids.append((f"Moodle {assignment}", re.sub(r"\D", "", row[who])))
        name = "".join(cells(heading, row, "Full name")) if is_english else row[1]
        return listed("Moodle", name, ids, {assignment: facts})

    return Sheet(
        "Moodle", list(map(person, own)), rows, own, target, lambda row: number_in(row[most])
    )


def blackboard(rows: list[Row], assignment: str, column: str | None) -> Sheet:
    heading = (rows := tidy(rows, [*NAMES, *BLACKBOARD_IDS, *BLACKBOARD_COMMENT]))[0]
    target = column_for(heading, BLACKBOARD_COLUMN, assignment, column)
    found = BLACKBOARD_COLUMN.fullmatch(heading[target])
    if not found or re.match(r"(?i)Percent|Letter|Complete|Text", found[3]):
        raise CourseError(
            f"{heading[target]!r} does not take a score. In Blackboard, set the column's primary "
            "display to Score, and download the sheet again."
        )
    most = number_in(found[2].replace(",", "") if "total pts" in found[0].lower() else found[2])
    ids, names = _id_columns(heading, BLACKBOARD_IDS), places(heading, NAMES)
    if "Username" not in heading:  # in another language, the columns are in the same order
        if any(map(BLACKBOARD_COLUMN.fullmatch, heading[:3])):
            raise CourseError("This Blackboard sheet has no column Username.")
        ids, names = {2: kinds.LOGIN}, [0, 1]
    sheet = _gradebook("Blackboard", rows, assignment, target, most, ids, names)
    # Comments belong to the column of marks before them.
    end = next((i for i in range(target + 1, len(heading)) if "|" in heading[i]), len(heading))
    feedback = [target + at for at in places(heading[target:end], BLACKBOARD_COMMENT)]
    return replace(sheet, feedback=feedback if feedback[1:] else [])


def brightspace(rows: list[Row], assignment: str, column: str | None) -> Sheet:
    heading = (rows := tidy(rows, [*BRIGHTSPACE_IDS, *NAMES, "Email", END_OF_LINE]))[0]
    target = column_for(heading, BRIGHTSPACE_COLUMN, assignment, column)
    if not (found := BRIGHTSPACE_COLUMN.fullmatch(heading[target])):
        raise CourseError(f"{heading[target]!r} is no Points Grade. Export the grades as points.")
    if not places(heading, BRIGHTSPACE_IDS):
        raise CourseError("This Brightspace sheet has neither a Username nor an OrgDefinedId.")
    most = float(found[2].replace(",", ".")) if found[2] else None
    ids = _id_columns(heading, BRIGHTSPACE_IDS | {"Email": kinds.EMAIL})
    return _gradebook("Brightspace", rows, assignment, target, most, ids, places(heading, NAMES))
