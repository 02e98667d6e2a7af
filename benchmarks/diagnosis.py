"""How wrong answers are explained: python -m benchmarks.diagnosis [ANSWERS.toml] [-v] [--rules]

Each answer has a `function`, its `code`, whether it is `right`, and for a wrong one its true
`cause`. No program can say whether a message is true. So each wrong answer also keeps a digest of
the message that it got, with the `verdict` that a reader gave it: "cause", "partly", "example" or
"false". The figures count those verdicts, and a message that has changed since is left unjudged.

With -v, every message is printed beside its true cause. --rules counts the repairs by kind of slip.
"""

import contextlib
import io
import re
import sys
import time
import tomllib
import zlib
from collections import Counter
from dataclasses import replace
from pathlib import Path

import matplotlib
import matplotlib.pyplot as plt
from IPython.core.interactiveshell import InteractiveShell

from qcourse.build.master import load_master
from qcourse.course import Course
from qcourse.grading.grade import grade
from qcourse.runtime.checks import message
from tests import notebooks

GIVEN = "setup", "imports", "settings", "lake", "torch"
VERDICTS = {
    "cause": "Told the true cause, or each of several",
    "partly": "Told one of two causes, or the true place in vague words",
    "example": "Shown only what the code did",
    "false": "Told something false",
    "": "Not judged",
}


def with_answer(name, function, code):
    notebook = notebooks.solved(name)
    home = notebooks.cell_of(notebook, function)
    pattern = rf"(?m)^def {function}\(.*\n(?:(?: .*)?(?:\n|$))*"
    home["source"] = re.sub(pattern, lambda _: f"{code}\n\n", home["source"])
    return notebook


def self_check(notebook, function):
    """What the student reads, and the seconds that it took."""
    shell = InteractiveShell.instance()
    shell.reset()
    with contextlib.redirect_stdout(io.StringIO()):
        for cell in notebook["cells"]:
            is_answer = cell["metadata"].get("nbgrader", {}).get("solution")
            if cell["cell_type"] == "code" and (is_answer or cell["id"] in GIVEN):
                shell.run_cell(re.sub(r"(?m)^draw_.*", "", cell["source"]), store_history=True)
    with contextlib.redirect_stdout(out := io.StringIO()):
        start = time.perf_counter()
        shell.run_cell(notebooks.by_id(notebook, f"test_{function}")["source"], store_history=True)
        seconds = time.perf_counter() - start
    plt.close("all")
    shell.events.callbacks["post_run_cell"].clear()
    return re.sub(r"\x1b\[\d+m", "", out.getvalue()), seconds


def main(path, options):
    matplotlib.use("agg")
    masters = {name: load_master(Course.here(), name) for name in notebooks.ASSIGNMENTS}
    homes = {t.function: (replace(m, tests=[t]), t) for m in masters.values() for t in m.tests}
    counts, verdicts, slips, times = Counter(), Counter(), Counter(), []
    for number, answer in enumerate(tomllib.loads(path.read_text("utf-8"))["answer"], 1):
        master, test = homes[function := answer["function"]]
        notebook = with_answer(master.name, function, answer["code"].strip("\n"))
        auto = grade(master, {"a.ipynb": notebooks.saved(notebook)})[0].auto_marks[test.id]
        said, seconds = self_check(notebook, function)
        is_wrong, is_caught, found = auto.points != test.points, "✓" not in said, auto.diagnosis
        digest = zlib.crc32(f"{found.why}{found.marked}".encode()) if found else 0
        if answer["right"]:
            counts.update(right=1, passed=not (is_wrong or is_caught))
        else:
            times.append(seconds)
            counts["wrong"] += 1
            counts["Judged wrong"] += is_wrong
            counts["Caught by the self-check"] += is_caught
            counts["A repair that earns full marks"] += bool(found and found.repair)
            verdicts[answer["verdict"] if answer.get("message") == digest else ""] += 1
            slips.update(found.mistake.split(" and ") if found and found.repair else [])
        if "-v" in options and (is_wrong or is_caught or not answer["right"]):
            print(f"\n{number}. {answer.get('cause', 'RIGHT')} (message = {digest})")
            print(message(function, found) if found else "Full marks.")
            if found and " ".join(found.why.split()[:12]) not in " ".join(said.split()):
                print(f"In the notebook, after {seconds:.1f} s: {said}")
    wrong, right = counts.pop("wrong"), counts.pop("right", 0)
    print(f"\nRight answers that pass: {counts.pop('passed', 0)} of {right}")
    for row, count in [*counts.items(), *((VERDICTS[name], verdicts[name]) for name in VERDICTS)]:
        print(f"{row:<58}{count:>4} of {wrong}  {count / wrong:.0%}")
    times.sort()
    print(f"A failing self-check: median {times[len(times) // 2]:.2f} s, slowest {times[-1]:.2f} s")
    if "--rules" in options:
        print(*(f"{count:>4} {slip}" for slip, count in slips.most_common()), sep="\n")


if __name__ == "__main__":
    paths = [Path(argument) for argument in sys.argv[1:] if not argument.startswith("-")]
    main(paths[0] if paths else Path(__file__).with_name("unseen.toml"), sys.argv[1:])
