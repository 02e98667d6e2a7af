"""One clock: due dates, extensions and the times of work, in a course in New York."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from qcourse.errors import CourseError
from qcourse.records.times import read_time
from tests.notebooks import solved

RIGHT, WEAKER = solved("qtable"), solved("qtable", grid_reward="return 0")  # 88 and 82 marks
NEW_YORK = ZoneInfo("America/New_York")


@pytest.fixture
def course(desk):
    desk.configure(
        "c.QCourse.timezone = 'America/New_York'", "c.QCourse.late_policy = {'percent_per_day': 10}"
    )
    return desk


def hand_in(course, stamp, due=None):
    if due:
        course.run("qcourse", "due", "qtable", due)
    files = {"ada/f.ipynb": RIGHT, "ada/timestamp.txt": stamp.encode(), "bo/f.ipynb": RIGHT}
    return course.grade(files, "qtable")


@pytest.mark.parametrize(
    "text",
    ["2026-10-30 23:59", "2026-10-30 23:59 -0400", "2026-10-30 23:59 EDT", "2026-10-30 23:59:00 UTC-4", "2026-10-31T03:59Z", "30.10.2026 23:59", "Oct 30, 2026 at 11:59pm", "2026-10-31 04:59 Europe/Oslo"],
)  # fmt: skip
def test_a_time_is_read_in_the_zone_that_it_names_or_else_the_courses(text):
    assert read_time(text, NEW_YORK) == datetime(2026, 10, 31, 3, 59, tzinfo=UTC)


@pytest.mark.parametrize("text", ["11.09.2026 12:00", "9/11/2026 12:00", "26-10-30 12:00", "Oct 30 12:00"])  # fmt: skip
def test_a_day_that_can_be_read_in_two_ways_is_refused(text):
    with pytest.raises(CourseError, match="is ambiguous"):
        read_time(text, NEW_YORK)


@pytest.mark.parametrize("zone", ["", *(pytest.param(z, marks=pytest.mark.slow) for z in (" -0400", " EDT"))])  # fmt: skip
def test_nbgraders_due_date_is_read_in_the_courses_zone(course, zone):
    course.run("nbgrader", "db", "assignment", "add", "qtable", f"--duedate=2026-10-30 23:59{zone}")
    hand_in(course, "2026-10-31 02:00:00 UTC")
    assert course.scores()["ada"] == "88"
    assert "in 2026-10-30 22:00 EDT, due 2026-10-30 23:59 EDT" in course.feedback("ada", "qtable")


@pytest.mark.slow
def test_nbgrader_refuses_an_ambiguous_due_date_in_one_line(course):
    command = "nbgrader", "db", "assignment", "add", "qtable", "--duedate=11.09.2026 12:00"
    assert "is ambiguous" in course.run(*command, fails=True)


@pytest.mark.parametrize(
    ("due", "handed_in", "scores"),
    [
        ("2026-10-31 20:00", "2026-11-01 19:30", ["78", "88"]),  # 24.5 hours later
        ("2027-03-13 20:00", "2027-03-14 20:30", ["68", "78"]),  # 23.5 hours later
        ("2026-11-01 01:45 EDT", "2026-11-01 01:15 EST", ["78", "88"]),  # half an hour later
    ],
)
def test_a_day_is_a_day_of_the_calendar_when_the_clocks_change(course, due, handed_in, scores):
    hand_in(course, handed_in, due)
    before = course.scores()["ada"]
    course.run("qcourse", "extend", "qtable", "ada", "--days", 1)
    assert [before, course.scores()["ada"]] == scores


def test_a_date_of_ones_own_stays_when_the_classs_is_corrected(course):
    hand_in(course, "2026-11-03 11:00", "2026-10-30 23:59")
    course.run("qcourse", "extend", "qtable", "ada", "--until", "2026-11-03 12:00")
    assert "qtable is due at 2026-10-28 23:59 EDT" in course.run("qcourse", "due", "qtable", "2026-10-28 23:59")  # fmt: skip
    assert course.scores()["ada"] == "88"
    assert "due 2026-11-03 12:00 EST with your extension" in course.feedback("ada", "qtable")
    with course.gradebook() as book:
        assert book.find_submission("qtable", "ada").duedate == datetime(2026, 11, 3, 17)


def test_an_ambiguous_timestamp_holds_the_mark_and_says_so(course):
    said = hand_in(course, "11.09.2026 12:00", "2026-09-30 23:59")
    assert "'11.09.2026 12:00' is ambiguous" in said
    assert "How late is not known (1): ada" in said


@pytest.mark.parametrize("is_canvas", [True, False])
def test_late_work_stays_late_however_often_it_is_replaced(course, is_canvas):
    course.run("qcourse", "due", "qtable", "2026-10-30 23:59")
    if is_canvas:
        course.download({"a_LATE_11_901_f.ipynb": RIGHT})
    else:
        course.grade({"11.ipynb": RIGHT, "12.ipynb": RIGHT}, "qtable")
    course.run("qcourse", "attempts", "qtable", "11", "--time", "2026-10-31 09:00")
    for name, body in ("a", "return 0"), ("b", "return 1"):
        mail = course.receive({f"{name}.ipynb": solved("qtable", grid_reward=body)}, course.root.with_name("mail"))  # fmt: skip
        course.run("qcourse", "grade", "qtable", mail / f"{name}.ipynb", "--student", "11")
        assert course.scores()["11"] == "72"
    if not is_canvas:
        course.grade({"11.ipynb": solved("qtable", table_bytes="return 0")}, "qtable")
        assert course.scores()["11"] == "70"


def test_a_chosen_attempt_stays_when_the_same_plain_folder_is_loaded_again(course):
    for notebook in RIGHT, WEAKER:
        course.grade({"ada.ipynb": notebook, "bo.ipynb": RIGHT}, "qtable")
    course.run("qcourse", "attempts", "qtable", "ada", "--use", 1)
    course.grade({}, "qtable")
    assert course.scores()["ada"] == "88"


def test_an_extension_in_the_status_line_of_moodle_4_5_counts(course):
    course.run("qcourse", "due", "qtable", "2024-09-24 23:59")
    course.download({"Ada First_1_assignsubmission_file/f.ipynb": RIGHT})
    sheet = """\
Identifier,Full name,Status,Grade,Maximum Grade,Last modified (submission)
Participant 1,Ada First,"Submitted for grading - Extension granted until: Friday, 27 September 2024, 9:00 AM -  - ",,100,"Thursday, 26 September 2024, 9:00 AM"
Participant 2,Bo Second,"No submission - Extension granted until: Sunday, 27 September 2099, 9:00 AM -  - ",,100,-
Participant 3,Cy Third,No submission -  - ,,100,-
"""
    assert [row[3] for row in course.filled(sheet, "--missing-zero")[1][1:]] == ["88", "", "0"]


def test_the_times_of_a_canvas_class_come_from_a_file(course, tmp_path):
    course.run("qcourse", "due", "qtable", "2026-10-30 23:59")
    course.download({"firstada_LATE_11_901_f.ipynb": RIGHT, "secondbo_LATE_12_902_f.ipynb": RIGHT})
    (path := tmp_path / "times.csv").write_text("user_id,submitted_at\n11,2026-10-31T12:00:00Z\n12,11.01.2026 12:00\n")  # fmt: skip
    assert "is ambiguous" in course.run("qcourse", "times", "qtable", path, fails=True)
    assert not list(course.root.glob("submitted/*/qtable/timestamp.txt"))
    path.write_text(
        "Name;Time\nAda First;2026-10-31 08:00\nBo Second;2026-11-01 08:00\nBo Second;2026-10-29 08:00\nZed Nobody;2026-11-01 08:00\n"
    )
    assert "or several (1): Zed Nobody" in course.run("qcourse", "times", "qtable", path)
    assert course.scores() == {"11": "78", "12": "68"}
    assert "due 2026-10-30 23:59 EDT" in course.grades("qtable")["11"]["notes"]
