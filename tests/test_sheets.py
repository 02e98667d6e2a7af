"""The LMS's grade sheet: only the right, final mark goes into it."""

import csv
import io

import pytest

from qcourse.errors import CourseError
from qcourse.reports.sheets import read_sheet
from tests.notebooks import answer_question, solved

CANVAS = """\
Student,ID,SIS User ID,SIS Login ID,Section,Essay (70),Q-table (71),Current Score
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


def answered(**bodies):
    return answer_question(solved("qtable", **bodies), "question1", "Because.")


@pytest.mark.parametrize(
    ("sheet", "pattern", "column"),
    [
        (CANVAS, "zoe_{}_9{}_f.ipynb", 6),
        (CANVAS.replace("Student", "LastName,FirstName").replace('"', "").replace("Possible", "Possible,"), "zoe_{}_9{}_f.ipynb", 7),
        (MOODLE, "Zoë Allright_{}_assignsubmission_file_/f{}.ipynb", 3),
    ],
    ids=["Canvas", "Canvas, names apart", "Moodle"],
)  # fmt: skip
@pytest.mark.slow
def test_only_final_marks_are_filled_in(desk, sheet, pattern, column):
    work = {
        11: solved("qtable"),
        12: answered(table_bytes="return 0"),
        13: b"%PDF",
        15: solved("qtable"),
    }
    desk.download({pattern.format(n, n): content for n, content in work.items()})
    expected = rows(sheet := sheet.replace(",3,", ",,"))
    output, filled = desk.filled(sheet)
    expected[-4][column] = "17.6"
    assert filled == expected
    for title, who in [("Hand marks are missing", "(12)"), ("Not graded, so", "(13)"), ("not in the sheet", "(15)"), ("nothing handed in", "Abe")]:  # fmt: skip
        assert any(title in line and who in line for line in output.splitlines()), output
    expected[-3][column] = "16"
    assert desk.filled(sheet, "--partial")[1] == expected
    (path := desk.inbox / "other.csv").write_text(MOODLE if "SIS" in sheet else CANVAS, "utf-8")
    assert "same place" in desk.run("qcourse", "report", "qtable", "--sheet", path, fails=True)


def test_only_our_own_marks_are_replaced_unasked(desk):
    desk.download({"a_11_901_f.ipynb": solved("qtable"), "b_12_902_f.ipynb": solved("qtable")})
    output, filled = desk.filled(CANVAS)
    assert [row[6] for row in filled[2:4]] == ["17.6", "3"]
    assert "did not write, which only --overwrite replaces (1): b (12)" in output
    desk.download({"a_11_903_f.ipynb": solved("qtable", table_bytes="return 0")})
    uploaded = CANVAS.replace("7.5,,", "7.5,17.60,")
    assert [row[6] for row in desk.filled(uploaded)[1][2:4]] == ["16", "3"]
    assert [row[6] for row in desk.filled(uploaded, "--overwrite")[1][2:4]] == [
        "16",
        "17.6",
    ]


def test_zero_points_possible_excused_students_and_ids_that_excel_changed(desk):
    desk.download({"a_11_901_f.ipynb": solved("qtable"), "b_12_902_f.ipynb": solved("qtable")})
    sheet = CANVAS.replace("20.00", "0.00").replace(",11,007", ",11.0,007").replace(",3,", ",EX,")
    output, filled = desk.filled(sheet)
    assert [(row[1], row[6]) for row in filled[2:4]] == [("11", "88"), ("12", "EX")]
    assert "Excused" in output


def test_extra_credit_counts_and_stays_within_moodles_maximum(desk):
    desk.download({"Zoë Allright_11_assignsubmission_file/f.ipynb": solved("qtable")})
    with desk.gradebook() as book:
        book.find_grade("question1", "qtable", "qtable", "11").extra_credit = 20
        book.db.commit()
    output, filled = desk.filled(MOODLE)
    assert (desk.scores()["11"], filled[1][3]) == ("108", "20")
    assert "Lowered to the maximum" in output


TEAMS = """\
Identifier,Full name,Status,Group,Grade,Maximum Grade
Participant 1,Ada Madeup,Submitted,Team A,,100
Participant 2,Bo Madeup,Submitted,Team B,,100
Participant 3,Cy Madeup,Submitted,Team A,,100
Participant 4,Di Madeup,Submitted,Default group,,100
"""


@pytest.mark.parametrize(
    "heading", [TEAMS.split("\n")[0], "ID,Vollständiger Name,Status,Gruppe,Bewertung,Bestwertung"]
)
@pytest.mark.parametrize(
    "folders",
    [
        {"Team A_2": 88, "Team B_3": 80, "Default group": 82},
        {"Team A-Ada Madeup_1": 88, "Team B-Bo Madeup_2": 80, "Team A-Cy Madeup_3": 88, "Default group-Di Madeup_4": 82},
    ],
)  # fmt: skip
@pytest.mark.slow
def test_each_member_gets_their_teams_mark(desk, folders, heading):
    slips = {88: {}, 80: {"table_bytes": "return 0"}, 82: {"grid_reward": "return 0"}}
    desk.download(
        {
            f"{f}_assignsubmission_file/f.ipynb": solved("qtable", **slips[n])
            for f, n in folders.items()
        }
    )
    filled = desk.filled(TEAMS.replace(TEAMS.split("\n")[0], heading))[1]
    assert [row[4] for row in filled[1:]] == ["88", "80", "88", "82"]


def test_a_team_is_not_taken_for_the_participant_of_its_number(desk):
    desk.download({"Team A_11_assignsubmission_file/f.ipynb": solved("qtable")})
    (path := desk.inbox / "sheet.csv").write_text(MOODLE, "utf-8")
    assert "Group column" in desk.run("qcourse", "report", "qtable", "--sheet", path, fails=True)


def semicolons(text):
    csv.writer(out := io.StringIO(), delimiter=";").writerows(
        [c.replace(".", ",") for c in row] for row in rows(text)
    )
    return out.getvalue()


SAVED = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "windows": lambda text: text.replace("\n", "\r\n").encode(),
    "unicode text": lambda text: semicolons(text).replace(";", "\t").encode("utf-16"),
    "semicolons": lambda text: ("sep=;\n" + semicolons(text)).encode(),
    "blank rows and a title": lambda text: (
        "Week 3,,\n\n" + text.replace("\n", ",,\n,,,,\n")
    ).encode(),
    "scientific": lambda text: text.replace("20.00", "2.00E+01").encode(),
    "translated": lambda text: text.replace("Points Possible", "Mögliche Punkte").encode(),
    "upper case": lambda text: text.replace(head := text.split("\n")[0], head.upper()).encode(),
}


@pytest.mark.parametrize("form", SAVED)
@pytest.mark.parametrize(("text", "column"), [(CANVAS, 6), (MOODLE, 3)], ids=["Canvas", "Moodle"])
def test_a_sheet_that_went_through_excel_reads_like_a_clean_one(tmp_path, text, column, form):
    (path := tmp_path / "sheet.csv").write_bytes(SAVED[form](text))
    sheet = read_sheet(path, "qtable", None)
    assert (sheet.column, sheet.maximum(sheet.student_rows[0])) == (column, 20)
    assert [person.id_of("Moodle qtable") for person in sheet.people] == ["11", "12", "13", "14"]
    assert sheet.rows[0][:5] == rows(text)[0][:5]
    assert "Zoë" in "".join(sheet.student_rows[0])


def test_a_worksheet_in_another_language(tmp_path):
    heading = (
        "ID,Vollständiger Name,Status,Bewertung,Bestwertung,Zuletzt geändert (Bewertung),Feedback"
    )
    text = "\n".join([heading, *MOODLE.splitlines()[1:]]).replace("Participant ", "Teilnehmer/in")
    (path := tmp_path / "sheet.csv").write_text(semicolons(text), "utf-8")
    sheet = read_sheet(path, "qtable", None)
    assert (sheet.column, sheet.maximum(sheet.student_rows[0]), sheet.people[0].id_of()) == (
        3,
        20,
        "11",
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            CANVAS.replace("Essay", "QTable"),
            "Several columns .* 'QTable .70.', 'Q-table .71.'",
        ),
        (CANVAS.replace("Q-table", "Lab 3"), "No column .* --column"),
        (CANVAS.replace("Q-table", "Q-table reading quiz"), "No column .* --column"),
        (CANVAS.replace("Essay (70)", "Note").replace("Q-table", "Midterm exam"), "No column"),
        (CANVAS.replace(",11,007", ",1.2E+11,007"), "rounded an id"),
        (CANVAS.replace("20.00", "1.000"), "read in two ways"),
        (CANVAS.replace("20.00", ""), "Points Possible"),
        (CANVAS.replace('"Pdf, Pat"', "Pdf, Pat,,"), "more cells than the heading"),
        ("name,mark\nAda,3\n", "neither a Canvas gradebook"),
        ("PK\x03\x04", "no table that can be read"),
    ],
)
def test_an_ambiguous_sheet_names_the_cause(tmp_path, text, cause):
    (path := tmp_path / "sheet.csv").write_text(text, "utf-8")
    with pytest.raises(CourseError, match=cause):
        read_sheet(path, "qtable", None)
    if "column" in cause:
        assert read_sheet(path, "qtable", rows(text)[0][6]).column == 6


def test_a_numbered_title_is_plainly_the_assignments(tmp_path):
    (path := tmp_path / "sheet.csv").write_text(
        CANVAS.replace("Q-table", "Lab 3: Q table"), "utf-8"
    )
    assert read_sheet(path, "qtable", None).column == 6


def test_no_encoding_is_guessed(tmp_path):
    (path := tmp_path / "sheet.csv").write_bytes(CANVAS.replace("Zoë", "Dvořák").encode("cp1250"))
    with pytest.raises(CourseError, match="CSV UTF-8"):
        read_sheet(path, "qtable", None)
