"""Headless browsers. With QCOURSE_PICTURES set to a folder, `picture` saves screenshots there."""

import contextlib
import os
import re
import secrets
import shutil
import socket
import subprocess
import tempfile
import time
import urllib.request
from pathlib import Path

from tests.conftest import BIN

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]

OFFLINE_LAB = [
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--LabApp.extension_manager=readonly",
]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_for_port(port, path="/api"):
    for _ in range(600):
        with contextlib.suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{port}{path}"):
            return
        time.sleep(0.1)
    raise TimeoutError(f"nothing answers on port {port}")


def menu(page, title, item):
    """Chooses an item of JupyterLab's menu."""
    page.locator(".lm-MenuBar-itemLabel", has_text=title).click()
    page.locator(".lm-Menu-itemLabel", has_text=re.compile(f"^{item}$")).click()


def expect(locator):
    from playwright import sync_api

    sync_api.expect.set_options(timeout=20_000)
    return sync_api.expect(locator)


def formgrader(page):
    """Opens Formgrader from JupyterLab's menu, and returns its frame."""
    menu(page, "Nbgrader", "Formgrader")
    frame = page.frame_locator("iframe[src*=formgrader]")
    frame.get_by_role("link", name="Manage Assignments").first.click()
    frame.locator("td.release, td.assign").first.wait_for()
    return frame


def press(frame, row, column, outcome="success"):
    """Presses a button in a Formgrader table, and returns the text of the box that must follow."""
    frame.locator("tr", has_text=row).locator(f"td.{column} a").click()
    (box := frame.locator(f"#{outcome}-modal")).wait_for()
    text = box.inner_text()
    box.get_by_role("button", name="Close").last.click()
    frame.locator(".modal-backdrop").wait_for(state="detached")
    return text


@contextlib.contextmanager
def jupyterlab(folder, settings):
    """The address of a JupyterLab of our own in `folder`, with {} for the rest of the path."""
    port, token = free_port(), secrets.token_hex()
    options = ["--allow-root", "--no-browser", "--ip=127.0.0.1", f"--port={port}", *OFFLINE_LAB]
    places = {f"JUPYTER{name}_DIR": str(settings / name) for name in ("_CONFIG", "_DATA")}
    environment = os.environ | places | {"JUPYTER_TOKEN": token}
    with subprocess.Popen([BIN / "jupyter-lab", *options], cwd=folder, env=environment) as server:
        try:
            wait_for_port(port)
            yield f"http://127.0.0.1:{port}/lab{{}}?token={token}"
        finally:
            server.terminate()


def chromium():
    return _launched("chromium", executable_path=shutil.which("chromium"), args=QUIET)


def firefox():
    """The ordinary build, which Playwright drives through WebDriver BiDi."""
    path = shutil.which("firefox-esr") or shutil.which("firefox")
    return _launched("firefox", channel="moz-firefox", executable_path=path)


@contextlib.contextmanager
def _launched(kind, **options):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as downloads:
        browser = getattr(playwright, kind).launch(downloads_path=downloads, **options)
        browser.downloads = Path(downloads)
        try:
            yield browser
        except Exception:
            for number, context in enumerate(browser.contexts):
                picture(context.pages[-1], f"failure-{number}")
            raise
        browser.close()


def new_page(browser, **options):
    """A page that can reach files and loopback only. `page.alerts` lists the scripts that fired."""
    page = browser.new_context(**{"viewport": {"width": 1200, "height": 850}} | options).new_page()
    page.context.route(
        lambda url: url.startswith("http") and "//127.0.0.1:" not in url,
        lambda route: route.abort(),
    )
    page.set_default_timeout(40_000)
    page.alerts = []
    page.on("dialog", lambda dialog: (page.alerts.append(dialog.message), dialog.accept()))
    # JupyterLab's question about news would cover buttons, at a time of its own choosing.
    page.add_init_script("""addEventListener("DOMContentLoaded", () => document.head.insertAdjacentHTML(
        "beforeend", "<style>.Toastify { display: none }</style>"))""")
    return page


def downloaded(page, action, folder):
    """The file that `action` downloads, moved to `folder` under a number and its own name."""
    browser, number = page.context.browser, len(list(folder.iterdir()))
    if browser.browser_type.name == "chromium":
        with page.expect_download() as download:
            action()
        download.value.save_as(path := folder / f"{number}-{download.value.suggested_filename}")
        return path
    action()  # Playwright misses Firefox's event, so its folder is watched
    for _ in range(200):
        if (
            (files := list(browser.downloads.iterdir()))
            and files[0].suffix != ".part"
            and not files[1:]
            and files[0].stat().st_size
        ):
            return Path(shutil.move(files[0], folder / f"{number}-{files[0].name}"))
        page.wait_for_timeout(100)
    raise TimeoutError("nothing was downloaded")


def picture(page, name, **options):
    if folder := os.environ.get("QCOURSE_PICTURES"):
        page.screenshot(path=Path(folder, f"{name}.png"), **options)
