"""The logic of hand marking that needs no graded course."""

import base64
import copy
import io
import random
from collections import Counter

import nbformat
import pytest
from bs4 import BeautifulSoup
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from qcourse.grading.document import address, figure, read_cell
from qcourse.grading.layout import lay_out
from qcourse.handmarks.alike import in_order
from qcourse.handmarks.answers import without_name
from qcourse.handmarks.pages import lighter, share_out
from qcourse.records.hand_marks import DISAGREE, Basis, History, Rubric, Value, Version, hand_mark
from qcourse.records.rubric import read_rubric
from qcourse.reports.formgrader import typeset_answers
from qcourse.reports.typeset import typeset
from tests.notebooks import PNG, SCRIPT, answer_question, blank, by_id, cell, insert

ENCODED = base64.b64encode(PNG).decode()


@pytest.mark.parametrize(
    "rubric",
    [
        "Rubric: 2 for x (a; b); 1.5 for y, e.g. Q; -1 for z.",
        "**Rubric:** 2 points for x (a; b), 1,5 for y, e.g. Q, and −1 for z",
        "Rubric:\n2 for x (a; b)\n1.5 for y,\ne.g. Q\n-1 for z",
        "### Rubric\n\n- 2 for x (a; b)\n- 1.5 for y,\n  e.g. Q\n\n- -1 for z.",
        "Rubric (3.5 points):\n1. **2 pts:** x (a; b)\n2. (1.5) y, e.g. Q\n3. z (-1 point)",
        "# Rubric:\n# * x (a; b): 2\n# * [1.5] y, e.g. Q\n# * -1 - z",
    ],
)
def test_a_rubric_is_read_as_people_write_it(rubric):
    model, items = read_rubric(f"The answer.\n\n{rubric}\n\nBe kind.")
    assert items == {"x (a; b)": 2, "y, e.g. Q": 1.5, "z": -1}
    assert model == "The answer.\n\nBe kind."


@pytest.mark.parametrize("model", ["No rubric.", "Rubric: be fair.", "Rubric:", "Rubric:\n- 2 for x\n- y", "Rubric: 1 for x; 1 for x"])  # fmt: skip
def test_a_rubric_is_never_half_read(model):
    assert read_rubric(model) == (model, {})


@given(st.lists(st.lists(st.integers(0, 2), min_size=1, max_size=4), min_size=1, max_size=3), st.randoms())  # fmt: skip
def test_each_markers_newest_version_holds_in_any_order(markers, rng):
    now, history, files = Basis("answer", None, 2), History(), []
    for marker, scores in enumerate(markers):
        ids = [f"{marker}.{at}" for at in range(len(scores))]
        files += [(Version(ids[at], "", Value(extra=n), now), ids[:at]) for at, n in enumerate(scores)]  # fmt: skip
    for version, replaces in rng.sample(files * 2, 2 * len(files)):
        history.take(version, replaces)
    found, newest = hand_mark(history, now, Rubric(2, {}, {})), {scores[-1] for scores in markers}
    assert (found.doubt, found.value.extra in newest) == (DISAGREE * (len(newest) > 1), True)


@given(st.dictionaries(st.sampled_from("abcd"), st.integers(-3, 4), min_size=1), st.integers(-5, 5), st.randoms())  # fmt: skip
def test_what_feedback_lists_adds_up_to_the_score(items, extra, rng):
    rubric = Rubric(5, items, {})
    value = Value(dict(rng.sample(sorted(items.items()), rng.randint(1, len(items)))), extra=extra)
    expected = min(max(rubric.start + sum(value.ticks.values()) + extra, 0), 5)
    assert rubric.start + sum(rubric.lines(value).values()) == rubric.score(value) == expected


@given(st.lists(st.booleans(), max_size=40), st.integers(1, 7))
def test_markers_get_equal_stretches(waiting, markers):
    whose = share_out(waiting, markers)
    loads = Counter(marker for marker, waits in zip(whose, waiting, strict=True) if waits)
    loads = [loads[marker] for marker in range(markers)]
    assert whose == sorted(whose) and sum(loads) == sum(waiting) and max(loads) - min(loads) <= 1


def test_similar_answers_stand_together():
    kinds = ["it slips sideways never backwards", "left avoids the hole", "waiting costs little with gamma", "向左走不会掉进洞里"]  # fmt: skip
    rng = random.Random(1)
    made = [rng.randrange(4) for _ in range(80)]
    texts = [f"{rng.choice(['I think', 'Because', ''])} {kinds[k]} {n}" for n, k in enumerate(made)]
    order = [made[at] for at in in_order(texts)]
    assert sum(map(int.__ne__, order, order[1:])) == 3
    assert (in_order([]), sorted(in_order(["", "?"]))) == ([], [0, 1])


@pytest.mark.parametrize("name", ["Max Madeup", "Madeup, Max", "madeupmax"])
def test_a_name_is_hidden_and_a_word_is_not(name):
    text = "By MAX Madeup (max_madeup.txt): take the max, says Madeup, Max"
    assert without_name(text, name) == "By [name] ([name].txt): take the max, says [name]"
    assert without_name("Its reward is 0.", "Reward") == "Its reward is 0."


PIECES = [
    *["$", "$$", "\\(", "\\)", "\\text{", "}", "`", "\n```", "\n", "\n\n", "|", "\n|-|\n", "> ", "*", "<", ">"],
    *["<!--", "-->", "<b ", "</div>", "<style>", "<svg>", '"', "[a](javascript:x)", "\n[b]: ", SCRIPT],
    *["![](http://example.invalid/a.png)", "<span style='color:red' onclick=x>", "\\href{x}{y}", " word "],
]  # fmt: skip


@settings(max_examples=150)
@given(st.lists(st.sampled_from(PIECES), max_size=12))
def test_typeset_text_is_inert_and_whole(pieces):
    page = BeautifulSoup(typeset(text := "".join(pieces)), "html.parser")
    assert not page.select("script, style, svg, a, img, [href], [src], [onclick], [onerror]")
    formulas = "".join(math["alttext"] for math in page.select("math"))
    assert ("word" in text) == ("word" in page.get_text(" ") + formulas)


@pytest.mark.parametrize(
    ("text", "formulas", "shown"),
    [
        ("$a_1*b$ or $c_2*d$", 2, "a1∗b or c2∗d"),
        ("So\n$$\na\n- b\n$$", 1, "a−b"),
        (r"\(x\) \[y\] \begin{align*}z&=1\end{align*} then", 3, "z=1 then"),
        ("$74% x$", 1, "74%x"),
        ("$5 or $10, `$x$`", 0, "$5 or $10, $x$"),
        (r"$\nosuch{x}$ $\phantom{y}$", 0, r"$\nosuch{x}$ $\phantom{y}$"),
        ("a<b and c>d", 0, "a<b and c>d"),
        ("| a |\n|---|\n| 1 | more |", 0, "more"),
        ("$x$ " * 10_000, 0, "$x$ $x$"),
    ],
    ids=range(9),
)
def test_formulas_are_found_as_jupyter_finds_them(text, formulas, shown):
    page = BeautifulSoup(typeset(text), "html.parser")
    assert (len(page.select("math")), shown in page.get_text()) == (formulas, True)


@pytest.mark.parametrize(
    "reference",
    [
        "![a](attachment:my%20sketch%20(1).png)",
        '<img width=9 src="attachment:my sketch (1).png">',
        f"![a](data:image/png;base64,{ENCODED})",
        '![a](./Photo.png "mine")',
    ],
)
def test_a_picture_stands_where_the_answer_has_it(masters, reference):
    notebook = answer_question(blank("qtable"), "question1", f"Before {reference} after")
    by_id(notebook, "question1")["attachments"] = {"my sketch (1).png": {"image/png": ENCODED}}
    cells = [read_cell(one) for one in notebook["cells"]]
    [[answer]] = lay_out(masters["qtable"], cells, {"x/photo.png": figure(PNG)}).answers.values()
    shown = typeset(answer, {address(ENCODED): "#here"})
    assert shown == '<p>Before <img alt="A picture" src="#here"> after</p>'


def test_code_under_a_question_stays_code_and_brings_its_figure(masters):
    drawn = cell("plt.plot(2*a*b)") | {"outputs": [{"data": {"image/png": ENCODED}}]}
    cells = [read_cell(one) for one in insert(blank("qtable"), "question1", drawn)["cells"]]
    [answer] = lay_out(masters["qtable"], cells, {}).answers.values()
    page = BeautifulSoup(typeset("\n\n".join(answer), {address(ENCODED): "#here"}), "html.parser")
    assert (page.pre.text, page.img["src"]) == ("plt.plot(2*a*b)\n", "#here")


def test_a_photograph_is_made_light_and_upright():
    (turned := Image.Exif())[0x0112] = 6
    Image.effect_noise((2800, 200), 60).save(data := io.BytesIO(), "JPEG", exif=turned)
    source = lighter(f"data:image/jpeg;base64,{base64.b64encode(data.getvalue()).decode()}")
    assert Image.open(io.BytesIO(base64.b64decode(source.split(",")[1]))).size == (100, 1400)
    damaged = f"data:image/png;base64,{'A' * 100_000}"
    assert lighter(damaged) == damaged


def test_formgrader_still_shows_an_ordinary_notebook_with_widgets():
    shown = nbformat.v4.new_output("display_data", {"application/json": {"a": 1}})
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell("x", outputs=[shown])])
    assert typeset_answers(copy.deepcopy(notebook), {}) == (notebook, {})
