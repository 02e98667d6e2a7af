"""Search all that goes out, in notebooks and beside them, for what should have stayed."""

import ast
import base64
import contextlib
import gzip
import html
import io
import json
import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from typing import Any, NamedTuple
from urllib.parse import unquote

from qcourse import source
from qcourse.build.modules import imported_by
from qcourse.build.set_up import STORED_CHECK
from qcourse.build.sources import handout_of, sources
from qcourse.course import Course
from qcourse.errors import CourseError
from qcourse.sandbox.lessons import PACKAGE
from qcourse.source import JSON, SET_UP_ID

MARKER = re.compile(r"(?i:(?:BEGIN|END)\W{1,3}(?:SOLUTION|HIDDEN\W{1,3}TEST))|(?:BEGIN|END) MARK\b")
PACKED_FILE = re.compile(r"(?m)^ +data_file\(('.*'), '(.*)'\)$")
SHORTEST_CLUE = 12  # characters; a shorter line, such as `return None`, gives nothing away
MAX_NESTING = 3  # of archives


class Secret(NamedTuple):
    """What the release hides of one cell."""

    assignment: str
    name: str  # in words
    clues: list[str]  # its lines, without white space


class Leak(NamedTuple):
    said: str
    # Whether it may be meant: it is in the handout or a module of that, or is of another week.
    is_by_author: bool = False


def _squeezed(text: str) -> str:
    return re.sub(r"\s+", "", text)


def secrets_of(course: Course) -> list[Secret]:
    found = []
    for (assignment, _), notebook in sources(course).items():
        with contextlib.suppress(CourseError):  # which that assignment's own build reports
            for cell, blank in zip(
                notebook["cells"], handout_of(course, notebook)["cells"], strict=True
            ):
                lines = (line for line in cell["source"].split("\n") if line not in blank["source"])
                lines = (
                    line
                    for line in lines
                    if not re.match(r"\s*(#|import |from )|.*(BEGIN|END) ", line)
                )
                clues = [_squeezed(line).removeprefix("return") for line in lines]
                kind = "hidden tests" if source.is_test(cell) else "solution"
                name = f"the {kind} of cell {source.name_of(cell)}"
                found.append(
                    Secret(assignment, name, [c for c in clues if len(c) >= SHORTEST_CLUE])
                )
    return found


def _strings(value: Any) -> Iterator[str]:
    """All the text of a notebook: sources, outputs, attachments and metadata."""
    parts = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    yield from [value] if isinstance(value, str) else (s for part in parts for s in _strings(part))


def _members(data: bytes) -> Iterator[tuple[str, bytes]]:
    """What an archive holds, if it is one."""
    with (
        contextlib.suppress(zipfile.BadZipFile, RuntimeError),
        zipfile.ZipFile(io.BytesIO(data)) as archive,
    ):
        yield from ((name, archive.read(name)) for name in archive.namelist())
    with (
        contextlib.suppress(tarfile.TarError, EOFError),
        tarfile.open(fileobj=io.BytesIO(data)) as tar,
    ):
        yield from ((entry.name, file.read()) for entry in tar if (file := tar.extractfile(entry)))
        return
    with contextlib.suppress(OSError, EOFError, zlib.error):
        yield "unpacked", gzip.decompress(data)


def _texts(name: str, data: bytes, depth: int = 0) -> Iterator[tuple[str, str]]:
    """The text of a file and of each file in it, each with its name."""
    text = data.decode(json.detect_encoding(data), "replace")
    with contextlib.suppress(ValueError, RecursionError):
        text = "".join(_strings(json.loads(text))) if name.endswith(".ipynb") else text
    is_markup = name.endswith((".html", ".htm", ".xml"))
    yield name, html.unescape(re.sub(r"<[^<>]*>", "", text)) if is_markup else text
    for member, content in _members(data) if data and depth < MAX_NESTING else ():
        yield from _texts(f"{name}/{member}", content, depth + 1)


def _readable(text: str, secrets: list[Secret], excused: str = "") -> Iterator[tuple[Secret, str]]:
    """The secrets of which half or more can be read, apart from what the `excused` text has too."""
    text, excused = _squeezed(text), _squeezed(excused)
    for secret in secrets:
        shown = [line for line in secret.clues if line in text and line not in excused]
        if shown and 2 * len("".join(shown)) >= len("".join(secret.clues)):
            yield secret, f"{secret.name} can be read: `{max(shown, key=len)[:100]}`"


def leaks_in_files(
    assignment: str, files: dict[str, bytes], secrets: list[Secret], handout: str
) -> Iterator[Leak]:
    for file, data in files.items():
        for name, text in _texts(file, data):
            found = [Leak(f"{name} holds {marker[0]!r}")] if (marker := MARKER.search(text)) else []
            module = re.escape(file.removesuffix(".py"))
            is_imported = bool(re.search(rf"(?m)^ *(?:from|import) {module}\b", handout))
            for secret, said in _readable(text, secrets, handout):
                is_meant = is_imported or secret.assignment != assignment
                found.append(Leak(f"in {name}, {said}", is_meant))
            yield from sorted(found, key=lambda leak: leak.is_by_author)[:1]


def leaks_in_notebook(assignment: str, release: JSON, secrets: list[Secret]) -> Iterator[Leak]:
    """In its cells, in what its set-up cell packs, and in all else that it holds."""
    for cell in release["cells"]:
        if marker := MARKER.search(cell["source"]):
            is_prose = cell["cell_type"] != "code" and not marker[0].isupper()
            said = f"cell {cell['id']} still holds {marker[0]!r}, which is not spelt as a marker"
            yield Leak(said, is_prose)
        modules = (module for node in source.statements(cell) for module in imported_by(node))
        if ours := [module for module in modules if module.split(".")[0] in ("qcourse", PACKAGE)]:
            allowed = f"only hidden tests and the cell with the id {SET_UP_ID} may do"
            yield Leak(f"cell {cell['id']} imports {ours[0]}, which {allowed}", True)
    # The self-checks' examples stand among the hidden tests, but are meant to be released.
    typed = "\n".join(STORED_CHECK.sub("", cell["source"]) for cell in release["cells"])
    yield from (Leak(said, True) for _, said in _readable(typed, secrets))

    cells = [cell | {"source": ""} for cell in release["cells"]]
    inside = {"its metadata and outputs.ipynb": json.dumps(release | {"cells": cells}).encode()}
    for name, packed in PACKED_FILE.findall(typed):
        inside[f"its packed {ast.literal_eval(name)}"] = zlib.decompress(base64.b64decode(packed))
    for cell in release["cells"]:
        for name, forms in cell.get("attachments", {}).items():
            inside |= {
                f"its attachment {name}": base64.b64decode("".join(form) + "==")
                for form in forms.values()
            }
            if name not in unquote(cell["source"]):
                yield Leak(f"cell {cell['id']} carries the picture {name}, which it does not show")
    yield from leaks_in_files(assignment, inside, secrets, typed)


def leaks_in_release(course: Course, assignment: str, titles: list[str]) -> list[str]:
    """What to tell the instructor about a release that is already there, whoever made it."""
    folder, secrets = course.folder("release", ".", assignment), secrets_of(course)
    files = {
        path.relative_to(folder).as_posix(): path.read_bytes()
        for path in sorted(folder.rglob("*"))
        if path.is_file()
    }
    own = [
        source.notebook_in(files.pop(name))
        for title in titles
        if (name := f"{title}.ipynb") in files
    ]
    found = [leak for notebook in own for leak in leaks_in_notebook(assignment, notebook, secrets)]
    handout = "\n".join(cell["source"] for notebook in own for cell in notebook["cells"])
    found += leaks_in_files(assignment, files, secrets, handout)
    if not (said := [f"  {leak.said}" for leak in found if not leak.is_by_author]):
        return []
    advice = f"Look at what you have handed out, and run `qcourse build {assignment}`."
    return [f"release/{assignment} gives secrets away. {advice}", *said]
