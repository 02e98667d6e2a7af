"""Take the files that marking pages save into the gradebook."""

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import msgspec

from qcourse.course import write_whole
from qcourse.errors import CourseError
from qcourse.records.gradebook import Book
from qcourse.records.hand_marks import Basis, History, Value, Version, number, short_digest

FORMAT = 2  # 1 had no course, no partial points, and only the first three parts of a Basis
MAX_BYTES = 100 << 20


class Saved(msgspec.Struct):
    """A mark for a student's answer, or the whole class's new points for a rubric's item."""

    cell: str
    about: str  # the student's alias, or the item's wording
    id: str
    replaces: list[str]
    marker: str
    value: Value | float | None
    given_for: Basis | None = None  # an item has its points in the source notebook as the maximum


class MarkersFile(msgspec.Struct):
    qcourse_marks: int  # the format
    assignment: str
    marks: list[Saved]
    items: list[Saved]
    course: str = ""


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def alias(assignment: str, student: str) -> str:
    """What stands for a student in pages and files."""
    return short_digest(json.dumps([assignment, student]))


def course_id(book: Book) -> str:
    """Tells this course's files from another's. It lies with the work, to outlive the gradebook."""
    path = book.course.folder("submitted", ".", ".") / f".{book.master.name}.id"
    if not path.exists():
        write_whole(path, book.id.encode())
    return path.read_text()


def _read(path: Path, book: Book, students: dict[str, str]) -> MarkersFile:
    advice = "Give the .json file that a marking page's Save button makes. No mark changed."
    if path.stat().st_size > MAX_BYTES:
        raise CourseError(f"{path} is larger than {MAX_BYTES >> 20} MB. {advice}")
    try:
        text = (data := path.read_bytes()).decode(json.detect_encoding(data))
        file = msgspec.json.decode(text, type=MarkersFile)
    except (msgspec.DecodeError, ValueError, RecursionError):
        raise CourseError(f"{path} is not a file of marks, or is damaged. {advice}") from None
    if file.qcourse_marks > FORMAT:
        raise CourseError(f"{path} is from a newer qcourse. Upgrade this one.")
    if file.assignment != (name := book.master.name):
        raise CourseError(f"{path} holds marks for {file.assignment}, not {name}. No mark changed.")
    marked = {mark.about for mark in file.marks}
    are_strangers = len(marked - students.keys()) >= max(len(marked) / 2, 1)
    if are_strangers or file.course not in ("", course_id(book)):
        raise CourseError(f"{path} is from another course's page. No mark changed.")
    return file


def _take_items(book: Book, items: list[Saved]) -> Iterator[str]:
    for saved in items:
        rubric, what = book.scheme.rubrics.get(saved.cell), f"“{saved.about}” in {saved.cell}"
        if not (rubric and saved.about in rubric.in_source and isinstance(saved.value, float)):
            continue
        given_for = saved.given_for or Basis("", None, rubric.in_source[saved.about])
        version = Version(saved.id, saved.marker, Value(extra=saved.value), given_for)
        if abs(saved.value) > rubric.maximum:
            yield f"Not taken: {saved.marker}'s {number(saved.value)} for {what} is too much."
        elif rubric.repriced.setdefault(saved.about, History()).take(version, saved.replaces):
            yield f"{saved.marker} made {what} worth {number(saved.value)}, for the whole class."


def take_marks(book: Book, paths: tuple[Path, ...]) -> list[str]:
    """Returns what to say. The scorecards then tell which marks count, and which wait."""
    students = {alias(book.master.name, student): student for student in book.course.students()}
    files, counts = [_read(path, book, students) for path in paths], Counter[bool | None]()
    said = [line for file in files for line in _take_items(book, file.items)]
    marks = [saved for file in files for saved in file.marks]
    entries = {one: book.entry(students[one]) for one in {m.about for m in marks} & students.keys()}
    for saved in marks:
        history = entries[saved.about].histories.get(saved.cell) if saved.about in entries else None
        value = saved.value if isinstance(saved.value, Value) else Value()
        version = Version(saved.id, saved.marker, value, saved.given_for)
        counts[history.take(version, saved.replaces) if history else None] += 1
    known = f"; {counts[False]:,} had been taken in before" * bool(counts[False])
    lost = f"Not taken: {counted(counts[None], 'mark')} for work or cells that are no longer here."
    took = f"Took in {counted(counts[True], 'mark')} from {counted(len(files), 'file')}{known}."
    return [took] * bool(files) + said + [lost] * bool(counts[None])
