"""How well wrong answers are explained: python -m benchmarks.diagnosis [ANSWERS.toml] [-v]

Each answer has a `function`, its `code`, whether it is `right`, and for a wrong one `why` and the
`lines` at fault. With -v, every message is printed beside its true cause, to be read.
"""

import contextlib
import io
import re
import sys
import time
import tomllib
from collections import Counter
from dataclasses import replace
from pathlib import Path

import matplotlib
import matplotlib.pyplot as plt
from IPython.core.interactiveshell import InteractiveShell

from qcourse.build.master import load_master
from qcourse.course import Course
from qcourse.grading.grade import grade
from tests import notebooks

GIVEN = "setup", "imports", "settings", "lake", "torch"
VAGUE = "wrong result", "wrong shape", "several slips in one line", "right on the examples only"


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


def main(path, verbose):
    matplotlib.use("agg")
    masters = {name: load_master(Course.here(), name) for name in notebooks.ASSIGNMENTS}
    homes = {t.function: (replace(m, tests=[t]), t) for m in masters.values() for t in m.tests}
    counts, times = Counter(), []
    for answer in tomllib.loads(path.read_text("utf-8"))["answer"]:
        master, test = homes[function := answer["function"]]
        notebook = with_answer(master.name, function, answer["code"].strip("\n"))
        auto = grade(master, {"a.ipynb": notebooks.saved(notebook)})[0].auto_marks[test.id]
        said, seconds = self_check(notebook, function)
        is_wrong, is_caught = auto.points != test.points, "✓" not in said
        if answer["right"]:
            counts.update(right=1, passed=not (is_wrong or is_caught))
        else:
            times.append(seconds)
            found, faulty = auto.diagnosis, [line.strip() for line in answer.get("lines", [])]
            shown = found.line.split("\n") if found and found.line else []
            counts["wrong"] += 1
            counts["Judged wrong"] += is_wrong
            counts["Caught by the self-check"] += is_caught
            counts["Told a cause"] += bool(found) and found.mistake not in VAGUE
            counts["Shown a line"] += bool(shown)
            counts["Shown the line at fault"] += any(line in faulty for line in shown)
            counts["A repair that earns full marks"] += bool(found and found.repair)
        if verbose and (is_wrong or is_caught or not answer["right"]):
            print(f"\n{'RIGHT' if answer['right'] else 'WRONG'} {function}: {answer['why']}")
            print(f"  {auto.points}/{test.points:g}; caught: {is_caught}, in {seconds:.1f} s")
            if found := auto.diagnosis:
                print(f"  [{found.mistake}] {found.why or found.example}\n  > {found.line!r}")
    wrong, right = counts.pop("wrong"), counts.pop("right", 0)
    print(f"\nRight answers that pass: {counts.pop('passed', 0)} of {right}")
    for row, count in counts.items():
        print(f"{row:<34}{count:>4} of {wrong}  {count / wrong:.0%}")
    times.sort()
    print(f"A failing self-check: median {times[len(times) // 2]:.2f} s, slowest {times[-1]:.2f} s")


if __name__ == "__main__":
    paths = [Path(argument) for argument in sys.argv[1:] if argument != "-v"]
    main(paths[0] if paths else Path(__file__).with_name("unseen.toml"), "-v" in sys.argv)
