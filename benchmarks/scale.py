"""Every command at 200 and 2,000 students: python -m benchmarks.scale [SIZE]... [--really-grade]

A few submissions are graded, and the rest get copies of their results from a stand-in for the
workers. So `qcourse grade` shows the main process's own time, which caps many workers.
"""

import contextlib
import functools
import io
import multiprocessing
import os
import pickle
import resource
import shutil
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

import psutil
from distributed import LocalCluster

from benchmarks.common import BIN, new_course, show, write_class
from qcourse.records import worker_jobs
from tests.browser import chromium

KINDS = 10  # submissions that differ
NAME = "frozenlake"
ON_LOOPBACK = {"host": "127.0.0.1", "dashboard_address": None}


def timed(course, label, *arguments, program=BIN / "qcourse"):
    """Shows the wall time, the CPU time with all children, and the main process's memory."""
    before, start, peak = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter(), 0
    process = psutil.Popen([program, *map(str, arguments)], cwd=course, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with contextlib.suppress(psutil.Error):
            peak = max(peak, process.memory_info().rss)
        time.sleep(0.02)
    assert process.returncode == 0, label
    after, wall = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter() - start
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    show(f"  {label}", wall, f"s, {cpu:.1f} s of CPU, {peak >> 20} MB")


def canvas_class(folder, kinds, size):
    """A download, and a gradebook that has one student in twenty more."""
    with zipfile.ZipFile(folder / "submissions.zip", "w", zipfile.ZIP_DEFLATED, False, 1) as out:
        for number in range(1, size + 1):
            for place, path in enumerate(sorted(kinds[number % len(kinds)].iterdir())):
                out.write(path, f"madeup_{number}_{2 * number + place}_{path.name}")
    rows = (f'"Madeup, No {number}",{number},\n' for number in range(1, size + size // 20))
    listed = (f"u{n}x,No {n} Madeup,{n}@example.test\n" for n in range(1, size + size // 20))
    (folder / "class.csv").write_text(f"Username,Name,Email\n{''.join(listed)}")
    times = (f"{number},2027-03-01 12:00\n" for number in range(1, size + 1))
    (folder / "times.csv").write_text(f"ID,Time\n{''.join(times)}")
    (folder / "Grades.csv").write_text(f"Student,ID,{NAME} (7)\n{''.join(rows)}")


def _copying(task, master, job, known={}):  # noqa: B006
    """In a worker: grades each kind of submission once."""
    from qcourse.grading.grade import grade

    def once(master, files):
        key = hash(files[f"{NAME}.ipynb"])
        known[key] = known.get(key) or pickle.dumps(grade(master, files))
        return pickle.loads(known[key])

    worker_jobs.grade = once
    return task(master, job)


def _main_process(course, arguments, seconds):
    from qcourse import pipeline, plugin  # noqa: F401
    from qcourse.cli import main

    for task in "grade_and_save", "grade_files":
        setattr(pipeline, task, functools.partial(_copying, getattr(pipeline, task)))
    os.chdir(course)
    start = time.process_time()
    with contextlib.redirect_stdout(io.StringIO()):
        main(["grade", NAME, *arguments], standalone_mode=False)
    seconds.value = time.process_time() - start


def main_process(label, course, size, *arguments):
    """The CPU time of `qcourse grade`, without its imports and its workers."""
    for step in "autograded", "feedback":
        shutil.rmtree(course / step, ignore_errors=True)
    context = multiprocessing.get_context("spawn")
    seconds = context.Value("d")
    process = context.Process(target=_main_process, args=(course, arguments, seconds))
    process.start()
    process.join()
    assert process.exitcode == 0
    show(f"  the main process, for each submission {label}", 1000 * seconds.value / size, "ms")


def mark_everything(course):
    from nbgrader.api import Grade, Gradebook

    with Gradebook(f"sqlite:///{course}/gradebook.db", "qcourse") as book:
        waiting = book.db.query(Grade).filter(Grade.needs_manual_grade)
        waiting.update({"manual_score": 3, "needs_manual_grade": False})
        book.db.commit()


def one_size(folder, kinds, size, really):
    print(f"{size} students", flush=True)
    course = shutil.copytree(folder.with_name("template"), folder / "course")
    canvas_class(folder, kinds, size)
    download, sheet = folder / "submissions.zip", folder / "Grades.csv"
    if really:
        timed(course, "grade, from a zip", "grade", NAME, download)
    else:
        main_process("from a zip", course, size, str(download))
        with LocalCluster(n_workers=2, threads_per_worker=1, **ON_LOOPBACK) as dask:
            main_process("on Dask", course, size, "--scheduler", dask.scheduler_address)
        main_process("from submitted/", course, size)
    timed(course, "grade, nothing changed", "grade", NAME)
    timed(course, "grade, the same zip again", "grade", NAME, download)
    mark_everything(course)
    timed(course, "report, writing every page and feedback.zip", "report", NAME)
    timed(course, "report, nothing changed", "report", NAME)
    timed(course, "report --sheet", "report", NAME, "--sheet", sheet, "--missing-zero")
    timed(course, "report, the term", "report")
    timed(course, "extend", "extend", NAME, 7, "--days", 2)
    timed(course, "appeal", "appeal", NAME, 7)
    timed(course, "attempts", "attempts", NAME, 7)
    timed(course, "roster, from a class list", "roster", folder / "class.csv")
    timed(course, "roster, only showing it", "roster")
    timed(course, "due, which changes every page", "due", NAME, "2027-03-01 23:59")
    timed(course, "times, which changes every page", "times", NAME, folder / "times.csv")
    timed(course, "place", "place", NAME, 7, "u7x")
    timed(course, "gradescope", "gradescope", NAME)
    with chromium() as browser:
        for path in course / f"reports/{NAME}/report.html", course / "reports/course.html":
            page, start = browser.new_page(), time.perf_counter()
            page.goto(path.as_uri())
            page.screenshot()
            seconds = time.perf_counter() - start
            show(f"  opening {path.name}", seconds, f"s, {path.stat().st_size / 2**20:.1f} MB")


def main(folder, sizes, really):
    new_course(folder / "template")
    count = max(sizes) if really else KINDS
    kinds = sorted(write_class(folder / "class", range(70_000, 70_000 + count)).glob("*/*"))
    for size in sizes:
        (own := folder / str(size)).mkdir()
        one_size(own, kinds, size, really)
        shutil.rmtree(own)


if __name__ == "__main__":
    wanted = [int(word) for word in sys.argv[1:] if word.isdigit()] or [200, 2000]
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), wanted, "--really-grade" in sys.argv)
