"""Times as nbgrader, an LMS and a person write them. All that is returned without a zone is UTC."""

import functools
import re
from collections import defaultdict
from datetime import UTC, datetime, tzinfo

import babel.dates
import dateutil.parser
import dateutil.tz

from qcourse.errors import CourseError

LANGUAGES = "en ca cs da de el es et fi fr hr hu id it nb nl pl pt ro ru sk sl sv tr uk"
CLOCK = re.compile(
    r"(?<![\d:.])(\d{1,2})[:.h](\d\d)(?::\d\d)?(?![.\d])(?:\s?([AaPp])\.?\s?[Mm]\b)?"
)


def in_utc(time: datetime, zone: tzinfo | None) -> datetime:
    """A time that has no zone is in `zone`, or else in this machine's."""
    return time.replace(tzinfo=time.tzinfo or zone).astimezone(UTC).replace(tzinfo=None)


def as_stamp(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M:%S.%f} UTC"


def read_time(text: str, zone: tzinfo | None = UTC) -> datetime | None:
    """Raises ValueError where nbgrader would guess, as it does at `+0100` and `PST`."""
    if not text:
        return None
    named = re.search(r"\s(?![AaPp][Mm]$|Z$)([A-Za-z][\w/+-]*)$", text)
    try:
        time = dateutil.parser.parse(text[: named.start()] if named else text)
        if named and not time.tzinfo and not (zone := dateutil.tz.gettz(named[1])):
            raise ValueError(f"{named[1]} is no time zone")
        return in_utc(time, zone)
    except OverflowError as error:
        raise ValueError(error) from None


def typed_time(text: str, zone: tzinfo | None) -> datetime:
    """From the command line."""
    try:
        time = read_time(text, zone) if re.match(r"\d{4}-\d\d?-\d\d?[ T]+\d", text) else None
    except ValueError:
        time = None
    if not time:
        raise CourseError(f'{text!r} is not a day with a time. Write it as "2027-03-01 23:59".')
    return time


@functools.lru_cache(maxsize=256)
def _month(words: tuple[str, ...]) -> int | None:
    """The one month that these words name. English is tried alone, since the rest load slowly."""
    for languages in "en", LANGUAGES:
        known = _months(languages)
        if found := {number for word in words for number in known.get(word, ())}:
            return found.pop() if len(found) == 1 else None
    return None


@functools.cache
def _months(languages: str) -> dict[str, set[int]]:
    found = defaultdict(set)
    forms = [("wide", "format"), ("wide", "stand-alone")]
    for language in languages.split():
        for width, context in forms + [("abbreviated", "format")] * (languages == "en"):
            names = babel.dates.get_month_names(width, context, language)  # type: ignore[arg-type]
            for number, name in names.items():
                found[re.split("[ ’]", name.casefold())[-1]].add(number)
    return found | {"sept": {9}}


def shown_time(text: str) -> datetime | None:
    """A local time as an LMS shows it. None if there is none, or it can be read in two ways."""
    if not (clocks := list(CLOCK.finditer(text))):
        return None
    clock, rest = clocks[-1], text[: clocks[-1].start()]
    numbers = [int(number) for number in re.findall(r"\d{1,5}", rest)]
    if len(numbers) == 2:
        month = _month(tuple(re.findall(r"[^\W\d_]+", rest.casefold())))
        days = {(max(numbers), month or 0, min(numbers))}
    elif len(numbers) == 3:
        a, b, c = numbers
        days = {(a, b, c)} if a > 999 else {(c, a, b), (c, b, a)}
    else:
        return None
    hour = int(clock[1]) % 12 + 12 * (clock[3] in "Pp") if clock[3] else int(clock[1])
    days = {day for day in days if day[0] > 999 and 0 < day[1] <= 12}
    try:
        return datetime(*days.pop(), hour, int(clock[2])) if len(days) == 1 else None
    except ValueError:
        return None
