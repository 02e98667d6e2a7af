"""feedback.zip and the sheets of Blackboard and Brightspace: each student gets their own."""

import csv
import io
import zipfile

import nbformat
import pytest

from qcourse.reports.feedback_formats import as_notebook, as_plain_text
from qcourse.reports.typeset import typeset
from tests import uploads
from tests.exports import EXPORTS
from tests.notebooks import PNG, answer_question, saved, solved, zipped

RIGHT, WEAKER, WEAKEST = (
    solved("qtable", **slip)
    for slip in ({}, {"grid_reward": "return 0"}, {"table_bytes": "return 0"})
)  # 88, 82 and 80 marks
WAITING = answer_question(solved("qtable"), "question1", "Because.")


def text_of(name, data):
    """Opens a file as its name says."""
    if name.endswith(".zip"):
        return zipfile.ZipFile(io.BytesIO(data)).read("feedback.html").decode()
    if name.endswith(".ipynb"):
        nbformat.validate(notebook := nbformat.reads(data.decode(), 4))
        return "".join(cell.source for cell in notebook.cells)
    if name.endswith(".py"):
        compile(data, name, "exec")
    assert data.startswith(b"<!doctype html>") == name.endswith(".html")
    return data.decode()


def scores_in(received):
    """By student, the scores that their files show."""
    texts = {who: text_of(*min(files.items())) for who, files in received.items()}
    return {who: [n for n in (80, 82, 88) if f"{n} / 100" in text] for who, text in texts.items()}


def test_canvas_gets_final_feedback_that_opens_under_the_attachments_name(desk):
    work = {
        ("agent_007", "11", "901", "data.csv"): b"1,2",
        ("agent_007", "11", "902", "lab_12_903.ipynb"): RIGHT,
        ("bo_LATE", "12", "903", "f.py"): EXPORTS["nbconvert"](WEAKER),
        ("cy", "13", "904", "f.zip"): zipped({"f.ipynb": saved(WEAKEST)}),
        ("di", "14", "905", "f.ipynb.txt"): WEAKER,
        ("ed", "15", "906", "f.ipynb"): WAITING,
    }
    attachments = {}
    for _, user, attachment, name in work:
        attachments.setdefault(user, {})[attachment] = name
    desk.download({"_".join(name): data for name, data in work.items()})
    said, target = (
        desk.run("qcourse", "report", "qtable"),
        desk.root / "reports/qtable/feedback.zip",
    )
    assert "not final (1): ed (15)" in said
    final = {"11": [88], "12": [82], "13": [80], "14": [82]}
    assert scores_in(uploads.canvas(target, attachments)) == final

    desk.download({"bo_12_910_policy.png": PNG, "cy_13_911_g.ipynb": RIGHT})
    assert not target.exists()
    attachments |= {"12": {"910": "policy.png"}, "13": {"911": "g.ipynb"}}
    assert "a picture or a PDF (1): bo" in desk.run("qcourse", "report", "qtable", "--partial")
    assert scores_in(uploads.canvas(target, attachments)) == {"11": [88], "13": [88], "14": [82], "15": [88]}  # fmt: skip


@pytest.mark.slow
def test_anonymous_canvas_work_goes_back_by_its_anonymous_id(desk):
    desk.download({"LATE_anon_aB3x9_901_f.ipynb": RIGHT, "anon_12345_902_f.ipynb": WEAKER})
    desk.run("qcourse", "report", "qtable")
    received = uploads.canvas(
        desk.root / "reports/qtable/feedback.zip",
        {"1": {"901": "f.ipynb"}, "2": {"902": "f.ipynb"}},
        {"aB3x9": "1", "12345": "2"},
    )
    assert scores_in(received) == {"1": [88], "2": [82]}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("folders", "numbers", "expected"),
    [
        ({"A_2 b_1": RIGHT, "A_2 b_2": WEAKER}, {1: "a", 2: "b"}, {"a": [88], "b": [82]}),
        ({"Team 3_2": RIGHT, "Team 2_3": WEAKER, "Default group": WEAKEST}, {2: "ac", 3: "b"}, {"a": [88], "b": [82], "c": [88]}),
    ],
    ids=["namesakes", "teams"],
)  # fmt: skip
def test_moodle_gets_feedback_under_the_downloads_own_numbers(desk, folders, numbers, expected):
    desk.download({f"{f}_assignsubmission_file/f.ipynb": work for f, work in folders.items()})
    said = desk.run("qcourse", "report", "qtable")
    assert scores_in(uploads.moodle(desk.root / "reports/qtable/feedback.zip", numbers)) == expected
    assert ("default group (1)" in said) == ("Default group" in folders)


BRIGHTSPACE = """\
OrgDefinedId,Username,Last Name,First Name,Lab 1: Q-table Points Grade <Numeric MaxPoints:50 Weight:10>,End-of-Line Indicator
#12,#zoe,Van Allright,Zoë,,#
#11,#li1,Ming,Li,,#
#0031,#li2,Ming,Li,,#
#0032,#abe,Absent,Abe,,#
#0033,#bob,Rename,Robert,,#
"""


@pytest.mark.slow
def test_brightspace_matches_by_name_and_never_between_namesakes(desk):
    names = {"11-500 - Zoe Van Allright": RIGHT, "12-500 - Li Ming": WEAKER, "13-500 - Bob Rename": WEAKEST}  # fmt: skip
    desk.download({f"{name} - Sep 24, 2024 926 PM/f.ipynb": work for name, work in names.items()})
    said, filled = desk.filled(BRIGHTSPACE, "--missing-zero")
    assert [row[4] for row in filled[1:]] == ["44", "", "", "", ""]
    assert "Li Ming (12): It may be from Li Ming (li1) or Li Ming (li2)" in said
    assert "not placed on the roster (2)" in said
    assert '"' not in (desk.root / "reports/qtable/Grades-filled.csv").read_text("utf-8")
    received = uploads.brightspace(desk.root / "reports/qtable/feedback.zip", 500)
    assert scores_in(received) == {"11": [88], "12": [82], "13": [80]}

    with desk.gradebook() as book:
        book.update_or_create_student("12", lms_user_id="li2")
    desk.run("qcourse", "place", "qtable", "13", "bob")
    assert [row[4] for row in desk.filled(BRIGHTSPACE)[1][1:]] == ["44", "0", "41", "0", "40"]
    (path := desk.inbox / "bare.csv").write_text("Username,qtable Points Grade,End-of-Line Indicator\n#x1,,#\n")  # fmt: skip
    assert "with Last Name" in desk.run("qcourse", "report", "qtable", "--sheet", path, fails=True)


BLACKBOARD = """\
"Last Name","First Name","Username","Student ID","Total [Total Pts: up to 1,000 Score] |6","qtable [Total Pts: 1,000 Score] |660463","Grading Notes","Notes Format","Feedback to Learner","Feedback Format"
"Allright","Zoë","zoe","007","","Needs Grading","","","",""
"Madeup","Bo","bo","008","","Needs Grading","","","See me.","SMART_TEXT"
"Madeup","Cy","cy","009","","Needs Grading","","","",""
"Madeup","Di","di","010","","Needs Grading","","","",""
"Madeup","Ed","ed","011","","Exempt","","","",""
"""


@pytest.mark.slow
def test_blackboards_sheet_carries_marks_and_feedback(desk):
    work = {"zoe": solved("qtable", grid_reward="return '<script>'"), "bo": RIGHT, "cy": WAITING}
    desk.download({f"Lab_{n}_attempt_2024-09-24-21-26-00_f.ipynb": w for n, w in work.items()})
    csv.writer(tabs := io.StringIO(), delimiter="\t").writerows(csv.reader(io.StringIO(BLACKBOARD)))
    (path := desk.inbox / "gc.xls").write_bytes(tabs.getvalue().encode("utf-16"))
    target = desk.root / "reports/qtable/gc-filled.csv"
    for sheet in path, target:
        said = desk.run("qcourse", "report", "qtable", "--sheet", sheet, "--missing-zero")
        filled = (target.with_stem(f"{sheet.stem}-filled")).read_text("utf-8-sig")
        _, *rows = csv.reader(io.StringIO(filled))
        assert filled.split("\n")[0] == BLACKBOARD.split("\n")[0]
        assert [row[5] for row in rows] == [
            "820",
            "880",
            "Needs Grading",
            "Needs Grading",
            "Exempt",
        ]
        assert ("82 / 100" in rows[0][8], "<script" in rows[0][8], rows[0][9]) == (True, False, "HTML")  # fmt: skip
        assert [row[8] for row in rows[1:]] == ["See me.", "", "", ""]
        assert "did not write, and keeps it (1): bo" in said
    with zipfile.ZipFile(target.with_name("feedback.zip")) as archive:
        assert archive.namelist() == ["bo.html", "zoe.html"]


def test_a_students_text_stays_text_in_every_form():
    page = '<style>p{}</style><body><h1>A</h1>\n<pre>x\n\n&lt;b&gt;[a](b)</pre><h2>B</h2><math alttext="a&lt;b"><mi>a</mi></math></body>'  # fmt: skip
    assert as_plain_text(page) == "A\n\nx\n\n<b>[a](b)\n\nB$a<b$\n"
    sources = [cell.source for cell in nbformat.reads(as_notebook(page), 4).cells]
    assert sources == [
        "<div><h1>A</h1>&#10;<pre>x&#10;&#10;&lt;b&gt;[a](b)</pre></div>",
        "<div><h2>B</h2>$a\\lt b$</div>",
    ]


def test_formulas_reach_a_notebook_as_tex_that_holds_no_entity_or_tag():
    answer = (
        r"$0 < \gamma < 1$ and $$\begin{bmatrix}a&b\\c'&d\end{bmatrix}$$ cost \$5, $\text{<b>}$"
    )
    (cell,) = nbformat.reads(as_notebook(f"<body>{typeset(answer)}</body>"), 4).cells
    assert r"$0 \lt  \gamma \lt  1$" in cell.source
    assert r"$$\begin{bmatrix}a& b\\c'& d\end{bmatrix}$$" in cell.source
    assert "<span>&#36;</span>5" in cell.source
    assert "<b>" not in cell.source
