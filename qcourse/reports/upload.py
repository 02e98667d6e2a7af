"""Fill in an LMS's own grade sheet."""

import csv
import html
import io
import json
from collections import defaultdict
from pathlib import Path

from qcourse.course import Course, write_whole
from qcourse.grading.model import Master
from qcourse.records.enrolment import NAMESAKES
from qcourse.records.scorecard import FINAL, Scorecard, number
from qcourse.records.store import store_of
from qcourse.reports.forms import as_plain_text, without_gallery
from qcourse.reports.sheets.table import Row, Sheet
from qcourse.reports.summary import named

SENT = ".sent.json"  # every mark that we have put in a sheet, by system, row and student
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
    out, is_blackboard = io.StringIO(), sheet.roster.system == "Blackboard"
    csv.writer(out, quoting=csv.QUOTE_ALL if is_blackboard else csv.QUOTE_MINIMAL).writerows(
        sheet.rows
    )
    return out.getvalue().encode("utf-8-sig" if is_blackboard else "utf-8")


def fill_sheet(
    course: Course,
    master: Master,
    cards: list[Scorecard],
    sheet: Sheet,
    name: str,
    replace: bool,
    partial: bool,
) -> list[str]:
    """Writes a filled copy, and returns what to tell the user. It must be the cards' roster."""
    system, folder, rows = sheet.roster.system, course.reports(master.name), sheet.row_of
    sent = json.loads((folder / SENT).read_bytes()) if (folder / SENT).exists() else {}
    groups: dict[str, list[str]] = defaultdict(list)
    filled = 0
    for person, card in ((p, c) for c in cards for p in c.people if p in rows):
        row = rows[person]
        there, most = _value(sheet, row[sheet.column]), sheet.maximum(row) or card.max_score
        obstacle = "Excused in the sheet, and left so" if person.is_excused else None
        if obstacle := obstacle or _obstacle(card, partial):
            groups[obstacle].append(card.who)
            continue
        mark = (card.score or 0) * most / (card.max_score or 1)
        if is_capped := system == "Moodle" and mark > most:
            mark = most
        place = f"{system} {person.ids[0]} "
        ours = sent.setdefault(place + card.student * (not card.is_absent), [])
        if there not in ("", number(mark), *ours, *sent.get(place, ())) and not replace:
            only = f"only --column {sheet.title!r} replaces"
            groups[f"Has a mark that qcourse did not write, which {only}"].append(card.who)
            continue
        row[sheet.column], filled = number(mark), filled + 1
        ours += {number(mark)}.difference(ours)
        if sheet.feedback and not card.is_absent:
            page = store_of(course, master.name, card.student).feedback
            if not _comment(row, sheet.feedback, page):
                groups["Has a comment that qcourse did not write, and keeps it"].append(card.who)
        groups[CAPPED] += [card.who] * is_capped
        groups[PARTIAL] += [card.who] * (card.state != FINAL)
        groups[ZERO] += [card.who] * card.is_absent
    write_whole(folder / SENT, json.dumps(sent).encode())
    write_whole(target := folder / f"{name}-filled.csv", _saved(sheet))

    for card in (card for card in cards if not (card.people or card.is_absent)):
        cause = NAMESAKES if NAMESAKES in card.remarks else "handed in, but not in the sheet"
        groups[f"Unmatched: {cause}"].append(card.who)
    stated = sheet.maximum(sheet.people[0])
    scaled = f"scaled to {number(stated)}" if stated else "not scaled: the sheet states no maximum"
    return [
        f"Filled in {filled} marks under {sheet.title!r}, {scaled}.",
        *named(groups),
        *[NO_COMMENTS] * (system == "Blackboard" and not sheet.feedback),
        f"Upload to {system}: {target.relative_to(course.root)}",
    ]
