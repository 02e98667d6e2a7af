"""Take in a download: recognise its layout, and record each student's attempts."""

import contextlib
import hashlib
import itertools
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import tzinfo
from functools import cache, partial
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
    NO_LMS,
    PLAIN,
    SECRET,
    TIMESTAMP,
    Attempt,
    read_files,
)
from qcourse.records.gradebook import changing_roster
from qcourse.records.matching import grouped
from qcourse.records.roster import StrayFile
from qcourse.records.store import store_of
from qcourse.records.times import as_stamp, in_zone

GRADABLE = re.compile(r"\.(ipynb|py|zip)\b", re.I)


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


def _unwrapped(entries: list[Entry]) -> list[Entry]:
    """The entries without the one folder that holds them all. Empty if there is none."""
    is_wrapped = len({e.parts[0] for e in entries}) == 1 and all(e.parts[1:] for e in entries)
    return [replace(entry, parts=entry.parts[1:]) for entry in entries if is_wrapped]


def _recognise(
    entries: list[Entry], master: Master, path: Path
) -> tuple[str, list[Entry], list[Claim]]:
    inner = entries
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


def _is_work(master: Master, files: Files) -> bool:
    """Whether it was meant as this assignment's notebook, even if it is damaged."""
    try:
        return any(map(GRADABLE.search, files)) and bool(choose(master, files))
    except Unreadable as problem:
        return problem.status not in ("wrong-assignment", "no-answers")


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


def _attempt(claims: list[Claim], source: str, zone: tzinfo) -> tuple[Attempt, Callable[[], Files]]:
    """The attempt that these files make, and what reads them."""
    first, entries = claims[0], {entry.name: entry for entry in _entries(claims, source)}
    attempt = Attempt(
        source,
        name=first.name,
        lms_id="" if source in NO_LMS else first.student,
        email=first.email,
        late=any(claim.late for claim in claims),
        order=float(max(claim.order for claim in claims)),
        addresses={claim.address: claim.parts[-1] for claim in claims if claim.address},
    )
    if handed_in := first.time and in_zone(first.time, zone):
        attempt.time, attempt.order = as_stamp(handed_in), handed_in.timestamp()
    elif TIMESTAMP in entries:
        written = read_files([entries.pop(TIMESTAMP)])[TIMESTAMP] or b""
        attempt.time = written.decode("utf-8-sig", "replace").strip()
    fitting = read_files(replace(entry, read=bytes) for entry in entries.values())
    attempt.refused = sorted(name for name, data in fitting.items() if data is None)[:20]
    if all(entry.checksum is not None for entry in entries.values()):
        index = sorted((name, entry.size, entry.checksum) for name, entry in entries.items())
        attempt.zipped = hashlib.sha256(repr(index).encode()).hexdigest()
    return attempt, cache(partial(read_files, entries.values()))


def _by_student(
    entries: list[Entry], master: Master, path: Path, student: str | None
) -> tuple[str, dict[str, list[Claim]], list[Entry]]:
    """The system that named the files, each student's, and those that fit nobody."""
    if student:
        if _safe(student, 120) != student:
            raise CourseError(f"{student!r} cannot be a student's id.")
        system, claims = PLAIN, [Claim(entry, student, entry.parts) for entry in entries]
    else:
        system, entries, claims = _recognise(entries, master, path)
    if not (by_student := grouped((_safe(c.student, 120), c) for c in claims if c.student)):
        raise CourseError(f"No submission was found in {path} ({len(entries)} files).")
    # One name for all files may be no name, as in lab_2_1001_ada.ipynb and lab_2_1002_bo.ipynb.
    is_doubtful = system == "Canvas" and len({claim.name for claim in claims} - {""}) == 1
    if not student and (system == PLAIN or is_doubtful):
        refuse_mixups(by_student, master, path.is_file(), system == PLAIN)
    claimed = {claim.entry for claim in claims}
    return system, by_student, [entry for entry in entries if entry not in claimed]


def take_in(
    course: Course, master: Master, path: Path, student: str | None = None, insist: bool = False
) -> list[str]:
    """Copies a download into submitted/, and returns what to tell the instructor.

    With `student`, all of it is that student's.
    """
    if path.resolve() == course.folder("submitted", ".", ".").resolve():
        return []
    if course.root.resolve().is_relative_to(origin := path.resolve()):
        raise CourseError(f"{path} holds the course itself. Name the folder of the submissions.")
    had_work = bool(student and course.folder("submitted", student, master.name).exists())
    new, passed_over, loaded = 0, [], dict[str, int]()
    with contextlib.ExitStack() as stack:
        entries = _list(path, stack)
        system, by_student, rest = _by_student(
            [e for e in entries if not e.unsafe], master, path, student
        )
        strays = _strays((e for e in entries if e.unsafe), "a link, or a name that leads outside")
        strays |= _strays(rest, "its name fits no student")
        source = BY_HAND if system == PLAIN and len(by_student) == 1 else system
        for name, claims in by_student.items():
            attempts = store_of(course, master.name, name).attempts
            groups = grouped((claim.time or claim.attempt, claim) for claim in claims).values()
            try:
                attempts.settle()
                before, found = (
                    attempts.digest(),
                    [_attempt(own, source, course.zone) for own in groups],
                )
                for attempt, files in found:  # if one is damaged, none is taken
                    attempt.origin, attempt.content = (
                        str(origin),
                        attempts.content_of(attempt, files),
                    )
                in_order = sorted(found, key=lambda one: one[0].order or 0)
                counted = [
                    attempts.hand_in(*one, partial(_is_work, master), insist) for one in in_order
                ]
            except archives.DAMAGED as error:
                strays |= _strays((claim.entry for claim in claims), error)
            else:
                loaded |= {c.entry.name: _checksum(c.entry) if student else 0 for c in claims}
                new += attempts.digest() != before
                passed_over += [name] * (not any(counted))
    with changing_roster(course) as roster:
        known = roster.decisions_for(master.name).stray_files
        for line, file in known.items():
            name = line.partition(": ")[0]
            # Classmates can hand in the same bytes, so one student's replacement settles a file
            # only if it has that file's name too.
            sums = [c for n, c in loaded.items() if not had_work or n == Path(name).name]
            is_loaded = file.checksum in filter(None, sums) if student else name in loaded
            is_removed = path.is_dir() and file.origin == str(origin) and line not in strays
            file.is_settled |= is_loaded or is_removed
        known |= {
            line: StrayFile(checksum, str(origin))
            for line, checksum in strays.items()
            if line not in known or known[line].checksum != checksum
        }
    where = path.name if system == PLAIN else f"the {system} download"
    others = (
        f"Another attempt still counts for {', '.join(passed_over)}. To choose one, run "
        f"`qcourse attempts {master.name} STUDENT`."
    )
    return [
        f"Found {len(by_student)} submissions in {where}: {new} new or changed.",
        *[others] * bool(passed_over),
    ]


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
    entries = list(itertools.islice(found, archives.MAX_DOWNLOAD_FILES + 1))
    size = sum(min(entry.size, archives.MAX_FILE_BYTES) for entry in entries)
    if len(entries) > archives.MAX_DOWNLOAD_FILES or size > archives.MAX_DOWNLOAD_BYTES:
        raise CourseError(
            f"{path} holds more than {archives.MAX_DOWNLOAD_FILES:,} files or "
            f"{archives.MAX_DOWNLOAD_BYTES >> 30} GB. Load it in parts."
        )
    return entries
