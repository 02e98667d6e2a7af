"""Fill in an LMS's own grade sheet."""

import codecs
import hashlib
import html
import json
from collections import defaultdict
from pathlib import Path
from typing import Any

from qcourse.course import Course, write_whole
from qcourse.grading.model import Master
from qcourse.records.people import EXCUSED, NOT_ASSIGNED, Person
from qcourse.records.scorecard import FINAL, Scorecard, number
from qcourse.records.spreadsheets import Row, as_csv
from qcourse.records.store import store_of
from qcourse.reports.forms import as_plain_text, without_gallery
from qcourse.reports.sheets.table import Sheet
from qcourse.reports.summary import named

SENT = ".sent.json"  # every mark that we have put in a sheet, by system, row and student
FILLED = ".filled.json"  # by filled sheet and student, what that sheet says of them
EXEMPT = {
    EXCUSED: "Excused in the sheet, and left so",
    NOT_ASSIGNED: "N/A in the sheet, and left so",
}
MOODLE_ZERO = "Has 0, which Moodle may skip as unchanged, so look at it after the upload"
MOODLE_ORDER = "  Upload it before feedback.zip. After that, Moodle would skip its marks."
PARTIAL = "Filled in with the score so far, which is not final"
CAPPED = "Lowered to the maximum, since Moodle skips a mark above it"
ZERO = "Handed in nothing, and given 0"
NO_COMMENTS = (
    "  It has no Feedback to Learner. To send feedback too, download just this column, with its "
    "comments."
)


def _value(sheet: Sheet, text: str) -> str:
    """The same however a spreadsheet writes the number."""
    try:
        return number(float(text.replace(",", ".")))
    except ValueError:
        return "" if sheet.unmarked.fullmatch(text.strip()) else text.strip()


def _obstacle(card: Scorecard, partial: bool) -> str | None:
    if card.score is None and card.is_absent:
        return "Unmatched: in the sheet, but nothing handed in"
    if card.score is None:
        return "Not graded, so not filled in"
    if card.state != FINAL and not partial:
        cause = next(iter(card.holds), "Hand marks are missing or to be confirmed")
        return f"{cause}, so not filled in without --partial"
    return None


def _comment(row: Row, columns: tuple[int, int], page: Path) -> bool:
    """False if somebody else has written one there."""
    lines = as_plain_text(without_gallery(page.read_bytes())).split("\n")
    there = row[columns[0]].strip()
    if there and lines[0] not in html.unescape(there[:300]):
        return False
    row[columns[0]] = f"<pre>{'<br>'.join(map(html.escape, lines))}</pre>"
    row[columns[1]] = "HTML"
    return True


def _saved(sheet: Sheet) -> bytes:
    """As the LMS exports it. Blackboard wants every cell quoted, and Brightspace none."""
    is_blackboard = sheet.system == "Blackboard"
    return codecs.BOM_UTF8 * is_blackboard + as_csv(sheet.rows, is_blackboard)


def _stored(path: Path) -> dict[str, Any]:
    return json.loads(path.read_bytes()) if path.exists() else {}


def _outcome(card: Scorecard) -> str:
    """All that a sheet passes on. Blackboard's also has the markers' comments."""
    said = card.score, card.max_score, card.state, card.is_excused, card.entry.comments
    return hashlib.sha256(repr(said).encode()).hexdigest()[:12]


def remove_stale_sheets(course: Course, master: Master, cards: list[Scorecard]) -> None:
    """A sheet with an earlier mark in it must not be there to upload.

    Nothing is known of one that 0.2.0 filled, so it goes too.
    """
    folder = course.reports(master.name)
    for path in folder.glob("*-filled.csv"):
        then = _stored(folder / FILLED).get(path.name, {"": ""})
        if not then.items() <= {c.student: _outcome(c) for c in cards if c.student in then}.items():
            path.unlink()


def fill_sheet(
    course: Course,
    master: Master,
    cards: list[Scorecard],
    sheet: Sheet,
    owners: dict[Person, Person],
    name: str,
    overwrite: bool,
    partial: bool,
) -> list[str]:
    """Writes a filled copy, and returns what to tell the user.

    `owners` has the person on the course's list for each of the sheet's.
    """
    system, folder = sheet.system, course.reports(master.name)
    sent, outcomes, filled = _stored(folder / SENT), {}, 0
    card_of = {person: card for card in cards for person in card.people}
    groups: dict[str, list[str]] = defaultdict(list)
    for student, row in zip(sheet.people, sheet.student_rows, strict=True):
        if not (card := card_of.get(owners.get(student, student))):
            continue
        there, most = _value(sheet, row[sheet.column]), sheet.maximum(row) or card.max_score
        place = f"{system} {student.id_of(f'Moodle {master.name}')} "
        obstacle = EXEMPT.get(student.rows[master.name].exemption) or _obstacle(card, partial)
        if obstacle and there in sent.get(place, ()):
            row[sheet.column] = ""
            groups["Had our 0 for missing work, which no longer holds"].append(card.who)
        if obstacle:
            groups[obstacle].append(card.who)
            continue
        mark = (card.score or 0) * most / (card.max_score or 1)
        if is_capped := system == "Moodle" and mark > most:
            mark = most
        ours = sent.setdefault(place + card.student * (not card.is_absent), [])
        if there not in ("", number(mark), *ours, *sent.get(place, ())) and not overwrite:
            theirs = "Has a mark that qcourse did not write, which only --overwrite replaces"
            groups[theirs].append(card.who)
            continue
        # A mark that was there already stays its writer's, even if ours is the same today.
        ours += {number(mark)}.difference(ours, [there] * (not overwrite))
        row[sheet.column], outcomes[card.student], filled = number(mark), _outcome(card), filled + 1
        if sheet.feedback and not card.is_absent:
            page = store_of(course, master.name, card.student).feedback
            if not _comment(row, sheet.feedback, page):
                groups["Has a comment that qcourse did not write, and keeps it"].append(card.who)
        groups[CAPPED] += [card.who] * is_capped
        groups[PARTIAL] += [card.who] * (card.state != FINAL)
        groups[ZERO] += [card.who] * card.is_absent
        groups[MOODLE_ZERO] += [card.who] * (system == "Moodle" and not mark)
    target = folder / f"{name}-filled.csv"
    target.unlink(missing_ok=True)  # so that no kill leaves it beside the record of another
    for path, facts in (SENT, sent), (FILLED, _stored(folder / FILLED) | {target.name: outcomes}):
        write_whole(folder / path, json.dumps(facts).encode())
    write_whole(target, _saved(sheet))

    in_sheet = set(owners.values())
    strangers = [c.who for c in cards if not c.is_absent and in_sheet.isdisjoint(c.people)]
    stated = sheet.maximum(sheet.student_rows[0])
    scaled = f"scaled to {number(stated)}" if stated else "not scaled: the sheet states no maximum"
    return [
        f"Filled in {filled} marks under {sheet.title!r}, {scaled}.",
        *named(groups | {"Unmatched: handed in, but not in the sheet": strangers}),
        *[NO_COMMENTS] * (system == "Blackboard" and not sheet.feedback),
        f"Upload to {system}: {target.relative_to(course.root)}",
        *[MOODLE_ORDER] * (system == "Moodle"),
    ]
