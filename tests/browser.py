"""Headless Chromium. With QCOURSE_PICTURES set to a folder, `picture` saves screenshots there."""

import contextlib
import os
import shutil
from pathlib import Path

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@contextlib.contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        yield browser
        browser.close()


def new_page(browser, **options):
    """A page that can reach files and loopback only. `page.alerts` lists the scripts that fired."""
    page = browser.new_context(viewport={"width": 1200, "height": 850}, **options).new_page()
    page.context.route(lambda url: url.startswith("http") and "//127.0.0.1:" not in url, lambda route: route.abort())
    page.set_default_timeout(60_000)
    page.alerts = []
    page.on("dialog", lambda dialog: (page.alerts.append(dialog.message), dialog.accept()))
    return page


def picture(page, name, **options):
    if folder := os.environ.get("QCOURSE_PICTURES"):
        page.screenshot(path=Path(folder, f"{name}.png"), **options)
