"""The marking page, in a real browser."""

import pytest

from tests import marking
from tests.browser import chromium, expect, new_page, picture
from tests.marking import ITEMS, SHEET, feedback, page_path, take, words

pytestmark = pytest.mark.browser
graded = marking.graded
PHONE = {"width": 390, "height": 800}


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


def opened(browser, path, **options):
    page = new_page(browser, **options)
    page.on("pageerror", lambda error: page.alerts.append(str(error)))
    page.goto(path.as_uri())
    return page


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


def save(page, folder):
    with page.expect_download() as download:
        press(page, "s")
    path = folder / f"{len(list(folder.glob('*.json')))}-{download.value.suggested_filename}"
    download.value.save_as(path)
    return path


def go_to(page, text):
    press(page, "ArrowLeft " * 9)
    for _ in range(9):
        if text in page.inner_text("#work"):
            return
        press(page, "ArrowRight")
    raise AssertionError(f"no answer has {text}")


def test_two_markers_mark_a_class_by_keyboard(graded, browser, tmp_path):
    keys = {
        "Noise makes": "1 2 3 Enter",
        "picks the lucky": "1 2 c",
        "alert(1)": "0 Enter",
        "Nothing stands": "0 Enter",
        "It stays 0": "3 3 2 p - 1 c",
        "must shrink": "a Enter",
        "No idea": "1 Enter",
        "colab_only": "6 . 5 Enter",
    }
    graded.run("qcourse", "mark", "qtable", "--split", 2)
    files, seen, comment = [], [], "And the states *before* it? See $\\max_a Q$."
    for marker in 1, 2:
        page, has_commented = opened(browser, page_path(graded, marker)), False
        for step in range(4):
            if step == 2:
                before = page.inner_text("body")
                page.reload()
                assert page.inner_text("body") == before
                assert "not in a file yet" in page.inner_text("#save")
            seen.append(next(text for text in keys if text in page.inner_text("#work")))
            press(page, keys[seen[-1]])
            if keys[seen[-1]].endswith("c"):
                page.keyboard.type("states" if has_commented else comment)
                press(page, "ArrowDown Enter" if has_commented else "Enter")
                has_commented = True
        assert "Every answer is marked. Now save" in page.inner_text("#message")
        files.append(save(page, tmp_path))
        assert ("Nothing unsaved" in page.inner_text("#save"), page.alerts) == (True, [])
    assert sorted(seen) == sorted(keys)

    assert "Took in 11 marks from 2 files" in take(graded, *files)
    rows = graded.filled(SHEET)[1][2:]
    assert [row[2] for row in rows] == ["100", "98", "98", "90", "87.5", "0"]
    for student, first, second in [("11", 6, 6), ("12", 4, 6), ("13", 4, 6), ("14", 0, 2), ("15", 1, 0)]:  # fmt: skip
        page = feedback(graded, student)
        assert words(page.find(id="question1").h3) == f"question1 {first} / 6"
        assert words(page.find(id="question2").h3) == f"question2 {second} / 6"
        commented = page.select("#question1 .comment em, #question1 .comment math")
        assert len(commented) == 2 * (student in ("12", "13", "15"))
    ticks = feedback(graded, "13").select("#question1 .ticks li")
    assert [words(tick) for tick in ticks] == [f"✓ +2 {item}" for item in ITEMS[:2]]
    assert "table_bytes 6.5 / 8 marked by your marker" in words(feedback(graded, "15"))


def test_marks_outlive_tabs_new_pages_and_new_points(graded, browser, tmp_path):
    graded.run("qcourse", "mark", "qtable")
    page = opened(browser, page_path(graded))
    go_to(page, "picks the lucky")
    press(page, "1 2")
    go_to(page, "It stays 0")
    press(page, "r 2")
    page.locator("#items input").first.fill("1.5")
    assert page.inner_text("#score") == "1.5 / 6"
    context = page.context
    page.close()

    graded.run("qcourse", "mark", "qtable", "--split", 2)
    (page := context.new_page()).goto(page_path(graded).as_uri())
    go_to(page, "picks the lucky")
    assert page.inner_text("#score") == "3.5 / 6"
    first = save(page, tmp_path)
    press(page, "u 3")  # one of the two students gets more
    elsewhere = opened(browser, page_path(graded))
    elsewhere.set_input_files("#file", [save(page, tmp_path), first])
    expect(elsewhere.locator("#message")).to_contain_text(f"Opened {first.name}")
    go_to(elsewhere, "It stays 0")
    press(elsewhere, "x")
    take(graded, first)
    assert "Conflict" not in take(graded, save(elsewhere, tmp_path), first)
    marks = [graded.grades("qtable")[student]["question1"] for student in ("12", "13", "15")]
    assert (sorted(marks[:2]), marks[2]) == (["3.5", "5.5"], "")


def test_a_conflict_is_settled_on_the_next_page(graded, browser, tmp_path):
    graded.run("qcourse", "mark", "qtable")
    files = []
    for keys in "1", "1 2":
        go_to(page := opened(browser, page_path(graded)), "It stays 0")
        press(page, keys)
        files.append(save(page, tmp_path))
    take(graded, files[0])
    assert "Conflict" in take(graded, files[1])
    graded.run("qcourse", "mark", "qtable")
    page.reload()
    assert page.inner_text("#score") == "– / 6"
    assert "Markers disagree" in page.inner_text("#notices")
    picture(page, "marking-conflict")
    page.get_by_role("button", name="Keep 4").click()
    press(page, "Enter")
    assert "It stays 0" not in page.inner_text("#work")
    assert "Conflict" not in take(graded, *files, save(page, tmp_path))
    assert graded.grades("qtable")["15"]["question1"] == "4"


def test_slips_give_no_mark_and_a_browser_without_storage_says_so(graded, browser):
    graded.run("qcourse", "mark", "qtable")
    page = new_page(browser)
    page.add_init_script("Storage.prototype.setItem = () => { throw Error() }")
    page.goto(page_path(graded).as_uri())
    assert "cannot keep your marks" in page.inner_text("#message")
    press(page, "Enter 7 ] ] 6 5 Enter")
    assert (page.inner_text("#score"), page.inner_text("#unsaved")) == ("– / 8", "Nothing unsaved")
    assert "needs the library colab_only" in page.inner_text("#notices")
    assert "import colab_only" in page.inner_text("#texts")
    picture(page, "marking-function")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_both_pages_show_formulas_and_pictures_on_any_screen(graded, browser, tmp_path, scheme):
    graded.run("qcourse", "mark", "qtable")
    page = opened(browser, page_path(graded), color_scheme=scheme)
    go_to(page, "picks the lucky")
    press(page, "1 2 c")
    page.keyboard.type(
        "Good. What does that do to the *earlier* states' target $r + \\gamma \\max_a Q$?"
    )
    press(page, "Escape")
    go_to(page, "Noise makes")
    press(page, "1 3 c")
    page.keyboard.type("Say *why* $\\max_a Q$ favours lucky errors.")
    press(page, "Escape")
    picture(page, f"marking-laptop-{scheme}")
    take(graded, save(page, tmp_path))
    student = opened(browser, graded.root / "feedback/11/qtable/qtable.html", color_scheme=scheme)
    picture(student, f"feedback-laptop-{scheme}", full_page=True)
    press(page, "ArrowLeft ArrowRight")
    go_to(page, "Noise makes")
    for name, one, answer in ("marking", page, "#texts"), ("feedback", student, "#question1"):
        one.set_viewport_size(PHONE)
        expect(one.locator(f"{answer} img")).to_have_js_property("naturalWidth", 360)
        assert one.locator(f"{answer} math[display]").bounding_box()["height"] > 15
        assert one.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
        picture(one, f"{name}-phone-{scheme}", full_page=True)
    for part in "#prompt", "#model", "#texts", "#items", "#next":
        expect(page.locator(part)).to_be_in_viewport()
