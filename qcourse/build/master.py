"""Read an assignment's source notebook into the grader's Master."""

import contextlib
import copy
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import nbformat
from nbgrader import preprocessors, utils

from qcourse import source
from qcourse.build import set_up
from qcourse.build.handed_out import earlier_wording
from qcourse.build.modules import lessons_for
from qcourse.course import Course
from qcourse.errors import CourseError
from qcourse.grading.model import Master, Question
from qcourse.source import JSON, read_source

HIDING = ("ClearSolutions", "ClearOutput", "ClearHiddenTests", "ClearMarkScheme")
FORMAT_1 = re.compile(r"(?m)^\s*(?:from|import) qcourse\.(?:kit|catalogue|marking\b.*\bcases)\b")


def sources(course: Course) -> dict[str, JSON]:
    """The course's own assignments, without the ordinary nbgrader ones."""
    paths = {name: course.notebook("source", name) for name in course.assignments()}
    found = {name: read_source(path) for name, path in paths.items() if path.exists()}
    return {name: notebook for name, notebook in found.items() if "qcourse" in notebook["metadata"]}


def is_format_1(notebook: JSON) -> bool:
    return any(FORMAT_1.search(cell["source"]) for cell in source.code_cells(notebook))


def refuse_old(notebooks: dict[str, JSON]) -> None:
    if old := [name for name, notebook in notebooks.items() if is_format_1(notebook)]:
        raise CourseError(
            f"source/{old[0]} was made for an earlier qcourse. Run `qcourse upgrade`, which saves "
            "a copy and keeps all edits and marks."
        )


def is_ours(course: Course, name: str) -> bool:
    """False for an ordinary nbgrader assignment that shares the course."""
    paths = sorted(course.folder("source", ".", name).glob("*.ipynb"))
    ours = [path for path in paths if "qcourse" in read_source(path)["metadata"]]
    if ours and course.notebook("source", name) not in ours:
        raise CourseError(
            f"source/{name}/{ours[0].name} must have its folder's name. Rename it {name}.ipynb."
        )
    return bool(ours)


@contextlib.contextmanager
def naming(name: str) -> Iterator[None]:
    try:
        yield
    except (CourseError, RuntimeError) as error:  # the second is nbgrader's
        raise CourseError(f"In source/{name}: {error}") from None


def read_filled_in(course: Course, name: str) -> JSON:
    notebook = read_source(course.notebook("source", name))
    with naming(name):
        source.fill_in(notebook)
    return notebook


def _names(value: Any) -> list[str] | None:
    return value if isinstance(value, list) and all(type(v) is str for v in value) else None


def _check_settings(settings: JSON, graded: set[str], assignments: set[str]) -> None:
    optional = settings.get("optional", {})
    lists = [("hand_in", None), ("checks_from", assignments)]
    named = [(f"`{key}`", settings.get(key, []), known) for key, known in lists]
    for library, names in optional.items() if isinstance(optional, dict) else [("", None)]:
        named.append((f"`optional` {library}", names, graded))
    tiers = settings.get("tiers", [])
    for tier in tiers if isinstance(tiers, list) else [None]:
        if not isinstance(tier, dict) or not isinstance(tier.get("name"), str):
            raise CourseError("`tiers` must be a list, and each tier needs a `name`.")
        is_band = type(tier.get("score")) in (int, float) and 0 <= tier["score"] <= 100
        if not (is_band or ("needs" in tier and "score" not in tier)):
            raise CourseError(
                f"The tier {tier['name']!r} must have `needs`, a list of exercises, or `score`, "
                "a percentage."
            )
        named.append((f"The tier {tier['name']!r}", tier.get("needs", []), graded))
    for what, value, known in named:
        if (names := _names(value)) is None:
            raise CourseError(f"{what} must hold a list of names.")
        if known is not None and (unknown := [name for name in names if name not in known]):
            raise CourseError(f"{what} names {unknown[0]}, which is not one of {sorted(known)}.")


def _data_files(course: Course, name: str, hand_in: list[str]) -> dict[str, bytes]:
    """What nbgrader releases beside the notebook."""
    folder, most = course.folder("source", ".", name), course.settings.scratch_mb << 18
    found = map(
        Path, utils.find_all_files(str(folder), [*course.directory.ignore, "*.ipynb", ".*"])
    )
    paths = {path.relative_to(folder).as_posix(): path for path in sorted(found)}
    paths = {own: path for own, path in paths.items() if own not in hand_in}
    if sum(path.stat().st_size for path in paths.values()) > most:
        raise CourseError(
            f"The data files take more than {most >> 20} MB, a quarter of c.QCourse.scratch_mb."
        )
    return {own: path.read_bytes() for own, path in paths.items()}


def load_master(course: Course, name: str) -> Master:
    if name not in (known := course.assignments()):
        raise CourseError(f"There is no assignment {name!r}. This course has: {', '.join(known)}.")
    if not (is_ours(course, name) or course.notebook("source", name).exists()):
        raise CourseError(f"{name} is an ordinary nbgrader assignment. Use nbgrader's commands.")
    refuse_old(others := sources(course))
    notebook = read_filled_in(course, name)
    with naming(name):
        return _master(course, name, notebook, {k: v for k, v in others.items() if k != name})


def _master(course: Course, name: str, notebook: JSON, others: dict[str, JSON]) -> Master:
    tests, exercises = source.tests(notebook), source.definitions(notebook)
    settings = notebook["metadata"].get("qcourse", {})
    _check_settings(settings, {test.function for test in tests}, set(others))
    files, parts = _data_files(course, name, settings.get("hand_in", [])), set_up.SetUp(*[""] * 4)
    for cell in filter(source.is_set_up, notebook["cells"]):
        parts = set_up.split(cell)
        cell["source"] = parts.rest
    blank = nbformat.from_dict(copy.deepcopy(notebook))
    for step in HIDING:
        blank, _ = getattr(preprocessors, step)(config=course.config).preprocess(blank, {})
    functions: dict[str, list[str]] = {}
    for other, own in others.items():
        with contextlib.suppress(CourseError):  # which is that assignment's trouble
            functions[other] = [f for f in source.definitions(own) if f not in exercises]
    optional = settings.get("optional", {}).items()
    hidden = [source.parsed(test.source) for test in tests]
    return Master(
        name=name,
        notebook=json.loads(json.dumps(blank)),
        earlier=earlier_wording(course, name, blank),
        set_up=set_up.released(parts, course.root, {}, {}) if parts.title else "",
        set_up_imports=parts.helpers,
        solution=[c["source"] for c in source.code_cells(notebook) if not source.is_test(c)],
        tests=tests,
        questions=[
            Question(source.name_of(c), float(role.get("points", 0)), i, bool(role.get("task")))
            for i, c in enumerate(notebook["cells"])
            if (role := source.role(c)).get("task") or (role.get("grade") and role.get("solution"))
        ],
        exercises=exercises,
        others=functions,
        libraries={f: [m for m, names in optional if f in names] for f in exercises},
        lessons=lessons_for([*hidden, source.parsed(parts.helpers)], course.root),
        warm=[module for module, _ in lessons_for(hidden, course.root).helpers_only().modules],
        files=files,
        policy=course.policy,
        seed=course.settings.seed,
    )
