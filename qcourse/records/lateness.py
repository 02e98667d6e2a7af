"""How late a piece of work is, as far as that is known, and what it costs."""

import logging
import math
from datetime import UTC, datetime, timedelta, tzinfo

from nbgrader.preprocessors import AssignLatePenalties
from traitlets import TraitError

from qcourse.course import Course
from qcourse.errors import CourseError
from qcourse.records.attempts import Attempts, stamp_in
from qcourse.records.people import Extension, SheetRow
from qcourse.records.scorecard import Penalty, Scorecard
from qcourse.records.times import in_zone, read_time, shown_time

DAY, YEAR = 86_400, 365 * 86_400
NO_TIME = "Counted as on time, though no time is known"


def penalty_of(course: Course) -> Penalty:
    """The course's late policy, or else nbgrader's plug-in."""
    try:
        late = AssignLatePenalties(config=course.config)
    except (ImportError, TraitError) as error:
        raise CourseError(f"The late-penalty plug-in cannot be loaded: {error}") from None
    stock = late.plugin_class(
        parent=late, log=logging.Logger("late", logging.ERROR)
    ).late_submission_penalty
    if not (policy := course.late_policy):
        return lambda card, score, seconds: stock(card.student, score, seconds)
    if stock("", 100.0, DAY):
        raise CourseError(
            "nbgrader_config.py sets both c.QCourse.late_policy and nbgrader's late-penalty "
            "plug-in. Keep one."
        )
    return lambda card, _, seconds: (
        card.max_score
        * min(math.ceil(seconds / DAY) * policy.percent_per_day, policy.cap_percent)
        / 100
        if seconds > 60 * policy.grace_minutes
        else 0
    )


def _extended(due: datetime | None, extension: Extension, zone: tzinfo) -> datetime | None:
    """An extension never ends before the class's own due date."""
    if extension.until:
        until = read_time(extension.until, zone)
        return max(until, due or until, key=datetime.timestamp)
    # Python adds to the wall clock, which is right for days. Hours are hours that pass.
    day = due and (due + timedelta(extension.days) if extension.days else due).astimezone(UTC)
    return day and (day + timedelta(hours=extension.hours)).astimezone(zone)


def find_due(course: Course, assignment: str, card: Scorecard, rows: list[SheetRow]) -> None:
    """Sets the card's due date, with an extension that was given here, in nbgrader or in the LMS.

    The longest extension of any member holds for a team.
    """
    zone, common, holders = course.zone, card.entry.due, [card.label, *card.people]
    given = [holder.extensions[assignment] for holder in holders if assignment in holder.extensions]
    extensions = given or [Extension(hours=card.entry.extension / timedelta(hours=1))]
    dates = [_extended(common, extension, zone) for extension in extensions if any(extension)]
    if given:  # Formgrader shows it, and nbgrader's own export counts with it
        ends = [date.timestamp() - common.timestamp() for date in dates if date and common]
        card.entry.extension = timedelta(seconds=max(ends, default=0))
    dates += [in_zone(due, zone) for row in rows if (due := shown_time(row.due))]
    card.due = max(filter(None, dates), key=datetime.timestamp, default=common)
    card.is_extended = any(map(any, extensions)) or bool(common and card.due != common)


def _seconds_late(handed_in: datetime, due: datetime) -> float:
    """Days are counted on the wall clock, so the night when the clocks change is one day too."""
    passed = max(handed_in.timestamp() - due.timestamp(), 0)
    on_the_clock = handed_in.replace(tzinfo=None) - due.replace(tzinfo=None)
    return passed if passed < DAY / 2 else on_the_clock.total_seconds()


def find_lateness(
    course: Course, card: Scorecard, attempts: Attempts, rows: list[SheetRow]
) -> None:
    """Sets the least and the most that the card's work can be late by. Call `find_due` first."""
    policy, is_flagged = course.late_policy, attempts.current.late
    row = max(rows, key=lambda row: row.read_at)
    try:
        if stamp := stamp_in(attempts.folder):  # which comes first, since a person may write it
            card.handed_in = read_time(stamp, course.zone)
        elif (shown := shown_time(row.handed_in)) and attempts.is_as_of(row.read_at):
            card.handed_in = in_zone(shown, course.zone)
    except CourseError as error:
        card.notes.append(f"Lateness is unknown, since timestamp.txt cannot be read: {error}")
    if card.is_excused:
        return
    if card.due and card.handed_in:
        card.late_by = (seconds := _seconds_late(card.handed_in, card.due)), seconds
        card.late = seconds > (60 * policy.grace_minutes if policy else 0)
    elif is_flagged and not card.is_extended:  # all that Canvas says
        card.late, card.late_by = True, (1, YEAR) if card.due or policy else (0, 0)
    elif card.due and (stamp or (policy and card.label.source not in ("", "Canvas"))):
        card.late_by = 0, YEAR  # the stamp cannot be read, or the LMS has a time that we lack
    elif card.due and policy and (is_flagged or not card.label.source):
        card.remarks[NO_TIME] = "Canvas calls it late, but it has an extension." * is_flagged
