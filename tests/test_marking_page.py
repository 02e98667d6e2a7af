"""The marking page, in Chromium and in Firefox."""

import shutil

import pytest

from tests import marking
from tests.browser import chromium, downloaded, expect, firefox, new_page, picture
from tests.marking import ITEMS, SHEET, feedback, page_path, take, words, work
from tests.notebooks import replacing

pytestmark = pytest.mark.browser
graded = marking.graded
PHONE, SMALL = {"width": 390, "height": 800}, {"width": 960, "height": 540}


@pytest.fixture(scope="module", params=[chromium, firefox], ids=["Chromium", "Firefox"])
def browser(request):
    with request.param() as browser:
        yield browser


@pytest.fixture(autouse=True)
def no_script_fails(browser):
    yield
    pages = [page for context in browser.contexts for page in context.pages]
    alerts = [alert for page in pages for alert in getattr(page, "alerts", [])]
    for context in browser.contexts:
        context.close()
    assert alerts == []


def opened(browser, path, name="Max", **options):
    page = new_page(browser, **options)
    page.on("pageerror", lambda error: page.alerts.append(str(error)))
    page.goto(path.as_uri())
    if name:
        page.get_by_label("Your name").fill(name)
        press(page, "Enter")
    return page


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


def save(page, folder):
    return downloaded(page, lambda: press(page, "s"), folder)


def go_to(page, text):
    press(page, "[ [ [ ArrowLeft ArrowLeft ArrowLeft ArrowLeft")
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
    for marker, name, count in (1, "Max", 5), (2, "Noor", 4):
        page, has_commented = opened(browser, page_path(graded, marker), name), False
        for step in range(count):
            if step == 2:
                before = page.inner_text("#work") + page.inner_text("#parts")
                page.reload()
                assert page.inner_text("#work") + page.inner_text("#parts") == before
                assert "unsaved" in page.inner_text("#save")
            seen.append(next(text for text in keys if text in page.inner_text("#work")))
            press(page, keys[seen[-1]])
            if keys[seen[-1]].endswith("c"):
                page.keyboard.type("states" if has_commented else comment)
                press(page, "ArrowDown Control+Enter" if has_commented else "Escape Enter")
                has_commented = True
        assert "Every answer is marked. Now save" in page.inner_text("#message")
        files.append(save(page, tmp_path))
        assert (name in files[-1].name, page.inner_text("#unsaved")) == (True, "")
    assert set(seen) == set(keys)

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
    page.get_by_role("button", name="Change the rubric").click()
    for points in "20", "1.5":  # the first is more than the question is worth, and is refused
        page.locator("#prices input").first.click()
        press(page, "Control+a")
        page.keyboard.type(points)
        page.get_by_role("button", name="Change it for everyone").click()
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
    assert "disagree" not in take(graded, save(elsewhere, tmp_path), first)
    marks = [graded.grades("qtable")[student]["question1"] for student in ("12", "13", "15")]
    assert (sorted(marks[:2]), marks[2]) == (["3.5", "5.5"], "")


def test_a_conflict_is_settled_on_the_next_page(graded, browser, tmp_path):
    graded.run("qcourse", "mark", "qtable")
    files = []
    for name, keys in ("Max", "1"), ("Noor", "1 2"):
        go_to(page := opened(browser, page_path(graded), name), "It stays 0")
        press(page, keys)
        files.append(save(page, tmp_path))
    take(graded, files[0])
    assert "They are Max and Noor" in take(graded, files[1])
    graded.run("qcourse", "mark", "qtable")
    page.reload()
    assert page.inner_text("#score") == "– / 6"
    assert "markers disagree" in page.inner_text("#notices")
    picture(page, "marking-conflict")
    page.get_by_role("button", name="Keep 4, from Noor").click()
    press(page, "Enter")
    assert "It stays 0" not in page.inner_text("#work")
    assert "disagree" not in take(graded, *files, save(page, tmp_path))
    assert graded.grades("qtable")["15"]["question1"] == "4"


def test_nothing_changes_by_accident_and_all_can_be_undone(graded, browser, tmp_path):
    graded.run("qcourse", "mark", "qtable")
    go_to(page := opened(browser, page_path(graded), name=""), "picks the lucky")
    press(page, "1 2")
    go_to(page, "It stays 0")
    press(page, "1 2 c")
    page.keyboard.type("Good start.\nNow explain the cause.")
    assert page.input_value("#comment") == "Good start.\nNow explain the cause."

    half = page.get_by_label("This answer's points for this item").first
    for box, typed, score in (half, "1", 3), (half, "20", 3), (page.locator("#extra"), "65", 3):
        box.select_text()
        page.keyboard.type(f"{typed}\n")
        assert page.inner_text("#score") == f"{score} / 6"
        assert ("so the mark was not changed" in page.inner_text("#message")) == (typed != "1")
    press(page, "s")
    assert "Type your name" in page.inner_text("#message")
    page.keyboard.type("Max\n")
    first = save(page, tmp_path)
    take(graded, first)
    assert [graded.grades("qtable")[student]["question1"] for student in ("12", "15")] == ["4", "3"]

    press(page, "0 Enter a z z")
    assert ("It stays 0" in page.inner_text("#work"), page.inner_text("#score")) == (True, "3 / 6")
    assert page.inner_text("#unsaved") == ""
    press(page, "z z")  # the half credit and the comment, which are in a file
    take(graded, save(page, tmp_path), first)
    assert graded.grades("qtable")["15"]["question1"] == "4"
    assert "Good start" not in graded.feedback("15", "qtable")


def test_an_offered_mark_is_gone_on_from(graded, browser, tmp_path):
    graded.run("qcourse", "mark", "qtable")
    page = opened(browser, page_path(graded))
    for text, keys in ("It stays 0", "1 c o k Escape"), ("picks the lucky", "1 2"), ("Noise makes", "a"), ("alert(1)", "0 c n o Escape"):  # fmt: skip
        go_to(page, text)
        press(page, keys)
    take(graded, save(page, tmp_path))
    graded.edit_source(replacing("question1", "2 for the spread", "1 for style; 1 for the spread"))
    graded.download({"d_14_914_f.ipynb": work("Rewritten.")})
    graded.run("qcourse", "mark", "qtable")
    page.reload()
    go_to(page, "It stays 0")
    assert "the rubric changed" in page.inner_text("#notices")
    picture(page, "marking-offer")
    press(page, "3")
    assert (page.inner_text("#score"), page.input_value("#comment")) == ("3 / 6", "ok")
    go_to(page, "Rewritten")
    press(page, "1")
    go_to(page, "Noise makes")
    page.get_by_role("button", name="all 2 unchanged answers").click()
    take(graded, save(page, tmp_path))
    assert [row["question1"] for row in graded.grades("qtable").values()][:5] == ["5", "4", "4", "2", "3"]  # fmt: skip
    assert not feedback(graded, "14").select(".comment")


def test_a_second_copy_of_the_page_loses_nothing(graded, browser, tmp_path):
    """Firefox keeps what a page stores by the file's path, so there the copy starts empty."""
    graded.run("qcourse", "mark", "qtable")
    go_to(page := opened(browser, page_path(graded)), "It stays 0")
    press(page, "1")
    first = save(page, tmp_path)
    assert "every file that you save" in page.inner_text("#message")
    page.goto(shutil.copy(page_path(graded), tmp_path / "marker-1(1).html").as_uri())
    page.get_by_label("Your name").fill("Max")
    press(page, "Enter")
    go_to(page, "Noise makes")
    press(page, "a")
    take(graded, save(page, tmp_path), first)
    assert [graded.grades("qtable")[student]["question1"] for student in ("11", "15")] == ["6", "2"]


def test_every_control_is_in_view_and_works_by_touch_on_a_small_screen(graded, browser, tmp_path):
    graded.run("qcourse", "mark", "qtable")
    has_touch = browser.browser_type.name == "chromium"  # Playwright cannot tap in this Firefox
    page = opened(browser, page_path(graded), viewport=SMALL, has_touch=has_touch)
    go_to(page, "Noise makes")

    def tap(name):
        target = page.get_by_role("button", name=name).first
        target.tap() if has_touch else target.click()

    for control in page.locator(":is(header, main) :is(button, input, textarea):visible").all():
        expect(control).to_be_in_viewport(ratio=0.95)
    for name, score in (ITEMS[0], "2"), ("Full marks", "6"), ("Clear", "–"), ("Undo", "6"):
        tap(name)
        assert page.inner_text("#score") == f"{score} / 6"
    picture(page, f"marking-small-{browser.browser_type.name}")
    assert "4   0.51" in page.inner_text("#results")
    (figure := page.locator("#results img")).click()
    assert page.locator("#large img").bounding_box()["width"] > 2 * figure.bounding_box()["width"]
    picture(page, "marking-enlarged")
    tap("Close")
    tap("Whole notebook")
    expect(page.locator("#notebook")).to_contain_text("def greedy_path")
    picture(page, "marking-notebook")
    tap("Close")
    assert "Took in 1 mark" in take(
        graded, downloaded(page, lambda: tap("Save to a file"), tmp_path)
    )


def test_slips_give_no_mark_and_a_browser_without_storage_says_so(graded, browser):
    graded.run("qcourse", "mark", "qtable")
    page = new_page(browser)
    page.add_init_script("Storage.prototype.setItem = () => { throw Error() }")
    page.goto(page_path(graded).as_uri())
    assert "cannot keep your marks" in page.inner_text("#message")
    press(page, "Enter 7 ] ] 6 5 Enter")
    assert (page.inner_text("#score"), page.inner_text("#unsaved")) == ("– / 8", "")
    assert "needs the library colab_only" in page.inner_text("#notices")
    assert "import colab_only" in page.inner_text("#texts")
    picture(page, "marking-function")


def test_both_pages_show_formulas_and_pictures_on_any_screen(graded, browser, tmp_path):
    scheme = "dark" if browser.browser_type.name == "chromium" else "light"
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
    student = opened(
        browser, graded.root / "feedback/11/qtable/qtable.html", "", color_scheme=scheme
    )
    picture(student, f"feedback-laptop-{scheme}", full_page=True)
    press(page, "ArrowLeft ArrowRight")
    go_to(page, "Noise makes")
    for name, one, answer in ("marking", page, "#texts"), ("feedback", student, "#question1"):
        one.set_viewport_size(PHONE)
        expect(one.locator(f"{answer} img")).to_have_js_property("naturalWidth", 360)
        assert one.locator(f"{answer} math[display]").bounding_box()["height"] > 15
        drawn = [e.get_attribute("notation") for e in one.locator(f"{answer} menclose").all()]
        assert drawn == ["box", "updiagonalstrike"]  # without which Firefox draws long division
        assert one.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
        picture(one, f"{name}-phone-{scheme}", full_page=True)
    for part in "#prompt", "#model", "#texts", "#items", "#next":
        expect(page.locator(part)).to_be_in_viewport()
