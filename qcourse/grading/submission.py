"""Pick, among a student's files, the one to grade for each of the assignment's notebooks."""

import io
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from qcourse import archives
from qcourse.grading.document import Cell, Figure, Unreadable, figure, read_cell, read_document
from qcourse.grading.leaks import from_source
from qcourse.grading.model import Files, Master
from qcourse.lexing import blocks, defined_in, telling_lines

MAX_CANDIDATES = 30
MAX_SIDE_FILES = 200
LEAST_LIKENESS = 0.25  # a file with this share of a handout's own lines was made from it
MAX_PICTURE_BYTES = 20 << 20  # further picture files are kept, but not shown
# The most telling cause comes first.
CAUSES = "too-large truncated wrong-assignment empty-file damaged-zip pdf no-answers not-a-notebook"
NO_ATTEMPT = "wrong-assignment", "no-answers", "not-a-notebook", "pdf"  # the others may hide one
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


def _fit(master: Master, name: str, cells: list[Cell]) -> tuple[bool, float, bool, int]:
    """Whether these cells are an attempt at this notebook, then how well they fit it."""
    text = "\n".join(cell.source for cell in cells)
    likeness = len(telling_lines([text]).intersection(master.own_lines)) / (
        len(master.own_lines) or 1
    )
    defined = set(defined_in(text))
    answered = defined.intersection(master.functions)
    title = read_cell(master.notebook["cells"][0]).source.strip().split("\n")[0]
    has_clue = any(clue in text for clue in (title, *master.functions))
    if master.is_adopted:  # its names may be as common as `x`, and its first cell every week's
        labels = {label for cell in cells for label in cell.labels}
        has_its_ids = not master.own_lines and labels >= master.points.keys()
        has_clue = has_its_ids or 2 * len(answered) > len(master.functions)
    is_named = master.title.lower() in name.lower()
    return likeness >= LEAST_LIKENESS or has_clue, round(likeness, 1), is_named, len(answered)


def _attempted(master: Master, name: str, cells: list[Cell]) -> str:
    """The title of the notebook that these cells are an attempt at. Raises if there is none."""
    fits = {notebook.title: _fit(notebook, name, cells) for notebook in master.notebooks}
    is_attempt, likeness, _, answered = fits[title := max(fits, key=fits.__getitem__)]
    defined = {name for cell in cells for name in defined_in(cell.source)}
    for other, functions in master.others.items() if likeness < LEAST_LIKENESS else ():
        shared = len(defined.intersection(functions))
        if shared > answered and 2 * shared > len(functions):  # not just a helper of that name
            message = f"{name} is the {other} assignment, not {master.name}."
            raise Unreadable("wrong-assignment", message)
    if not is_attempt:
        raise Unreadable("no-answers", f"{name} has none of the functions of {master.name}.")
    return title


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


def choose(master: Master, files: Files) -> dict[str, Submission]:
    """By the title of each notebook that was handed in. Raises Unreadable if none can be graded."""
    problems: dict[str, Unreadable] = {}
    documents: dict[str, list[Cell]] = {}
    attempts: dict[str, list[str]] = defaultdict(list)  # the files' names, by title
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
                attempts[_attempted(master, name, cells)].append(name)
                documents[name] = cells
        except Unreadable as problem:
            problems[name] = problem

    causes = sorted(problems, key=lambda name: CAUSES.split().index(problems[name].status))
    damaged = [name for name in causes if problems[name].status not in NO_ATTEMPT]
    if causes and len(attempts) < (len(master.notebooks) if damaged else 1):
        raise problems[causes[0]]
    if not documents:
        raise Unreadable("no-notebook", "No notebook was handed in.")
    unused = (name for name in causes if not name.endswith(".py"))  # which may be a module
    unused = (name for name in unused if problems[name].status != "not-a-notebook")
    notes, chosen = [f"Not used: {problems[name]}" for name in unused][:5], {}
    for notebook in (notebook for notebook in master.notebooks if notebook.title in attempts):
        own = attempts[notebook.title]
        best, why = _best(
            notebook, [n for n in own if not _is_module(n, documents)] or own, documents
        )
        side_files = {n: data for n, data in others.items() if n in own or n not in documents}
        chosen[notebook.title] = Submission(
            documents[best],
            _beside(master, best, side_files),
            pictures,
            [*why, *notes],
            from_source(notebook, documents),
        )
    return chosen


def _best(
    master: Master, names: list[str], documents: dict[str, list[Cell]]
) -> tuple[str, list[str]]:
    """The one of these files to grade, and a note on why if there was a choice."""
    if len(names) == 1:
        return names[0], []
    merits = {name: _merits(master, name, documents[name]) for name in names}
    best, *rest = sorted(names, key=lambda name: (list(merits[name].values()), name), reverse=True)
    ahead = (why for why, merit in merits[best].items() if merit != merits[rest[0]][why])
    return best, [f"Graded {best}, not {', '.join(rest)}, because {next(ahead, 'it sorts last')}."]


def _merits(master: Master, name: str, cells: list[Cell]) -> dict[str, int]:
    written = (b for cell in cells for b in blocks(cell.source) if not BLANK.fullmatch(b))
    answered = {defined for block in written for defined in defined_in(block)}
    given = {cell["source"].strip() for cell in master.notebook["cells"]}
    answered &= set(master.functions)
    copy = re.search(r"(?:\(|-|Copy)(\d{1,3})\)?\.ipynb", name)
    return {
        "it answers more exercises": len(answered),
        "it is not the blank handout": any(
            cell.source.strip() not in given and "def _helpers(" not in cell.source
            for cell in cells
        ),
        "it is a notebook": not re.search(r"\.py\b", name.lower()),
        "it is a later numbered copy": int(copy[1]) if copy else 0,
        "it has the assignment's name": PurePosixPath(name).name == f"{master.title}.ipynb",
    }
