"""Times as nbgrader, an LMS and a person write them.

Every time in qcourse has a zone, and is shown in the course's. nbgrader's gradebook, which holds
UTC without saying so, is converted where it is read and written.
"""

import contextlib
import functools
import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from typing import Any

import babel.dates
import dateutil.parser
import dateutil.tz

from qcourse.errors import CourseError
from qcourse.records.matching import grouped

LANGUAGES = "en ca cs da de el es et fi fr hr hu id it nb nl pl pt ro ru sk sl sv tr uk"
CLOCK = re.compile(
    r"(?<![\d:.])(\d{1,2})[:.h](\d\d)(?::\d\d)?(?![.\d])(?:\s?([AaPp])\.?\s?[Mm]\b)?"
)


def in_zone(time: datetime, zone: tzinfo) -> datetime:
    """The same moment in this zone. A time that has no zone is taken to be in it already."""
    return time.replace(tzinfo=time.tzinfo or zone).astimezone(zone)


def for_gradebook(time: datetime | None) -> datetime | None:
    return time and time.astimezone(UTC).replace(tzinfo=None)


def from_gradebook(time: datetime | None, zone: tzinfo) -> datetime | None:
    return time and time.replace(tzinfo=UTC).astimezone(zone)


def as_stamp(time: datetime) -> str:
    """As nbgrader writes timestamp.txt."""
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M:%S.%f} UTC"


def with_zone(time: datetime) -> str:
    """As people are shown a time."""
    return f"{time:%Y-%m-%d %H:%M %Z}"


def _zone_called(name: str, zone: tzinfo, year: int) -> tzinfo | None:
    """The course's own abbreviations come first, since many stand for several zones."""
    seasons = (datetime(year, month, 15, tzinfo=zone) for month in (1, 7))
    own = (timezone(day.utcoffset() or timedelta()) for day in seasons if day.tzname() == name)
    return next(own, None) or dateutil.tz.gettz(name)


def read_time(text: str, zone: tzinfo) -> datetime:
    """A day with a time, which is in `zone` unless it names another.

    This raises a CourseError where nbgrader would guess, as it does at `11.09.2026` and `PST`.
    """
    plain = re.sub(r"(?:UTC|GMT)(?=[-+]\d)", "", text.strip())[:100]  # dateutil inverts their sign
    named = re.search(r"\s(?![AaPp][Mm]$|Z$)([A-Za-z][\w/+-]*)$", plain)
    plain, problem = plain[: named.start()] if named else plain, "is not a day with a time"
    with contextlib.suppress(ValueError, OverflowError):
        # What a text leaves out or leaves open comes out differently in these two readings.
        time = dateutil.parser.parse(plain, default=datetime(2000, 1, 1, 0))
        other = (
            time
            if re.match(r"\d{4}[-/.]\d\d?[-/.]\d\d?[ T,]+\d\d?:", plain)
            else dateutil.parser.parse(plain, default=datetime(2004, 3, 3, 1), dayfirst=True)
        )
        meant = time.tzinfo or (_zone_called(named[1], zone, time.year) if named else zone)
        if time == other and meant and str(time.year) in plain:
            return time.replace(tzinfo=meant).astimezone(zone)
        if time.time() == other.time():
            problem = "is ambiguous" if meant else "names no time zone that is known here"
    raise CourseError(
        f'{text!r} {problem}. Write it as "2027-03-01 23:59", with a zone such as "-0500" or '
        '"Europe/Oslo" unless it is the course\'s.'
    )


@functools.lru_cache(maxsize=256)
def _month(words: tuple[str, ...]) -> int | None:
    """The one month that these words name. English is tried alone, since the rest load slowly."""
    for languages in "en", LANGUAGES:
        if found := {number for word in words for number in _months(languages).get(word, ())}:
            return found.pop() if len(found) == 1 else None
    return None


@functools.cache
def _months(languages: str) -> dict[str, list[int]]:
    forms: list[Any] = [("wide", "format"), ("wide", "stand-alone")]
    forms += [("abbreviated", "format")] * (languages == "en")
    return {"sept": [9]} | grouped(
        (re.split("[ ’]", name.casefold())[-1], number)
        for language in languages.split()
        for width, context in forms
        for number, name in babel.dates.get_month_names(width, context, language).items()
    )


def shown_time(text: str) -> datetime | None:
    """A local time as an LMS shows it. None if there is none, or it can be read in two ways."""
    if not (clocks := list(CLOCK.finditer(text))):
        return None
    clock, rest = clocks[-1], text[: clocks[-1].start()]
    numbers = [int(number) for number in re.findall(r"\d{1,5}", rest)]
    # Each way to read the numbers as a year, a month and a day.
    days = {tuple(numbers), tuple(numbers[::-1]), (*numbers[-1:], *numbers[:-1])}
    if len(numbers) == 2:
        month = _month(tuple(re.findall(r"[^\W\d_]+", rest.casefold())))
        days = {(max(numbers), month or 0, min(numbers))}
    hour = int(clock[1]) % 12 + 12 * (clock[3] in "Pp") if clock[3] else int(clock[1])
    days = {day for day in days if len(day) == 3 and day[0] > 999 and 0 < day[1] <= 12}
    with contextlib.suppress(ValueError):
        [(year, month, day)] = days
        return datetime(year, month, day, hour, int(clock[2]))
    return None
