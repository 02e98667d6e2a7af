"""Every command at 200 and 2,000 students: python -m benchmarks.scale [SIZE]... [--really-grade]

A few submissions are graded, and the rest get copies of their results from a stand-in for the
workers. So `qcourse grade` shows the main process's own time, which is what caps a cluster.
"""

import contextlib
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

from benchmarks.common import BIN, show, write_class

KINDS = 10  # submissions that differ
NAME = "frozenlake"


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
    (folder / "Grades.csv").write_text(f"Student,ID,{NAME} (7)\n{''.join(rows)}")


def _copying(master, job, known={}):  # noqa: B006
    """In a worker: grades each kind of submission once."""
    from qcourse.grading.grade import grade
    from qcourse.reports import beside_grading

    def once(master, files):
        key = hash(files[f"{NAME}.ipynb"])
        known[key] = known.get(key) or pickle.dumps(grade(master, files))
        return pickle.loads(known[key])

    beside_grading.grade = once
    return beside_grading.grade_and_render(master, job)


def _main_process(course, arguments, seconds):
    from qcourse import pipeline
    from qcourse.cli import main

    pipeline.grade_and_render = _copying
    os.chdir(course)
    start = time.process_time()
    with contextlib.redirect_stdout(io.StringIO()):
        main(["grade", NAME, *arguments], standalone_mode=False)
    seconds.value = time.process_time() - start


def main_process(course, *arguments):
    """The CPU time of `qcourse grade`, without its imports and its workers."""
    context = multiprocessing.get_context("spawn")
    seconds = context.Value("d")
    process = context.Process(target=_main_process, args=(course, arguments, seconds))
    process.start()
    process.join()
    assert process.exitcode == 0
    return seconds.value


def mark_everything(course):
    from nbgrader.api import Grade, Gradebook

    with Gradebook(f"sqlite:///{course}/gradebook.db", "qcourse") as book:
        waiting = book.db.query(Grade).filter(Grade.needs_manual_grade)
        waiting.update({"manual_score": 3, "needs_manual_grade": False})
        book.db.commit()


def one_size(folder, kinds, size, really):
    print(f"{size} students", flush=True)
    subprocess.run([BIN / "qcourse", "init", course := folder / "course"], capture_output=True)
    canvas_class(folder, kinds, size)
    download, sheet = folder / "submissions.zip", folder / "Grades.csv"
    if really:
        timed(course, "grade, from a zip", "grade", NAME, download)
    else:
        each = 1000 * main_process(course, str(download)) / size
        show("  the main process, for each submission from a zip", each, "ms of CPU")
        for step in "autograded", "feedback":
            shutil.rmtree(course / step)
        show("  the same, from submitted/", 1000 * main_process(course) / size, "ms of CPU")
    timed(course, "grade, nothing changed", "grade", NAME)
    timed(course, "grade, the same zip again", "grade", NAME, download)
    mark_everything(course)
    timed(course, "report, writing every page and feedback.zip", "report", NAME)
    timed(course, "report, nothing changed", "report", NAME)
    timed(course, "report --sheet", "report", NAME, "--sheet", sheet, "--missing-zero")
    timed(course, "report, the term", "report")
    timed(course, "extend", "extend", NAME, 7, "--days", 2)
    timed(course, "appeal", "appeal", NAME, 7)
    for path in f"{NAME}/report.html", "course.html", f"{NAME}/feedback.zip":
        if (course / "reports" / path).exists():
            show(f"  {path}", (course / "reports" / path).stat().st_size / 2**20, "MB")


def main(folder, sizes, really):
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
