"""From the rubric to the pages, and from markers' files to the gradebook and the feedback."""

import base64
import json
import shutil

import pytest

from qcourse.handmarks.take_in import alias
from tests import marking
from tests.marking import (
    ITEMS,
    LUCKY,
    SHEET,
    data_of,
    feedback,
    page_path,
    saved_file,
    sketch,
    take,
    texts_of,
    version,
    with_results,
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
    assert "11 answers, of which 9 differ" in graded.run("qcourse", "mark", "qtable", "--split", 3)
    pages = [[a for p in data_of(graded, n)["parts"] for a in p["answers"]] for n in (1, 2, 3)]
    assert [len(answers) for answers in pages] == [3, 3, 3]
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
    page = data_of(desk)
    first, _, function = (part["answers"] for part in page["parts"])
    assert [len(answer["members"]) for answer in first] == [1] * 5
    assert all(words in texts_of(page, first[-1]) for words in ("I am [name].", "Misplaced."))
    assert "# [name] wrote this" in texts_of(page, function[0])


def test_answers_are_identical_only_with_the_same_results_and_notes(graded):
    def top_row(table, colour="red"):
        return with_results(work("The top row of my table."), table, colour)

    def notes(text):
        return insert(work("See my notes."), "progress", cell(text, "markdown"))

    again = [top_row("0.74"), top_row("0.74"), top_row("0.51"), top_row("0.74", "blue"), notes("Noise."), notes("Luck.")]  # fmt: skip
    graded.download({f"a_{n}_9{n}1_f.ipynb": one for n, one in enumerate(again, 11)})
    found = subjects(graded)
    marks = [version(found["question1", n], ticks(1)) for n in (13, 14, 15)]
    page = data_of(graded)
    answers = page["parts"][0]["answers"]
    assert sorted(len(answer["members"]) for answer in answers) == [1, 1, 1, 1, 2]
    [pair] = [answer for answer in answers if answer["members"][1:]]
    shown = texts_of(page, pair, "results")
    assert "<pre>0.74\n</pre>" in shown and "#attachment:" in shown and "warning" not in shown
    notebook = texts_of(page, page["notebooks"], pair["members"][0]["about"])
    assert all(text in notebook for text in ("def table_bytes", "0.74", "my table", "Questions"))

    take(graded, saved_file(graded, *marks))
    said = graded.download({"a_15_9152_f.ipynb": notes("Other."), "a_13_9132_f.ipynb": top_row("0.6")})  # fmt: skip
    assert said.count("its figures or other text changed after the hand mark of 2") == 2
    assert first_marks(graded)[2:] == ["", "2", ""]


def test_an_author_chooses_the_cells_that_a_question_rests_on(graded):
    def choose(**cells):
        graded.edit_source(lambda notebook: notebook["metadata"]["qcourse"].update(rests_on=cells))

    choose(question1=["sizes"])
    graded.run("qcourse", "mark", "qtable")
    parts = data_of(graded)["parts"][:2]
    assert [sum(len(answer["results"]) for answer in p["answers"]) for p in parts] == [0, 1]
    choose(question1=["nowhere"])
    assert "`rests_on` must be like" in graded.run("qcourse", "mark", "qtable", fails=True)


def test_files_come_in_any_order_and_a_conflict_waits_until_it_is_settled(graded):
    page = subjects(graded)
    old = {n: version(page["question1", n], ticks(1)) for n in (11, 12, 13, 14, 15)}
    new = [version(page["question1", n], ticks(1, 3, comment="Why?"), after=old[n]) for n in (11, 12)]  # fmt: skip
    seconds = [version(page["question2", n], ticks(extra=1)) for n in (11, 12, 13, 14)]
    graded.mark_by_hand("13", "question1", 5, name="qtable")
    files = [saved_file(graded, *versions) for versions in (new[:1], [*old.values(), *seconds])]
    assert "(13): question1: its markers disagree. They are Formgrader and Max." in take(graded, *files)  # fmt: skip
    assert first_marks(graded) == ["4", "2", "", "2", "2"]
    with graded.gradebook() as book:
        assert book.find_comment("question1", "qtable", "qtable", "11").comment == "Why?"
        assert not book.find_grade("question1", "qtable", "qtable", "11").needs_manual_grade
    shown = words(feedback(graded, "11"))
    assert f"✓ +2 {ITEMS[0]} ✓ +2 {ITEMS[2]} Your marker: Why?" in shown
    assert ITEMS[1] not in shown and "no single estimate is biased" not in shown

    assert graded.filled(SHEET)[1][5][2] == "91"
    take(graded, saved_file(graded, version(page["question1", 14], ticks(2, 3), "Noor")))
    said, rows = graded.filled(SHEET)
    assert ("They are Max and Noor" in said, rows[5][2]) == (True, "")
    assert "Noor" not in graded.feedback("14", "qtable")

    graded.mark_by_hand("12", "question1", 1, name="qtable")
    graded.mark_by_hand("14", "question1", 3, name="qtable")
    said = take(graded, files[1], saved_file(graded, new[1]))
    assert (said.count("markers disagree"), first_marks(graded)) == (2, ["4", "", "", "3", "2"])
    assert not feedback(graded, "14").select(".ticks")


def test_new_points_reach_every_answer_from_a_page_or_from_the_source(graded):
    page = subjects(graded)
    values = {11: ticks(1, 2), 12: ticks(2), 13: ticks(1, extra=-0.5), 14: ticks(1) | {"partial": {ITEMS[0]: 0.5}}}  # fmt: skip
    take(graded, saved_file(graded, *(version(page["question1", n], v) for n, v in values.items())))
    cheaper = saved_file(graded, version(page[ITEMS[0]], 1, "Noor"))
    assert "worth 1, for the whole class" in take(graded, cheaper)
    assert first_marks(graded)[:4] == ["3", "2", "0.5", "0.5"]
    assert "✗ -0.5 an adjustment" in words(feedback(graded, "13"))
    assert "too much" in take(graded, saved_file(graded, version(page[ITEMS[0]], 20)))
    said = take(graded, saved_file(graded, version(page[ITEMS[0]], 3)))
    assert "disagree on the points of an item (3)" in said and "Noor says 1 and Max says 3" in said

    graded.edit_source(replacing("question1", "2 for the maximum", "5 for the maximum"))
    assert "disagree" not in take(graded, cheaper)
    assert first_marks(graded)[:3] == ["6", "2", "4.5"]
    assert "✗ -1 to stay within the question's points" in words(feedback(graded, "11"))
    assert subjects(graded)[ITEMS[0]]["value"] == 5
    assert "add up to 9, but it is worth 6" in graded.said


@pytest.mark.parametrize(
    ("old", "new"),
    [("2 for the spread", "1 for style; 1 for the spread"), ("why (it selects", "the cause (it selects")],
)  # fmt: skip
def test_a_mark_is_offered_again_when_an_item_is_added_or_reworded(graded, old, new):
    take(graded, saved_file(graded, version(subjects(graded)["question1", 11], ticks(1, 2, 3))))
    graded.edit_source(replacing("question1", old, new))
    assert "the rubric changed after the hand mark" in graded.run("qcourse", "grade", "qtable")
    assert first_marks(graded)[0] == ""
    page = subjects(graded)
    [offer] = page["question1", 11]["offers"]
    assert [item in page for item in offer["value"]["ticks"]] == [True] * 3


def test_a_mark_for_what_has_changed_meanwhile_is_kept_and_offered_until_it_is_settled(graded):
    page = subjects(graded)
    marks = [version(page["question1", 12], ticks(1, comment="Too short."))]
    marks.append(version(page["question2", 14], ticks(extra=3, comment="Try.")))
    late = saved_file(graded, *marks)
    graded.edit_source(lambda nb: by_id(nb, "question2")["metadata"]["nbgrader"].update(points=8))
    graded.download({"b_12_912_f.ipynb": work(f"{LUCKY} No.")})
    said = take(graded, late)
    assert "answer changed after the hand mark of 2" in said and "from 6 to 8" in said
    assert first_marks(graded)[1] == "" and "Too short" not in graded.feedback("12", "qtable")

    page = subjects(graded)
    doubted = page["question1", 12], page["question2", 14]
    assert [one["offers"][0]["value"]["comment"] for one in doubted] == ["Too short.", "Try."]
    take(graded, saved_file(graded, *(version(one, one["offers"][0]["value"]) for one in doubted)))
    assert "to confirm" not in take(graded, late)
    assert (first_marks(graded)[1], graded.grades("qtable")["14"]["question2"]) == ("2", "3")
    assert not subjects(graded)["question1", 12]["offers"]


def test_a_comment_belongs_to_the_answer_that_it_was_written_about(graded):
    comments = {"todo2": "Your loop never ends.", "question2": "You left this blank.", "question1": "See [the book](https://example.invalid/a_b) or https://example.invalid/c."}  # fmt: skip
    with graded.gradebook() as book:
        for name, text in comments.items():
            book.find_comment(name, "qtable", "qtable", "15").manual_comment = text
        book.find_grade("test_grid_reward", "qtable", "qtable", "15").extra_credit = 2
        book.db.commit()
    graded.download({"e_15_915_f.ipynb": work("It stays 0.", "Now it is here.")})
    graded.mark_by_hand("15", "question2", 4, name="qtable")
    graded.run("qcourse", "report", "qtable")
    page = feedback(graded, "15")
    assert "Your loop" not in page.text and "You left" not in page.text
    assert [link["href"][23:] for link in page.select(".comment a")] == ["/a_b", "/c"]
    assert "right, with 2 extra" in words(page) and "What to fix" not in page.text
    with graded.gradebook() as book:
        shown = book.find_comment("todo2", "qtable", "qtable", "15").comment
    assert shown == "About an earlier answer, and not sent: Your loop never ends."
    graded.run("qcourse", "attempts", "qtable", "15", "--use", 1)
    assert "Your loop never ends." in feedback(graded, "15").find(id="table_bytes").text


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
    assert (row["table_bytes"], row["question1"], row["question2"]) == ("7", "", "")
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
        (json.dumps(json.loads(text) | {"course": "last year's"}), "another course"),
        (json.dumps(json.loads(text) | {"qcourse_marks": 3}), "newer qcourse"),
    ]:
        bad.write_text(content, "utf-8")
        assert cause in take(graded, good, bad, fails=True)
    bad.write_text(text, "utf-8-sig")
    assert "Took in 1 mark from 1 file." in take(graded, bad)
    (graded.root / "gradebook.db").unlink()
    assert "Took in 1 mark from 1 file." in take(graded, good)
    assert first_marks(graded)[0] == "2"


def test_a_file_of_0_2_0_from_another_course_changes_nothing(graded):
    page = subjects(graded)
    marks = [version(page["question1", 11], ticks(1)) for _ in "ab"]
    marks[1]["about"] = alias("qtable", "a stranger")
    path = saved_file(graded, *marks, version(page[ITEMS[0]], 1))
    path.write_text(json.dumps(json.loads(path.read_text()) | {"course": "", "qcourse_marks": 1}))
    assert "another course" in take(graded, path, fails=True)
    assert subjects(graded)[ITEMS[0]]["value"] == 2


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
    page = data_of(desk, name=name)
    parts = {part["title"]: part for part in page["parts"]}
    for title, prompt, model in ("drawing", "Draw it.", "plot"), ("style", "Be tidy.", ""):
        texts = "".join(texts_of(page, parts[title]["answers"][0], k) for k in ("texts", "results"))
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


@pytest.mark.slow
def test_an_adopted_assignment_of_two_notebooks_is_marked_by_hand(desk):
    def notebook(is_source, colour="red", essay="Mine.", own_cell="x = 1"):
        def hidden(model, own):
            return f"### BEGIN SOLUTION\n{model}\n### END SOLUTION" if is_source else own

        def by_hand(name, source, kind, **role):
            one = cell(source, kind) | {"id": name}
            one["metadata"] = graded_cell(name, "")["metadata"]
            one["metadata"]["nbgrader"] |= {"grade": True, "points": 2} | role
            return one

        cells = [
            graded_cell("double", hidden("def double(x): return 2 * x", "def double(x): return x + x")),
            graded_cell("check", "assert double(2) == 4", 1),
            by_hand("plot", hidden("print(double(1))", "print(2)"), "code"),
            cell("Explain it.", "markdown") | {"id": "ask"},
            by_hand("essay", hidden("So.\n\nRubric: 2 for sense.", essay), "markdown"),
            by_hand("tidy", "Be tidy.", "markdown", grade=False, solution=False, task=True, locked=True),
        ]  # fmt: skip
        made = {"cells": cells, "metadata": {"kernelspec": solved()["metadata"]["kernelspec"]}}
        if not is_source:
            with_results(made, "2", colour, at="plot")["cells"].append(cell(own_cell))
        return made | {"nbformat": 4, "nbformat_minor": 5}

    shutil.rmtree(desk.root / "source")
    desk.receive(
        {f"source/ps/{title}.ipynb": notebook(True) for title in ("one", "two")}, desk.root
    )
    desk.run("qcourse", "adopt", "ps")
    handed_in = {"ada/one": notebook(False), "ada/two": notebook(False, "blue"), "bo/one": notebook(False), "bo/two": notebook(False, "green")}  # fmt: skip
    desk.download({f"{name}.ipynb": one for name, one in handed_in.items()}, name="ps")
    desk.run("qcourse", "mark", "ps")
    parts = (page := data_of(desk, name="ps"))["parts"]
    counts = {part["cell"]: len(part["answers"]) for part in parts}
    assert counts == {"one/plot": 1, "one/essay": 1, "one/tidy": 2, "two/plot": 2, "two/essay": 2, "two/tidy": 2}  # fmt: skip
    assert "x = 1" in texts_of(page, parts[2]["answers"][0])
    marks = [
        version(member | {"cell": part["cell"]}, ticks(extra=1.5, comment=f"On {part['cell']}."))
        for part in parts
        for answer in part["answers"]
        for member in answer["members"]
    ]
    desk.run("qcourse", "report", "ps", "--marks", saved_file(desk, *marks, name="ps"))
    assert desk.scores("ps") == {"ada": "11", "bo": "11"}
    assert "On two/tidy." in desk.feedback("bo", "ps")
    with desk.gradebook() as book:
        assert book.find_submission("ps", "bo").score == 11
        assert book.find_comment("essay", "two", "ps", "bo").comment == "On two/essay."
