"""One round on a real JupyterHub, set up by examples/hub, with two Unix users of its own."""

import contextlib
import os
import pwd
import secrets
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.browser import (
    OFFLINE_LAB,
    chromium,
    expect,
    formgrader,
    free_port,
    menu,
    new_page,
    picture,
    press,
    wait_for_port,
)
from tests.notebooks import ROOT, SCRIPT, by_id, solved

pytestmark = pytest.mark.hub
PASSWORD = secrets.token_hex()


@pytest.fixture
def hub():
    """Its folder and address, and the names of the instructor and the student."""
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        folder.chmod(0o755)
        users = [f"{role}{secrets.token_hex(2)}" for role in ("teacher", "student")]
        for user in users:
            subprocess.run(
                ["useradd", "--create-home", "--home-dir", folder / user, user], check=True
            )
            stack.callback(subprocess.run, ["userdel", "--force", user], check=True)
            subprocess.run(["chpasswd"], input=f"{user}:{PASSWORD}", text=True, check=True)
            (folder / user).chmod(0o755)  # as on many systems: the course must protect itself
        environment = os.environ | {"PYTHON": os.environ["QCOURSE_HUB_PYTHON"]}
        subprocess.run(
            [ROOT / "examples/hub/install.sh", folder, users[0]], env=environment, check=True
        )

        port = free_port()
        command = [
            folder / "students/bin/jupyterhub",
            f"--JupyterHub.bind_url=http://127.0.0.1:{port}",
            f"--JupyterHub.hub_port={free_port()}",
            f"--ConfigurableHTTPProxy.api_url=http://127.0.0.1:{free_port()}",
            *(f"--Spawner.args={option}" for option in OFFLINE_LAB),
        ]
        process = stack.enter_context(subprocess.Popen(command, cwd=folder))
        stack.callback(process.terminate)
        wait_for_port(port, "/hub/login")
        yield folder, f"http://127.0.0.1:{port}", *users


def log_in(browser, address, user):
    page = new_page(browser)
    page.goto(f"{address}/hub/login")
    page.fill("#username_input", user)
    page.fill("#password_input", PASSWORD)
    page.click("#login_submit")
    page.locator(".jp-Launcher").wait_for()
    return page


def as_user(user, *command):
    return subprocess.run(
        command,
        user=user,
        group=pwd.getpwnam(user).pw_gid,
        extra_groups=[],
        cwd="/",
        text=True,
        capture_output=True,
    )


def test_a_whole_round(hub):
    folder, address, teacher, student = hub
    with chromium() as browser:
        office = log_in(browser, address, teacher)
        desk = formgrader(office)
        press(desk, "frozenlake", "release")

        lab = log_in(browser, address, student)
        menu(lab, "Nbgrader", "Assignment List")
        lab.get_by_role("button", name="Fetch", exact=True).click()
        lab.locator("#fetched_assignments_list").get_by_text("frozenlake").first.click()
        lab.locator("#fetched_assignments_list .panel-collapse a").click()
        lab.get_by_text("An agent stands at the edge").last.wait_for()
        picture(lab, "notebook")

        # The student types TODO 1 with a classic mistake, and answers a question.
        def type_in(marker, text):
            target = lab.locator(".jp-Cell", has_text=marker).first
            for _ in range(200):
                if target.count() and target.is_visible():
                    break
                lab.mouse.move(700, 500)
                lab.mouse.wheel(0, 500)
                lab.wait_for_timeout(50)
            target.dblclick()
            target.locator(".cm-content").click()
            lab.keyboard.press("Control+a")
            lab.keyboard.insert_text(text)

        type_in(
            "def update_q_value", by_id(solved(), "todo1")["source"].replace("np.max", "np.argmax")
        )
        menu(lab, "Run", "Run All Above Selected Cell")
        lab.keyboard.press("Shift+Enter")
        lab.keyboard.press("Shift+Enter")
        lab.get_by_text("which is what np.argmax gives").last.wait_for()
        picture(lab, "self-check")
        type_in("def update_q_value", by_id(solved(), "todo1")["source"])
        type_in("Answer 1", f"Left cannot slip into the hole. {SCRIPT}")
        menu(lab, "File", "Save Notebook")
        lab.get_by_role("button", name="Validate").last.click()
        auto = lab.locator(".jp-Dialog").inner_text()
        assert "select_action: it is not written yet" in auto
        assert "update_q_value" not in auto
        lab.locator(".jp-Dialog").get_by_role("button", name="OK").click()
        menu(lab, "Nbgrader", "Assignment List")
        lab.get_by_role("button", name="Submit").click()
        lab.get_by_role("button", name="Fetch Feedback").wait_for()

        press(desk, "frozenlake", "collect")
        desk.locator("tr", has_text="frozenlake").locator("td.num-submissions a").click()
        press(desk, student, "autograde")
        desk.get_by_role("link", name="Manual Grading").click()
        desk.get_by_role("link", name="frozenlake").click()
        desk.locator("tbody").get_by_role("link", name="frozenlake").click()
        desk.get_by_role("link", name="Submission #1").click()
        desk.get_by_text(
            f"Left cannot slip into the hole. {SCRIPT}"
        ).first.scroll_into_view_if_needed()
        expect(desk.locator("#test_update_q_value")).to_have_attribute("placeholder", "20")
        for field, text in ("#question1", "4"), ("#question1-comment", "Say how it moves on."):
            with office.expect_response(lambda response: response.request.method == "PUT"):
                desk.locator(field).fill(text)
                office.keyboard.press("Tab")
        picture(office, "formgrader")
        assert office.alerts == []
        desk.locator(".breadcrumb a").first.click()
        desk.get_by_role("link", name="Manage Assignments").click()
        press(desk, "frozenlake", "generate-feedback")
        press(desk, "frozenlake", "release-feedback")

        lab.get_by_role("button", name="Fetch Feedback").click()
        lab.get_by_text("view feedback").wait_for()

    (feedback,) = (folder / student).glob("frozenlake/feedback/*/frozenlake.html")
    assert all(text in feedback.read_text() for text in ("24 / 100", "Say how it moves on."))
    grades = (folder / teacher / "course/reports/frozenlake/grades.csv").read_text()
    assert f"{student},graded,24,100,20,0" in grades

    assert "Permission denied" in as_user(teacher, "cat", feedback).stderr  # nor can a classmate

    # The student wrote neither of these: a hidden test's call, and a solution's line.
    search = (
        "grep",
        "-rlF",
        "-e",
        "marks.agrees(",
        "-e",
        "def q_learning(t",
        "-e",
        "leader = setting",
        folder,
    )
    secret = as_user(teacher, *search).stdout
    assert all(place in secret for place in ("course/source", "gradebook.db", "template/source"))
    assert as_user(student, *search).stdout == ""
    assert (
        "No module named 'qcourse'"
        in as_user(student, folder / "students/bin/python", "-c", "import qcourse").stderr
    )
