"""Take in a download: recognise its layout, and copy each student's latest attempt."""

import contextlib
import hashlib
import re
import zipfile
from collections import defaultdict
from dataclasses import dataclass, field, replace
from datetime import UTC, tzinfo
from pathlib import Path
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from qcourse import archives
from qcourse.archives import Entry
from qcourse.course import Course
from qcourse.errors import CourseError
from qcourse.intake.layouts import SYSTEMS, Claim, plain
from qcourse.records.store import SECRET, TIMESTAMP, Receipt, Store, read_files

PLAIN = "plain"
GRADABLE = re.compile(r"\.(ipynb|py|zip)\b", re.I)
PICTURE = re.compile(r"\.(png|jpe?g)$", re.I)


@dataclass
class Intake:
    system: str
    students: int = 0
    new: int = 0
    unplaced: list[str] = field(default_factory=list)  # each with the reason


def _safe(name: str, most_bytes: int) -> str:
    """A name that is harmless as one part of a path, and in Formgrader's pages."""
    clean = re.sub(r'^[.\s]|[\x00-\x1f\x7f<>"/\\]', "_", name)
    if clean == name and 0 < len(name.encode()) <= most_bytes:
        return name
    tail = clean.encode()[9 - most_bytes :].decode(errors="ignore")
    return f"{hashlib.sha256(name.encode()).hexdigest()[:8]}-{tail}"


def _unwrapped(entries: list[Entry]) -> list[Entry] | None:
    """The entries without the one folder that holds them all, if there is one."""
    tops = {entry.parts[0] for entry in entries}
    if len(tops) == 1 and all(len(entry.parts) > 1 for entry in entries):
        return [replace(entry, parts=entry.parts[1:]) for entry in entries]
    return None


def _recognise(
    entries: list[Entry], assignment: str, path: Path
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
        people = {claim.student.lower() for claim in plain(inner, assignment)}
        is_class = entries[0].parts[0] in ("submitted", path.stem)
        is_class |= path.is_file() and len(people) > 1
        if is_class and not any(assignment in person for person in people):
            entries = inner
    return PLAIN, entries, list(plain(entries, assignment))


def _latest(claims: list[Claim]) -> tuple[list[Claim], list[str]]:
    """The last attempt that holds work, and any picture that came with another attempt."""
    attempts: dict[float, list[Claim]] = defaultdict(list)
    for claim in claims:
        attempts[claim.time.timestamp() if claim.time else 0].append(claim)
    ranked = [attempts[time] for time in sorted(attempts, reverse=True)]
    taken = next((a for a in ranked if any(GRADABLE.search(c.parts[-1]) for c in a)), ranked[0])
    notes = []
    if len(ranked) > 1:
        which = "latest" if taken is ranked[0] else "latest with a notebook"
        notes.append(f"Of {len(ranked)} attempts, the {which} was taken ({taken[0].time}).")
    for claim in (claim for attempt in ranked for claim in attempt):
        if PICTURE.search(claim.parts[-1]) and all(claim.parts != other.parts for other in taken):
            taken = [*taken, claim]
    return taken, notes


def _entries(claims: list[Claim], system: str) -> list[Entry]:
    """The files under safe names that differ. An LMS's student cannot supply a timestamp."""
    named: dict[tuple[str, ...], Entry] = {}
    taken = set() if system == PLAIN else {(TIMESTAMP,), (SECRET,)}
    folders = {claim.parts[:n] for claim in claims for n in range(1, len(claim.parts))}
    for claim in sorted(claims, key=lambda claim: claim.order):
        parts, copy = tuple(_safe(part, 200) for part in claim.parts[-8:]), 0
        stem, dot, rest = parts[-1].partition(".")
        while parts in taken or parts in named or parts in folders:
            copy += 1
            parts = (*parts[:-1], f"{stem} ({copy}){dot}{rest}")
        named[parts] = replace(claim.entry, parts=parts)
    return list(named.values())


def _hand_in(store: Store, claims: list[Claim], system: str, zone: tzinfo | None) -> bool:
    claims, notes = _latest(claims)
    first, before = claims[0], store.receipt()
    files = read_files(_entries(claims, system))
    order = max(claim.order for claim in claims)
    if first.time:
        time = first.time.replace(tzinfo=first.time.tzinfo or zone).astimezone(UTC)
        files[TIMESTAMP], order = f"{time:%Y-%m-%d %H:%M:%S.%f} UTC".encode(), time.timestamp()
    if before.system == system and order < before.order and store.submitted.exists():
        raise ValueError("a later attempt is already here")
    lms_id = first.student if system != PLAIN else ""
    refused = sorted(name for name, data in files.items() if data is None)[:20]
    late = any(claim.late for claim in claims)
    return store.hand_in(files, Receipt(system, first.name, lms_id, late, order, refused, notes))


def load(course: Course, assignment: str, path: Path) -> Intake:
    try:
        zone = ZoneInfo(course.settings.timezone) if course.settings.timezone else None
    except (ZoneInfoNotFoundError, ValueError):
        raise CourseError(f"{course.settings.timezone!r} is not a time zone.") from None
    if course.root.resolve().is_relative_to(path.resolve()):
        raise CourseError(f"{path} holds the course itself. Name the folder of the submissions.")
    with contextlib.ExitStack() as stack:
        entries = _list(path, stack)
        unplaced = [f"{e.name}: a link, or a name that leads outside" for e in entries if e.unsafe]
        system, entries, claims = _recognise([e for e in entries if not e.unsafe], assignment, path)
        claimed = {claim.entry for claim in claims}
        unplaced += [f"{e.name}: its name fits no student" for e in entries if e not in claimed]
        by_student = defaultdict(list)
        for claim in filter(lambda claim: claim.student, claims):
            by_student[_safe(claim.student, 120)].append(claim)
        if not by_student:
            raise CourseError(f"No submission was found in {path} ({len(entries)} files).")

        intake = Intake(system, len(by_student), unplaced=unplaced)
        for student, own in by_student.items():
            try:
                intake.new += _hand_in(Store(course, assignment, student), own, system, zone)
            except archives.DAMAGED as error:
                intake.unplaced += [f"{claim.entry.name}: {error}" for claim in own]
        return intake


def _list(path: Path, stack: contextlib.ExitStack) -> list[Entry]:
    if path.is_dir():
        found = archives.in_folder(path)
    elif ".ipynb" in path.name and not zipfile.is_zipfile(path):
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
