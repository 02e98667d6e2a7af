"""Pick, among a student's files, the one to grade."""

import io
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from qcourse import archives
from qcourse.grading.document import Cell, Figure, Unreadable, figure, read_cell, read_document
from qcourse.grading.model import Files, Master
from qcourse.grading.program import UNUSABLE, Program

MAX_CANDIDATES = 30
MAX_PICTURE_BYTES = 20 << 20  # further picture files are kept, but not shown
# The most telling cause comes first.
CAUSES = "too-large truncated wrong-assignment empty-file damaged-zip pdf no-answers not-a-notebook"
LIMITS = (
    f"{archives.MAX_FILE_BYTES >> 20} MB a file; {archives.MAX_SUBMISSION_BYTES >> 20} MB, "
    f"{archives.MAX_SUBMISSION_FILES:,} files and {archives.MAX_NESTING} nested zips a submission"
)


@dataclass
class Submission:
    cells: list[Cell]
    program: Program
    pictures: dict[str, list[Figure]]  # the picture files that came with it
    notes: list[str]


def _unzipped(
    files: Files, allowance: archives.Allowance, depth: int = 0
) -> Iterator[tuple[str, bytes | Unreadable]]:
    for name, data in files.items():
        is_zip = data and data.startswith(b"PK") and not re.search(r"\.(docx|xlsx|pptx|odt)$", name)
        if data is None or (is_zip and depth == archives.MAX_NESTING):
            yield name, Unreadable("too-large", f"{name} is past the limits ({LIMITS}).")
        elif not is_zip:
            yield name, data
        else:
            try:
                with zipfile.ZipFile(io.BytesIO(data)) as archive:
                    entries = archives.notebooks_first(archives.in_zip(archive))
                    inner = allowance.read(entries[: archives.MAX_SUBMISSION_FILES + 1])
            except archives.DAMAGED as error:
                yield name, Unreadable("damaged-zip", f"{name} cannot be unzipped: {error}.")
            else:
                yield from _unzipped(inner, allowance, depth + 1)


def given_code(master: Master) -> list[str]:
    """The master's open cells, which stand in for any that a student deleted."""
    return [
        cell["source"]
        for cell in master.notebook["cells"]
        if cell["cell_type"] == "code" and "qcourse" not in cell["source"]
    ]


def _program(master: Master, name: str, cells: list[Cell]) -> Program:
    """Raises unless these cells are an attempt at this assignment."""
    program = Program(cells, given_code(master))
    own = len(program.defined.intersection(master.functions))
    for other, functions in master.others.items():
        shared = len(program.defined.intersection(functions))
        if shared > own and 2 * shared > len(functions):  # not just a helper with the same name
            message = f"{name} is the {other} assignment, not {master.name}."
            raise Unreadable("wrong-assignment", message)
    title = read_cell(master.notebook["cells"][0]).source.strip().split("\n")[0]
    if not own and not any(title in cell.source for cell in cells):
        raise Unreadable("no-answers", f"{name} has none of the functions of {master.name}.")
    return program


def choose(master: Master, files: Files) -> Submission:
    """Raises Unreadable if no file can be graded."""
    problems: list[Unreadable] = []
    ranked: list[tuple[dict[str, int], str, list[Cell], Program]] = []
    pictures, shown = {}, 0
    unzipped = sorted(_unzipped(files, archives.Allowance()), key=lambda f: ".ipynb" not in f[0])
    for name, data in unzipped:
        try:
            if isinstance(data, Unreadable):
                raise data
            if figure(data[:16]):
                shown += len(data)
                pictures[name] = figure(data) if shown <= MAX_PICTURE_BYTES else []
            elif len(ranked) + len(problems) < MAX_CANDIDATES:
                cells = read_document(name, data)
                program = _program(master, name, cells)
                ranked.append((_merits(master, name, cells, program), name, cells, program))
        except Unreadable as problem:
            problems.append(problem)

    problems.sort(key=lambda problem: CAUSES.split().index(problem.status))
    if not ranked:
        raise problems[0] if problems else Unreadable("no-notebook", "No notebook was handed in.")
    ranked.sort(key=lambda candidate: (list(candidate[0].values()), candidate[1]), reverse=True)
    merits, name, cells, program = ranked[0]
    notes = [f"Not used: {p}" for p in problems[:5] if p.status != "not-a-notebook"]
    if len(ranked) > 1:
        why = next((why for why in merits if merits[why] != ranked[1][0][why]), "it sorts last")
        rest = ", ".join(candidate[1] for candidate in ranked[1:])
        notes.insert(0, f"Graded {name}, not {rest}, because {why}.")
    return Submission(cells, program, pictures, notes)


def _merits(master: Master, name: str, cells: list[Cell], program: Program) -> dict[str, int]:
    written = [program.definition(function) for function in master.functions]
    copy = re.search(r"(?:\(|-|Copy)(\d{1,3})\)?\.ipynb", name)
    return {
        "it answers more exercises": sum(bool(s and s.kind not in UNUSABLE) for s in written),
        "it is a notebook": len(cells) > 1,
        "it is a later numbered copy": int(copy[1]) if copy else 0,
        "it has the assignment's name": PurePosixPath(name).name == f"{master.name}.ipynb",
    }
