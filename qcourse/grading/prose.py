"""Find what a student wrote in words, wherever they put it, and what their cells showed."""

import json
import keyword
import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from qcourse.grading.document import Cell, Figure, address
from qcourse.lexing import TOKEN

WORD = re.compile(r"[^\W\d_\u1000-\U0010ffff]++|[^\W\0-\u0fff]{1,2}")  # in any script
ANNOUNCED = re.compile(r"(?i)answer|question|\b[qa]?\d[:)] |\b[qa]\d\. ")
BARE_WORDS = re.compile(r"(?<![\w.])(?=([^\W\d]\w*+),? ++([^\W\d]\w*+) ++([^\W\d]\w*+))")
CODE_LIKE = re.compile(
    r"@title|[%!]|[\w.]++(?:[(\[]| [-+*]?= ).*[\])\d]$|(?:def|import|from \S+ import|return) "
)
EXPORTED_COMMAND = re.compile(r"get_ipython\(\)\.(?:system|getoutput|run_line_magic).*")
# A comment or a string of this many words may be an answer. Within a function, most are not.
FEWEST_WORDS, FEWEST_IN_A_FUNCTION, FEWEST_IN_A_SENTENCE = 5, 10, 4
MAX_PRINTED = 5_000  # characters, at one cell
MAX_FILE_CHARACTERS = 20_000
TEXT_FILES = ".txt", ".md", ".markdown", ".rst", ".tex", ""
DOCUMENTS = ".pdf", ".doc", ".docx", ".odt", ".rtf", ".pages", ".html", ".htm", ".heic"
LMS_FILES = "receipt.txt", "requirements.txt"
UNREAD = "was handed in too, and may hold answers."


def _may_be_an_answer(text: str, line: str, is_in_function: bool) -> bool:
    """False for a label, or for a note on the code such as "pick the greedy action"."""
    fewest = FEWEST_IN_A_FUNCTION if is_in_function else FEWEST_WORDS
    fewest = FEWEST_IN_A_SENTENCE if text.endswith((".", "。")) else fewest
    return len(WORD.findall(text)) >= (2 if ANNOUNCED.search(line) else fewest)


def prose_in_code(code: str) -> Iterator[str]:
    """Comments and strings that may be answers, and sentences typed straight into the cell."""
    code, bare, start, goes_on = EXPORTED_COMMAND.sub("", code), [], 0, False
    for token in (t for t in TOKEN.finditer(code) if t.lastgroup in ("string", "comment")):
        before, is_comment = code[start : token.start()], token.lastgroup == "comment"
        bare.append(before + "\n" * token[0].count("\n"))
        start, text = token.end(), token[0].strip("\"'# \n")
        line = before.rpartition("\n")[2] + text
        is_prose = (goes_on and before.isspace() and before.count("\n") == 1) or _may_be_an_answer(
            text, line, code.startswith(("def ", "@"))
        )
        if is_prose := is_prose and bool(text) and not (is_comment and CODE_LIKE.match(text)):
            yield text
        goes_on = is_prose and is_comment and not text.endswith((".", ":"))  # on the next line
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


def printed_by(cells: list[Cell]) -> str:
    """The text that these cells showed when the notebook was saved."""
    text = "".join(cell.printed for cell in cells).strip("\n")
    return text[:MAX_PRINTED] + "\n[cut short]" * (len(text) > MAX_PRINTED)


def output_of(cells: list[Cell]) -> str:
    """The same as markdown, with their figures."""
    texts = [f"~~~~~~\n{printed}\n~~~~~~"] if (printed := printed_by(cells)) else []
    figures = [f"![]({address(encoded)})" for cell in cells for _, encoded in cell.figures]
    return "\n\n".join(texts + figures)
