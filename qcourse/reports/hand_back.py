"""feedback.zip, named for the bulk upload of the LMS that the work came from."""

import contextlib
import statistics
import zipfile
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path, PurePosixPath

from qcourse.records.attempts import Attempt, Attempts
from qcourse.records.gradebook import Book
from qcourse.records.scorecard import FINAL, Scorecard
from qcourse.records.spelling import words
from qcourse.reports.feedback_formats import FORMS, without_gallery
from qcourse.reports.outgoing import ZIP, outgoing_file
from qcourse.reports.summary import named

LOAD_AGAIN = "Left out until you load their download again, which has their numbers"


class LeftOut(Exception):
    """The LMS has no name for this student's feedback. The message says why."""


def _label(attempt: Attempt) -> str:
    """For people only. Each system would take an underscore or a number for something else."""
    return " ".join(word for word in words(attempt.name) if not word.isdigit())[:60] or "student"


def _for_canvas(attempts: Attempts, assignment: str) -> str:
    """The student gets the file under the name of an attachment, so it takes that one's form."""
    latest = attempts.in_the_lms[0]
    if not latest.addresses and latest.order:
        raise LeftOut(LOAD_AGAIN)
    endings = {PurePosixPath(n).suffix.lower(): at for at, n in latest.addresses.items()}
    if not (ending := next((ending for ending in FORMS if ending in endings), None)):
        raise LeftOut("Attach by hand, since Canvas would name it for a picture or a PDF")
    name = _label(latest).replace(" ", "")
    who = "" if endings[ending].startswith("anon_") else f"{'student' if name == 'anon' else name}_"
    return f"{who}{endings[ending]}_feedback{ending}"


def _for_moodle(attempts: Attempts, assignment: str) -> str:
    """Moodle reads the number as its download wrote it: a participant's, or a team's."""
    if not (person := attempts.person).lms_id.isdigit():
        raise LeftOut("Attach by hand, since Moodle takes no file for its default group")
    return f"{_label(person)}_{person.lms_id}_assignsubmission_file/{assignment}-feedback.html"


def _for_brightspace(attempts: Attempts, assignment: str) -> str:
    if not (person := attempts.person).addresses:
        raise LeftOut(LOAD_AGAIN)
    name = " ".join(person.name.replace("\\", " ").split())
    return f"{min(person.addresses)} - {name}/{assignment}-feedback.html"


NAMING: dict[str, tuple[Callable[[Attempts, str], str], str]] = {
    "Canvas": (_for_canvas, "Re-Upload Submissions"),
    "Moodle": (_for_moodle, "Upload multiple feedback files in a zip"),
    "Brightspace": (_for_brightspace, "Add Feedback Files"),
}


def _write(target: Path, pages: dict[str, tuple[Scorecard, Path]]) -> None:
    """A zip that is there has no stale page, so it stays if it has the same names."""
    with contextlib.suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(target) as old:
        if old.namelist() == list(pages):
            return
    with (
        outgoing_file(target, (card for card, _ in pages.values())) as out,
        zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        for name, (_, page) in pages.items():
            convert = FORMS[PurePosixPath(name).suffix]
            archive.writestr(name, convert(without_gallery(page.read_bytes())))


def hand_back(book: Book, partial: bool) -> list[str]:
    """Writes the zip, and returns what to tell the user."""
    course, master, cards = book.course, book.master, book.handed_in
    systems = [card.label.source for card in cards if card.label.source in NAMING]
    system = statistics.mode(systems or [""])
    pages, left_out = {}, defaultdict(list)
    for card in cards:
        store = book.store(card.student)
        try:
            if card.score is None or (card.state != FINAL and not partial):
                raise LeftOut("Left out, since the mark is not final")
            if system and card.label.source != system:
                raise LeftOut(f"Left out, since the work did not come from {system}")
            name = NAMING[system][0](store.attempts, master.name) if system else ""
            pages[name or f"{card.student}.html"] = card, store.feedback
        except LeftOut as cause:
            left_out[str(cause)].append(card.who)
    target = course.reports(master.name) / ZIP
    if not pages:
        target.unlink(missing_ok=True)
        return ["There is no feedback.zip, since no feedback can go out yet.", *named(left_out)]
    _write(target, pages)
    use = f"for {system}'s {NAMING[system][1]!r}" if system else "with a page named for each"
    return [
        f"Feedback of {len(pages)} students, {use}: {target.relative_to(course.root)}",
        *named(left_out),
        *["  Upload the filled worksheet first, or Moodle skips its marks."] * (system == "Moodle"),
    ]
