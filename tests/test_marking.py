"""From the rubric to the pages, and from markers' files to the gradebook and the feedback."""

import base64
import json

import pytest

from qcourse.handmarks.ledger import alias
from tests import marking
from tests.marking import (
    FORMULA,
    ITEMS,
    LUCKY,
    data_of,
    feedback,
    page_path,
    saved_file,
    sketch,
    take,
    version,
    words,
    work,
)
from tests.notebooks import answer_question, by_id, cell, graded_cell, insert, replacing, solved

graded = marking.graded


def subjects(desk):
    """Writes the page, and returns its answers by cell and student, and its items by wording."""
    desk.said, found = desk.run("qcourse", "mark", "qtable"), {}
    students = {alias("qtable", str(number)): number for number in range(11, 18)}
    for part in data_of(desk)["parts"]:
        found |= {item["about"]: item | {"cell": part["cell"]} for item in part["items"]}
        for member in (m for answer in part["answers"] for m in answer["members"]):
            found[part["cell"], students[member["about"]]] = member | {"cell": part["cell"]}
    return found


def ticks(*numbers, extra=None, comment=""):
    return {"ticks": {ITEMS[n - 1]: 2 for n in numbers}, "extra": extra, "comment": comment}


def first_marks(desk):
    return [row["question1"] for row in desk.grades("qtable").values()][:5]


def test_pages_share_out_each_distinct_answer_once_and_name_nobody(graded):
    assert "11 answers, of which 8 differ" in graded.run("qcourse", "mark", "qtable", "--split", 3)
    pages = [[a for p in data_of(graded, n)["parts"] for a in p["answers"]] for n in (1, 2, 3)]
    assert [len(answers) for answers in pages] == [3, 3, 2]
    everything = "".join(page_path(graded, n).read_text("utf-8") for n in (1, 2, 3))
    assert "madeup" not in everything.lower()
    assert "Handed in by [name]" in everything
    assert "Nothing stands under this question" in everything
    graded.run("qcourse", "mark", "qtable")
    assert [path.name for path in page_path(graded).parent.iterdir()] == ["marker-1.html"]

    blank = feedback(graded, "16")
    assert all(blank.find(id=link["href"][1:]) for link in blank.select("a"))
    assert "What to fix Not written yet 0 / 88" in words(blank)
    assert "Not yet at the tier Pass A tier depends on which exercises" in words(blank)


@pytest.mark.slow
def test_a_page_shows_all_that_a_mark_may_depend_on_and_nothing_that_names(desk):
    loop = "```\nfor a in row:\n    n += 1\n{}stop()\n```"
    waits = "import colab_only  # Eli Madeup wrote this\nreturn 0"
    signed = insert(work("YOUR ANSWER HERE", "Misplaced.", table_bytes=waits), "title", cell("I am u123456.", "markdown"))  # fmt: skip
    desk.download({
        "ada.ipynb": work("See my sketch."), "ada.png": sketch(),
        "bo.ipynb": work("See my sketch."), "bo.png": sketch("red"),
        "cy.ipynb": work(loop.format("")), "dee.ipynb": work(loop.format("    ")),
        "u123456.ipynb": signed,
    })  # fmt: skip
    with desk.gradebook() as book:
        book.update_or_create_student("u123456", first_name="Eli", last_name="Madeup")
    desk.run("qcourse", "mark", "qtable")
    first, _, function = (part["answers"] for part in data_of(desk)["parts"])
    assert [len(answer["members"]) for answer in first] == [1] * 5
    assert all(words in "".join(first[-1]["texts"]) for words in ("I am [name].", "Misplaced."))
    assert "# [name] wrote this" in function[0]["texts"][0]


def test_files_come_in_any_order_and_overwrite_nothing_that_their_marker_did_not_see(graded):
    page = subjects(graded)
    old = {n: version(page["question1", n], ticks(1)) for n in (11, 12, 13, 14, 15)}
    new = [
        version(page["question1", n], ticks(1, 3, comment="Why?"), after=old[n]) for n in (11, 12)
    ]
    rival = version(page["question1", 14], ticks(2, 3), "marker-2")
    graded.mark_by_hand("13", "question1", 5, name="qtable")
    files = [saved_file(graded, *versions) for versions in (new[:1], old.values(), [rival])]
    said = take(graded, *files)
    assert "(13), question1: marker-1 gave 2 (ticked 1); Formgrader gave 5, which stays." in said
    assert "marker-2 gave 4 (ticked 2, 3)" in said and "neither was taken" in said
    assert first_marks(graded) == ["4", "2", "5", "", "2"]
    with graded.gradebook() as book:
        assert book.find_comment("question1", "qtable", "qtable", "11").comment == "Why?"
        assert not book.find_grade("question1", "qtable", "qtable", "11").needs_manual_grade
    shown = words(feedback(graded, "11"))
    assert f"✓ +2 {ITEMS[0]} ✓ +2 {ITEMS[2]} Your marker: Why?" in shown
    assert ITEMS[1] not in shown and "no single estimate is biased" not in shown

    graded.mark_by_hand("12", "question1", 1, name="qtable")
    graded.mark_by_hand("14", "question1", 3, name="qtable")
    said = take(graded, files[1], files[2], saved_file(graded, new[1]))
    assert (said.count("Conflict"), first_marks(graded)) == (2, ["4", "1", "5", "3", "2"])
    assert not feedback(graded, "12").select(".ticks")


def test_new_points_reach_every_answer_from_a_page_or_from_the_source(graded):
    page = subjects(graded)
    marks = [version(page["question1", n], ticks(*t)) for n, t in {11: (1, 2), 12: (2,)}.items()]
    take(graded, saved_file(graded, *marks, version(page["question1", 13], ticks(1, extra=-0.5))))
    cheaper = saved_file(graded, version(page[ITEMS[0]], 1, "marker-2"))
    assert "changed 2 marks" in take(graded, cheaper)
    assert first_marks(graded)[:3] == ["3", "2", "0.5"]
    assert "✗ -0.5 an adjustment" in words(feedback(graded, "13"))
    assert "It stays at 1" in take(graded, saved_file(graded, version(page[ITEMS[0]], 3)))

    graded.edit_source(replacing("question1", "2 for the maximum", "2.5 for the maximum"))
    graded.edit_source(replacing("question1", "2 for why (it selects", "2 for the cause (it takes"))
    take(graded, cheaper)
    assert first_marks(graded)[:3] == ["4.5", "2", "2"]
    assert subjects(graded)[ITEMS[0]]["value"] == 2.5
    assert "add up to 6.5, but it is worth 6" in graded.said


def test_a_mark_is_not_taken_for_an_answer_that_changed_be_it_only_its_picture(graded):
    page = subjects(graded)
    early, late = (saved_file(graded, version(page["question1", n], ticks(1))) for n in (12, 11))
    take(graded, early)
    graded.download({"a_11_911_f.ipynb": work(FORMULA, picture=sketch("red")), "b_12_912_f.ipynb": work(f"{LUCKY} No.")})  # fmt: skip
    graded.edit_source(replacing("question1", "2 for the maximum", "1 for the maximum"))
    assert "(11), question1: marker-1 gave 1 (ticked 1), but the answer changed" in take(graded, late, early)  # fmt: skip
    assert first_marks(graded)[:2] == ["", ""]
    doubted = subjects(graded)["question1", 12]
    assert (doubted["value"], doubted["why"]) == (
        None,
        "The answer changed after the hand mark of 1.",
    )
    take(graded, saved_file(graded, version(doubted, doubted["offers"][0]["value"])))
    assert first_marks(graded)[:2] == ["", "1"]


def test_a_function_and_a_question_without_a_rubric_get_a_score(graded):
    def without_rubric(notebook):
        own = by_id(notebook, "question2")
        own["source"] = own["source"].replace("2 for", "some for")

    graded.edit_source(without_rubric)
    page = subjects(graded)
    assert "The rubric of question2 cannot be read" in graded.said
    code = version(page["test_table_bytes", 15], ticks(extra=7, comment="Needs no library."))
    outside = (version(page[f"question{n}", 15], ticks(extra=e)) for n, e in [(1, -1), (2, 99)])
    take(graded, saved_file(graded, code, *outside))
    row = graded.grades("qtable")["15"]
    assert (row["table_bytes"], row["question1"], row["question2"]) == ("7", "0", "6")
    assert "Needs no library." in words(feedback(graded, "15").find(id="table_bytes"))


def test_a_wrong_file_changes_nothing(graded):
    good = saved_file(graded, version(subjects(graded)["question1", 11], ticks(1)))
    text, bad = good.read_text(), good.with_name("bad.json")
    for content, cause in [
        (page_path(graded).read_text("utf-8"), "Save button"),
        (text[:-9], "damaged"),
        ("[]", "not a file of marks"),
        (text.replace('"extra": null', '"extra": NaN'), "damaged"),
        (text.replace('"qtable"', '"frozenlake"'), "marks for frozenlake, not qtable"),
        (text.replace(alias("qtable", "11"), "0"), "another course"),
        (json.dumps(json.loads(text) | {"qcourse_marks": 2}), "newer qcourse"),
    ]:
        bad.write_text(content, "utf-8")
        assert cause in take(graded, good, bad, fails=True)
    bad.write_text(text, "utf-8-sig")
    assert "Took in 1 mark from 1 file." in take(graded, bad)


@pytest.mark.parametrize("name", ["frozenlake", "no-such"])
def test_nothing_to_mark_is_an_error(graded, name):
    said = graded.run("qcourse", "mark", name, fails=True)
    assert ("Nothing is graded yet" if name == "frozenlake" else "no assignment") in said


@pytest.mark.slow
def test_tasks_code_answers_and_functions_that_share_a_cell(desk):
    name, hidden = (
        "frozenlake",
        "### BEGIN SOLUTION\nplot()\n# Rubric: 2 for axes.\n### END SOLUTION",
    )
    code = graded_cell("drawing", hidden)
    code["metadata"]["nbgrader"] |= {"grade": True, "points": 2}
    task = graded_cell("style", "", 3) | {"cell_type": "markdown"}
    task["source"] = "Be tidy.\n\nBEGIN MARK SCHEME\n\nRubric:\n- -1 for a mess\n\nEND MARK SCHEME"
    task["metadata"]["nbgrader"] |= {"grade": False, "task": True}
    del task["outputs"], task["execution_count"]
    desk.edit_source(lambda nb: insert(nb, "question3", cell("Draw it.", "markdown") | {"id": "draw"}, code, task), name)  # fmt: skip
    waiting = dict.fromkeys(["final_success", "episodes_to_reach"], "import colab_only\nreturn 0")
    shown = {
        "output_type": "display_data",
        "data": {"image/png": base64.b64encode(sketch()).decode()},
    }
    drawn = code | {"source": "my_plot(2*a*b)", "outputs": [shown]}
    desk.download({"ada.ipynb": insert(answer_question(solved(**waiting), "question1", LUCKY), "question3", drawn)}, name=name)  # fmt: skip
    desk.run("qcourse", "mark", name)
    parts = {part["title"]: part for part in data_of(desk, name=name)["parts"]}
    for title, prompt, model in ("drawing", "Draw it.", "plot"), ("style", "Be tidy.", ""):
        texts = "".join(parts[title]["answers"][0]["texts"])
        assert "my_plot" in texts and texts.count('src="#attachment:') == 1
        assert prompt in parts[title]["prompt"] and model in parts[title]["model"]

    def mark(title, after=None, **value):
        [member] = parts[title]["answers"][0]["members"]
        return version(member | {"cell": parts[title]["cell"]}, ticks() | value, after=after)

    marks = [mark(function, extra=1, comment=f"On {function}.") for function in waiting]
    marks += [
        mark("drawing", ticks={"axes": 2}),
        mark("style", ticks={"a mess": -1}, comment="Tidy up."),
    ]
    for versions in marks, [mark("final_success", marks[0], extra=2, comment="Better.")]:
        desk.run("qcourse", "report", name, "--marks", saved_file(desk, *versions, name=name))
    row, page = desk.grades()["ada"], desk.feedback("ada")
    assert [row[key] for key in (*waiting, "drawing", "style")] == ["2", "1", "2", "2"]
    comments = "On final_success.", "Better.", "On episodes_to_reach.", "Tidy up."
    assert [page.count(comment) for comment in comments] == [0, 1, 1, 1]
