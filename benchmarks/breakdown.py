"""Where a submission's CPU time goes, and its floor: python -m benchmarks.breakdown"""

import tempfile
import time
from collections import Counter
from pathlib import Path

import psutil

from benchmarks.common import show, write_class
from qcourse.build.master import load_master
from qcourse.course import Course
from qcourse.grading.grade import grade
from qcourse.sandbox.host import Child

FIRST, LEARNING, TIMED = 60_000, 40, 100  # the first seed; submissions before and during the timing
COSTLY = {"select_action": "select_action", "plot_deltas": "the plots", "plot_heatmap": "the plots"}
SEARCH = "The search: making and running edits"


def used_by(child):
    """Seconds of CPU, more finely than psutil has them."""
    return int(Path(f"/proc/{child.pid}/schedstat").read_text().split()[0]) / 1e9


def with_requests_timed(master, submissions, repeats):
    """Seconds by kind of request. With `repeats`, a test's calls are timed the second time."""
    seconds, real = Counter(), Child.ask

    def ask(child, kind, *rest):
        if kind not in ("observe", "in_workshop"):
            return real(child, kind, *rest)
        if repeats and kind == "observe":
            real(child, kind, *rest)
        before, reply = used_by(child), real(child, kind, *rest)
        label = f"The tests' calls of {COSTLY.get(rest[0], 'the other ten')}"
        seconds[label if kind == "observe" else SEARCH] += used_by(child) - before
        return reply

    Child.ask = ask
    try:
        for files in submissions:
            assert grade(master, files)[0].status == "graded"
    finally:
        Child.ask = real
    return seconds


def main(folder):
    master = load_master(Course.here(), "frozenlake")
    homes = sorted(write_class(folder, range(FIRST, FIRST + LEARNING + TIMED)).glob("*/*"))
    everyone = [{path.name: path.read_bytes() for path in home.iterdir()} for home in homes]
    with_requests_timed(master, everyone[:LEARNING], False)
    (warm,) = psutil.Process().children()
    judge, others = time.process_time(), sum(warm.cpu_times()[:4])
    parts = with_requests_timed(master, everyone[LEARNING:], False)
    rest = sum(warm.cpu_times()[:4]) - others - parts.total()
    parts["Children: starting, running the cells, ending"] = rest
    parts["The judge: reading, comparing, ranking edits"] = time.process_time() - judge
    for label, seconds in [*sorted(parts.items()), ("In all", parts.total())]:
        show(label, 1000 * seconds / TIMED, "ms")
    bare = with_requests_timed(master, everyone[LEARNING:], True)
    del bare[SEARCH]
    show("The floor: the tests' calls alone, repeated warm", 1000 * bare.total() / TIMED, "ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
