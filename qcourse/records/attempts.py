"""Every attempt of a student at an assignment, and which of them counts.

The one that counts lies where nbgrader looks for it, and the others in `.earlier/`. The list lies
beside both, outside the folder that a student controls.
"""

import contextlib
import hashlib
import os
import re
import shutil
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime, tzinfo
from pathlib import Path, PurePosixPath

import msgspec

from qcourse import archives
from qcourse.course import Course, write_whole
from qcourse.errors import CourseError
from qcourse.grading.model import Files
from qcourse.records.people import CANVAS, EMAIL, FILE, LOGIN, Person, labelled, listed
from qcourse.records.times import as_stamp, read_time, with_zone

TIMESTAMP, SECRET = "timestamp.txt", "submission_secret.txt"  # nbgrader's own files
NO_LMS = PLAIN, BY_HAND, IN_PLACE = "plain", "by hand", "in place"  # other sources of an attempt
FORMAT = 2
PICTURE = re.compile(r"\.(png|jpe?g)$", re.I)


@dataclass
class Attempt:
    source: str  # an LMS's name, or one of the three above
    origin: str = ""  # the path of the download
    name: str = ""  # of the student or the team
    lms_id: str = ""
    time: str = ""  # when it was handed in, as timestamp.txt has it
    late: bool = False  # all that Canvas says
    order: float | None = 0.0  # rises between the attempts of one source; None if not known
    refused: list[str] = field(default_factory=list)  # files past the size limits
    is_work: bool = True  # False for a lone picture, or another assignment's notebook
    content: str = ""  # a digest of the files as they came
    zipped: str = ""  # a digest of what a zip's index says of them, if they came in one
    folder: str = ""  # in .earlier/, while it does not count
    loaded: float = field(default_factory=lambda: time.time())
    # What the LMS needs in the name of a feedback file, each with the name of a file of its own.
    addresses: dict[str, str] = field(default_factory=dict)
    email: str = ""

    @property
    def lms(self) -> str:
        return "" if self.source in NO_LMS else self.source

    @property
    def team(self) -> str:
        """The same for those to whom the LMS gave one and the same submission, or else empty.

        Gradescope lists each member of a group. Older versions of Moodle give each a folder, whose
        name begins with the group's.
        """
        marks = {"Gradescope": self.time, "Moodle": "-" in self.name and self.name.split("-")[0]}
        return f"{self.content} {mark}" if (mark := marks.get(self.lms)) else ""

    def label(self, student: str, assignment: str) -> Person:
        """Whose work it says it is. `student` is the name of the folder that it is filed under."""
        if not self.lms:
            return labelled(student)
        kind = {"Blackboard": LOGIN, "Gradescope": FILE}.get(self.lms, self.lms)
        # Moodle, and Canvas when it hides names, number students anew in every assignment.
        is_hidden = not self.lms_id.isdigit() or any("anon" in at for at in self.addresses)
        if kind == "Moodle" or (kind == CANVAS and is_hidden):
            kind = f"{kind} {assignment}"
        name = "" if self.name == "Participant" else self.name  # as in Moodle's blind marking
        return listed(self.lms, name, [(kind, self.lms_id), (EMAIL, self.email)])


def read_files(entries: Iterable[archives.Entry]) -> Files:
    return archives.Allowance().read(archives.notebooks_first(e for e in entries if not e.unsafe))


def digest(files: Files) -> str:
    parts = (
        repr((name, data and hashlib.sha256(data).digest())) for name, data in sorted(files.items())
    )
    return hashlib.sha256("".join(parts).encode()).hexdigest()


def _entries(folder: Path) -> list[archives.Entry]:
    return [e for e in archives.in_folder(folder) if e.name not in (TIMESTAMP, SECRET)]


def files_in(folder: Path) -> Files:
    return read_files(_entries(folder))


def stamp_in(folder: Path) -> str:
    path = folder / TIMESTAMP
    return path.read_text("utf-8-sig", "replace").strip() if path.is_file() else ""


class AttemptList(msgspec.Struct):
    """One student's attempts, as they are stored."""

    format: int = 1  # which had no such field
    attempts: list[Attempt] = []
    counts: int = -1  # the place of the one that counts
    lies_there: int = msgspec.field(default=-1, name="lies there")  # the same, but during a move
    seen: tuple[str, str] = ("", "")  # the folder's file times, and its digest then


class Attempts:
    """Reading changes nothing. All else needs the course's lock, and `settle` first."""

    def __init__(self, course: Course, assignment: str, student: str) -> None:
        self.folder = course.folder("submitted", student, assignment)
        self._path = self.folder.with_name(f".{self.folder.name}.json")
        self._earlier = self.folder.with_name(".earlier")
        self._stored = self._path.read_bytes() if self._path.exists() else b'{"format": 2}'
        self._list = msgspec.json.decode(self._stored, type=AttemptList)
        if self._list.format != FORMAT:
            raise CourseError(
                f"{self._path} is from another qcourse. Install the newest, and run `qcourse "
                "upgrade`."
            )
        self.all = self._list.attempts

    @property
    def current(self) -> Attempt:
        return self.all[self._list.counts] if self.all else Attempt(IN_PLACE)

    @property
    def person(self) -> Attempt:
        """The attempt that says best who this is, also after a replacement by email."""
        return next((a for a in [self.current, *self.all[::-1]] if a.lms), self.current)

    @property
    def notes(self) -> list[str]:
        number, count = self._list.counts + 1, len(self.all)
        return [f"Attempt {number} of {count} counts. `qcourse attempts` lists them."] * (
            number < count
        )

    @property
    def in_the_lms(self) -> list[Attempt]:
        """Those from the same LMS as `person`, the latest first."""
        own = [a for a in self.all if a.lms and a.lms == self.person.lms]
        return sorted(own, key=lambda attempt: attempt.order or 0)[::-1]

    def is_as_of(self, moment: float) -> bool:
        """Whether a sheet that was read then can speak of the attempt that counts."""
        latest, *earlier = self.in_the_lms or [self.person]
        return latest is self.person and (not earlier or latest.loaded <= moment)

    def files(self) -> Files:
        return files_in(self.folder) | dict.fromkeys(self.current.refused)

    def digest(self) -> str:
        """Of the files that count. They are read only if they have been touched."""
        if self._list.seen[0] != (times := self._file_times()):
            self._list.seen = times, digest(self.files())
        return self._list.seen[1]

    def content_of(self, new: Attempt, files: Callable[[], Files]) -> str:
        """Files that were unzipped before are not unzipped again."""
        known = (a.content for a in self.all if new.zipped and a.zipped == new.zipped)
        return next(known, "") or digest(files())

    def settle(self) -> None:
        """Finishes an interrupted move, and records work that Collect or a person put in place."""
        self._move()
        if not self.folder.exists():
            return
        before = self._list.seen[1]
        if not self.all or (before and self.digest() != before):
            self.all.append(self._named(Attempt(IN_PLACE, time=stamp_in(self.folder))))
            self._list.counts = self._list.lies_there = len(self.all) - 1
            self._list.seen = ("", "")
        self.current.content = self.current.content or self.digest()
        self._save()

    def hand_in(
        self,
        new: Attempt,
        files: Callable[[], Files],
        is_work: Callable[[Files], bool],
        insist: bool = False,
    ) -> bool:
        """Records an attempt, and returns whether it is the one that counts.

        Loading an attempt again changes nothing, so a replacement or a choice stands. With
        `insist`, it counts in place of any other from its source. So does an edit of the very
        file or plain folder that the current attempt came from. Work that comes without a time
        and from no LMS keeps the time of the attempt that it replaces.
        """
        current = self.current
        peers = [a for a in self.all if a.lms == new.lms or a.order is None]
        latest = max(reversed(peers), key=lambda a: a.order or 0, default=None)
        same = (a for a in peers if a.content == new.content)
        known = next((a for a in same if a is latest or a.order in (None, new.order)), None)
        has_work = self.folder.exists()
        if has_work and known is not current:
            new.is_work, current.is_work = is_work(files()), is_work(self.files())
        from_there = [a for a in self.all if a.origin == new.origin]
        last_seen = max(from_there, key=lambda attempt: attempt.loaded, default=None)
        is_edit = not new.lms and new.origin == current.origin and known is not last_seen
        if known:
            self._update(known, new)
            known.loaded = new.loaded if is_edit else known.loaded
        elif not (new.lms or new.time):
            new = replace(new, time=stamp_in(self.folder), late=current.late)
        attempt = known or self._named(new)
        if not self._home(attempt).exists():
            self._write(attempt, files())
        self.all += [] if known else [attempt]

        is_newest = not any(a.is_work and (a.order or 0) > (new.order or 0) for a in peers)
        if has_work and new.is_work and current.is_work:
            is_forced = insist and new.source in (current.source, BY_HAND)
            counts = (is_newest and not known) or is_edit or is_forced
        else:
            counts = not has_work or not current.is_work
        if counts and has_work and not known and new.lms and new.lms == current.lms:
            self._add_pictures(self._home(attempt), self.files(), only_missing=True)
        elif not (counts or known) and all(map(PICTURE.search, files())):
            self._add_pictures(self.folder, files(), only_missing=False)
        self._count(self.all.index(attempt) if counts else self._list.counts)
        return attempt is self.current

    def choose(self, number: int) -> None:
        if not 0 < number <= len(self.all):
            raise CourseError(f"There is no attempt {number}. Choose from 1 to {len(self.all)}.")
        if not self._home(self.all[number - 1]).exists():
            raise CourseError(f"The files of attempt {number} were replaced outside qcourse.")
        self._count(number - 1)

    def set_time(self, handed_in: datetime) -> None:
        write_whole(self.folder / TIMESTAMP, as_stamp(handed_in).encode())

    def described(self, attempt: Attempt, zone: tzinfo) -> str:
        """As `qcourse attempts` lists it."""
        stamp = stamp_in(home := self._home(attempt)) or attempt.time
        with contextlib.suppress(CourseError):  # then it is shown as it was written
            stamp = with_zone(read_time(stamp, zone))
        facts = [
            f"{attempt.source} {Path(attempt.origin).name}".strip(),
            f"loaded {with_zone(datetime.fromtimestamp(attempt.loaded, zone))}",
            stamp and f"handed in {stamp}",
            "late" * attempt.late,
        ]
        files = ", ".join(entry.name for entry in _entries(home)[:5]) or "its files are gone"
        return (
            f"{', '.join(filter(None, facts))}: {files}{'  <- counts' * (attempt is self.current)}"
        )

    def _home(self, attempt: Attempt) -> Path:
        is_there = bool(self.all) and attempt is self.current and self.folder.exists()
        return self.folder if is_there else self._earlier / attempt.folder

    def _named(self, attempt: Attempt) -> Attempt:
        return replace(attempt, folder=f"{self.folder.name}-{time.time_ns()}")

    def _update(self, known: Attempt, again: Attempt) -> None:
        """A download may say more of the same files. A time that a person wrote is kept."""
        if again.time not in ("", known.time) and stamp_in(self._home(known)) == known.time:
            write_whole(self._home(known) / TIMESTAMP, again.time.encode())
            known.time = again.time
        from_an_lms = (
            ["source", "name", "lms_id", "order", "late", "addresses"] if again.lms else []
        )
        for name in "origin", "zipped", "email", *from_an_lms:
            setattr(known, name, getattr(again, name))

    def _write(self, attempt: Attempt, files: Files) -> None:
        incoming = self.folder.with_name(".incoming")
        shutil.rmtree(incoming, ignore_errors=True)
        incoming.mkdir(parents=True)
        stamp = {TIMESTAMP: attempt.time.encode()} if attempt.time else {}
        for name, data in (files | stamp).items():
            if data is not None:
                (incoming / name).parent.mkdir(parents=True, exist_ok=True)
                (incoming / name).write_bytes(data)
        self._earlier.mkdir(exist_ok=True)
        incoming.rename(self._earlier / attempt.folder)

    def _add_pictures(self, folder: Path, files: Files, only_missing: bool) -> None:
        """A picture that was asked for may come in an attempt of its own."""
        for name, data in files.items():
            path = folder / PurePosixPath(name).name
            if data and PICTURE.search(name) and not (only_missing and path.exists()):
                if path.exists() and path.read_bytes() != data:
                    path = path.with_stem(f"{path.stem} ({len(self.all)})")
                write_whole(path, data)

    def _count(self, index: int) -> None:
        """The list is saved before any folder moves, so that the next run can finish the move."""
        if not self.folder.exists():
            self._list.lies_there = -1
        if index != self._list.lies_there:
            self._list.counts, self._list.seen = index, ("", "")
            self._save()
            self._move()
        self._save()

    def _move(self) -> None:
        if self._list.counts == self._list.lies_there:
            return
        if (incoming := self._earlier / self.current.folder).exists():
            if self.folder.exists():
                self.folder.rename(self._earlier / self.all[self._list.lies_there].folder)
            incoming.rename(self.folder)
        self._list.lies_there = self._list.counts

    def _file_times(self) -> str:
        """pathlib would take five times as long, on every run."""
        files = (
            (name, os.lstat(f"{at}/{name}"))
            for at, _, names in os.walk(self.folder)
            for name in names
        )
        times = sorted((name, info.st_size, info.st_ctime_ns) for name, info in files)
        return hashlib.sha256(repr((times, self.current.refused)).encode()).hexdigest()

    def _save(self) -> None:
        if self._list.counts == self._list.lies_there:
            self.digest()
        if (stored := msgspec.json.encode(self._list)) != self._stored:
            write_whole(self._path, stored)
            self._stored = stored
