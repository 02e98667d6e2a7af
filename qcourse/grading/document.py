"""Read a notebook or a script, as people save them, into plain cells. No metadata is trusted."""

import base64
import binascii
import hashlib
import itertools
import json
import re
from dataclasses import dataclass, field
from typing import Any

from qcourse.grading.scripts import cells_of

MAX_CELLS, MAX_LINES = 2_000, 30_000
MAX_CHARACTERS = 3_000_000  # of source, without pasted pictures
MAX_ITEMS = 1_500_000  # of JSON, each of which takes far more memory than its bytes
MAX_OLD_ITEMS = 100_000  # in a format before 4, which nbformat validates as it converts
PICTURES = {b"\x89PNG\r\n\x1a\n": "image/png", b"\xff\xd8\xff": "image/jpeg"}
PASTED = re.compile(r"data:image/[\w+]+;base64,([A-Za-z0-9+/=]+)")
JSON_ITEM = re.compile(rb'"(?:[^"\\]++|\\.)*+"?\s*+,?|[\[{,]', re.S)
TICK = re.compile(r"✓ (\w++): all checks pass")
# By where Colab, JupyterLab and Jupyter Notebook keep them in a cell's metadata.
TRACES = {
    ("outputId",): "the id of an output",
    ("executionInfo", "user", "userId"): "the Google account that ran a cell",
    ("execution", "iopub.execute_input"): "the moment when a cell was run",
    ("ExecuteTime", "start_time"): "the moment when a cell was run",
}
MEMORY_ADDRESS = re.compile(r" at (0x[0-9a-fA-F]{9,16})>")

Figure = tuple[str, str]  # a media type, and base64


class Unreadable(Exception):
    """A file cannot be graded. `status` names the cause, and the message explains it."""

    def __init__(self, status: str, message: str) -> None:
        super().__init__(message)
        self.status = status


@dataclass
class Cell:
    kind: str
    source: str
    labels: tuple[str, ...] = ()  # the ids that it carries, which are hints at best
    figures: list[Figure] = field(default_factory=list)
    ticks: list[str] = field(default_factory=list)  # the self-checks that its output shows passed
    attached: dict[str, list[Figure]] = field(default_factory=dict)  # those that have a name
    printed: str = ""  # the text of its saved output
    traces: list[str] = field(default_factory=list)  # of its run, each after what it is


def figure(data: bytes) -> list[Figure]:
    """The picture, if it is a PNG or a JPEG. Other formats can hold scripts."""
    kinds = [kind for start, kind in PICTURES.items() if data.startswith(start)]
    return [(kind, base64.b64encode(data).decode()) for kind in kinds]


def address(encoded: str) -> str:
    """How a text refers to a picture: by its content, so another picture makes another text."""
    return f"attachment:{hashlib.sha256(encoded.encode()).hexdigest()[:16]}"


def _decoded(encoded: str) -> list[Figure]:
    try:
        return figure(base64.b64decode(encoded))
    except (binascii.Error, ValueError):
        return []


def _get(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _text(value: Any) -> str:
    lines = value if isinstance(value, list) else [value]
    text = "".join([line for line in lines if type(line) is str]).encode("utf-8", "replace")
    return text.decode().replace("\r\n", "\n").replace("\r", "\n").replace("\ufeff", "")


def _figures_in(bundle: Any) -> list[Figure]:
    return [one for kind in PICTURES.values() for one in _decoded(_text(_get(bundle, kind)))]


def _printed(output: Any) -> str:
    """Without warnings and progress bars, and without the stand-ins for figures and widgets."""
    plain = _text(_get(output, "data", "text/plain"))
    if _get(output, "name") == "stdout":
        return _text(_get(output, "text"))
    return "" if not plain or plain.startswith(("<", "[<")) or "%|" in plain else f"{plain}\n"


def read_cell(raw: dict[str, Any]) -> Cell:
    source = _text(raw.get("source"))
    outputs, attachments = raw.get("outputs"), raw.get("attachments")
    outputs = outputs if isinstance(outputs, list) else []
    ticks = [name for output in outputs for name in TICK.findall(_text(_get(output, "text")))]
    named = attachments.items() if isinstance(attachments, dict) else ()
    attached = {name: _figures_in(bundle) for name, bundle in named}
    bundles = [bundle for output in outputs if (bundle := _get(output, "data"))]
    figures = list(itertools.chain(*map(_figures_in, bundles), *attached.values()))

    def take_out(pasted: re.Match[str]) -> str:
        figures.extend(found := _decoded(pasted[1]))
        return address(found[0][1]) if found else "pasted"

    if raw.get("cell_type") != "code":
        source = PASTED.sub(take_out, source)
    labels = (
        _get(raw, "metadata", "nbgrader", "grade_id"),
        _get(raw, "metadata", "id"),
        raw.get("id"),
    )
    kind = "code" if raw.get("cell_type") == "code" else "text"
    known = tuple(label for label in labels if isinstance(label, str))
    traces = [f"{what}: {_text(_get(raw, 'metadata', *keys))}" for keys, what in TRACES.items()]
    shown = "".join(_text(_get(bundle, "text/plain")) for bundle in bundles)
    traces += [f"a memory address in an output: {one}" for one in MEMORY_ADDRESS.findall(shown)[:9]]
    return Cell(
        kind, source, known, figures, ticks, attached, "".join(map(_printed, outputs)), traces
    )


def _check_items(name: str, data: bytes, most: int) -> None:
    if len(data) > most and any(itertools.islice(JSON_ITEM.finditer(data), most, None)):
        raise Unreadable("too-large", f"{name} has more than {most:,} items. Clear its outputs.")


def _check_size(name: str, sources: list[str]) -> None:
    if (
        len(sources) > MAX_CELLS
        or sum(map(len, sources)) > MAX_CHARACTERS
        or sum(source.count("\n") + 1 for source in sources) > MAX_LINES
    ):
        limits = f"{MAX_CELLS:,} cells, {MAX_LINES:,} lines or {MAX_CHARACTERS:,} characters"
        raise Unreadable("too-large", f"{name} has more than {limits}.")


def _raw_cells(name: str, data: bytes, text: str) -> Any:
    _check_items(name, data, MAX_ITEMS)
    try:
        notebook = json.loads(text, strict=False)
    except (ValueError, RecursionError) as error:
        message = f"{name} is cut short or damaged: {str(error)[:200]}."
        raise Unreadable("truncated", message) from None
    if "worksheets" in notebook:
        import nbformat  # which would cost every worker seconds

        _check_items(name, data, MAX_OLD_ITEMS)
        try:
            notebook = nbformat.convert(nbformat.reader.reads(text), 4)
        except Exception as error:  # its converters raise whatever they run into
            raise Unreadable("truncated", f"{name} is damaged: {str(error)[:200]}.") from None
    return notebook.get("cells")


def read_document(name: str, data: bytes) -> list[Cell]:
    if not data.strip():
        raise Unreadable("empty-file", f"{name} is empty.")
    if data.startswith(b"%PDF"):
        raise Unreadable("pdf", f"{name} is a PDF. The notebook itself (.ipynb) is needed.")
    text = data.decode(json.detect_encoding(data), "replace")
    raw = _raw_cells(name, data, text) if re.match(r'\s*+\{\s*+("|$)', text) else None
    if isinstance(raw, list):
        cells = [read_cell(cell) for cell in raw[: MAX_CELLS + 1] if isinstance(cell, dict)]
        _check_size(name, [cell.source for cell in cells])
        return cells
    if not re.search(r"\.py\b", name.lower()):
        raise Unreadable("not-a-notebook", f"{name} is neither a notebook nor a Python script.")
    _check_size(name, [text])
    return [Cell(*piece) for piece in cells_of(_text(text))]
