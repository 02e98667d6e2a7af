"""A made-up class, and a stopwatch."""

import base64
import copy
import csv
import functools
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests import kernels, notebooks

BIN = Path(sys.executable).parent


def run(folder, command, *arguments):
    """Seconds from the shell's point of view."""
    start = time.perf_counter()
    environment = os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    words = [BIN / command, *map(str, arguments)]
    subprocess.run(words, cwd=folder, env=environment, check=True, capture_output=True)
    return time.perf_counter() - start


def show(label, value, unit="s"):
    print(
        f"{label:<68}{value:>10.3g} {unit}"
        if value < 1000
        else f"{label:<68}{value:>10,.0f} {unit}",
        flush=True,
    )


def new_course(folder):
    run(".", "qcourse", "init", folder)
    run(folder, "qcourse", "build", "frozenlake")
    return folder


def scores(course, name="frozenlake"):
    with (course / "reports" / name / "grades.csv").open(encoding="utf-8") as sheet:
        return {row["student"]: float(row["score"]) for row in csv.DictReader(sheet)}


@functools.cache
def _with_figures():
    with tempfile.TemporaryDirectory() as folder:
        return kernels.run_all(notebooks.solved(), folder)


def submission(seed, tidy=False):
    """Each function is drawn on its own: right in one of several styles, or wrong 1 time in 12."""
    rng, notebook = random.Random(seed), copy.deepcopy(_with_figures())
    known = [answer for answer in notebooks.answers() if answer.assignment == "frozenlake"]
    for function in dict.fromkeys(answer.function for answer in known):
        wrong = rng.random() < 1 / 12
        bodies = [a.body for a in known if a.function == function and bool(a.mistake) == wrong]
        if body := rng.choice(bodies if wrong else [*bodies, None]):
            notebooks.rewrite(notebook, function, body)
    for one in notebook["cells"]:  # no two students' cells are alike
        one["source"] = (
            re.sub(
                r"(?m)^def .*:$",
                lambda head: f"{head[0]}\n    attempt = {rng.randrange(10**9)}",
                one["source"],
            )
            if one["metadata"].get("nbgrader", {}).get("solution")
            else one["source"]
        )
    notebooks.answer_question(notebook, "question1", f"It cannot slip into the hole ({seed}).")
    if not tidy and rng.random() < 0.1:
        notebooks.insert(notebook, "imports", notebooks.cell("!pip install gymnasium\nprint(x"))
        rng.choice([notebooks.stripped, notebooks.as_colab_saves])(notebook)
    return notebook


def write_class(folder, seeds, prepare=lambda notebook: notebook, tidy=False):
    """In nbgrader's layout, each with figures and a policy.png."""
    picture = base64.b64decode(kernels.pictures(_with_figures())[8]["data"]["image/png"])
    for seed in seeds:
        home = folder / f"student{seed:05}" / "frozenlake"
        home.mkdir(parents=True)
        (home / "frozenlake.ipynb").write_bytes(notebooks.saved(prepare(submission(seed, tidy))))
        (home / "policy.png").write_bytes(picture)
    return folder
