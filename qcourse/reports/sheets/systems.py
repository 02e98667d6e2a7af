"""One function for each system's grade sheet. Each takes rows that begin with the heading."""

import re
from itertools import takewhile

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
    tidy,
)

# What a cell says in place of a mark, for a student who need not hand in.
EXEMPTIONS = {"ex": EXCUSED, "exempt": EXCUSED, "exempted": EXCUSED, "na": NOT_ASSIGNED}

CANVAS_IDS = {"ID": kinds.CANVAS, "SIS Login ID": kinds.LOGIN, "SIS User ID": kinds.NUMBER}
CANVAS = ["Student", "LastName", "FirstName", *CANVAS_IDS, "Integration ID", "Section"]
POINTS_POSSIBLE = "Points Possible"

HANDED_IN = "Last modified (submission)"
MOODLE = [
    *("Identifier", "Full name", "Email address", "Status", "Group", "Grade", "Maximum Grade"),
    *("Grade can be changed", HANDED_IN, "Last modified (grade)", "Feedback comments", "Due date"),
]
PARTICIPANT = re.compile(r"[^\d,;\t]+?(\d+)")  # "Participant 12", in any language

NAMES = ["First Name", "Last Name"]
BLACKBOARD_COMMENT = ["Feedback to Learner", "Feedback Format"]
BLACKBOARD = [*NAMES, "Username", "Student ID", *BLACKBOARD_COMMENT]
BLACKBOARD_COLUMN = re.compile(r"(.*)\[[^\[\]:]*:\s*([\d.,]+)\s*([^\[\]]*)\]\s*\|\s*\d+")
BLACKBOARD_HAS_WORK = re.compile(r"(?i)(?:Needs (?:Grading|Marking)|Ready to Post).*")

BRIGHTSPACE_IDS = {"Username": kinds.LOGIN, "OrgDefinedId": kinds.NUMBER}
END_OF_LINE = "End-of-Line Indicator"
BRIGHTSPACE_COLUMN = re.compile(r"(?i)(.*?)\s*Points\s+Grade\s*(?:<.*?MaxPoints:([\d.,]+).*)?")


def _tidy_ids(rows: list[Row], columns: list[int]) -> list[Row]:
    """Returns the rows that have any."""
    for row in rows:
        for index in columns:
            row[index] = whole_number(row[index])
    return [row for row in rows if any(row[index] for index in columns)]


def _ids(heading: Row, row: Row, columns: dict[str, str]) -> list[kinds.Id]:
    """`columns` has the kind of id in each. Brightspace puts a # before its own."""
    return [(k, text.lstrip("#")) for c, k in columns.items() for text in cells(heading, row, c)]


def canvas(rows: list[Row], assignment: str, column: str | None) -> Sheet:
    heading, *below = rows = tidy(rows, CANVAS)
    found = (re.fullmatch(r"(.*)\(\d+\)", cell) for cell in heading)
    titles = {index: title[1] for index, title in enumerate(found) if title}
    target, most = column_for(heading, titles, assignment, column), None
    who = heading.index("Student" if "Student" in heading else "LastName")
    for row in (row for row in below if key(row[who]) == key(POINTS_POSSIBLE)):
        row[who] = row[who] if POINTS_POSSIBLE in row[who] else POINTS_POSSIBLE
        if (most := number_in(row[target])) is None:
            raise CourseError(f"{heading[target]!r} has {row[target]!r} as its Points Possible.")
    ids = [heading.index(name) for name in CANVAS_IDS if name in heading]
    own = _tidy_ids(below, ids)
    if most is None:  # in another language, it is the row above the students that has a number
        above = takewhile(lambda row: not any(row[index] for index in ids), below)
        most = next(filter(None, (number_in(row[target]) for row in above)), None)

    def person(row: Row) -> Person:
        last, _, first = ",".join(cells(heading, row, *CANVAS[:3])).partition(",")
        facts = {assignment: SheetRow(EXEMPTIONS.get(key(row[target]), ""))}
        return listed("Canvas", f"{first} {last}", _ids(heading, row, CANVAS_IDS), facts)

    people = list(map(person, own))
    return Sheet("Canvas", people, rows, own, target, lambda _: most, heading[target])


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

    def maximum(row: Row) -> float:
        if not (found := number_in(row[most])):
            raise CourseError(f"{row[who]} has {row[most]!r} as {heading[most]}, not a number.")
        return found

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

    return Sheet("Moodle", list(map(person, own)), rows, own, target, maximum, heading[target])


def blackboard(rows: list[Row], assignment: str, column: str | None) -> Sheet:
    heading, *below = rows = tidy(rows, BLACKBOARD)
    found = {i: one for i, cell in enumerate(heading) if (one := BLACKBOARD_COLUMN.fullmatch(cell))}
    target = column_for(heading, {i: one[1] for i, one in found.items()}, assignment, column)
    if target not in found or re.match(r"(?i)Percent|Letter|Complete|Text", found[target][3]):
        raise CourseError(
            f"{heading[target]!r} does not take a score. In Blackboard, set the column's primary "
            "display to Score, and download the sheet again."
        )
    points = found[target][2]
    most = number_in(points.replace(",", "") if "total pts" in heading[target].lower() else points)
    if "Username" in heading:
        ids = [heading.index(name) for name in ("Username", "Student ID") if name in heading]
        names = [heading.index(name) for name in NAMES if name in heading]
    elif min(found) > 2:  # in another language
        ids, names = [2], [1, 0]
    else:
        raise CourseError("This Blackboard sheet has no column Username.")
    own = _tidy_ids(below, ids)

    def person(row: Row) -> Person:
        has_work = bool(BLACKBOARD_HAS_WORK.match(row[target].strip()))
        facts = {assignment: SheetRow(EXEMPTIONS.get(key(row[target]), ""), has_work)}
        known = zip((kinds.LOGIN, kinds.NUMBER), (row[index] for index in ids), strict=False)
        return listed("Blackboard", " ".join(row[index] for index in names), known, facts)

    unmarked = re.compile(r"(?i)-*|Needs (?:Grading|Marking)|In Progress")
    people, title = list(map(person, own)), found[target][1].strip()
    sheet = Sheet("Blackboard", people, rows, own, target, lambda _: most, title, unmarked)
    # Comments belong to the column of marks before them.
    end = next((i for i in range(target + 1, len(heading)) if "|" in heading[i]), len(heading))
    if set(BLACKBOARD_COMMENT) <= set(heading[target:end]):
        comment, form = (heading.index(name, target) for name in BLACKBOARD_COMMENT)
        sheet.feedback = comment, form
    return sheet


def brightspace(rows: list[Row], assignment: str, column: str | None) -> Sheet:
    heading, *below = rows = tidy(rows, [*BRIGHTSPACE_IDS, *NAMES, "Email", END_OF_LINE])
    found = {i: one for i, c in enumerate(heading) if (one := BRIGHTSPACE_COLUMN.fullmatch(c))}
    target = column_for(heading, {i: one[1] for i, one in found.items()}, assignment, column)
    if target not in found:
        raise CourseError(f"{heading[target]!r} is no Points Grade. Export the grades as points.")
    if not (ids := [heading.index(name) for name in BRIGHTSPACE_IDS if name in heading]):
        raise CourseError("This Brightspace sheet has neither a Username nor an OrgDefinedId.")
    own = _tidy_ids([row for row in below if sum(map(bool, row)) > 1], ids)
    people = [
        listed(
            "Brightspace",
            " ".join(cells(heading, row, *NAMES)),
            _ids(heading, row, BRIGHTSPACE_IDS | {"Email": kinds.EMAIL}),
            {assignment: SheetRow(EXEMPTIONS.get(key(row[target]), ""))},
        )
        for row in own
    ]
    most = float(found[target][2].replace(",", ".")) if found[target][2] else None
    return Sheet("Brightspace", people, rows, own, target, lambda _: most, found[target][1])
