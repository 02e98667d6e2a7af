"""Take in a download: recognise its layout, and record each student's attempts."""

import contextlib
import functools
import hashlib
import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import tzinfo
from pathlib import Path

from qcourse import archives
from qcourse.archives import Entry
from qcourse.course import Course
from qcourse.errors import CourseError
from qcourse.grading.document import Unreadable
from qcourse.grading.model import Files, Master
from qcourse.grading.submission import choose
from qcourse.intake.layouts import SYSTEMS, Claim, by_own_names
from qcourse.intake.mixups import refuse_mixups
from qcourse.records.attempts import (
    BY_HAND,
    PLAIN,
    SECRET,
    TIMESTAMP,
    Attempt,
    read_files,
)
from qcourse.records.gradebook import changing_roster
from qcourse.records.roster import StrayFile
from qcourse.records.store import store_of
from qcourse.records.times import as_stamp, in_zone

GRADABLE = re.compile(r"\.(ipynb|py|zip)\b", re.I)


@dataclass
class Intake:
    system: str
    students: int = 0
    new: int = 0
    # Each file that fits nobody, as "name: reason", with its checksum.
    unplaced: dict[str, int] = field(default_factory=dict)
    placed: dict[str, int] = field(default_factory=dict)  # by name; checksums only with --student
    passed_over: list[str] = field(default_factory=list)  # students for whom another attempt counts


def _safe(name: str, most_bytes: int) -> str:
    """A name that is harmless as one part of a path, and in Formgrader's pages."""
    clean = re.sub(r'^[.\s]|[\x00-\x1f\x7f<>"/\\]', "_", name)
    if clean == name and 0 < len(name.encode()) <= most_bytes:
        return name
    tail = clean.encode()[9 - most_bytes :].decode(errors="ignore")
    return f"{hashlib.sha256(name.encode()).hexdigest()[:8]}-{tail}"


def _checksum(entry: Entry) -> int:
    """By this, a file that fitted nobody is known again under another name. 0 if it has none."""
    with contextlib.suppress(*archives.DAMAGED):
        if not entry.unsafe and entry.size <= archives.MAX_FILE_BYTES:
            return entry.checksum or zlib.crc32(entry.read())
    return 0


def _strays(entries: Iterable[Entry], reason: object) -> dict[str, int]:
    """A sheet that lies among the work is nobody's work."""
    own = (entry for entry in entries if not entry.name.lower().endswith((".csv", ".xlsx")))
    return {" ".join(f"{e.name}: {reason}".splitlines()): _checksum(e) for e in own}


def _unwrapped(entries: list[Entry]) -> list[Entry] | None:
    """The entries without the one folder that holds them all, if there is one."""
    tops = {entry.parts[0] for entry in entries}
    if len(tops) == 1 and all(len(entry.parts) > 1 for entry in entries):
        return [replace(entry, parts=entry.parts[1:]) for entry in entries]
    return None


def _recognise(
    entries: list[Entry], master: Master, path: Path
) -> tuple[str, list[Entry], list[Claim]]:
    inner: list[Entry] | None = entries
    while inner:
        work = {entry for entry in inner if GRADABLE.search(entry.name)} or set(inner)
        found = {system: list(layout(inner)) for system, layout in SYSTEMS.items()}
        counts = {s: len(work.intersection(c.entry for c in claims)) for s, claims in found.items()}
        system = max(counts, key=counts.__getitem__)
        if 2 * counts[system] >= len(work):
            return system, inner, found[system]
        inner = _unwrapped(inner)
    # A lone folder is a student's, unless it is plainly a class's or was zipped with several in it.
    if inner := _unwrapped(entries):
        people = {claim.student.lower() for claim in by_own_names(inner, master)}
        is_class = entries[0].parts[0] in ("submitted", path.stem)
        is_class |= path.is_file() and len(people) > 1
        if is_class and not any(master.name in person for person in people):
            entries = inner
    return PLAIN, entries, list(by_own_names(entries, master))


def _cause(master: Master, files: Files) -> str:
    """Why these files cannot be graded, if they cannot."""
    try:
        choose(master, files)
    except Unreadable as problem:
        return problem.status
    return ""


def _is_work(master: Master, files: Files) -> bool:
    """Whether it was meant as this assignment's notebook, even if it is damaged."""
    is_gradable = any(map(GRADABLE.search, files))
    return is_gradable and _cause(master, files) not in ("wrong-assignment", "no-answers")


def _entries(claims: list[Claim], system: str) -> list[Entry]:
    """The files under safe names that differ. An LMS's student cannot supply a timestamp."""
    named: dict[tuple[str, ...], Entry] = {}
    taken = set() if system in (PLAIN, BY_HAND) else {(TIMESTAMP,), (SECRET,)}
    folders = {claim.parts[:n] for claim in claims for n in range(1, len(claim.parts))}
    for claim in sorted(claims, key=lambda claim: claim.order):
        parts, copy = tuple(_safe(part, 200) for part in claim.parts[-8:]), 0
        stem, dot, rest = parts[-1].partition(".")
        while parts in taken or parts in named or parts in folders:
            copy += 1
            parts = (*parts[:-1], f"{stem} ({copy}){dot}{rest}")
        named[parts] = replace(claim.entry, parts=parts)
    return list(named.values())


def _attempts(
    claims: list[Claim], source: str, zone: tzinfo
) -> Iterator[tuple[Attempt, Callable[[], Files]]]:
    """One student's, earliest first, each with what reads its files."""
    groups: dict[object, list[Claim]] = defaultdict(list)
    for claim in claims:
        groups[claim.time or claim.attempt].append(claim)
    timed = []
    for own in groups.values():
        first, order, stamp = own[0], float(max(claim.order for claim in own)), ""
        if first.time:
            time = in_zone(first.time, zone)
            stamp, order = as_stamp(time), time.timestamp()
        timed.append((order, stamp, own))
    for order, stamp, own in sorted(timed, key=lambda attempt: attempt[0]):
        entries = {entry.name: entry for entry in _entries(own, source)}
        if not stamp and TIMESTAMP in entries:
            written = read_files([entries.pop(TIMESTAMP)])[TIMESTAMP] or b""
            stamp = written.decode("utf-8-sig", "replace").strip()
        attempt = Attempt(source, "", own[0].name, "", stamp, any(c.late for c in own), order)
        attempt.lms_id, attempt.email = own[0].student if attempt.lms else "", own[0].email
        attempt.addresses = {c.address: c.parts[-1] for c in own if c.address}
        fitting = read_files(replace(entry, read=bytes) for entry in entries.values())
        attempt.refused = sorted(name for name, data in fitting.items() if data is None)[:20]
        if all(entry.checksum is not None for entry in entries.values()):
            index = sorted((name, entry.size, entry.checksum) for name, entry in entries.items())
            attempt.zipped = hashlib.sha256(repr(index).encode()).hexdigest()
        yield attempt, functools.cache(functools.partial(read_files, entries.values()))


def load(
    course: Course,
    master: Master,
    path: Path,
    student: str | None = None,
    insist: bool = False,
) -> Intake:
    """With `student`, all of it is that student's."""
    assignment, is_work = master.name, functools.partial(_is_work, master)

    def attempted(claim: Claim) -> Collection[str]:
        try:
            return choose(master, read_files([claim.entry])).keys()
        except (Unreadable, *archives.DAMAGED):
            return ()

    zone, origin = course.zone, str(path.resolve())
    if course.root.resolve().is_relative_to(path.resolve()):
        raise CourseError(f"{path} holds the course itself. Name the folder of the submissions.")
    with contextlib.ExitStack() as stack:
        entries = _list(path, stack)
        unplaced = _strays((e for e in entries if e.unsafe), "a link, or a name that leads outside")
        entries = [entry for entry in entries if not entry.unsafe]
        if student:
            if _safe(student, 120) != student:
                raise CourseError(f"{student!r} cannot be a student's id.")
            system, claims = PLAIN, [Claim(entry, student, entry.parts) for entry in entries]
        else:
            system, entries, claims = _recognise(entries, master, path)
        claimed = {claim.entry for claim in claims}
        unplaced |= _strays((e for e in entries if e not in claimed), "its name fits no student")
        by_student = defaultdict(list)
        for claim in filter(lambda claim: claim.student, claims):
            by_student[_safe(claim.student, 120)].append(claim)
        if not by_student:
            raise CourseError(f"No submission was found in {path} ({len(entries)} files).")
        # One name for all files may be no name, as in lab_2_1001_ada.ipynb and lab_2_1002_bo.ipynb.
        is_doubtful = system == "Canvas" and len({claim.name for claim in claims} - {""}) == 1
        if not student and (system == PLAIN or is_doubtful):
            refuse_mixups(by_student, master, path.is_file(), system == PLAIN, attempted)

        intake = Intake(system, len(by_student), unplaced=unplaced)
        source = BY_HAND if system == PLAIN and len(by_student) == 1 else system
        for name, own in by_student.items():
            attempts = store_of(course, assignment, name).attempts
            try:
                attempts.settle()
                before, found = attempts.digest(), list(_attempts(own, source, zone))
                for attempt, files in found:  # if one is damaged, none is taken
                    attempt.origin, attempt.content = origin, attempts.content_of(attempt, files)
                counted = [attempts.hand_in(*one, is_work, insist) for one in found]
            except archives.DAMAGED as error:
                intake.unplaced |= _strays((claim.entry for claim in own), error)
            else:
                intake.placed |= {c.entry.name: _checksum(c.entry) if student else 0 for c in own}
                intake.new += attempts.digest() != before
                intake.passed_over += [name] * (not any(counted))
        return intake


def take_in(
    course: Course, master: Master, path: Path, student: str | None, insist: bool
) -> list[str]:
    """Copies a download into submitted/, and returns what to tell the instructor."""
    if path.resolve() == course.folder("submitted", ".", ".").resolve():
        return []
    had_work = bool(student and course.folder("submitted", student, master.name).exists())
    intake, origin = load(course, master, path, student, insist), str(path.resolve())
    with changing_roster(course) as roster:
        strays = roster.decisions_for(master.name).stray_files
        for line, file in strays.items():
            name = line.partition(": ")[0]
            # Classmates can hand in the same bytes, so one student's replacement settles a file
            # only if it has that file's name too.
            sums = [c for n, c in intake.placed.items() if not had_work or n == Path(name).name]
            is_loaded = file.checksum in filter(None, sums) if student else name in intake.placed
            is_removed = path.is_dir() and file.origin == origin and line not in intake.unplaced
            file.is_settled |= is_loaded or is_removed
        for line, checksum in intake.unplaced.items():
            if line not in strays or strays[line].checksum != checksum:
                strays[line] = StrayFile(checksum, origin)
    source = path.name if intake.system == PLAIN else f"the {intake.system} download"
    lines = [f"Found {intake.students} submissions in {source}: {intake.new} new or changed."]
    if intake.passed_over:
        lines.append(
            f"Another attempt still counts for {', '.join(intake.passed_over)}. To choose one, run "
            f"`qcourse attempts {master.name} STUDENT`."
        )
    return lines


def _list(path: Path, stack: contextlib.ExitStack) -> list[Entry]:
    if path.is_dir():
        found = archives.in_folder(path)
    elif re.search(r"\.(ipynb|py$)", path.name) and not zipfile.is_zipfile(path):
        return [Entry((path.name,), path.stat().st_size, 0, path.read_bytes)]
    else:
        try:
            found = archives.in_zip(stack.enter_context(zipfile.ZipFile(path)))
        except archives.DAMAGED as error:
            raise CourseError(f"{path} is neither a folder nor a whole zip: {error}.") from None
    entries, size = [], 0
    for entry in found:
        entries.append(entry)
        size += min(entry.size, archives.MAX_FILE_BYTES)
        if len(entries) > archives.MAX_DOWNLOAD_FILES or size > archives.MAX_DOWNLOAD_BYTES:
            limits = (
                f"{archives.MAX_DOWNLOAD_FILES:,} files or {archives.MAX_DOWNLOAD_BYTES >> 30} GB"
            )
            raise CourseError(f"{path} holds more than {limits}. Load it in parts.")
    return entries
