"""Read a table with a row for each student, as a registrar, an LMS or an instructor writes it."""

import re
from dataclasses import replace
from datetime import datetime, tzinfo
from pathlib import Path

from qcourse.errors import CourseError
from qcourse.records.people import (
    CANVAS,
    EMAIL,
    ID,
    LMS_ID,
    LOGIN,
    NUMBER,
    TEST_STUDENT,
    Person,
    listed,
)
from qcourse.records.spelling import words
from qcourse.records.spreadsheets import MAX_ROWS_ABOVE_HEADING, Row, tables_in, whole_number
from qcourse.records.times import read_time

NAME, FIRST, LAST, ROLE, TIME = "name", "first name", "last name", "role", "time"
# What a column holds, by its heading without case, accents and spaces. The first that fits counts.
HEADINGS = {
    LMS_ID: r"lmsuserid|canvas(user)?id",
    NUMBER: r"sisuserid|orgdefinedid|idnumber",
    LOGIN: r"(sis)?login(id|name)?|user(name)?|netid|uniqname|benutzername|anmeldename",
    ID: r"(student|user|person|campus|university|candidate|registration|roll|matric\w*)?"
    r"(id|no|nr|num|number)(number|no)?|[su]id|emplid|matrikel\w*|studentnummer|matricul[ae]",
    EMAIL: r"(student|university|campus|school|primary|preferred|adresse)?e?mail(add?ress?e?)?"
    r"|courriel|correo(electronico)?|epost",
    FIRST: r"(student|preferred|legal)?(first|given|fore)(names?)?|vorname|prenom|voornaam|nombre",
    LAST: r"(student|legal)?(last|family|sur)(name)?|nachname|nom|achternaam|apellidos?",
    NAME: r"(student|full|display|sortable|vollstandiger)?name(lastfirst)?|student|naam",
    ROLE: r"roles?",
    TIME: r"(submi(tted|ssion)|handedin)(at|on|date|time|datetime)?|time(stamp)?|date(submitted)?",
}
STAFF = re.compile(r"(?i)teach|instructor|\bta\b|observer|designer|grader|manager")


def _kinds(heading: Row) -> list[str]:
    """What each column holds. It is empty for a column of anything else."""
    titles = ["".join(words(cell[:100])) for cell in heading]
    # A bare "No." counts the rows. Beside Canvas's other columns, "ID" is Canvas's own number.
    special = dict.fromkeys(["no", "nr", "num"], "") | (
        {"id": CANVAS} if {"sisloginid", "sisuserid"} & set(titles) else {}
    )
    return [
        special.get(title, next((k for k, p in HEADINGS.items() if re.fullmatch(p, title)), ""))
        for title in titles
    ]


def _read_row(kinds: list[str], row: Row) -> tuple[Person, dict[str, str]]:
    cells = [(kind, cell.strip()) for kind, cell in zip(kinds, row, strict=False) if kind]
    first = dict(reversed([(kind, cell) for kind, cell in cells if cell]))
    family, _, given = first.get(NAME, "").partition(",")
    # Beside a column of first names, "Name" is the family name.
    name = f"{first.get(FIRST, given)} {first.get(LAST, family)}"
    if LAST not in first and set(words(first.get(FIRST, "?"))) <= set(words(family + " " + given)):
        name = f"{given} {family}"
    of_ids = (cell for cell in cells if cell[0] not in (NAME, FIRST, LAST, ROLE, TIME))
    ids = [(kind, whole_number(text.lstrip("#'"))) for kind, text in of_ids]
    person = listed("class list", name, ids)
    return replace(person, listed_as=person.id_of()), first


def read_class_list(path: Path) -> tuple[list[tuple[Person, str]], list[str]]:
    """Each student with the cell that gives a time, if any, and the rows that are no student's.

    The heading is the row that names the most columns. Each worksheet that has it is read.
    """
    starts = [
        (len(set(_kinds(row)) - {"", ROLE}), table[index:])
        for table in tables_in(path)
        for index, row in enumerate(table[:MAX_ROWS_ABOVE_HEADING])
    ]
    most = max((count for count, _ in starts), default=0)
    students, left_out = {}, []
    for heading, *rows in (table for count, table in starts if count == most > 0):
        kinds = _kinds(heading)
        read = [(row, *_read_row(kinds, row)) for row in rows if row != heading]
        has_ids, has_names = any(p.ids for _, p, _ in read), any(p.name for _, p, _ in read)
        for row, person, cells in read:
            is_a_remark = has_names and not person.name and any(" " in i for _, i in person.ids)
            is_student = not STAFF.search(cells.get(ROLE, "")) and person.name != TEST_STUDENT
            if is_student and not is_a_remark and (person.ids if has_ids else person.name):
                time = cells.get(TIME, "")
                students[frozenset(person.ids), person.name, time] = person, time
            else:
                left_out.append(" ".join(" ".join(row).split())[:60])
    if not students:
        raise CourseError(
            f"{path} lists no student. It needs a heading with a column such as ID, Username, "
            "Email or Name."
        )
    return list(students.values()), left_out


def read_times(path: Path, zone: tzinfo) -> dict[Person, datetime]:
    """The rows that have a time, earliest first. A student may have a row for each attempt."""
    rows = [
        (replace(row, source=""), read_time(text, zone))
        for row, text in read_class_list(path)[0]
        if text
    ]
    if not rows:
        raise CourseError(f'{path} has no times in a column such as "Submitted at" or "Time".')
    return dict(sorted(rows, key=lambda row: row[1].timestamp()))
