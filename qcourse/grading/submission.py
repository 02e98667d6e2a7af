"""Pick, among a student's files, the one to grade."""

import io
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from qcourse import archives
from qcourse.grading.document import Cell, Figure, Unreadable, figure, read_cell, read_document
from qcourse.grading.leaks import from_source
from qcourse.grading.model import Files, Master
from qcourse.lexing import blocks, defined_in

MAX_CANDIDATES = 30
MAX_SIDE_FILES = 200
MAX_PICTURE_BYTES = 20 << 20  # further picture files are kept, but not shown
# The most telling cause comes first.
CAUSES = "too-large truncated wrong-assignment empty-file damaged-zip pdf no-answers not-a-notebook"
LIMITS = (
    f"{archives.MAX_FILE_BYTES >> 20} MB a file; {archives.MAX_SUBMISSION_BYTES >> 20} MB, "
    f"{archives.MAX_SUBMISSION_FILES:,} files and {archives.MAX_NESTING} nested zips a submission"
)
# A definition with nothing in it but a docstring, comments and a stub.
BLANK = re.compile(r'def .*\n(?:\s++|#.*+|"""[^"]*+"""|pass\b|raise NotImplementedError.*+)*+')
COPY_NUMBER = re.compile(r"(?: ?\(\d+\)|-\d+)(?=\.\w+$)")  # as an LMS or a browser adds it


@dataclass
class Submission:
    cells: list[Cell]
    beside: dict[str, bytes]  # the other files, by their paths from the notebook's folder
    pictures: dict[str, list[Figure]]  # the picture files that came with it
    notes: list[str]
    from_source: str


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


def _check_attempt(master: Master, name: str, cells: list[Cell]) -> None:
    """Raises unless these cells are an attempt at this assignment."""
    text = "\n".join(cell.source for cell in cells)
    defined = set(defined_in(text))
    own = len(defined.intersection(master.functions))
    for other, functions in master.others.items():
        shared = len(defined.intersection(functions))
        if shared > own and 2 * shared > len(functions):  # not just a helper with the same name
            message = f"{name} is the {other} assignment, not {master.name}."
            raise Unreadable("wrong-assignment", message)
    title = read_cell(master.notebook["cells"][0]).source.strip().split("\n")[0]
    if not any(clue in text for clue in (title, *master.functions)):
        raise Unreadable("no-answers", f"{name} has none of the functions of {master.name}.")


def _is_module(name: str, documents: dict[str, list[Cell]]) -> bool:
    """Whether another of the student's files imports or runs this one."""
    stem = re.escape(PurePosixPath(COPY_NUMBER.sub("", name)).stem)
    use = re.compile(rf"(?m)^[ \t]*+(?:from|import|%run) .{{,200}}?\b{stem}\b")
    others = (cell for other, cells in documents.items() if other != name for cell in cells)
    return name.endswith(".py") and any(c.kind == "code" and use.search(c.source) for c in others)


def _beside(master: Master, chosen: str, files: dict[str, bytes]) -> dict[str, bytes]:
    """As many of the other files as half of a child's scratch folder holds, modules first."""
    home, room = PurePosixPath(chosen).parent, master.policy.scratch_mb << 19
    found: dict[str, bytes] = {}
    for name in sorted(files, key=lambda name: (not name.endswith(".py"), len(files[name]))):
        path = PurePosixPath(name)
        path = path.relative_to(home) if path.is_relative_to(home) else PurePosixPath(path.name)
        room -= len(files[name])
        if name != chosen and ".." not in path.parts and room >= 0 and len(found) < MAX_SIDE_FILES:
            found[str(path)] = files[name]
    modules = {COPY_NUMBER.sub("", name): found[name] for name in found if name.endswith(".py")}
    return modules | found


def choose(master: Master, files: Files) -> Submission:
    """Raises Unreadable if no file can be graded."""
    problems: dict[str, Unreadable] = {}
    documents: dict[str, list[Cell]] = {}
    pictures, others, shown = {}, {}, 0
    unzipped = sorted(_unzipped(files, archives.Allowance()), key=lambda f: ".ipynb" not in f[0])
    for name, data in unzipped:
        try:
            if isinstance(data, Unreadable):
                raise data
            if figure(data[:16]):
                shown += len(data)
                pictures[name] = figure(data) if shown <= MAX_PICTURE_BYTES else []
                continue
            others[name] = data
            if len(documents) + len(problems) < MAX_CANDIDATES:
                cells = read_document(name, data)
                _check_attempt(master, name, cells)
                documents[name] = cells
        except Unreadable as problem:
            problems[name] = problem

    causes = sorted(problems, key=lambda name: CAUSES.split().index(problems[name].status))
    if not documents:
        raise (
            problems[causes[0]]
            if causes
            else Unreadable("no-notebook", "No notebook was handed in.")
        )
    names = [name for name in documents if not _is_module(name, documents)] or list(documents)
    merits = {name: _merits(master, name, documents[name]) for name in names if names[1:]}
    best, *rest = sorted(names, key=lambda n: (list(merits.get(n, {}).values()), n), reverse=True)
    unused = (name for name in causes if not name.endswith(".py"))  # which may be a module
    unused = (name for name in unused if problems[name].status != "not-a-notebook")
    notes = [f"Not used: {problems[name]}" for name in unused][:5]
    if rest:
        ahead = (why for why, merit in merits[best].items() if merit != merits[rest[0]][why])
        why = next(ahead, "it sorts last")
        notes.insert(0, f"Graded {best}, not {', '.join(rest)}, because {why}.")
    found = from_source(master, documents)
    return Submission(documents[best], _beside(master, best, others), pictures, notes, found)


def _merits(master: Master, name: str, cells: list[Cell]) -> dict[str, int]:
    written = (b for cell in cells for b in blocks(cell.source) if not BLANK.fullmatch(b))
    answered = {defined for block in written for defined in defined_in(block)}
    copy = re.search(r"(?:\(|-|Copy)(\d{1,3})\)?\.ipynb", name)
    return {
        "it answers more exercises": len(answered.intersection(master.functions)),
        "it is a notebook": not re.search(r"\.py\b", name.lower()),
        "it is a later numbered copy": int(copy[1]) if copy else 0,
        "it has the assignment's name": PurePosixPath(name).name == f"{master.name}.ipynb",
    }
