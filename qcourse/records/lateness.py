"""How late a piece of work is, as far as that is known, and what it costs."""

import logging
import math
from datetime import timedelta

from nbgrader.preprocessors import AssignLatePenalties
from traitlets import TraitError

from qcourse.course import Course
from qcourse.errors import CourseError
from qcourse.records.attempts import Attempts, stamp_in
from qcourse.records.scorecard import Penalty, Scorecard
from qcourse.records.times import in_utc, read_time, shown_time

DAY, YEAR = 86_400, 365 * 86_400
NO_TIME = "Counted as on time, though no time is known"


def penalty_of(course: Course) -> Penalty:
    """The course's late policy, or else nbgrader's plug-in."""
    try:
        late = AssignLatePenalties(config=course.config)
    except (ImportError, TraitError) as error:
        raise CourseError(f"The late-penalty plug-in cannot be loaded: {error}") from None
    plugin = late.plugin_class(parent=late, log=logging.Logger("late", logging.ERROR))
    if not (policy := course.late_policy):
        return lambda card, score, seconds: plugin.late_submission_penalty(
            card.student, score, seconds
        )
    if plugin.late_submission_penalty("", 100.0, DAY):
        raise CourseError(
            "nbgrader_config.py sets both c.QCourse.late_policy and nbgrader's late-penalty "
            "plug-in. Keep one."
        )

    def penalty(card: Scorecard, score: float, seconds: float) -> float:
        days = math.ceil(seconds / DAY) if seconds > 60 * policy.grace_minutes else 0
        return card.max_score * min(days * policy.percent_per_day, policy.cap_percent) / 100

    return penalty


def _find_time(course: Course, card: Scorecard, attempts: Attempts, read_at: float) -> None:
    """timestamp.txt comes first, since a person may have written it. Then Moodle's worksheet."""
    try:
        card.handed_in = read_time(stamp_in(attempts.folder))
    except ValueError:
        card.notes.append("timestamp.txt holds no readable time, so lateness is unknown.")
    if card.people and not card.handed_in and attempts.is_as_of(read_at):
        shown = shown_time(card.people[0].handed_in)
        card.handed_in = shown and in_utc(shown, course.zone)


def find_due(course: Course, card: Scorecard) -> None:
    """With an extension that was given here or in the LMS."""
    own = [in_utc(due, course.zone) for p in card.people if (due := shown_time(p.due))]
    if card.entry.due and (card.entry.extension or not own):
        own.append(card.entry.due + card.entry.extension)
    card.due = max(own, default=None)


def find_lateness(course: Course, card: Scorecard, attempts: Attempts, read_at: float) -> None:
    """Sets the least and the most that the card's work can be late by."""
    _find_time(course, card, attempts, read_at)
    find_due(course, card)
    policy, is_flagged = course.late_policy, attempts.current.late
    if card.due and card.handed_in:
        seconds = max((card.handed_in - card.due).total_seconds(), 0)
        card.late_by = seconds, seconds
        card.late = seconds > (60 * policy.grace_minutes if policy else 0)
    elif is_flagged and card.entry.extension <= timedelta():  # all that Canvas says
        card.late, card.late_by = True, (1, YEAR) if card.due or policy else (0, 0)
    elif policy and card.due and (is_flagged or card.source != "Canvas"):
        if is_flagged or not (attempts.person.lms or stamp_in(attempts.folder)):
            card.remarks[NO_TIME] = "Canvas calls it late, but it has an extension." * is_flagged
        else:
            card.late_by = 0, YEAR
