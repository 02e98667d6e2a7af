"""Headless Chromium. With QCOURSE_PICTURES set to a folder, `picture` saves screenshots there."""

import contextlib
import os
import re
import shutil
import socket
import time
import urllib.request
from pathlib import Path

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


@contextlib.contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        try:
            yield browser
        except Exception:
            for number, context in enumerate(browser.contexts):
                picture(context.pages[-1], f"failure-{number}")
            raise
        browser.close()


def new_page(browser, **options):
    """A page that can reach files and loopback only. `page.alerts` lists the scripts that fired."""
    page = browser.new_context(viewport={"width": 1200, "height": 850}, **options).new_page()
    page.context.route(
        lambda url: url.startswith("http") and "//127.0.0.1:" not in url,
        lambda route: route.abort(),
    )
    page.set_default_timeout(40_000)
    page.alerts = []
    page.on("dialog", lambda dialog: (page.alerts.append(dialog.message), dialog.accept()))
    return page


def picture(page, name, **options):
    if folder := os.environ.get("QCOURSE_PICTURES"):
        page.screenshot(
            path=Path(folder, f"{name}.png"), style=".Toastify {display: none}", **options
        )
