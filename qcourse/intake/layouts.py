"""Whose file is this? One function for each system's way of naming a bulk download."""

import contextlib
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import takewhile
from pathlib import PurePosixPath

import yaml

from qcourse.archives import MAX_FILE_BYTES, Entry
from qcourse.errors import CourseError
from qcourse.grading.model import Master
from qcourse.records.spelling import PLACEHOLDER
from qcourse.records.times import read_time, shown_time


@dataclass(frozen=True)
class Claim:
    entry: Entry
    student: str = ""  # empty for the system's own bookkeeping
    parts: tuple[str, ...] = ()  # the file's name as the student gave it
    name: str = ""
    time: datetime | None = None  # local, if it has no zone
    late: bool = False
    order: float = 0  # rises between attempts, where there is no time
    attempt: str = ""  # tells the attempts in one download apart, where there is no time
    address: str = ""  # by which the system knows whose a feedback file is
    email: str = ""


CANVAS = re.compile(
    r"(?:(?P<late>LATE_)?anon_(?P<anon>[^\W_]+)|(?P<name>.*?)(?P<flag>_LATE|_late)?_(?P<id>[1-9]\d*))"
    r"_(?:(?P<attachment>[1-9]\d*)_(?P<file>.+)|(?P<typed>(?:text|link)\.html))"
)
MOODLE = re.compile(
    r"(?P<name>.*?)(?:_(?P<id>\d+))?_assignsubmission_(?:file|onlinetext)_?(?P<file>.*)"
)
BLACKBOARD = re.compile(  # the word is "attempt", in the course's language
    r"(?P<who>.+)_(?P<word>[^\d_]+)_(?P<time>\d{4}(?:-\d\d){5})(?:\.txt|_(?P<file>.+))"
)
RECEIPT = re.compile(r"[^:\n]+: *(.*) \((.+)\)")  # Blackboard's begins "Name: Ada (ada1)"
BRIGHTSPACE = re.compile(
    r"(?P<address>(?P<id>\d+)-\d+) - (?P<name>.+?) ?- "
    r"(?P<day>(?:[\w.,]+ ){2,5}?\d{4}|[\d./-]{8,10}),? "
    r"(?P<hour>\d{1,2})[_:.h]?(?P<minute>\d\d)(?:\s?(?P<half>[AaPp])\.?\s?[Mm]\.?)?"
    r"(?: \((?P<again>\d+)\))?(?: - (?P<file>.+))?"
)


def _matching(
    pattern: re.Pattern[str], entries: list[Entry]
) -> Iterator[tuple[Entry, re.Match[str], tuple[str, ...]]]:
    for entry in entries:
        if found := pattern.fullmatch(entry.parts[0]):
            yield entry, found, tuple(filter(None, (found["file"], *entry.parts[1:])))


def canvas(entries: list[Entry]) -> Iterator[Claim]:
    files = list(_matching(CANVAS, [e for e in entries if len(e.parts) == 1]))
    people = {(found["id"], found["name"]) for _, found, _ in files}
    attachments = [found["attachment"] for _, found, _ in files if found["attachment"]]
    # Canvas never repeats either number, so these are dates, as in ada_2024_10_x.ipynb.
    if len(people) > len(dict(people)) or len(attachments) > len(set(attachments)):
        return
    for entry, found, parts in files:
        whose = found["id"] or f"anon_{found['anon']}"
        yield Claim(
            entry,
            found["id"] or found["anon"],
            parts or (found["typed"],),
            found["name"] or "",
            late=bool(found["late"] or found["flag"]),
            order=int(found["attachment"] or 0),
            address=f"{whose}_{found['attachment']}" if found["attachment"] else "",
        )


def moodle(entries: list[Entry]) -> Iterator[Claim]:
    """The files' own dates can be those of the download, so they only order two downloads."""
    for entry, found, parts in _matching(MOODLE, entries):
        if parts and (student := found["id"] or found["name"]):  # a default group has no number
            yield Claim(entry, student, parts, found["name"], order=entry.modified)


def blackboard(entries: list[Entry]) -> Iterator[Claim]:
    """A title and a username can both hold underscores. A receipt tells where they part."""
    files = list(_matching(BLACKBOARD, entries))
    if len({found["word"] for _, found, _ in files}) > 1:  # names, as in lab_ada_<time>_x.ipynb
        return
    people = {
        found["who"]: (person[2], person[1])
        for entry, found, parts in files
        if not parts and entry.size < 1 << 20
        if (person := RECEIPT.match(entry.read().decode("utf-8-sig", "replace")))
        if found["who"].endswith(f"_{person[2]}")
    }
    titles = [who.removesuffix(username) for who, (username, _) in people.items()]
    words = (who.split("_")[:-1] for who in titles or [found["who"] for _, found, _ in files])
    shared = len(list(takewhile(lambda column: len(set(column)) == 1, zip(*words, strict=False))))
    for entry, found, parts in files:
        guess = "_".join(found["who"].split("_")[shared:])
        username, name = people.get(found["who"], (guess, ""))
        with contextlib.suppress(ValueError):
            time = datetime.strptime(found["time"], "%Y-%m-%d-%H-%M-%S")
            yield Claim(entry, username, parts or ("receipt.txt",), name, time)


def _brightspace_time(found: re.Match[str]) -> datetime | None:
    half = f"{found['half']}M" if found["half"] else ""
    time = shown_time(f"{found['day']} {found['hour']}:{found['minute']} {half}")
    return time and time + timedelta(seconds=min(int(found["again"] or 0), 59))


def brightspace(entries: list[Entry]) -> list[Claim]:
    claims = [
        Claim(
            entry,
            found["id"],
            parts,
            found["name"],
            _brightspace_time(found),
            order=entry.modified,
            attempt=entry.parts[0].removesuffix(found["file"] or ""),
            address=found["address"],
        )
        for entry, found, parts in _matching(BRIGHTSPACE, entries)
        if parts
    ]
    return claims + [Claim(entry) for entry in entries if claims and entry.name == "index.html"]


def gradescope(entries: list[Entry]) -> Iterator[Claim]:
    files = [e for e in entries if len(e.parts) > 1 and re.fullmatch(r"submission_\d+", e.parts[0])]
    index = next((e for e in entries if e.name == "submission_metadata.yml"), None)
    if not files or not index:
        return
    yield Claim(index)
    try:
        if index.size > 10 * MAX_FILE_BYTES:
            raise ValueError("it is too large")
        # The base loader keeps an id such as 007 as text, and builds no objects.
        text = re.sub(rb"(?m)^(?:\.\.\.|---)[ \r]*$", b"", index.read())  # stray ends of a document
        known = yaml.load(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
        people = [person for about in known.values() for person in about.get(":submitters", [])]
        # Students type their own id, so one that several people give is nobody's.
        uses = Counter(sid for sid, _ in {(p.get(":sid"), p.get(":email")) for p in people})
        for entry in files:
            about = known.get(entry.parts[0], {})
            time = read_time(about[":created_at"], UTC) if about.get(":created_at") else None
            for person in about.get(":submitters", []):
                sid, email, name = (person.get(key, "") for key in (":sid", ":email", ":name"))
                is_own = uses[sid] == 1 and not PLACEHOLDER.fullmatch(sid.strip())
                student = sid if is_own else email or entry.parts[0]
                yield Claim(entry, student, entry.parts[1:], name, time, email=email)
    except (yaml.YAMLError, CourseError, ValueError, AttributeError, TypeError) as error:
        raise CourseError(f"submission_metadata.yml cannot be read: {error}") from None


SYSTEMS: dict[str, Callable[[list[Entry]], Iterable[Claim]]] = {
    "Gradescope": gradescope,
    "Moodle": moodle,
    "Blackboard": blackboard,
    "Brightspace": brightspace,
    "Canvas": canvas,  # last, because its pattern is the loosest
}

WORK = re.compile(r"(\.(ipynb|py|zip|pdf)(\.(txt|json|ipynb|zip|pdf))?)$", re.I)
COPY_MARKS = re.compile(r"^Copy[ _]of[ _]|^“|”的副本$| ?\(\d+\)$")


def _owner(filename: str, master: Master) -> str:
    """A student who hands in several notebooks tells them apart by their titles."""
    owner = COPY_MARKS.sub("", WORK.sub("", COPY_MARKS.sub("", filename)))
    titles = "|".join(re.escape(member.title) for member in master.members) or "(?!)"
    return re.sub(rf"(?i)[ _.-]+(?:{titles})$|^(?:{titles})[ _.-]+", "", owner)


def by_own_names(entries: list[Entry], master: Master) -> Iterator[Claim]:
    """`<student>.ipynb` files and `<student>/` folders, also in nbgrader's own layout."""
    wanted = [PurePosixPath(name).stem for name in master.settings.get("hand_in", [])]
    picture = re.compile(rf"(.+?)(?:[ _.-]+({'|'.join(map(re.escape, wanted))}))?\.(png|jpe?g)")
    # These students have a folder for each assignment, as in nbgrader's submitted/.
    nested = {e.parts[0] for e in entries if len(e.parts) > 2 and e.parts[1] == master.name}
    loose = (e for e in entries if len(e.parts) == 1 and WORK.search(COPY_MARKS.sub("", e.name)))
    owners = {entry: _owner(entry.name, master) for entry in loose}
    students = {*owners.values(), *(e.parts[0] for e in entries if len(e.parts) > 1)}
    for entry in entries:
        first, inner = entry.parts[0], entry.parts[1:]
        if first in nested and inner[1:] and inner[0] == master.name:
            yield Claim(entry, first, inner[1:])
        elif inner and first not in nested:
            yield Claim(entry, first, inner)
        elif entry in owners:
            yield Claim(entry, owners[entry], entry.parts)
        elif not inner and (found := picture.fullmatch(first)) and found[1] in students:
            yield Claim(entry, found[1], (f"{found[2] or [*wanted, 'picture'][0]}.{found[3]}",))
