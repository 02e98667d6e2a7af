"""Find what a student wrote in words, wherever they put it."""

import json
import keyword
import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from qcourse.grading.document import Figure, address
from qcourse.lexing import TOKEN

WORDS = re.compile(r"[^\W\d_][,.:;]? ++[^\W\d_]|[^\W\0-\u0fff]{3}")  # two, in any script
BARE_WORDS = re.compile(r"(?<![\w.])(?=([^\W\d]\w*+),? ++([^\W\d]\w*+) ++([^\W\d]\w*+))")
CODE_LIKE = re.compile(
    r"@title|[%!]|[\w.]++(?:[(\[]| [-+*]?= ).*[\])\d]$|(?:def|import|from \S+ import|return) "
)
EXPORTED_COMMAND = re.compile(r"get_ipython\(\)\.(?:system|getoutput|run_line_magic).*")
LABEL_BYTES = 40  # inside a function, a shorter string is a label or a message
MAX_FILE_CHARACTERS = 20_000
TEXT_FILES = ".txt", ".md", ".markdown", ".rst", ".tex", ""
DOCUMENTS = ".pdf", ".doc", ".docx", ".odt", ".rtf", ".pages", ".html", ".htm", ".heic"
LMS_FILES = "receipt.txt", "requirements.txt"
UNREAD = "was handed in too, and may hold answers."


def prose_in_code(code: str) -> Iterator[str]:
    """Comments and strings of two words or more, and sentences typed straight into the cell."""
    code, bare, start = EXPORTED_COMMAND.sub("", code), [], 0
    for token in TOKEN.finditer(code):
        if token.lastgroup not in ("string", "comment"):
            continue
        bare.append(code[start : token.start()] + "\n" * token[0].count("\n"))
        start, text = token.end(), token[0].strip("\"'# \n")
        if token.lastgroup == "comment":
            is_prose = not CODE_LIKE.match(text)
        else:
            is_prose = len(text.encode()) >= LABEL_BYTES or not code.startswith(("def ", "@"))
        if is_prose and WORDS.search(text):
            yield text
    lines = "".join([*bare, code[start:]]).split("\n")
    for line, typed in zip(lines, code.split("\n"), strict=False):
        runs = (
            words for words in BARE_WORDS.findall(line[:500]) if not line.startswith(("!", "%"))
        )
        if any(not (keyword.iskeyword(b) or (keyword.iskeyword(c))) for _, b, c in runs):
            yield typed.strip()


def prose_in_files(files: dict[str, bytes], pictures: dict[str, list[Figure]]) -> Iterator[str]:
    """The text of notes, the pictures, and the names of the documents that we cannot read."""
    for name, data in files.items():
        path = PurePosixPath(name.lower())
        if path.suffix in TEXT_FILES and path.name not in LMS_FILES and data.strip():
            text = data[: 4 * MAX_FILE_CHARACTERS].decode(json.detect_encoding(data), "replace")
            yield f"From {name}:\n{text[:MAX_FILE_CHARACTERS].strip()}"
        elif path.suffix in DOCUMENTS:
            yield f"{name} {UNREAD}"
    for name, found in pictures.items():
        shown = "".join(f"\n\n![]({address(encoded)})" for _, encoded in found)
        yield f"The picture {name} {UNREAD}{shown}"
