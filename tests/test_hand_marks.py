"""A hand mark counts for just what it was given for."""

import pytest
from bs4 import BeautifulSoup

from tests.notebooks import answer_question, by_id, replacing, solved

SHEET = "Student,ID,qtable (7)\nPoints Possible,,100\nAda,11,\n"


def work(first="One.", second="Two.", **bodies):
    notebook = answer_question(solved("qtable", **bodies), "question1", first)
    return answer_question(notebook, "question2", second)


@pytest.fixture
def marked(desk):
    """Ada's table_bytes earns 0 and is overruled to 5. Her questions have 5 and 4."""
    desk.download({"a_11_901_f.ipynb": work(table_bytes="return 0")})
    for cell, mark in {"test_table_bytes": 5, "question1": 5, "question2": 4}.items():
        desk.mark_by_hand("11", cell, mark, name="qtable")
    return desk


def waiting(desk):
    return desk.grades("qtable")["11"]["waiting_for_hand_marks"]


def page(desk, name="qtable", student="11"):
    return " ".join(
        BeautifulSoup(desk.feedback(student, name), "html.parser").get_text(" ").split()
    )


@pytest.mark.slow
def test_feedback_says_that_a_marker_changed_a_mark(marked):
    marked.mark_by_hand("11", "test_grid_reward", 0, name="qtable")
    assert marked.filled(SHEET)[1][2][2] == "88"
    assert "table_bytes 5 / 8 changed by your marker; the tests gave 0" in page(marked)
    assert "grid_reward 0 / 6 changed by your marker; the tests gave 6" in page(marked)


def test_an_overrule_does_not_hold_down_new_code(marked):
    output = marked.download({"a_11_902_f.ipynb": work()})
    assert "table_bytes: the answer changed after the hand mark of 5" in output
    assert (marked.grades("qtable")["11"]["table_bytes"], waiting(marked)) == (
        "8",
        "test_table_bytes",
    )
    assert marked.filled(SHEET)[1][2][2] == ""
    marked.mark_by_hand("11", "test_table_bytes", None, name="qtable")
    assert marked.filled(SHEET)[1][2][2] == "97"


@pytest.mark.slow
def test_an_overrule_is_questioned_when_its_test_is_corrected(marked):
    marked.edit_source(replacing("test_table_bytes", "assert marks.agrees(inputs.sensors(marks.seed, 1, 1))", "assert table_bytes(1, 1, 0) == 0"))  # fmt: skip
    output = marked.run("qcourse", "grade", "qtable")
    assert "the automatic mark changed from 0 to 2" in output
    assert "a (11): table_bytes 0 to 2" in output
    assert (marked.grades("qtable")["11"]["table_bytes"], waiting(marked)) == (
        "",
        "test_table_bytes",
    )
    marked.mark_by_hand("11", "test_table_bytes", 5, name="qtable")  # as Resolve does
    assert marked.filled(SHEET)[1][2][2] == "94"


@pytest.mark.slow
@pytest.mark.parametrize("step", [("build", "qtable"), ("report", "qtable")])
def test_a_lowered_maximum_is_marked_again(marked, step):
    marked.edit_source(lambda nb: by_id(nb, "question1")["metadata"]["nbgrader"].update(points=3))
    marked.run("qcourse", *step)
    assert "maximum changed from 6 to 3" in marked.run("qcourse", "report", "qtable")
    assert "5 / 3" not in page(marked)
    marked.mark_by_hand("11", "question1", 3, name="qtable")
    marked.run("qcourse", "report", "qtable")
    assert (marked.scores(), waiting(marked)) == ({"11": "92"}, "")


@pytest.mark.slow
def test_old_marks_do_not_outlive_a_deleted_result(marked):
    (marked.root / "autograded/11/qtable/result.json").unlink()
    marked.download({"a_11_902_f.ipynb": solved("qtable", table_bytes="return 0")})
    assert (waiting(marked), marked.filled(SHEET)[1][2][2]) == ("question1 question2", "")


@pytest.mark.slow
def test_only_what_changed_is_questioned_and_going_back_restores_it(marked):
    resaved = work(table_bytes="return 0")
    resaved["metadata"]["kernelspec"]["name"] = "other"
    marked.download({"a_11_902_f.ipynb": resaved})
    assert (marked.scores(), waiting(marked)) == ({"11": "94"}, "")
    marked.download({"a_11_903_f.ipynb": work(second="Changed.", table_bytes="return 0")})
    assert (marked.scores(), waiting(marked)) == ({"11": "90"}, "question2")
    marked.run("qcourse", "attempts", "qtable", "11", "--use", 1)
    assert (marked.scores(), waiting(marked)) == ({"11": "94"}, "")


@pytest.mark.slow
def test_what_cannot_change_a_mark_leaves_it_final(marked):
    def autosave(notebook):
        notebook["metadata"]["language_info"] = {"name": "python", "version": "3.13"}
        by_id(notebook, "table").update(execution_count=3)
        by_id(notebook, "todo2")["source"] += "\n# a note"
        replacing("question1", "Rubric", "Marking guide")(notebook)
        notebook["cells"].append(by_id(notebook, "table") | {"id": "empty", "source": ""})

    marked.edit_source(autosave)
    marked.edit_source(replacing("todo1", "def update_q_value", "def renamed"), "frozenlake")
    assert marked.filled(SHEET)[1][2][2] == "94"


@pytest.mark.slow
def test_a_comment_on_a_cell_of_several_functions_names_them_all(desk):
    desk.download({"ada.ipynb": solved()}, name="frozenlake")
    with desk.gradebook() as book:
        book.find_comment(
            "todo4-measures", "frozenlake", "frozenlake", "ada"
        ).manual_comment = "Neat."
        book.db.commit()
    desk.run("qcourse", "report", "frozenlake")
    text = page(desk, "frozenlake", "ada")
    assert "On final_success, episodes_to_reach, episodes_to_settle : Your marker: Neat." in text
    assert text.count("Neat.") == 1
