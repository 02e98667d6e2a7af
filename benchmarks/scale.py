"""Time and memory from 200 to 2,000 submissions: python -m benchmarks.scale"""

import contextlib
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks.common import BIN, new_course, run, scores, show, write_class


def main(folder):
    for size in 200, 2000:
        course = new_course(folder / f"course{size}")
        download = write_class(folder / f"class{size}", range(70_000, 70_000 + size))
        archive = shutil.make_archive(download, "zip", download)
        start, peak = time.perf_counter(), 0
        command = [BIN / "qcourse", "grade", "frozenlake", archive]
        process = psutil.Popen(command, cwd=course, stdout=subprocess.DEVNULL)
        while process.poll() is None:
            with contextlib.suppress(psutil.Error):
                peak = max(peak, process.memory_info().rss)
            time.sleep(0.05)
        show(f"{size} submissions, from a zip", time.perf_counter() - start)
        assert len(scores(course)) == size
        show("  the main process at its largest", peak / 2**20, "MB")
        show("  a rerun with nothing changed", run(course, "qcourse", "grade", "frozenlake"))
        shutil.rmtree(course / "feedback")
        show("  qcourse report, writing every page", run(course, "qcourse", "report", "frozenlake"))
        report = course / "reports/frozenlake/report.html"
        show("  the class report", report.stat().st_size / 2**20, "MB")
        show("  the course folder", sum(p.stat().st_size for p in course.rglob("*")) / 2**20, "MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
