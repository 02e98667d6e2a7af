"""The zip that Gradescope takes: this package, one assignment, and what to install for them."""

import contextlib
import io
import json
import pickle
import re
import sys
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from importlib import metadata
from pathlib import Path

from qcourse.build.modules import imported_by
from qcourse.course import Course
from qcourse.gradescope import results
from qcourse.grading.model import Master
from qcourse.names import parsed

HERE = Path(__file__).parent
SCRIPTS = "setup.sh", "run_autograder"
MEMORY_MB = 200  # for each child, so that the grader and two of them fit in 768 MB
FROM_CONDA = {"torch": "pytorch-cpu"}  # pip would fetch gigabytes for a graphics card


def _libraries(master: Master) -> set[str]:
    """The installed distributions that the assignment imports."""
    texts = [*master.solution, *(test.source for test in master.tests)]
    modules = {library for needed in master.libraries.values() for library in needed}
    texts += [
        data.decode(errors="replace") for name, data in master.files.items() if name.endswith(".py")
    ]
    for text in *texts, *(text for _, text in master.lessons.modules):
        with contextlib.suppress(SyntaxError):
            modules.update(name.partition(".")[0] for name in imported_by(parsed(text)))
    providers = metadata.packages_distributions()
    return {name for module in modules for name in providers.get(module, ())} - {"qcourse"}


def _requirements(libraries: set[str]) -> Iterator[str]:
    """Ours and the assignment's, at the versions that grade here."""
    ours = [line for line in metadata.requires("qcourse") or () if "extra ==" not in line]
    yield from ours
    for name in sorted(libraries | {re.split(r"[^\w.-]", line)[0] for line in ours}):
        with contextlib.suppress(metadata.PackageNotFoundError):  # it is only for Linux
            yield f"{name}=={metadata.version(name).partition('+')[0]}"


def _package() -> Iterator[tuple[str, bytes]]:
    """Without the template, which holds other assignments' solutions."""
    for path in sorted(HERE.parent.rglob("*")):
        own = path.relative_to(HERE.parent)
        if path.suffix in (".py", ".html") and own.parts[0] != "template":
            yield f"qcourse/{own.as_posix()}", path.read_bytes()


def bundle(course: Course, master: Master) -> bytes:
    memory = master.policy.memory_mb if "memory_mb" in course.config.QCourse else MEMORY_MB
    policy = replace(master.policy, confine=True, is_disposable=True, memory_mb=memory, secrets=())
    libraries = _libraries(master)
    conda = ["python={}.{}".format(*sys.version_info)]
    conda += [FROM_CONDA[name] for name in sorted(libraries & FROM_CONDA.keys())]
    files = {
        **{name: (HERE / name).read_text("utf-8").encode() for name in SCRIPTS},
        "conda.txt": "\n".join(conda).encode(),
        "requirements.txt": "\n".join(_requirements(libraries - FROM_CONDA.keys())).encode(),
        "master.pickle": pickle.dumps(replace(master, policy=policy)),
        "unfinished.json": json.dumps(results.UNFINISHED).encode(),
        **dict(_package()),
    }
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name)
            entry.create_system = 3  # Unix, or the mode would be ignored
            entry.external_attr = (0o100755 if name in SCRIPTS else 0o100644) << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return data.getvalue()


def advice(master: Master) -> Iterator[str]:
    """What the instructor must set up on Gradescope."""
    points = sum(test.points for test in master.tests if test.function not in master.left_out)
    yield f"Make a programming assignment with {points:g} autograder points, and upload it there."
    if master.questions:
        questions = ", ".join(
            f"{question.id} ({question.points:g})" for question in master.questions
        )
        yield f"Enable manual grading, and add these to its outline: {questions}."
    for function, library in master.left_out.items():
        yield f"{function} is left out, because {library} is not installed here."
