"""Each system's bulk download: whose work it is, and when it was handed in."""

import io
import zipfile
from datetime import UTC, datetime

import pytest

from qcourse.build.master import load_master
from qcourse.course import Course
from qcourse.errors import CourseError
from qcourse.intake.load import take_in
from qcourse.records.attempts import Attempts, stamp_in
from qcourse.records.gradebook import changing_roster
from qcourse.records.times import read_time
from tests.notebooks import PNG, saved, solved, zipped

OLD, NEW, OTHER = b"old", b"new", b"other"
GRADESCOPE = """\
---
submission_1:
  :submitters:
  - :name: 李 明
    :sid: '007'
    :email: a@example.test
  :created_at: 2024-09-24 12:26:00.000000000 -07:00
...
submission_2:
  :submitters:
  - :name: 李 明
    :sid:
    :email: b@example.test
  :created_at: 2024-09-25 01:00:00.000000000 Z
"""
SEEN = datetime(2024, 9, 24, 19, 26, tzinfo=UTC)  # 21:26 in Oslo

# The files, then each of the two namesakes' ids, their name, and the first one's time.
DOWNLOADS = {
    "Canvas": (
        {
            "李明_LATE_11_901_Copy_of_frozenlake-1.ipynb": NEW,
            "李明_LATE_11_902_policy.png": PNG,
            "李明_12_903_lab_2_3_x.ipynb": OTHER,
        },
        "11",
        "12",
        "李明",
        None,
    ),
    "Canvas, anonymous": (
        {
            "LATE_anon_aB3x9_901_f.ipynb": NEW,
            "LATE_anon_aB3x9_902_policy.png": PNG,
            "anon_Zz001_903_f.ipynb": OTHER,
        },
        "aB3x9",
        "Zz001",
        "",
        None,
    ),
    "Moodle, folders": (
        {
            "李 明_11_assignsubmission_file_/f.ipynb": NEW,
            "李 明_11_assignsubmission_file_/policy.png": PNG,
            "李 明_12_assignsubmission_file/f.ipynb": OTHER,
        },
        "11",
        "12",
        "李 明",
        None,
    ),
    "Moodle, flat": (
        {
            "李 明_11_assignsubmission_file_f.ipynb": NEW,
            "李 明_11_assignsubmission_file_policy.png": PNG,
            "李 明_12_assignsubmission_file_f.ipynb": OTHER,
        },
        "11",
        "12",
        "李 明",
        None,
    ),
    "Blackboard": (
        {
            "Lab_2_li_m1_attempt_2024-09-23-10-00-00_f.ipynb": OLD,
            "Lab_2_li_m1_attempt_2024-09-24-21-26-00_f.ipynb": NEW,
            "Lab_2_li_m1_attempt_2024-09-24-21-26-00_policy.png": PNG,
            "Lab_2_li_m1_attempt_2024-09-24-21-26-00.txt": "Name: 李 明 (li_m1)\nAssignment: Lab_2\n".encode(),
            "Lab_2_li_m2_attempt_2024-09-24-08-00-00_f.ipynb": OTHER,
            "Lab_2_li_m2_attempt_2024-09-24-08-00-00.txt": "Name: 李 明 (li_m2)\r\n".encode(),
        },
        "li_m1",
        "li_m2",
        "李 明",
        SEEN,
    ),
    "Brightspace, folders": (
        {
            "11-500 - 李 明 - Sep 24, 2024 1159 AM/f.ipynb": OLD,
            "11-500 - 李 明 - Sep 24, 2024 926 PM/f.ipynb": NEW,
            "11-500 - 李 明 - Sep 24, 2024 1001 PM/policy.png": PNG,
            "12-500 - 李 明 - Oct 1, 2024 1205 AM/f.ipynb": OTHER,
            "index.html": b"",
        },
        "11",
        "12",
        "李 明",
        SEEN,
    ),
    "Brightspace, flat": (
        {
            "11-500 - 李 明 - Sep 3, 2024 930 PM - f.ipynb": OLD,
            "11-500 - 李 明 - Sep 24, 2024 926 PM - f - 2.ipynb": NEW,
            "11-500 - 李 明 - Sep 24, 2024 926 PM - policy.png": PNG,
            "12-500 - 李 明 - Oct 1, 2024 1205 AM - f.ipynb": OTHER,
        },
        "11",
        "12",
        "李 明",
        SEEN,
    ),
    "Brightspace, day first": (
        {
            "11-500 - 李 明 - 03 September 2024 930 PM/f.ipynb": OLD,
            "11-500 - 李 明 - 24 September 2024 926 PM/f.ipynb": NEW,
            "11-500 - 李 明 - 24 September 2024 926 PM (1)/policy.png": PNG,
            "12-500 - 李 明 - 05 March 2026 612 PM/f.ipynb": OLD,
            "12-500 - 李 明 - 05 March 2026 612 PM (1)/f.ipynb": OTHER,
        },
        "11",
        "12",
        "李 明",
        SEEN,
    ),
    "Brightspace, 24 hours and French": (
        {
            "11-500 - 李 明 - 2024-09-24 2126 - f.ipynb": NEW,
            "11-500 - 李 明 - 2024-09-24 2126 - policy.png": PNG,
            "12-500 - 李 明 - 5 févr. 2026 1812 - f.ipynb": OTHER,
        },
        "11",
        "12",
        "李 明",
        SEEN,
    ),
    "Blackboard, in Dutch": (
        {
            "Lab_2_li_m1_poging_2024-09-23-10-00-00_f.ipynb": OLD,
            "Lab_2_li_m1_poging_2024-09-24-21-26-00_f.ipynb": NEW,
            "Lab_2_li_m1_poging_2024-09-24-21-26-00_policy.png": PNG,
            "Lab_2_li_m1_poging_2024-09-24-21-26-00.txt": "Naam: 李 明 (li_m1)\n".encode(),
            "Lab_2_li_m2_poging_2024-09-24-08-00-00_f.ipynb": OTHER,
        },
        "li_m1",
        "li_m2",
        "李 明",
        SEEN,
    ),
    "Gradescope": (
        {
            "assignment_5_export/submission_1/f.ipynb": NEW,
            "assignment_5_export/submission_1/policy.png": PNG,
            "assignment_5_export/submission_2/f.ipynb": OTHER,
            "assignment_5_export/submission_metadata.yml": GRADESCOPE.encode(),
        },
        "007",
        "b@example.test",
        "李 明",
        SEEN,
    ),
    "plain, files": (
        {"a.b.ipynb.txt": NEW, "a.b_policy.png": PNG, "Copy of c (1).ipynb": OTHER},
        "a.b",
        "c",
        "",
        None,
    ),
    "plain, folders": (
        {"a/x/f.ipynb": NEW, "a/policy.png": PNG, "c/f.ipynb": OTHER},
        "a",
        "c",
        "",
        None,
    ),
    "plain, nbgrader's": (
        {
            "a/frozenlake/f.ipynb": NEW,
            "a/frozenlake/policy.png": PNG,
            "c/frozenlake/f.ipynb": OTHER,
            "a/frozenlake/timestamp.txt": b"2024-09-24 19:26:00.000000 UTC",
        },
        "a",
        "c",
        "",
        SEEN,
    ),
}


@pytest.fixture
def course(instructor, monkeypatch):
    instructor.configure("c.QCourse.timezone = 'Europe/Oslo'")
    monkeypatch.chdir(instructor.root)
    return Course.here()


@pytest.mark.parametrize("form", ["zip", "unpacked", "zipped again by a Mac"])
@pytest.mark.parametrize("layout", DOWNLOADS)
def test_a_download_is_recognised(course, instructor, tmp_path, layout, form):
    files, first, second, name, time = DOWNLOADS[layout]
    files = files | {
        next(iter(files)).split("/")[0] + "/stray.doc" if "scope" in layout else "stray.doc": b""
    }
    path = tmp_path / "download.zip"
    if form == "unpacked":
        path = instructor.receive(files)
    elif form == "zip":
        path.write_bytes(zipped(files))
    else:
        path.write_bytes(
            zipped({f"week 3/{n}": data for n, data in files.items()} | {"__MACOSX/._x": b""})
        )
    system = layout.split(",")[0]
    where = path.name if system == "plain" else f"the {system} download"
    said = take_in(course, load_master(course, "frozenlake"), path)
    assert said == [f"Found 2 submissions in {where}: 2 new or changed."]
    with changing_roster(course) as roster:
        assert list(roster.decisions["frozenlake"].stray_files) == ["stray.doc: its name fits no student"]  # fmt: skip
    one, two = (Attempts(course, "frozenlake", student) for student in (first, second))
    assert {
        n.split("/")[-1] if d == PNG else d for n, d in one.files().items() if n != "receipt.txt"
    } == {NEW, "policy.png"}
    assert {OTHER, OLD} & set(two.files().values()) == {OTHER}
    assert (
        one.current.name,
        ((stamp := stamp_in(one.folder)) and read_time(stamp, UTC)) or None,
        one.current.late,
    ) == (
        name,
        time,
        "Canvas" in layout,
    )
    assert "0 new" in take_in(course, load_master(course, "frozenlake"), path)[0]


@pytest.mark.parametrize(
    ("files", "students"),
    [
        (["ada_2024_10_x.ipynb", "bo_2024_10_x.ipynb"], ["ada_2024_10_x", "bo_2024_10_x"]),
        (["ada/one.ipynb", "ada/two.ipynb"], ["ada"]),
        (
            ["ada/draft 2.ipynb", "ada/Frozen_Lake final.ipynb", "ada/mine.ipynb", "bo.ipynb"],
            ["ada", "bo"],
        ),
        (
            [f"lab_2_20231001_{n}.ipynb" for n in ("ada", "bo")],
            ["lab_2_20231001_ada", "lab_2_20231001_bo"],
        ),
        (
            [f"lab_{n}_2024-09-23-10-00-00_f.ipynb" for n in ("ada", "bo")],
            [f"lab_{n}_2024-09-23-10-00-00_f" for n in ("ada", "bo")],
        ),
        (["ada/frozenlake/x.ipynb", "ada/frozenlake/y.ipynb"], ["ada"]),
    ],
)
def test_plain_folders_are_not_mistaken_for_something_else(course, instructor, files, students):
    take_in(
        course,
        load_master(course, "frozenlake"),
        instructor.receive(dict.fromkeys(files, solved())),
    )
    assert course.students("frozenlake", "submitted") == students


def test_a_backslash_in_a_folders_name_is_no_separator(course, instructor):
    files = {f"CAMPUS\\{name}/f.ipynb": solved() for name in ("ann", "bob")}
    take_in(course, load_master(course, "frozenlake"), instructor.receive(files))
    assert sorted(name[9:] for name in course.students()) == ["CAMPUS_ann", "CAMPUS_bob"]


@pytest.mark.parametrize(
    "names",
    [
        ["section-a/ada.ipynb", "section-a/bo.ipynb", "section-b/cy.ipynb"],
        ["section-a/ada/f.ipynb", "section-a/bo/f.ipynb", "cy.ipynb", "di.ipynb"],
        ["late/1001.ipynb", "late/1002.ipynb", "cy.ipynb"],
        ["frozenlake.ipynb", "frozenlake(1).ipynb", "Copy of frozenlake.ipynb"],
        ["Lab 2/frozenlake.ipynb", "Lab 2/frozenlake (1).ipynb"],
        ["frozenlake.ipynb", "ada.ipynb"],
        ["homework.ipynb", "homework (1).ipynb", "ada.ipynb"],
        ["lab_2_20231001_ada.ipynb", "lab_2_20231002_bo.ipynb"],
    ],
)
def test_several_people_never_become_one_student(desk, names):
    output = desk.download(dict.fromkeys(names, solved()), name="frozenlake", fails=True)
    assert "Nothing was loaded" in output
    assert any(name in output for name in names)
    assert not (desk.root / "submitted").exists()


@pytest.mark.parametrize(
    "text",
    ["2024-09-24 19:26:00 UTC", "2024-09-24 20:26:00 +0100", "2024-09-24 21:26 Europe/Oslo", "2024-09-24T19:26Z", "Sep 24 2024 7:26 PM"],
)  # fmt: skip
def test_a_timestamp_is_read_with_its_zone(text):
    assert read_time(text, UTC) == SEEN
    with pytest.raises(CourseError, match="no time zone"):
        read_time("2024-09-24 11:26:00 XYZ", UTC)


def test_an_older_download_does_not_replace_later_work(course, instructor, tmp_path):
    take_in(
        course, load_master(course, "frozenlake"), instructor.receive({"a_11_905_f.ipynb": NEW})
    )
    older = instructor.receive(
        {"a_11_901_f.ipynb": OLD, "b_12_902_timestamp.txt": b"2001-01-01"}, tmp_path / "older"
    )
    assert "counts for 11." in take_in(course, load_master(course, "frozenlake"), older)[1]
    assert Attempts(course, "frozenlake", "11").files() == {"f.ipynb": NEW}
    assert stamp_in(Attempts(course, "frozenlake", "12").folder) == ""


@pytest.mark.slow
def test_one_huge_or_damaged_file_spoils_nobody_else(instructor, tmp_path):
    data = zipped(
        {"ada.ipynb": saved(solved()), "bo.ipynb": bytes(60 << 20), "cy.ipynb": b"abcdefgh" * 9}
    )
    start = zipfile.ZipFile(io.BytesIO(data)).getinfo("cy.ipynb").header_offset + 40
    (tmp_path / "d.zip").write_bytes(data[:start] + b"\xff\xff" + data[start + 2 :])
    assert "Not placed: cy.ipynb" in instructor.run(
        "qcourse", "grade", "frozenlake", tmp_path / "d.zip"
    )
    assert {s: row["status"] for s, row in instructor.grades().items()} == {
        "ada": "graded",
        "bo": "too-large",
    }


@pytest.mark.slow
def test_times_and_late_flags_meet_nbgraders_due_date_and_penalty(instructor, tmp_path):
    instructor.configure(
        "c.LateSubmissionPlugin.penalty_method = 'zero'", "c.QCourse.timezone = 'UTC'"
    )
    instructor.grade({"a_11_901_f.ipynb": solved(), "b_LATE_12_902_f.ipynb": solved()})
    assert [(row["score"], row["late"]) for row in instructor.grades().values()] == [
        ("85", ""),
        ("85", "late"),
    ]
    instructor.run(
        "nbgrader", "db", "assignment", "add", "frozenlake", "--duedate=2024-09-24 21:00:00 UTC"
    )
    later = {
        f"{n}-5 - C D - Sep 24, 2024 {time} PM/f.ipynb": solved()
        for n, time in ((13, 859), (14, 901))
    }
    output = instructor.run(
        "qcourse", "grade", "frozenlake", instructor.receive(later, tmp_path / "later")
    )
    assert "2 graded now" in output
    assert [row["score"] for row in instructor.grades().values()] == ["85", "0", "85", "0"]
    with instructor.gradebook() as book:
        late = book.find_submission("frozenlake", "14")
        assert (late.total_seconds_late, late.late_submission_penalty) == (60, 85)
        assert (late.student.first_name, late.student.last_name) == ("C", "D")
