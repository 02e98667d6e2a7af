"""The pages and the walkthrough, in a real browser."""

import os
import secrets
import subprocess

import pytest

from tests.browser import OFFLINE_LAB, chromium, free_port, menu, new_page, picture, wait_for_port
from tests.conftest import BIN
from tests.notebooks import ROOT, by_id, hostile, saved, solved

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


@pytest.fixture
def jupyterlab(tmp_path):
    """The address of a JupyterLab of our own, with qtable solved up to its walkthrough."""
    notebook, port, token = solved("qtable"), free_port(), secrets.token_hex()
    del notebook["cells"][notebook["cells"].index(by_id(notebook, "walk")) + 1 :]
    (tmp_path / "qtable.ipynb").write_bytes(saved(notebook))
    command = [
        BIN / "jupyter-lab",
        "--allow-root",
        "--no-browser",
        "--ip=127.0.0.1",
        f"--port={port}",
        *OFFLINE_LAB,
    ]
    settings = {f"JUPYTER{name}_DIR": str(tmp_path / name) for name in ("_CONFIG", "_DATA")}
    with subprocess.Popen(
        command, cwd=tmp_path, env=os.environ | settings | {"JUPYTER_TOKEN": token}
    ) as server:
        wait_for_port(port)
        yield f"http://127.0.0.1:{port}/lab/tree/qtable.ipynb?token={token}"
        server.terminate()


def test_the_walkthrough_steps_and_plays_in_jupyterlab(browser, jupyterlab):
    page = new_page(browser)
    page.goto(jupyterlab)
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
