"""The pages and the walkthrough, in a real browser."""

import pytest

from tests import marking
from tests.browser import chromium, expect, formgrader, jupyterlab, menu, new_page, picture, press
from tests.notebooks import ROOT, by_id, hostile, saved, solved

pytestmark = pytest.mark.browser


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


def test_the_report_leads_to_feedback_and_both_fit_a_phone(instructor, browser):
    instructor.configure("c.QCourse.call_seconds = 1")
    instructor.run("qcourse", "grade", "frozenlake", ROOT / "examples/class")
    instructor.mark_by_hand("dee-argmax", "question1", 3, "Right idea. Which hole does it avoid?")
    instructor.run("qcourse", "report", "frozenlake")
    for scheme in "dark", "light":
        page = new_page(browser, color_scheme=scheme)
        page.goto((instructor.root / "reports/frozenlake/report.html").as_uri())
        picture(page, f"report-{scheme}", full_page=True)
        page.get_by_role("link", name="dee-argmax").first.click()
        assert page.get_by_text("which is what np.argmax gives").is_visible()
        assert page.get_by_text("Which hole does it avoid?").is_visible()
        picture(page, f"feedback-{scheme}", full_page=True)
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    page.go_back()
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    page.get_by_role("link", name="ada-allright").first.click()
    page.wait_for_url("**/frozenlake.html")  # and for its pictures
    assert page.evaluate("[...document.images].filter(image => image.naturalWidth).length") > 10


def test_a_students_script_is_shown_and_never_run(instructor, browser):
    instructor.grade({"mal.ipynb": hostile()})
    page = new_page(browser)
    page.goto((instructor.root / "feedback/mal/frozenlake/frozenlake.html").as_uri())
    assert "<script>alert(1)</script>" in page.inner_text("body")
    assert page.alerts == []


@pytest.fixture
def lab(instructor, browser, tmp_path):
    """A function that opens a path in the instructor's JupyterLab."""
    (exchange := tmp_path / "exchange").mkdir()
    instructor.configure(f"c.Exchange.root = {str(exchange)!r}")
    with jupyterlab(instructor.root, tmp_path) as address:

        def visit(path=""):
            page = new_page(browser)
            page.goto(address.format(path and f"/tree/{path}"))
            page.locator("#jupyterlab-splash").wait_for(state="attached")
            page.locator("#jupyterlab-splash").wait_for(state="detached")
            return page

        yield visit


def test_links_work_in_jupyterlabs_viewer(instructor, lab):
    instructor.configure("c.QCourse.call_seconds = 1")
    instructor.run("qcourse", "grade", "frozenlake", ROOT / "examples/class")
    for path, role, name, target in [
        ("reports/frozenlake/report.html", "button", "dee-argmax", "feedback/dee-argmax/frozenlake"),
        ("feedback/dee-argmax/frozenlake/frozenlake.html", "link", "question3", "Which setting would you"),
    ]:  # fmt: skip
        page = lab(path)
        viewer = page.frame_locator(".jp-HTMLViewer:not(.lm-mod-hidden) iframe >> visible=true")
        viewer.get_by_role(role, name=name).first.click()
        # The viewer may ignore a link within the page, but the pane must not go blank.
        expect(viewer.get_by_text(target)).to_be_visible()
        picture(page, f"viewer-{name}")
    instructor.run("qcourse", "report")
    page = lab("reports/course.html")
    viewer = page.frame_locator(".jp-HTMLViewer:not(.lm-mod-hidden) iframe >> visible=true")
    expect(viewer.get_by_text("This viewer cannot follow links")).to_be_visible()
    expect(viewer.get_by_role("link")).to_have_count(0)
    picture(page, "viewer-term")


def test_formgrader_shows_the_true_state_of_each_submission(instructor, lab):
    instructor.run(
        "nbgrader", "db", "assignment", "add", "qtable", "--duedate=2024-09-24 21:00:00 UTC"
    )
    weaker = solved("qtable", grid_reward="return 0")
    names = [
        "late_LATE_11_901_f.ipynb",
        "ada_12_902_f.ipynb",
        "bo_13_903_f.ipynb",
        "cy_14_904_f.ipynb",
    ]
    instructor.grade(dict.fromkeys(names, weaker), "qtable")
    instructor.mark_by_hand("14", "question1", 3, name="qtable")
    again = {"12": solved("qtable"), "13": solved("qtable"), "14": saved(weaker)[:900]}
    instructor.receive(
        {f"{s}/qtable/f.ipynb": w for s, w in again.items()}, instructor.root / "submitted"
    )

    desk = formgrader(page := lab())
    desk.locator("tr", has_text="qtable").locator("td.num-submissions a").click()
    press(desk, "ada", "autograde")
    assert "cut short" in press(desk, "cy", "autograde", "error")
    for name, status in {"late": "graded", "ada": "graded", "bo": "needs autograding"}.items():
        expect(desk.locator("tbody tr", has_text=name).locator("td.status")).to_have_text(status)
    picture(page, "submissions")
    assert "out of date" in press(desk, "bo", "release-feedback", "error")

    desk.get_by_role("link", name="Manual Grading").click()
    desk.get_by_role("link", name="qtable").click()
    desk.locator("tbody").get_by_role("link", name="qtable").click()
    banners = 0
    for number in range(1, 5):
        desk.get_by_role("link", name=f"Submission #{number}").click()
        desk.locator("#question1").wait_for()
        banners += desk.get_by_text("This work could not be graded").count()
        desk.locator(".breadcrumb a", has_text="qtable").last.click()
    assert banners == 1


def test_formgrader_typesets_answers_and_generate_is_brief(instructor, lab):
    instructor.grade({"ada.ipynb": marking.download()["madeupada_11_901_f.ipynb"]}, "qtable")
    instructor.grade({"mal.ipynb": hostile()})
    desk = formgrader(page := lab())
    for name in "frozenlake", "qtable":
        desk.get_by_role("link", name="Manual Grading").click()
        desk.get_by_role("link", name=name).click()
        desk.locator("tbody").get_by_role("link", name=name).click()
        desk.get_by_role("link", name="Submission #1").click()
        (answer := desk.locator(".nbgrader_cell", has=desk.locator("#question1"))).wait_for()
        if name == "frozenlake":
            assert "<script>alert(1)</script>" in answer.inner_text()
            desk.locator(".breadcrumb a").first.click()
    expect(answer.locator("img")).to_have_js_property("naturalWidth", 360)
    expect(answer.locator("strong")).to_have_text("maximum is too high")
    expect(answer.locator("math[display]")).to_be_visible()
    expect(desk.get_by_text("4   0.51")).to_be_visible()
    answer.scroll_into_view_if_needed()
    picture(page, "formgrader-answer")
    assert page.alerts == []
    assert press(formgrader(lab()), "qtable", "assign").count("\n") < 30


def test_generate_refuses_a_leak_and_keeps_the_release(instructor, lab):
    before = (release := instructor.root / "release/qtable/qtable.ipynb").read_bytes()
    source = instructor.root / "source/qtable/qtable.ipynb"
    source.write_text(source.read_text().replace("HIDDEN TESTS", "HIDDEN TEST"))
    assert "would leak" in press(formgrader(lab()), "qtable", "assign", "error")
    assert release.read_bytes() == before


def test_the_walkthrough_steps_and_plays_in_jupyterlab(instructor, lab):
    notebook = solved("qtable")
    del notebook["cells"][notebook["cells"].index(by_id(notebook, "walk")) + 1 :]
    instructor.receive({"qtable.ipynb": notebook}, instructor.root)
    page = lab("qtable.ipynb")
    page.get_by_text("Python 3 (ipykernel) | Idle").wait_for()
    menu(page, "Run", "Run All Cells")
    page.get_by_text("Every value starts at 0.").first.wait_for()
    page.get_by_role("button", name="Step", exact=True).click()
    assert "update 1 of" in page.inner_text("body")
    assert "TD error = -1\nnew value = old value + 0.5 × TD error ≈ -0.5" in page.inner_text("body")
    page.get_by_role("button", name="Next episode").click()
    assert "target = 10 (the episode is over)" in page.inner_text("body")
    page.get_by_role("button", name="Play", exact=True).click()
    page.get_by_text("Episode 2,").wait_for()
    page.get_by_role("button", name="Pause", exact=True).click()
    for _ in range(6):
        page.get_by_role("button", name="Next episode").click()
    page.get_by_role("button", name="Back", exact=True).click()
    picture(page, "walkthrough")
