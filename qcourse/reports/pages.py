"""The templates, and the filters that they share."""

import functools
import re

import jinja2
from markupsafe import Markup, escape
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from qcourse.records.hand_marks import number
from qcourse.records.scorecard import OUT_OF_DATE
from qcourse.records.times import with_zone
from qcourse.runtime.diagnosis import NOT_WRITTEN

LEXER, FORMATTER = PythonLexer(), HtmlFormatter(nowrap=True)


@functools.lru_cache(maxsize=1024)
def coloured(code: str) -> Markup:
    return Markup(highlight(code, LEXER, FORMATTER))


def as_text(value: str) -> str:
    """A spreadsheet would take these first characters for the start of a formula."""
    return f"'{value}" if value.lstrip().startswith(("=", "+", "-", "@")) else value


def with_code(text: str) -> Markup:
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))


@functools.cache
def template(name: str, package: str = "qcourse.reports") -> jinja2.Template:
    """From a package's `templates/`. It may extend those of the reports."""
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader([*map(jinja2.PackageLoader, (package, "qcourse.reports"))]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "number": number,
        "coloured": coloured,
        "with_code": with_code,
        "with_zone": with_zone,
    }
    environment.globals |= {"NOT_WRITTEN": NOT_WRITTEN, "OUT_OF_DATE": OUT_OF_DATE}
    return environment.get_template(name)
