"""The rules for marks, rosters and tiers, on made-up results that need no grading."""

import dataclasses
import subprocess
import sys
from datetime import datetime

import pytest
from nbgrader.coursedir import CourseDirectory
from traitlets.config import Config

from qcourse.course import Course
from qcourse.errors import CourseError
from qcourse.grading.model import GRADED, Autograded, AutoMark
from qcourse.intake.load import _safe
from qcourse.records.hand_marks import FORMGRADER, History, Value, Version
from qcourse.records.mark_scheme import MarkScheme
from qcourse.records.roster import Decisions
from qcourse.records.scorecard import EXCUSED, MISSING, Scorecard, add_up, of_an_absentee
from qcourse.records.times import shown_time
from qcourse.reports.feedback_formats import without_gallery
from qcourse.reports.overview import by_exercise, histogram
from qcourse.reports.pages import as_text
from qcourse.reports.sheets import read_sheet
from qcourse.reports.tiers import reaches, tier_of


def card(student, status=GRADED, **more):
    return Scorecard(student, student, "", Autograded(status), **more)


@pytest.fixture
def scored(masters):
    """Right functions, worth 88, but for `auto`. Questions are blank, but for `written`."""

    def make(auto=(), written=(), hand=(), penalty=0, master=masters["qtable"], **more):
        points = {test.id: test.points for test in master.tests} | dict(auto)
        made = card("a", late_by=(penalty, penalty))
        accepted = more.pop("accepted", "")
        marks = {name: AutoMark(value) for name, value in points.items()}
        made.result = Autograded(GRADED, [], marks, written=dict(written), **more)
        scheme = MarkScheme(Course(CourseDirectory(), Config()), master, {})
        made.entry.histories = {cell: History() for cell in scheme.rubrics}
        for name, score in dict(hand).items():
            given = Version(name, FORMGRADER, Value(extra=score), scheme.bases(made.result)[name])
            made.entry.histories[name].take(given)
        add_up(scheme, made, lambda *_: penalty, Decisions(accepted={made.student: accepted}))
        return made

    return make


def test_a_penalty_stops_at_zero_and_a_hand_mark_at_the_maximum(scored):
    assert (scored(penalty=95).score, scored(penalty=95).penalty) == (0, 88)
    assert [scored(hand={"question1": n}).state for n in (6, 7)] == ["final", "waiting"]


def test_accepting_work_from_the_source_holds_for_that_work_only(scored):
    states = [scored(from_source="x", submission=s, accepted="old").state for s in ("old", "new")]
    assert states == ["final", "waiting"]


@pytest.mark.parametrize(("status", "score"), [(MISSING, 0), (EXCUSED, None)])
def test_an_excused_student_gets_no_zero(masters, status, score):
    of_an_absentee(masters["qtable"], absent := card("a", status=status), True, datetime.now())
    assert (absent.score, absent.max_score) == (score, 100)


def test_a_tier_is_open_while_a_mark_that_it_needs_waits(masters, scored):
    cards = [scored({"test_grid_reward": n}) for n in (6, 0, None)]
    found = [
        [reaches(masters["qtable"], one, tier) for tier in ("Pass", "Excellent")] for one in cards
    ]
    assert found == [[True, True], [True, False], [True, None]]


def test_a_band_begins_at_its_own_percentage(masters, scored):
    about = {"metadata": {"qcourse": {"tiers": [{"name": "A", "score": 88}]}}}
    master = dataclasses.replace(masters["qtable"], notebook=masters["qtable"].notebook | about)
    assert [tier_of(master, scored(penalty=n)).name for n in (0, 0.5)] == ["A", "Not yet"]


def test_a_questions_mean_leaves_out_blanks_until_all_is_marked(masters, scored):
    def question(*cards):
        return by_exercise(masters["qtable"], [*cards])[-2][2:]  # mean, full, blank, waiting

    answer = {"question1": "Yes."}
    blank, waiting, marked = scored(), scored(written=answer), scored((), answer, {"question1": 6})
    assert question(blank, waiting) == (None, 0, 1, 1)
    assert question(blank, waiting, marked) == (6, 1, 1, 1)
    assert question(blank, marked) == (3, 1, 1, 0)


def test_full_marks_and_extra_credit_fall_in_the_last_bar():
    cards = [card("a", score=score, max_score=50) for score in (0, 4.9, 5, 44, 50, 60, None)]
    assert histogram(cards) == [2, 1, 0, 0, 0, 0, 0, 0, 1, 2]


def test_a_month_that_differs_between_languages_is_not_guessed():
    assert shown_time("5 listopada 2024, 10:00") is None  # October in Croatian, November in Polish


def test_a_blackboard_column_must_take_a_score(tmp_path):
    (path := tmp_path / "gc.csv").write_text(
        "Username,qtable [Total Pts: 20 Percentage] |1\nada,\n"
    )
    with pytest.raises(CourseError, match="primary display"):
        read_sheet(path, "qtable", None)


def test_names_are_harmless_in_sheets_and_pages():
    assert [as_text(f" {sign}1") for sign in "=+-@"] == ["' =1", "' +1", "' -1", "' @1"]
    assert _safe('<b "x">', 120)[9:] == "_b _x__"


def test_only_the_gallery_is_left_out_of_a_page():
    page = b'<body><h2>A</h2><img src="a"><h2>B</h2><div class="figures"><img src="b"></div></body>'
    assert without_gallery(page) == '<body><h2>A</h2><img src="a"></body>'


def test_a_worker_does_not_import_nbgrader():
    """That would cost each of them seconds."""
    code = "import sys, qcourse.reports.feedback, qcourse.records.worker_jobs; sys.exit('nbgrader' in sys.modules)"  # fmt: skip
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
