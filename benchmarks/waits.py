"""Everything else that a user waits for: python -m benchmarks.waits"""

import contextlib
import io
import statistics
import tempfile
import time
from pathlib import Path

from benchmarks.common import run, show
from tests import kernels, notebooks


def median(action, times=3):
    return statistics.median(action() for _ in range(times))


def timed(action, *arguments):
    start = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - start


def self_checks(name):
    """The first run of each check cell, with the instructor's answers."""
    release = notebooks.blank(name)["cells"]
    answers = [c["id"] for c in release if c["cell_type"] == "code" and "YOUR CODE" in c["source"]]
    given = [c["id"] for c in release if c["id"] in ("settings", "torch")]
    code = kernels.own_code(name, *given, *answers)
    with contextlib.redirect_stdout(out := io.StringIO()):
        tests = [c for c in release if c["id"].startswith("test_")]
        seconds = {c["id"]: timed(exec, c["source"], code) for c in tests}
    assert out.getvalue().count("✓") == len(tests)
    return seconds


def main(folder):
    course = folder / "course"
    show("qcourse --help", median(lambda: run(folder, "qcourse", "--help")))
    show("qcourse init", run(folder, "qcourse", "init", course))
    for name in *notebooks.ASSIGNMENTS, "ownlake":
        show(f"qcourse build {name}", run(course, "qcourse", "build", name))

    checks = {cell: s for name in notebooks.ASSIGNMENTS for cell, s in self_checks(name).items()}
    show(
        f"the median of {len(checks)} self-checks", 1000 * statistics.median(checks.values()), "ms"
    )
    for cell in sorted(checks, key=checks.get)[-2:]:
        show(f"a slowest self-check, {cell}", 1000 * checks[cell], "ms")
    for name in *notebooks.ASSIGNMENTS, "ownlake":
        for make in notebooks.blank, notebooks.solved:
            show(f"Run All, {name}, {make.__name__}", timed(kernels.run_all, make(name), folder))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
