"""Fill in an LMS's own grade sheet."""

import csv
import io
import json
from collections import defaultdict
from pathlib import Path

from qcourse.course import Course, write_whole
from qcourse.grading.model import Master
from qcourse.records.scorecard import FINAL, Scorecard, number
from qcourse.reports.matching import match
from qcourse.reports.sheets import read_sheet

SENT = ".sent.json"  # every mark that we have put in a sheet, by system and row
PARTIAL = "Filled in with the score so far, which is not final"
CAPPED = "Lowered to the maximum, since Moodle skips a mark above it"


def _value(text: str) -> str:
    """The same however a spreadsheet writes the number."""
    try:
        return number(float(text.replace(",", ".")))
    except ValueError:
        return text.strip().strip("-")


def _obstacle(card: Scorecard, there: str, partial: bool) -> str | None:
    if there.upper() == "EX":
        return "Excused in the sheet, and left so"
    if card.score is None:
        return "Not graded, so not filled in"
    if card.state != FINAL and not partial:
        return "Hand marks are missing or to be confirmed, so not filled in without --partial"
    return None


def fill_sheet(
    course: Course,
    master: Master,
    cards: list[Scorecard],
    path: Path,
    column: str | None,
    partial: bool,
) -> list[str]:
    """Writes a filled copy as the LMS exports it (UTF-8, commas). Returns what to tell the user."""
    sheet, folder = read_sheet(path, master.name, column), course.reports(master.name)
    pairs, title = match(sheet, cards), sheet.rows[0][sheet.column]
    sent = json.loads((folder / SENT).read_bytes()) if (folder / SENT).exists() else {}
    groups: dict[str, list[str]] = defaultdict(list)
    filled = 0
    for row, card in pairs:
        there, most = _value(row[sheet.column]), sheet.maximum(row) or card.max_score
        if obstacle := _obstacle(card, there, partial):
            groups[obstacle].append(card.who)
            continue
        mark = (card.score or 0) * most / (card.max_score or 1)
        if is_capped := sheet.system == "Moodle" and mark > most:
            mark = most
        ours = sent.setdefault(f"{sheet.system} {sheet.ids[0](row)} {card.student}", [])
        if there not in ("", number(mark), *ours) and not column:
            kept = f"Has a mark that qcourse did not write, which only --column {title!r} replaces"
            groups[kept].append(card.who)
            continue
        row[sheet.column], filled = number(mark), filled + 1
        ours += {number(mark)}.difference(ours)
        groups[CAPPED] += [card.who] * is_capped
        groups[PARTIAL] += [card.who] * (card.state != FINAL)
    out = io.StringIO()
    csv.writer(out).writerows(sheet.rows)
    write_whole(folder / SENT, json.dumps(sent).encode())
    write_whole(target := folder / f"{path.stem}-filled.csv", out.getvalue().encode())

    rows, placed = {id(row) for row, _ in pairs}, {card for _, card in pairs}
    groups["Unmatched: handed in, but not in the sheet"] = [c.who for c in cards if c not in placed]
    absent = [" ".join(row[:2]) for row in sheet.people if id(row) not in rows]
    groups["Unmatched: in the sheet, but nothing handed in"] = absent
    stated = sheet.maximum(pairs[0][0])
    scaled = f"scaled to {number(stated)}" if stated else "not scaled: the sheet states no maximum"
    return [
        f"Filled in {filled} marks under {title!r}, {scaled}.",
        *(
            f"  {cause} ({len(who)}): {'; '.join(dict.fromkeys(who))}"
            for cause, who in groups.items()
            if who
        ),
        f"Upload to {sheet.system}: {target.relative_to(course.root)}",
    ]
