"""A feedback page in the other forms that a student may have to receive it in."""

import html
import io
import json
import re
import zipfile
from collections.abc import Callable

FORMULA = re.compile(r'<math\b[^>]*?\balttext="([^"]*)".*?</math>', re.S)
AS_PLAIN_TEXT = {  # what takes the place of each part of a page, in this order
    r"</t[dh]>\s*(?=<t[dh])|</b>(?=\w)|<span>|</code>(?=<span>)": "  ",
    FORMULA.pattern: r"$\1$",
    r'<a href="(http[^"]*)"[^>]*>(?!http)(.*?)</a>': r"\2 (\1)",
    r"<(?:h[1-6]|details)\b[^>]*>": "\n\n",
    r"<(?:br|/?pre)\b[^>]*>": "\n",
    r"<[^>]*>": "",
}


def without_gallery(page: bytes) -> str:
    """Students have their own figures, which would make a class's zip too large for an LMS."""
    before, gallery, _ = page.rpartition(b'<div class="figures">')
    kept = before.rpartition(b"<h2>")[0] + page[page.rfind(b"</body>") :] if gallery else page
    return kept.decode()


def _body(page: str) -> str:
    """Our pages escape every `<` that is no tag, so patterns are enough to take them apart."""
    return page.partition("<body>")[2].rpartition("</body>")[0]


def _for_markdown(found: re.Match[str]) -> str:
    """A notebook hands MathJax all that stands between dollars as it is, with no entity read.

    So a formula has none, nor a character that could begin one or a tag. A dollar in other text
    stands in an element of its own, where it opens no formula.
    """
    if found[0] == "$":
        return "<span>&#36;</span>"
    latex = re.sub(r"(?<!\\)%", r"\\%", " ".join(html.unescape(found[1]).split()))
    latex = latex.replace("&", "& ").replace("<", r"\lt ").replace(">", r"\gt ")
    fence = "$$" if ' display="block"' in found[0] else "$"
    return fence + latex + fence


def as_plain_text(page: str) -> str:
    text = _body(page)
    for pattern, plain in AS_PLAIN_TEXT.items():
        text = re.sub(pattern, plain, text, flags=re.S)
    return re.sub(r"\n\s*\n", "\n\n", html.unescape(text)).strip() + "\n"


def as_notebook(page: str) -> str:
    """A text cell for each section. Without line breaks, markdown leaves its HTML alone."""
    sections = re.split(r"(?=<h2>)", _body(page).strip())
    cells = [
        {
            "cell_type": "markdown",
            "id": f"feedback-{number}",
            "metadata": {},
            "source": re.sub(
                rf"(?s){FORMULA.pattern}|\$", _for_markdown, f"<div>{_spaced(section)}</div>"
            ).replace("\n", "&#10;"),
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
