"""The forms in which ids, names and headings are compared, however they were typed."""

import re
import unicodedata

# What people type in place of an id that they do not have.
PLACEHOLDER = re.compile(r"[\W0]*|NA|(?i:#?n[/.]a\.?|none|null|unknown|tbd)")


def key(text: str) -> str:
    """A heading or a title, without its case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", text).casefold()


def same_id(text: str) -> str:
    """Spreadsheets drop leading zeros."""
    return text.lstrip("0") if text.isdigit() else text.casefold()


def words(name: str) -> list[str]:
    """The parts of a name, without case and accents."""
    if not name.isascii():
        name = "".join(
            c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c)
        )
    return re.findall(r"[^\W_]+", re.sub("['’]", "", name.casefold()))


def spellings(name: str) -> set[str]:
    """A name's letters, with the family name first or last. Canvas leaves out the spaces.

    A letter that Excel has lost, as in `Micha?`, is spelled as a 0.
    """
    parts = words(re.sub("[?\ufffd]", "0", name)) if re.search(r"[^\W\d_]", name) else []
    return {"".join(parts[at:] + parts[:at]) for at in range(len(parts))}


def spellings_after_excel(name: str) -> set[str]:
    """The spellings of a name that was saved in an encoding which lacks some of its letters."""
    saved = (name.encode(one, "replace").decode(one) for one in ("ascii", "cp1252"))
    return {spelling for text in saved if text != name for spelling in spellings(text)}
