"""One list of people: whose work is whose, and who gets 0."""

import csv
import random
import zipfile

import openpyxl
import pytest
from bs4 import BeautifulSoup

from qcourse.errors import CourseError
from qcourse.intake.class_list import read_class_list
from qcourse.records.matching import add_rows, match
from qcourse.records.people import CANVAS, EMAIL, ID, LOGIN, NUMBER, labelled, listed
from tests.notebooks import saved, solved

RIGHT, WEAKER = solved("qtable"), solved("qtable", grid_reward="return 0")  # 88 and 82 marks
CLASS = """\
id,first_name,last_name,email
ada,Ada,First,ada@example.invalid
bo,Bo,Second,b.second@example.invalid
cy,Cy,Third,c3@example.invalid
kim,Kim,Fourth,kim@example.invalid
"""
HEADING = "Student,ID,SIS Login ID,qtable (7)\nPoints Possible,,,100\n"


def roster(desk, text=CLASS, *options, by="qcourse"):
    (path := desk.root.with_name("class.csv")).write_text(text, "utf-8")
    if by == "qcourse":
        return desk.run("qcourse", "roster", path, *options)
    with desk.gradebook() as book:  # as `nbgrader db student import` does
        for row in csv.DictReader(text.splitlines()):
            book.update_or_create_student(row.pop("id"), **row)


def with_zeros(desk):
    desk.run("qcourse", "report", "qtable", "--missing-zero")
    return desk.scores()


def marks(desk, rows, *options):
    return [row[3] for row in desk.filled(HEADING + rows, *options)[1][2:]]


def term(desk):
    desk.run("qcourse", "report")
    with (desk.root / "reports/course.csv").open(encoding="utf-8") as sheet:
        return {row.pop("student"): row for row in csv.DictReader(sheet)}


def workbook(path, *sheets):
    book = openpyxl.Workbook()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


# Matching


@pytest.mark.parametrize("seed", range(30))
def test_a_name_pairs_only_when_it_is_unique_on_both_sides(seed):
    rng = random.Random(seed)
    names = rng.choices(["Zoë Van Dam", "Li Ming", "Ada O'Neil", "Bo Ek", "Cy Ek"], k=6)
    people = [listed("list", name, [(LOGIN, str(n + 1))]) for n, name in enumerate(names)]
    claims = {
        listed("Brightspace", " ".join(name.replace("ë", "e").split(" ", 1)[::-1]), [("Brightspace", str(6 - n))]): people[n]
        for n, name in enumerate(names)
        if rng.random() < 0.7
    }  # fmt: skip
    for claim, found in match(people, claims).items():
        person = claims[claim]
        assert found.owner is (person if names.count(person.name) == 1 else None)
        assert person in found.candidates


def test_the_kind_of_id_that_most_files_go_by_decides():
    people = [listed("Canvas", "", [(CANVAS, a), (NUMBER, b)]) for a, b in ("12", "23", ("9", "04"))]  # fmt: skip
    assert [found.owner for found in match(people, [*map(labelled, "234")]).values()] == people
    assert [found.owner for found in match(people, [labelled("2")]).values()] == [None]


def test_a_number_that_two_series_share_by_chance_joins_nobody():
    people = [listed("list", "Ada First", [(ID, "12")])]
    add_rows(people, [listed("Canvas", "Bo Second", [(CANVAS, "12")])])
    assert [person.name for person in people] == ["Ada First", "Bo Second"]


def test_a_row_with_the_ids_of_two_people_makes_them_one():
    people = [listed("a", "", [(LOGIN, "ada")]), listed("b", "Ada First", [(EMAIL, "x@example.invalid")])]  # fmt: skip
    add_rows(people, [listed("c", "", [(LOGIN, "ADA"), (EMAIL, "x@example.invalid")])])
    assert [person.name for person in people] == ["Ada First"]


def test_an_id_in_several_rows_is_refused():
    with pytest.raises(CourseError, match="several rows"):
        add_rows([], [listed("Canvas", "", [(CANVAS, text)]) for text in ("7", "07")])


# Class lists


LISTS = {
    "a registrar's": "\ufeffAutumn term;;\n\nID;Name;E-mail\n007;First, Ada;ada@example.invalid\n;;\n8;Second, Bo;bo@example.invalid\nTotal: 2;;\n",
    "numbered rows": "No.,Student Number,Surname,Given name\n1,007,First,Ada\n2,8.0,Second,Bo\n2,8,Second,Bo\n",
    "Canvas": 'Student,ID,SIS User ID,Section\n  Points Possible,,,\n"First, Ada",007,n/a,A\n"Second, Bo",8,n/a,A\n"Student, Test",9,,A\n',
    "Moodle": "First name,Last name,ID number,Email address,Groups\nAda,First,007,a@example.invalid,\nBo,Second,8,b@example.invalid,\n",
    "Blackboard": '"Last Name"\t"First Name"\t"Username"\n"First"\t"Ada"\t"007"\n"Second"\t"Bo"\t"8"\n',
    "Brightspace": "OrgDefinedId,Last Name,First Name,Role\n#007,First,Ada,Learner\n#8,Second,Bo,Learner\n#9,Madeup,Prof,Instructor\n",
    "German": "Matrikelnummer;Name;Vorname\n007;First;Ada\n8;Second;Bo\n",
}  # fmt: skip


@pytest.mark.parametrize("form", LISTS)
def test_a_class_list_is_read_as_its_office_writes_it(tmp_path, form):
    (path := tmp_path / "list.csv").write_text(LISTS[form], "utf-8")
    found = [(person.id_of(), person.name) for person, _ in read_class_list(path)[0]]
    assert found == [("007", "Ada First"), ("8", "Bo Second")]


def test_every_worksheet_of_a_class_list_is_read(tmp_path):
    sections = ([["Section"], [], ["ID", "Name"], [n, f"No{n} Madeup"]] for n in (1001, 1002.0))
    path = workbook(tmp_path / "list.xlsx", *sections)
    assert [person.id_of() for person, _ in read_class_list(path)[0]] == ["1001", "1002"]


def test_a_file_that_is_no_class_list_changes_nothing(desk, tmp_path):
    with zipfile.ZipFile(bomb := tmp_path / "big.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/a.xml", bytes(51 << 20))
    assert "unpacks to more than" in desk.run("qcourse", "roster", bomb, fails=True)
    for text, cause in [("a,b\n1,2\n", "lists no student"), ("ID,Name\n1,Ada\n1,Bo\n", "several rows")]:  # fmt: skip
        (path := tmp_path / "list.csv").write_text(text)
        assert cause in desk.run("qcourse", "roster", path, fails=True)
    assert desk.run("qcourse", "roster") == "People in the course: 0.\n"


# Through the commands


@pytest.mark.parametrize("by", ["qcourse", "nbgrader"])
@pytest.mark.parametrize("is_roster_first", [True, False])
def test_work_under_an_email_a_name_or_another_case_is_one_row(desk, by, is_roster_first):
    work = {"ada@example.invalid.ipynb": RIGHT, "Cy Third.ipynb": WEAKER, "Bo.ipynb": RIGHT}
    steps = [lambda: roster(desk, by=by), lambda: desk.download(work)]
    for step in steps if is_roster_first else steps[::-1]:
        step()
    expected = {"ada": "88", "bo": "88", "cy": "82", "kim": "0"}
    assert with_zeros(desk) == expected
    assert {student: row["qtable"] for student, row in term(desk).items()} == expected
    assert "file Cy Third" in desk.run("qcourse", "roster")


@pytest.mark.parametrize("is_roster_first", [True, False])
def test_nbgraders_roster_of_bare_ids(desk, is_roster_first):
    steps = [
        lambda: roster(desk, "id\nada\nbo\ncy\n", by="nbgrader"),
        lambda: desk.download({"ada.ipynb": RIGHT, "Bo.ipynb": WEAKER}),
    ]
    for step in steps if is_roster_first else steps[::-1]:
        step()
    assert with_zeros(desk) == {"ada": "88", "bo": "82", "cy": "0"}


@pytest.mark.slow
def test_nbgraders_export_has_one_row_for_work_under_an_email(desk):
    roster(desk, by="nbgrader")
    desk.download({"ada@example.invalid.ipynb": RIGHT, "bo.ipynb": WEAKER})
    desk.run("nbgrader", "export")
    with (desk.root / "grades.csv").open() as sheet:
        found = {row["student_id"]: row["score"] for row in csv.DictReader(sheet)}
    assert found == {"ada": "88.0", "bo": "82.0", "cy": "", "kim": ""}


@pytest.mark.parametrize("kim", ['"Fourth, Kim",14,x4', '"Fourth, Kimberly",14,kim', '"Other, Kimmy",14,x4'])  # fmt: skip
def test_an_extension_by_email_holds_in_a_sheet_without_emails(desk, kim):
    roster(desk)
    desk.run("qcourse", "due", "qtable", "2020-01-01 12:00")
    desk.download({"firstada_11_901_f.ipynb": RIGHT})
    desk.run("qcourse", "extend", "qtable", "kim@example.invalid", "--days", 9999)
    rows = f'"First, Ada",11,x1,\n"Second, Bo",12,x2,\n"Third, Cy",13,x3,\n{kim},\n'
    if "Other" in kim:  # nothing links the two, so any row may be the one with the extension
        assert marks(desk, rows, "--missing-zero") == ["88", "", "", ""]
        desk.run("qcourse", "roster", "--same", "kim", "14")
    assert marks(desk, rows, "--missing-zero") == ["88", "0", "0", ""]
    assert desk.scores() == {"11": "88", "12": "0", "13": "0", "14": ""}


def test_a_mistyped_extension_is_no_student_and_holds_up_the_zeros(desk):
    roster(desk)
    desk.download({"ada.ipynb": RIGHT})
    assert "Nobody is known as 'kmi'" in desk.run("qcourse", "extend", "qtable", "kmi", "--days", 1)
    assert with_zeros(desk) == {"ada": "88", "bo": "", "cy": "", "kim": ""}
    assert "The extension for kmi" in desk.run("qcourse", "report", "qtable")
    desk.run("qcourse", "extend", "qtable", "kmi", "--days", 0)
    assert desk.scores() == {"ada": "88", "bo": "0", "cy": "0", "kim": "0"}


def test_work_that_fits_nobody_is_graded_and_listed_until_it_is_placed(desk):
    roster(desk)
    said = desk.download({"ada.ipynb": RIGHT, "mystery.ipynb": WEAKER})
    assert "not placed on the roster (1): mystery" in said
    assert with_zeros(desk) == {"ada": "88", "mystery": "82", "bo": "", "cy": "", "kim": ""}
    assert "People in the course: 4." in desk.run("qcourse", "roster")
    assert "fits nobody" in desk.run("qcourse", "place", "qtable", "mystery", "zed", fails=True)
    for owner in "bo", "Cy Third":
        desk.run("qcourse", "place", "qtable", "mystery", owner)
    assert desk.scores() == {"ada": "88", "bo": "0", "cy": "82", "kim": "0"}
    desk.run("qcourse", "place", "qtable", "mystery", "--nobody")
    assert desk.scores() == {"ada": "88", "mystery": "82", "bo": "0", "cy": "0", "kim": "0"}


def test_a_stray_file_holds_up_the_zeros_until_it_is_loaded_or_dismissed(desk):
    roster(desk)
    download = {"firstada_11_901_f.ipynb": WEAKER, "secondbo_12_902_f.ipynb": RIGHT}
    download |= {"third.ipynb": solved("qtable", table_bytes="return 0"), "notes.docx": b"x"}
    desk.download(download)
    mail = desk.receive({"third.ipynb": RIGHT, "c.ipynb": download["third.ipynb"]}, desk.root.with_name("mail"))  # fmt: skip
    desk.run("qcourse", "grade", "qtable", mail / "third.ipynb", "--student", "ada")
    desk.run("qcourse", "place", "qtable", "notes.docx", "--nobody")
    assert with_zeros(desk) == {"11": "88", "12": "88", "cy": "", "kim": ""}
    desk.run("qcourse", "grade", "qtable", mail / "c.ipynb", "--student", "cy")
    desk.download(download)
    assert desk.scores() == {"11": "88", "12": "88", "cy": "80", "kim": "0"}


def test_a_stray_file_is_settled_by_renaming_it_but_not_by_a_classmates_copy(desk):
    roster(desk)
    files = {"firstada_11_901_f.ipynb": WEAKER, "secondbo_12_902_f.ipynb": RIGHT, "x.ipynb": RIGHT}
    desk.grade(files, "qtable")
    mail = desk.receive({"new.ipynb": RIGHT}, desk.root.with_name("mail"))
    desk.run("qcourse", "grade", "qtable", mail / "new.ipynb", "--student", "11")
    assert with_zeros(desk) == {"11": "88", "12": "88", "cy": "", "kim": ""}
    (desk.inbox / "x.ipynb").rename(desk.inbox / "thirdcy_13_903_f.ipynb")
    desk.grade({}, "qtable")
    assert desk.scores() == {"11": "88", "12": "88", "13": "88", "kim": "0"}


def test_an_extension_without_a_due_date_never_ends(desk):
    roster(desk)
    desk.download({"ada.ipynb": RIGHT})
    desk.run("qcourse", "extend", "qtable", "kim@example.invalid", "--days", 7)
    assert with_zeros(desk) == {"ada": "88", "bo": "0", "cy": "0", "kim": ""}


def test_emailed_work_goes_to_a_moodle_participant_by_their_number(desk):
    desk.download({"Ada First_1_assignsubmission_file/f.ipynb": RIGHT})
    sheet = "Identifier,Full name,Grade,Maximum Grade\nParticipant 1,Ada First,,100\nParticipant 2,Bo Second,,100\n"  # fmt: skip
    desk.filled(sheet, "--missing-zero")
    desk.download({"f.ipynb": WEAKER}, "--student", "2")
    assert [row[2] for row in desk.filled(sheet)[1][1:]] == ["88", "82"]


def test_one_persons_two_submissions_are_one_row_that_waits_for_a_choice(desk):
    roster(desk)
    assert "several submissions" in desk.download({"ada.ipynb": RIGHT, "Ada First.ipynb": WEAKER})
    assert list(desk.scores()) == ["ada", "bo", "cy", "kim"]
    assert term(desk)["ada"]["qtable"] == ""
    for work, score in ("ada", "88"), ("Ada First", "82"):
        desk.run("qcourse", "attempts", "qtable", work, "--use", 1)
        assert term(desk)["ada"]["qtable"] == score


@pytest.mark.parametrize("shared", ['"Student, Test",99,t,\n', '"Both, Al",99,al,EX\n'])
def test_two_sections_that_share_a_row_both_count(desk, shared):
    desk.download({"ada_11_901_f.ipynb": RIGHT, "cy_13_903_f.ipynb": WEAKER})
    marks(desk, f"Ada,11,ada,\nBo,12,bo,EX\n{shared}")
    assert marks(desk, f"Cy,13,cy,\nDi,14,di,\n{shared}", "--missing-zero")[:2] == ["82", "0"]
    rows = desk.grades("qtable")
    assert (rows["12"]["status"], rows["12"]["score"], rows["11"]["notes"]) == ("excused", "", "")
    assert (desk.root / "reports/qtable/Grades-filled.csv").exists()


def test_a_student_whom_a_later_download_of_the_sheet_lacks_has_left(desk):
    desk.download({"ada_11_901_f.ipynb": RIGHT})
    marks(desk, "Ada,11,ada,\nBo,12,bo,\nCy,13,cy,\n", "--missing-zero")
    marks(desk, "Ada,11,ada,\nBo,12,bo,\n")
    assert desk.scores() == {"11": "88", "12": "0"}


def test_class_lists_add_up_unless_one_replaces_the_rest(desk):
    roster(desk)
    assert "People in the course: 5." in roster(desk, "Username\ndi\nADA\n")
    assert "People in the course: 2." in roster(desk, "Username\ndi\nada\n", "--replace")


def test_a_name_that_excel_has_damaged_still_matches(desk):
    desk.download({f"{n}-5 - {name} - Sep 24, 2024 926 PM/f.ipynb": RIGHT for n, name in enumerate(["Michał Wymyślony", "Ada First"], 1)})  # fmt: skip
    sheet = "Username,Last Name,First Name,qtable Points Grade,End-of-Line Indicator\n#m,Wymy?lony,Micha?,,#\n#a,First,Ada,,#\n#b,Second,Bo,,#\n"  # fmt: skip
    assert [row[3] for row in desk.filled(sheet, "--missing-zero")[1][1:]] == ["88", "88", "0"]


@pytest.mark.parametrize("sid", ["n/a", "12345"])
def test_gradescope_submitters_with_one_sid_are_two_people(desk, sid):
    about = "submission_{0}:\n  :submitters:\n  - :name: No{0} Madeup\n    :sid: {1}\n    :email: s{0}@example.invalid\n"  # fmt: skip
    index = "".join(about.format(n, sid) for n in (1, 2)).encode()
    desk.download({"submission_1/f.ipynb": RIGHT, "submission_2/f.ipynb": WEAKER, "submission_metadata.yml": index})  # fmt: skip
    assert desk.scores() == {"s1@example.invalid": "88", "s2@example.invalid": "82"}


def test_canvas_cells_that_say_not_assigned_or_excused(desk):
    desk.download({"ada_11_901_f.ipynb": RIGHT, "cy_LATE_13_903_f.ipynb": RIGHT})
    found = marks(desk, "Ada,11,ada,\nBo,12,bo,N/A\nCy,13,cy,EX\n", "--missing-zero")
    assert found == ["88", "N/A", "EX"]
    rows = [(r["status"], r["score"], r["late"]) for r in desk.grades("qtable").values()]
    assert rows == [("graded", "88", ""), ("excused", "", ""), ("not-assigned", "", "")]
    page = desk.feedback("13", "qtable")
    assert ("You are excused" in page, "<b>Late</b>" in page) == (True, False)


def test_choosing_a_column_overwrites_nothing_and_is_remembered(desk):
    desk.download({"ada_11_901_f.ipynb": RIGHT, "bo_12_902_f.ipynb": RIGHT})
    sheet = "Student,ID,Lab 3 (7),Lab 4 (8)\nAda,11,0,\nBo,12,,\n"
    for options, first in [(["--column", "Lab 3"], "0"), ([], "0"), (["--overwrite"], "88")]:
        assert [row[2] for row in desk.filled(sheet, *options)[1][1:]] == [first, "88"]


def test_a_workbook_is_a_sheet_too(desk, tmp_path):
    desk.download({"ada_11_901_f.ipynb": RIGHT})
    rows = [["Student", "ID", "qtable (7)"], ["Points Possible", None, 50], ["Zoë", 11.0, None]]
    desk.run("qcourse", "report", "qtable", "--sheet", workbook(tmp_path / "g.xlsx", rows))
    assert (desk.root / "reports/qtable/g-filled.csv").read_text("utf-8").endswith("Zoë,11,44\n")


def test_a_filled_sheet_goes_when_one_of_its_marks_changes(desk):
    desk.run("qcourse", "due", "qtable", "2020-01-01 12:00")
    desk.download({"ada_11_901_f.ipynb": RIGHT})
    filled, rows = desk.root / "reports/qtable/Grades-filled.csv", "Ada,11,ada,\nBo,12,bo,\n"
    assert marks(desk, rows, "--missing-zero") == ["88", "0"]
    desk.run("qcourse", "grade", "qtable", "--force")
    assert filled.exists()
    desk.download({"ada_11_902_f.ipynb": WEAKER})
    assert not filled.exists()
    assert marks(desk, rows) == ["82", "0"]
    desk.run("qcourse", "extend", "qtable", "bo", "--days", 9999)
    assert not filled.exists()
    assert marks(desk, rows.replace("bo,", "bo,0")) == ["82", ""]


def test_moodles_sheet_goes_up_before_its_feedback_and_its_zeros_are_named(desk):
    desk.download({"Ada First_1_assignsubmission_file/f.ipynb": RIGHT})
    sheet = "Identifier,Full name,Grade,Maximum Grade\nParticipant 1,Ada First,,100\nParticipant 2,Bo Second,,100\n"  # fmt: skip
    said = desk.filled(sheet, "--missing-zero")[0]
    assert said.index("Grades-filled.csv") < said.index("before feedback.zip") < said.index("Feedback of")  # fmt: skip
    assert "look at it after the upload (1): Bo Second" in said


def test_moodles_numbers_are_joined_across_the_term_without_a_roster(desk):
    def download(name, notebook, *folders):
        files = {f"{f}_assignsubmission_file/f.ipynb": saved(notebook) for f in folders}
        desk.download(files, name=name)

    download("qtable", RIGHT, "Ada Lo_1", "Li Ming_2", "Li Ming_3")
    download("frozenlake", solved(), "Ada Lo_2", "Li Ming_6")
    found = [(r["name"], r["total"], "namesake" in r["notes"]) for r in term(desk).values()]
    assert sorted(found) == [("Ada Lo", "173", False), *[("Li Ming", "", True)] * 3]


def test_the_term_page_says_who_is_missing_late_excused_or_still_has_time(desk):
    desk.configure("c.QCourse.timezone = 'America/New_York'", "c.QCourse.term_tiers = {'Pass': {'qtable': 'Pass'}}")  # fmt: skip
    desk.run("qcourse", "due", "qtable", "2020-01-01 12:00")
    desk.download({"ada_LATE_11_901_f.ipynb": RIGHT})
    marks(desk, "Ada,11,ada,\nBo,12,bo,\nCy,13,cy,EX\nDi,14,di,\n")
    desk.run("qcourse", "extend", "qtable", "di", "--until", "2099-01-01 12:00")
    assert [(row["tier"], row["notes"]) for row in term(desk).values()] == [
        ("Pass", "qtable: late"),
        ("Not yet", "qtable: missing"),
        ("Excused", "qtable: excused"),
        ("", "qtable: still has time; qtable: extended to 2099-01-01 12:00 EST"),
    ]
    page = BeautifulSoup((desk.root / "reports/course.html").read_text("utf-8"), "html.parser")
    assert {group.summary.text: group.li.text for group in page(class_="group")} == {
        "Missing (1)": "Bo (12)",
        "Still has time (1)": "Di (14) extended to 2099-01-01 12:00 EST",
        "Late (1)": "Ada (11) due 2020-01-01 12:00 EST",
        "Extension (1)": "Di (14) extended to 2099-01-01 12:00 EST",
        "Excused (1)": "Cy (13)",
    }
    assert {link["class"][0] for link in page("a")} == {"in-browser"}


def test_nbgraders_lms_user_id_says_which_namesake_handed_in(desk):
    desk.download({f"{n}-5 - Li Ming - Sep 24, 2024 926 PM/f.ipynb": w for n, w in [(1, RIGHT), (2, WEAKER)]})  # fmt: skip
    with desk.gradebook() as book:  # as the manual of 0.2.0 had it
        for work, login in ("1", "li2"), ("2", "li1"):
            book.update_or_create_student(work, lms_user_id=login)
    sheet = "Username,Last Name,First Name,qtable Points Grade,End-of-Line Indicator\n#li1,Ming,Li,,#\n#li2,Ming,Li,,#\n"  # fmt: skip
    assert [row[3] for row in desk.filled(sheet)[1][1:]] == ["82", "88"]


def test_a_students_id_stays_that_of_the_class_list_after_a_sheet(desk):
    roster(desk, "Username\nada\nbo\n")
    desk.download({"ada.ipynb": RIGHT})
    assert marks(desk, "Ada,11,ada,\nBo,12,bo,\n", "--missing-zero") == ["88", "0"]
    assert (desk.scores(), list(term(desk))) == ({"ada": "88", "bo": "0"}, ["ada", "bo"])
