"""The pages and the walkthrough, in a real browser."""

import pytest

from tests.browser import chromium, new_page, picture
from tests.kernels import run_all
from tests.notebooks import ROOT, by_id, solved
from tests.test_commands import hostile

pytestmark = pytest.mark.browser


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


def test_the_report_leads_to_feedback_and_both_fit_a_phone(instructor, browser):
    instructor.run("qcourse", "grade", "frozenlake", ROOT / "examples/class")
    instructor.mark_by_hand("dee-argmax", "question1", 3, "Right idea. Which hole does it avoid?")
    instructor.run("qcourse", "report", "frozenlake")
    for scheme in "dark", "light":
        page = new_page(browser, color_scheme=scheme)
        page.goto((instructor.root / "reports/frozenlake/report.html").as_uri())
        picture(page, f"report-{scheme}", full_page=True)
        page.get_by_role("link", name="dee-argmax").first.click()
        assert page.get_by_text("That is what np.argmax gives").is_visible()
        assert page.get_by_text("Which hole does it avoid?").is_visible()
        picture(page, f"feedback-{scheme}", full_page=True)
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    page.go_back()
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    page.get_by_role("link", name="ada-allright").first.click()
    assert page.evaluate("[...document.images].filter(image => image.naturalWidth).length") > 10


def test_a_students_script_is_shown_and_never_run(instructor, browser):
    instructor.grade({"mal.ipynb": hostile()})
    page = new_page(browser)
    page.goto((instructor.root / "feedback/mal/frozenlake/frozenlake.html").as_uri())
    assert "<script>alert(1)</script>" in page.inner_text("body")
    assert page.alerts == []


def test_the_walkthrough_steps_and_plays_without_a_network(browser, tmp_path):
    (output,) = by_id(run_all(solved("qtable"), tmp_path), "walk")["outputs"]
    page = new_page(browser, offline=True)
    page.set_content(output["data"]["text/html"])
    page.get_by_role("button", name="Step").click()
    assert "update 1 of" in page.inner_text("body")
    assert "TD error = -1\nnew value = old value + 0.5 × TD error ≈ -0.5" in page.inner_text("body")
    page.get_by_role("button", name="Next episode").click()
    assert "target = 10 (the episode is over)" in page.inner_text("body")
    page.get_by_role("button", name="Play").click()
    page.get_by_text("Episode 2,").wait_for()
    page.get_by_role("button", name="Pause").click()
    for _ in range(6):
        page.get_by_role("button", name="Next episode").click()
    page.get_by_role("button", name="Back").click()
    picture(page, "walkthrough", clip={"x": 0, "y": 0, "width": 760, "height": 400})
