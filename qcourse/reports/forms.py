"""A feedback page in the other forms that a student may have to receive it in."""

import html
import io
import json
import re
import zipfile
from collections.abc import Callable

FORMULA = re.compile(r'<math\b[^>]*?\balttext="([^"]*)".*?</math>', re.S)


def without_gallery(page: bytes) -> str:
    """Students have their own figures, which would make a class's zip too large for an LMS."""
    start = page.rfind(b'<div class="figures">')
    if start < 0:
        return page.decode()
    return (page[: page.rfind(b"<h2>", 0, start)] + page[page.rfind(b"</body>") :]).decode()


def _body(page: str) -> str:
    """With formulas as TeX. Our pages escape every `<` that is no tag, so patterns are enough."""
    return FORMULA.sub(r"$\1$", page.partition("<body>")[2].rpartition("</body>")[0])


def as_plain_text(page: str) -> str:
    text = re.sub(r"</t[dh]>\s*(?=<t[dh])|</b>(?=\w)|<span>|</code>(?=<span>)", "  ", _body(page))
    text = re.sub(r"<(?:h[1-6]|details)\b[^>]*>", "\n\n", text)
    text = re.sub(r"<(?:br|/?pre)\b[^>]*>", "\n", text)
    text = html.unescape(re.sub(r"<[^>]*>", "", text))
    return re.sub(r"\n\s*\n", "\n\n", text).strip() + "\n"


def as_notebook(page: str) -> str:
    """A text cell for each section. Without line breaks, markdown leaves its HTML alone."""
    sections = re.split(r"(?=<h2>)", _body(page).strip())
    cells = [
        {
            "cell_type": "markdown",
            "id": f"feedback-{number}",
            "metadata": {},
            "source": f"<div>{_spaced(section)}</div>".replace("\n", "&#10;"),
        }
        for number, section in enumerate(sections)
    ]
    about = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}  # or Jupyter asks
    return json.dumps({"cells": cells, "metadata": about, "nbformat": 4, "nbformat_minor": 5})


def _spaced(section: str) -> str:
    """What the page's style sheet sets apart, a notebook would run together."""
    return re.sub(r"(</b>)(?=\w)", r"\1 ", section).replace("<span>", " <span>").replace("\r", "")


def _as_script(page: str) -> str:
    return "".join(f"# {line}\n" for line in as_plain_text(page).splitlines())


def _as_zip(page: str) -> bytes:
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        archive.writestr("feedback.html", page)
    return data.getvalue()


# By a file's ending, best first.
FORMS: dict[str, Callable[[str], str | bytes]] = {
    ".html": str,
    ".htm": str,
    ".ipynb": as_notebook,
    ".zip": _as_zip,
    ".txt": as_plain_text,
    ".md": as_plain_text,
    ".py": _as_script,
    ".json": as_notebook,
}
