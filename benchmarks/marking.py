"""Marking by hand: 100 answers here and in Formgrader, and a class of 2,000.

python -m benchmarks.marking [keys] [scale] [figures]    # needs Playwright and Chromium
"""

import base64
import csv
import json
import os
import random
import resource
import statistics
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from benchmarks.common import run, show, write_class
from qcourse.grading.document import address
from tests.browser import chromium, jupyterlab, new_page

QUESTIONS = ["question1", "question2", "question3"]
POINTS = {"A move may slip sideways.": 2, "Only left avoids the hole.": 2, "Waiting is cheap.": 1}
OWN_FIGURES = "converge", "sweep-run"  # the cells that call the student's plotting functions
FILLING = r"the agent on ice with $\gamma=0.99$ then **often** so its value $Q(s,a)$ of state 4"
# Formgrader's keys work only once it has fetched MathJax. This stand-in is ready at once.
MATHJAX = """MathJax = {Hub: {Config() {}, Queue() {},
    Startup: {signal: {Interest: (tell) => setTimeout(() => tell("End"))}}}}"""
READY = """(id) => window.submission_id == id && window.formgrader?.grades?.loaded
    && document.activeElement.id == "question1" """


def _with_own_figures(first, result, number):
    """The graded notebook and the result, with other bytes for each figure that students draw."""
    notebook, outputs = (
        json.loads((first / "frozenlake.ipynb").read_bytes()),
        dict(result["outputs"]),
    )
    for data in (o["data"] for c in notebook["cells"] for o in c.get("outputs", []) if "data" in o):
        old = address(encoded := data.get("image/png", ""))
        for cell in (cell for cell in OWN_FIGURES if old in outputs[cell]):
            data["image/png"] = base64.b64encode(
                base64.b64decode(encoded) + b"%d" % number
            ).decode()
            outputs[cell] = outputs[cell].replace(old, address(data["image/png"]))
    return json.dumps(notebook), result | {"outputs": outputs}


def made_up_class(course, size, own_figures=False):
    """One student is graded, and the others get that result with answers of their own.

    No two answers are alike. Each makes each of the rubric's points with a chance of 0.7.
    """
    rng, deserved = random.Random(0), {}
    run(".", "qcourse", "init", course)
    write_class(course / "submitted", [0], tidy=True)
    run(course, "qcourse", "grade", "frozenlake")
    first = course / "autograded/student00000/frozenlake"
    result = json.loads((first / "result.json").read_bytes())
    for number in range(size):
        student = f"student{number:05}"
        made = [[text for text in POINTS if rng.random() < 0.7] for _ in QUESTIONS]
        words = (rng.choices(FILLING.split(" "), k=60) for _ in QUESTIONS)
        texts = [" ".join([*own, *more]) for own, more in zip(made, words, strict=True)]
        result["written"] = dict(zip(QUESTIONS, texts, strict=True))
        deserved[student] = sum(POINTS[text] for text in made[0])
        for step in ("submitted", "autograded") if number else ():
            (home := course / step / student / "frozenlake").mkdir(parents=True)
            for path in (course / step / "student00000/frozenlake").iterdir():
                if path.name != "result.json":
                    os.link(path, home / path.name)
        home, own = course / "autograded" / student / "frozenlake", result
        if own_figures and number:
            notebook, own = _with_own_figures(first, result, number)
            (home / "frozenlake.ipynb").unlink()  # which is a link to the first student's
            (home / "frozenlake.ipynb").write_text(notebook)
        (home / "result.json").write_text(json.dumps(own))
    return course, deserved


def first_marks(course):
    with (course / "reports/frozenlake/grades.csv").open(encoding="utf-8") as sheet:
        return {row["student"]: float(row["question1"]) for row in csv.DictReader(sheet)}


def counting_page(browser):
    """Its `counts` has the keys that went down, modifiers too, and the pages that were loaded."""
    page = new_page(browser)
    page.counts = Counter()
    page.on("load", lambda _: page.counts.update(["page loads"]))

    def press(*keys):
        for key in keys:
            page.counts["keys"] += len(key.split("+"))
            page.keyboard.press(key)

    return page, press


def save(page, press, path):
    page.fill("#name", "Max")
    page.focus("#work")
    with page.expect_download() as download:
        press("s")
    download.value.save_as(path)
    return path


def on_our_page(browser, course, size):
    run(course, "qcourse", "mark", "frozenlake")
    (page, press), start = counting_page(browser), time.perf_counter()
    page.goto((course / "reports/frozenlake/marking/marker-1.html").as_uri())
    for _ in range(size):
        text = page.inner_text("#texts")
        keys = [str(key) for key, point in enumerate(POINTS, 1) if point in text]
        press(*(["a"] if len(keys) == len(POINTS) else keys or ["0"]), "Enter")
    marks = save(page, press, course / "marks.json")
    seconds = time.perf_counter() - start
    run(course, "qcourse", "report", "frozenlake", "--marks", marks)
    return page.counts, seconds


def in_formgrader(browser, course, deserved):
    """At its best: the score alone, and its shortcut to the same box of the next student."""
    from nbgrader.api import Gradebook

    run(course, "qcourse", "report", "frozenlake")
    with Gradebook(f"sqlite:///{course}/gradebook.db", "qcourse") as book:
        whose = {n.id: n.student.id for n in book.notebook_submissions("frozenlake", "frozenlake")}
    with jupyterlab(course, course.parent / "settings") as address:
        (page, press), start = counting_page(browser), time.perf_counter()
        page.add_init_script(MATHJAX)
        page.context.request.get(address.format(""))  # logs in
        page.goto(address.format("").replace("/lab", f"/formgrader/submissions/{min(whose)}/"))
        page.wait_for_function("formgrader.loaded")
        page.focus("#question1")
        for submission in sorted(whose):
            page.wait_for_function(READY, arg=submission)
            press(str(deserved[whose[submission]]), "Control+.")
        page.wait_for_function("location.pathname.includes('gradebook')")
        page.wait_for_load_state()
        seconds = time.perf_counter() - start
    run(course, "qcourse", "report", "frozenlake")
    return page.counts, seconds


def keys(browser, folder, size=100):
    for name in "qcourse mark", "Formgrader":
        course, deserved = made_up_class(folder / name.split()[0], size)
        if name == "Formgrader":
            counts, seconds = in_formgrader(browser, course, deserved)
        else:
            counts, seconds = on_our_page(browser, course, size)
        assert first_marks(course) == deserved
        for unit, count in counts.items():
            show(f"{name}, {size} answers", count, unit)
        show(f"{name}, {size} answers, with no time to read", seconds)


def timed(label, course, *arguments):
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    show(label, run(course, "qcourse", *arguments))
    show("    of CPU", sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)


def scale(browser, folder):
    for size in 200, 2000:
        _one_size(browser, folder, size)


def figures(browser, folder):
    """Each student has six figures of their own, which is the most that frozenlake gives."""
    for size, markers in (200, 1), (2000, 10):
        course, _ = made_up_class(folder / f"figures{size}", size, own_figures=True)
        label = f"qcourse mark --split {markers}, {size} students with their own figures"
        timed(label, course, "mark", "frozenlake", "--split", markers)
        path = max(course.glob("reports/frozenlake/marking/*"), key=lambda one: one.stat().st_size)
        show("The largest page", path.stat().st_size / 1e6, "MB")
        page, start = new_page(browser), time.perf_counter()
        page.goto(path.as_uri())
        page.locator("#results img").first.wait_for()
        show("Opening it", time.perf_counter() - start)
        page.close()


def _one_size(browser, folder, size):
    course, _ = made_up_class(folder / str(size), size)
    timed(f"qcourse mark, {size} students with 3 answers each", course, "mark", "frozenlake")
    path = course / "reports/frozenlake/marking/marker-1.html"
    show("The page", path.stat().st_size / 1e6, "MB")
    page, press = counting_page(browser)
    page.goto(path.as_uri())
    waits = page.evaluate(
        """(count) => Array.from({length: count}, () => {
            const start = performance.now();
            for (const key of ["a", "Enter"])
                document.body.dispatchEvent(new KeyboardEvent("keydown", {key, bubbles: true}));
            document.body.offsetHeight;
            return (performance.now() - start) / 2 })""",
        size * len(QUESTIONS),
    )
    show("A key, median", statistics.median(waits), "ms")
    start = time.perf_counter()
    page.reload()
    show("Opening it, with every answer marked", time.perf_counter() - start)
    assert "Every answer is marked" in page.inner_text("#message")
    marks = save(page, press, course / "marks.json")
    for label in "qcourse report --marks, with new feedback for all", "The same again":
        timed(label, course, "report", "frozenlake", "--marks", marks)
    assert set(first_marks(course).values()) == {5}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, chromium() as opened:
        for part in keys, scale, figures:
            if part.__name__ in (sys.argv[1:] or [part.__name__]):
                part(opened, Path(scratch))
