"""Each system's bulk download in, and its grade sheet out."""

import csv
import io
import zipfile
from datetime import datetime

import pytest

from qcourse.course import Course
from qcourse.errors import CourseError
from qcourse.intake.load import load
from qcourse.records.store import Store
from qcourse.reports.sheets import read_sheet
from tests.notebooks import PNG, answer_question, saved, solved, zipped

OLD, NEW, OTHER = b"old", b"new", b"other"
GRADESCOPE = """\
---
submission_1:
  :submitters:
  - :name: 李 明
    :sid: '007'
    :email: a@example.test
  :created_at: 2024-09-24 12:26:00.000000000 -07:00
submission_2:
  :submitters:
  - :name: 李 明
    :sid:
    :email: b@example.test
  :created_at: 2024-09-25 01:00:00.000000000 Z
"""
SEEN = datetime(2024, 9, 24, 19, 26)  # 21:26 in Oslo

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
    intake = load(course, "frozenlake", path)
    assert (intake.system, intake.students, intake.new) == (layout.split(",")[0], 2, 2)
    assert intake.unplaced == ["stray.doc: its name fits no student"]
    one, two = (Store(course, "frozenlake", student) for student in (first, second))
    assert {
        n.split("/")[-1] if d == PNG else d for n, d in one.files().items() if n != "receipt.txt"
    } == {NEW, "policy.png"}
    assert OTHER in two.files().values()
    assert (one.receipt().name, one.timestamp(), one.receipt().late) == (
        name,
        time,
        "Canvas" in layout,
    )
    assert load(course, "frozenlake", path).new == 0


@pytest.mark.parametrize(
    ("files", "students"),
    [
        (["ada_2024_10_x.ipynb", "bo_2024_10_x.ipynb"], ["ada_2024_10_x", "bo_2024_10_x"]),
        (["ada/one.ipynb", "ada/two.ipynb"], ["ada"]),
    ],
)
def test_plain_folders_are_not_mistaken_for_something_else(course, instructor, files, students):
    load(course, "frozenlake", instructor.receive(dict.fromkeys(files, NEW)))
    assert course.students("submitted", "frozenlake") == students


def test_an_older_download_does_not_replace_later_work(course, instructor, tmp_path):
    load(course, "frozenlake", instructor.receive({"a_11_905_f.ipynb": NEW}))
    older = instructor.receive(
        {"a_11_901_f.ipynb": OLD, "b_12_902_timestamp.txt": b"2001-01-01"}, tmp_path / "older"
    )
    assert load(course, "frozenlake", older).unplaced == [
        "a_11_901_f.ipynb: a later attempt is already here"
    ]
    assert Store(course, "frozenlake", "11").files() == {"f.ipynb": NEW}
    assert Store(course, "frozenlake", "12").timestamp() is None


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


CANVAS = """\
Student,ID,SIS User ID,SIS Login ID,Section,Essay (70),Frozen Lake (71),Current Score
    Points Possible,,,,,10.00,20.00,(read only)
"Allright, Zoë",11,007,zoe,A,7.5,,75.00
"Allright, Zoë",12,008,zoe2,A,,3,
"Pdf, Pat",13,11,pat,A,1,,
"Absent, Abe",14,12,abe,A,2,,
"""
MOODLE = """\
Identifier,Full name,Status,Grade,Maximum Grade,Last modified (grade),Feedback comments
Participant 11,Zoë Allright,Submitted,,20.00,-,"Fine, thanks"
Participant 12,Zoë Allright,Submitted,3,20.00,-,
Participant 13,Pat Pdf,Submitted,,20.00,-,
Participant 14,Abe Absent,No submission,,20.00,-,
"""


def rows(text):
    return list(csv.reader(io.StringIO(text)))


@pytest.mark.parametrize(
    ("sheet", "pattern", "column"),
    [
        (CANVAS, "zoe_{}_9{}_f.ipynb", 6),
        (MOODLE, "Zoë Allright_{}_assignsubmission_file_/f{}.ipynb", 3),
    ],
    ids=["Canvas", "Moodle"],
)
def test_the_sheet_is_filled_in(instructor, tmp_path, sheet, pattern, column):
    work = {
        11: solved(),
        12: answer_question(solved(decay_epsilon="return 0"), "question1", "Ice."),
        13: b"%PDF",
        15: solved(),
    }
    instructor.grade({pattern.format(n, n): content for n, content in work.items()})
    (path := tmp_path / "Grades.csv").write_text(sheet, "utf-8")
    output = instructor.run("qcourse", "report", "frozenlake", "--sheet", path)
    expected = rows(sheet)
    expected[-4][column], expected[-3][column] = "17", "16"
    assert (
        rows((instructor.root / "reports/frozenlake/Grades-filled.csv").read_text("utf-8"))
        == expected
    )
    assert path.read_text("utf-8") == sheet
    for title, who in (
        ("Hand marks are missing", "(12)"),
        ("Not graded, so", "(13)"),
        ("not in the sheet", "(15)"),
        ("nothing handed in", "Abe"),
    ):
        assert any(title in line and who in line for line in output.splitlines()), output
    path.write_text(MOODLE if sheet is CANVAS else CANVAS, "utf-8")
    assert "come from the same place" in instructor.run(
        "qcourse", "report", "frozenlake", "--sheet", path, fails=True
    )


def semicolons(text):
    csv.writer(out := io.StringIO(), delimiter=";").writerows(
        [c.replace(".", ",") for c in row] for row in rows(text)
    )
    return out.getvalue()


SAVED = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "windows": lambda text: text.replace("\n", "\r\n").encode("cp1252"),
    "unicode text": lambda text: semicolons(text).replace(";", "\t").encode("utf-16"),
    "semicolons": lambda text: ("sep=;\n" + semicolons(text)).encode(),
    "blank rows and a title": lambda text: (
        "Week 3,,\n\n" + text.replace("\n", ",,\n,,,,\n")
    ).encode(),
    "upper case": lambda text: text.replace(head := text.split("\n")[0], head.upper()).encode(),
}


@pytest.mark.parametrize("form", SAVED)
@pytest.mark.parametrize(("text", "column"), [(CANVAS, 6), (MOODLE, 3)], ids=["Canvas", "Moodle"])
def test_a_sheet_that_went_through_excel_reads_like_a_clean_one(tmp_path, text, column, form):
    (path := tmp_path / "sheet.csv").write_bytes(SAVED[form](text))
    sheet = read_sheet(path, "frozenlake", [], None)
    assert (sheet.column, sheet.maximum(sheet.people[0])) == (column, 20)
    assert [sheet.ids[0](row) for row in sheet.people] == ["11", "12", "13", "14"]
    assert sheet.rows[0][:5] == rows(text)[0][:5]
    assert "Zoë" in "".join(sheet.people[0])


def test_a_worksheet_in_another_language(tmp_path):
    heading = (
        "ID,Vollständiger Name,Status,Bewertung,Bestwertung,Zuletzt geändert (Bewertung),Feedback"
    )
    text = "\n".join([heading, *MOODLE.splitlines()[1:]]).replace("Participant ", "Teilnehmer/in")
    (path := tmp_path / "sheet.csv").write_text(semicolons(text), "utf-8")
    sheet = read_sheet(path, "frozenlake", [], None)
    assert (sheet.column, sheet.maximum(sheet.people[0]), sheet.ids[0](sheet.people[0])) == (
        3,
        20,
        "11",
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            CANVAS.replace("Essay", "FrozenLake"),
            "Several columns .* 'FrozenLake .70.', 'Frozen Lake .71.'",
        ),
        (CANVAS.replace("Frozen Lake", "Lab 3"), "No column .* --column"),
        (CANVAS.replace("20.00", "1.000"), "read in two ways"),
        (CANVAS.replace("20.00", ""), "Points Possible"),
        (CANVAS.replace('"Pdf, Pat"', "Pdf, Pat,,"), "more cells than the heading"),
        ("name,mark\nAda,3\n", "neither a Canvas gradebook"),
        ("PK\x03\x04", "is a workbook"),
    ],
)
def test_an_ambiguous_sheet_names_the_cause(tmp_path, text, cause):
    (path := tmp_path / "sheet.csv").write_text(text, "utf-8")
    with pytest.raises(CourseError, match=cause):
        read_sheet(path, "frozenlake", [], None)
    if "column" in cause:
        assert read_sheet(path, "frozenlake", [], rows(text)[0][6]).column == 6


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
