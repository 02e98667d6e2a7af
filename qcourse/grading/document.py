"""Read a notebook or a script, as people save them, into plain cells. No metadata is trusted."""

import base64
import binascii
import json
import re
from dataclasses import dataclass, field
from typing import Any

MAX_CELLS, MAX_LINES = 2_000, 30_000
MAX_CHARACTERS = 3_000_000  # of source, without pasted pictures
PICTURES = {b"\x89PNG\r\n\x1a\n": "image/png", b"\xff\xd8\xff": "image/jpeg"}
PASTED = re.compile(r"data:image/\w+;base64,([A-Za-z0-9+/=]+)")
# Colab's export to .py comments out every cell that starts with a cell magic.
COMMENTED_OUT = re.compile(r"(?m)^# Commented out IPython magic.*\n# %%.*\n((?:#.*\n?)+)")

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


def figure(data: bytes) -> list[Figure]:
    """The picture, if it is a PNG or a JPEG. Other formats can hold scripts."""
    kinds = [kind for start, kind in PICTURES.items() if data.startswith(start)]
    return [(kind, base64.b64encode(data).decode()) for kind in kinds]


def _get(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _text(value: Any) -> str:
    lines = value if isinstance(value, list) else [value]
    text = "".join([line for line in lines if type(line) is str]).encode("utf-8", "replace")
    return text.decode().replace("\r\n", "\n").replace("\r", "\n").replace("\ufeff", "")


def read_cell(raw: dict[str, Any]) -> Cell:
    source = _text(raw.get("source"))
    outputs, attachments = raw.get("outputs"), raw.get("attachments")
    bundles = [_get(output, "data") for output in outputs] if isinstance(outputs, list) else []
    bundles += attachments.values() if isinstance(attachments, dict) else []
    encoded = [_text(_get(bundle, kind)) for bundle in bundles for kind in PICTURES.values()]
    if raw.get("cell_type") != "code":
        encoded += PASTED.findall(source)
        source = PASTED.sub("a pasted picture", source)
    figures = []
    for text in filter(None, encoded):
        try:
            figures += figure(base64.b64decode(text))
        except (binascii.Error, ValueError):
            continue
    labels = (
        _get(raw, "metadata", "nbgrader", "grade_id"),
        _get(raw, "metadata", "id"),
        raw.get("id"),
    )
    kind = "code" if raw.get("cell_type") == "code" else "text"
    return Cell(kind, source, tuple(label for label in labels if isinstance(label, str)), figures)


def read_document(name: str, data: bytes) -> list[Cell]:
    if not data.strip():
        raise Unreadable("empty-file", f"{name} is empty.")
    if data.startswith(b"%PDF"):
        raise Unreadable("pdf", f"{name} is a PDF. The notebook itself (.ipynb) is needed.")
    text = data.decode(json.detect_encoding(data), "replace")
    try:
        raw = _get(json.loads(text, strict=False), "cells")
    except (ValueError, RecursionError) as error:
        if re.match(r'\s*\{\s*("|$)', text):
            message = f"{name} is cut short or damaged: {str(error)[:200]}."
            raise Unreadable("truncated", message) from None
        raw = None
    if isinstance(raw, list):
        cells = [read_cell(cell) for cell in raw[: MAX_CELLS + 1] if isinstance(cell, dict)]
    elif re.search(r"\.py\b", name.lower()):
        script = COMMENTED_OUT.sub(lambda found: re.sub(r"(?m)^# ?", "", found[1]), _text(text))
        cells = [Cell("code", script)]
    else:
        raise Unreadable("not-a-notebook", f"{name} is neither a notebook nor a Python script.")
    if (
        len(cells) > MAX_CELLS
        or sum(cell.source.count("\n") + 1 for cell in cells) > MAX_LINES
        or sum(len(cell.source) for cell in cells) > MAX_CHARACTERS
    ):
        limits = f"{MAX_CELLS:,} cells, {MAX_LINES:,} lines or {MAX_CHARACTERS:,} characters"
        raise Unreadable("too-large", f"{name} has more than {limits}.")
    return cells
