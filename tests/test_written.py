"""A marker sees all that a student wrote in words. Only silence gets an automatic 0."""

import json

import pytest

from qcourse.grading.grade import grade
from qcourse.grading.prose import prose_in_code
from tests.conftest import result_of
from tests.exports import EXPORTS
from tests.notebooks import (
    PNG,
    answer_question,
    as_colab_saves,
    blank,
    by_id,
    cell,
    insert,
    saved,
    solved,
    stripped,
)

QUESTIONS = ["question1", "question2", "question3"]
TEXT = "Left never slips into the hole."


def in_place():
    return answer_question(solved(), "question1", TEXT)


def over_the_label():
    notebook = solved()
    by_id(notebook, "question1")["source"] = TEXT
    return stripped(notebook)


def in_the_prompt():
    notebook = solved()
    by_id(notebook, "question1-text")["source"] += f"\n\n{TEXT}"
    return stripped(notebook)


@pytest.mark.parametrize(
    "make",
    [
        in_place,
        lambda: as_colab_saves(insert(in_place(), "title", cell("!pip install gymnasium"))),
        lambda: stripped(in_place()),
        over_the_label,
        in_the_prompt,
        lambda: insert(solved(), "question1", cell(TEXT, "markdown")),
        lambda: stripped(insert(solved(), "question1", cell(f"# {TEXT}"))),
    ],
)
def test_a_written_answer_is_found_under_its_question(masters, make):
    written = result_of(masters["frozenlake"], make()).written
    assert [written[question].lstrip("# ") for question in QUESTIONS] == [TEXT, "", ""]


def at_each_question(master, files):
    """What Formgrader shows in each answer cell and just below it."""
    result, (notebook,) = grade(master, files)
    assert list(result.written) == QUESTIONS  # so none is marked 0 unseen
    cells = json.loads(notebook)["cells"]
    places = [index for index, one in enumerate(cells) if one["id"] in QUESTIONS]
    return [cells[index]["source"] + cells[index + 1]["source"] for index in places]


def added(source, kind="code", after="progress"):
    return {"a.ipynb": saved(insert(solved(), after, cell(source, kind)))}


ELSEWHERE = {
    "markdown at the top": lambda: added(TEXT, "markdown", "title"),
    "one new cell": lambda: added(f"1. {TEXT}\n2. No.\n3. Yes.", "markdown", "question3"),
    "the first answer cell": lambda: {"a.ipynb": saved(in_place())},
    "a comment": lambda: added(f"x = 1  # {TEXT}"),
    "a comment in a function": lambda: {"a.ipynb": saved(solved(q_change=f"# {TEXT}\nreturn 0"))},
    "a print": lambda: added(f"print({TEXT!r})"),
    "a string": lambda: added(f'answer1 = """{TEXT}"""'),
    "typed into a code cell": lambda: added(TEXT),
    "answers.txt": lambda: {"a.ipynb": saved(solved()), "answers.txt": TEXT.encode("utf-16")},
    "a named document": lambda: {"a.ipynb": saved(solved()), f"{TEXT}.docx": b"PK"},
    "a photograph": lambda: {"a.ipynb": saved(solved()), f"{TEXT}.png": PNG},
}


@pytest.mark.parametrize("kind", ELSEWHERE)
def test_text_that_may_answer_a_question_is_shown_at_it(masters, kind):
    shown = at_each_question(masters["frozenlake"], ELSEWHERE[kind]())
    assert [TEXT in text for text in shown] == [True] * 3


@pytest.mark.parametrize(
    ("code", "prose"),
    [
        ("def f():\n    # greedy action\n    # pick a random action with probability epsilon\n    return 'no luck'", []),
        ("plt.title('My own plot')  # plot the results", []),
        ("def f():\n    # Q1: left is safe\n    pass", ["Q1: left is safe"]),
        ("answer2 = 'too early'", ["too early"]),
        ("# going left never slips into\n# the hole", ["going left never slips into", "the hole"]),
    ],
)  # fmt: skip
def test_a_note_on_the_code_is_no_prose(code, prose):
    assert list(prose_in_code(code)) == prose


def test_text_without_spaces_is_prose_too(masters):
    assert (
        "向左走不会掉进洞里"
        in at_each_question(masters["frozenlake"], added("# 向左走不会掉进洞里"))[0]
    )


@pytest.mark.parametrize("export", [saved, *EXPORTS.values()], ids=["notebook", *EXPORTS])
def test_an_answer_keeps_every_line_also_in_a_script(masters, export):
    answers = dict(
        zip(
            QUESTIONS,
            [TEXT, "| a | b | c |\n|---|---|---|\n| 1 | 2 | 3 |", "Two\n\nparts"],
            strict=True,
        )
    )
    notebook = solved()
    assert "|---|---|---|" in by_id(notebook, "trouble")["source"]
    for question, text in answers.items():
        answer_question(notebook, question, text)
    result = result_of(masters["frozenlake"], {"a.py": export(notebook)})
    assert (result.written, result.unplaced) == (answers, [])


@pytest.mark.parametrize("export", [saved, *EXPORTS.values()], ids=["notebook", *EXPORTS])
@pytest.mark.parametrize("make", [blank, solved])
@pytest.mark.parametrize("name", ["frozenlake", "qtable", "extensions"])
def test_who_wrote_no_prose_gets_an_automatic_zero(masters, name, make, export):
    notebook = insert(
        make(name), "imports", cell("!pip install tqdm rich\n# print(x)\nn = len('ab')")
    )
    result = result_of(
        masters[name],
        {"a.py": export(notebook), "policy.png": PNG}
        if name == "frozenlake"
        else {"a.py": export(notebook)},
    )
    assert (result.status, result.written, result.unplaced) == ("graded", {}, [])
