"""When a function fails for want of something that the student may have had, a person decides."""

import functools
import subprocess
import sys

from ruff import find_ruff_bin

from qcourse.grading.model import WAITS
from qcourse.runtime.diagnosis import Diagnosis

BY_HAND = "or mark it by hand."


@functools.lru_cache(maxsize=64)
def _newer_python_reads(code: str) -> bool:
    """Ruff's parser knows the syntax of every Python, whichever we run on."""
    options = ["--isolated", "--no-cache", "--select=E902", "--target-version=py315"]
    command = [find_ruff_bin(), "check", *options, "-"]
    try:
        checked = subprocess.run(
            command, input=code[:50_000].encode(), capture_output=True, timeout=5
        )
    except subprocess.TimeoutExpired:
        return False
    return checked.returncode == 0


def doubt(gaps: set[tuple[str, str]]) -> Diagnosis | None:
    """The cause and the remedy, if any of these gaps is no fault of the student's."""
    for kind, text in sorted(gaps, reverse=True)[:20]:
        if kind == "wants":
            cause = f"it needs {text[:300]}, which the grader lacks"
            return Diagnosis(WAITS, cause, f"Supply that and grade again with --force, {BY_HAND}")
        if kind == "syntax" and _newer_python_reads(text):
            cause = "it needs the syntax of a newer Python than the grader's {}.{}".format(
                *sys.version_info
            )
            return Diagnosis(WAITS, cause, f"Grade on the newest Python, {BY_HAND}")
        if kind == "skipped":
            line = text.removeprefix("# the cell\n").strip().split("\n")[0][:100]
            cause = f"it may need `{line}`, which was cut off"
            return Diagnosis(
                WAITS, cause, f"Raise c.QCourse.cell_seconds and grade again, {BY_HAND}"
            )
    return None
