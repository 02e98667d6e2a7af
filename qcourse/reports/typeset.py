"""Markdown, formulas and pictures as HTML that runs nothing, fetches nothing and hides nothing."""

import contextlib
import functools
import html
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from markupsafe import Markup, escape

from qcourse.reports.pages import coloured

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from nh3 import Cleaner

MAX_CHARACTERS = 30_000  # anything longer is shown as it was typed
TAGS = (
    "b|blockquote|br|code|del|div|em|h1|h2|h3|h4|h5|h6|hr|i|img|li|ol|p|pre|s|span|strong|"
    "sub|sup|table|tbody|td|th|thead|tr|u|ul"
)
MATH_TAGS = (
    "math menclose mfrac mi mmultiscripts mn mo mover mpadded mprescripts mroot mrow mspace msqrt "
    "mstyle msub msubsup msup mtable mtd mtext mtr munder munderover"
)
ATTRIBUTES = (
    "accent accentunder alt alttext class display displaystyle form largeop linethickness lspace "
    "mathvariant maxsize minsize movablelimits notation rspace scriptlevel start stretchy "
    "style symmetric"
)
TAG = re.compile(rf"</?({TAGS})(\s+[\w-]+=(\"[^\"]*\"|'[^']*'|[^\s>]+))*\s*/?>", re.I)
SOURCE = re.compile(r"""\ssrc=(?:"([^"]*)|'([^']*)|([^\s>]*))""", re.I)
HIDING = re.compile(r"\\(?:[egx]?def|let|(?:re)?newcommand|[hv]?phantom)(?![A-Za-z])")
FORMULA = re.compile(  # or what may hold a dollar that starts none
    r"(?P<code>(?P<fence>`{3,}+|~{3,}+).*?(?P=fence)|``[^\n]+?``|`[^`\n]*+`|\\\$)"
    r"|(?P<address>(?<![^\s])https?://[^\s<>$]*[\w/])"
    r"|(?:\$\$|\\?\\\[)(?P<block>.{1,2000}?)(?:\$\$|\\?\\\])"
    r"|(?P<environment>\\begin\{(?P<name>\w+\*?)}.{1,2000}?\\end\{(?P=name)})"
    r"|\\?\\\((?P<bracketed>.{1,2000}?)\\?\\\)"
    r"|\$(?P<inline>[^$`\n]{1,2000}+)(?:(?<! )\$|\$(?!\d))",
    re.S,
)
GAP = "\ue000"  # a character for private use, which marks where a formula was taken out
SYNTAX = re.compile(  # the words that markdown may drop
    rf"(?m)!\[[^]\n]{{0,200}}+]\(.*?\)|]\(\S{{0,999}}\)"
    rf"|^[> ]*+(?:[`~]{{3,}}+\w*|\d+[.)])|&#?\w+;|{TAG.pattern}",
    re.I,
)
WORD = re.compile(r"[^\W_]+")


def _formula(found: re.Match[str]) -> str:
    from math_core import LatexError, LatexToMathML

    block = found["block"] or found["environment"]
    latex = (block or found["bracketed"] or found["inline"]).strip()
    if not HIDING.search(latex):
        with contextlib.suppress(LatexError):
            meant = re.sub(r"(?<!\\)%", r"\\%", latex)  # LaTeX would take it for a comment
            math = LatexToMathML().convert_with_local_state(meant, displaystyle=bool(block))
            return math.replace("<math", f'<math alttext="{escape(latex)}"', 1)
    return f"<code>{escape(found[0])}</code>"


def _picture(name: str, pictures: dict[str, str]) -> str:
    """Each is shown once, since a page would otherwise hold it many times over."""
    if (source := pictures.get(name := unquote(name))) is None:
        return ""
    pictures[name] = ""
    return f'<img alt="A picture" src="{escape(source)}">' if source else "<em>[as above]</em>"


def _token(_: Any, tokens: Any, index: int, __: Any, pictures: dict[str, str]) -> str:
    token = tokens[index]
    if token.type == "image":
        lacking = f"<em>[a picture that is not here: {escape(token.attrs['src'][:200])}]</em>"
        return _picture(token.attrs["src"], pictures) or lacking
    typed = str(escape(token.content))
    if token.type == "fence":
        return f"<pre>{coloured(token.content) if token.info == 'python' else typed}</pre>"
    if not (tag := TAG.fullmatch(token.content)):  # as in "a<b and c>d"
        return typed
    if tag[1].lower() != "img":
        return f"<{'/' * tag[0].startswith('</')}{tag[1]}>"
    source = SOURCE.search(token.content)
    return _picture(html.unescape("".join(source.groups("")) if source else ""), pictures) or typed


@functools.cache
def _libraries(with_links: bool) -> tuple["MarkdownIt", "Cleaner"]:
    from markdown_it import MarkdownIt
    from nh3 import Cleaner

    markdown = MarkdownIt("js-default", {"html": True, "breaks": True})
    markdown.disable(["reference", "html_block", "code"] + ["link", "autolink"] * (not with_links))
    for kind in "image", "fence", "html_inline":
        markdown.add_render_rule(kind, _token)
    return markdown, Cleaner(
        tags={*TAGS.split("|"), *MATH_TAGS.split(), "a"},
        attributes={"*": {*ATTRIBUTES.split()}, "img": {"src"}, "mspace": {"width"}, "a": {"href"}},
        filter_style_properties={"text-align", "justify-items", "padding-left", "padding-right"},
        url_schemes={"data", *["http", "https", "mailto"] * with_links},
    )


@functools.lru_cache(maxsize=256)
def _typeset(text: str, pictures: tuple[tuple[str, str], ...], with_links: bool) -> str | None:
    """None if a word would be lost, as in a row that is longer than its table."""
    markdown, cleaner = _libraries(with_links)
    formulas = []

    def take_out(found: re.Match[str]) -> str:  # as Jupyter does, so that markdown leaves it alone
        if found["address"] and with_links:
            return f"<{found[0]}>"
        if found["code"] or found["address"]:
            return found[0]
        formulas.append(_formula(found))
        return GAP

    text = FORMULA.sub(take_out, text.replace(GAP, ""))
    first, *rest = markdown.render(text, dict(pictures)).split(GAP)
    shown = html.unescape(re.sub(r"<[^>]*>", " ", " ".join([first, *rest])))
    lost = {*WORD.findall(SYNTAX.sub(" ", text))}.difference(WORD.findall(shown))
    if len(rest) != len(formulas) or any(word not in shown for word in lost):
        return None
    return cleaner.clean(first + "".join(map(str.__add__, formulas, rest))).strip()


def typeset(
    text: str, pictures: Mapping[str, str] | None = None, with_links: bool = False
) -> Markup:
    """`pictures` holds the `src` of each that the text may name. Only staff's links are live."""
    named = {name: source for name, source in (pictures or {}).items() if name in unquote(text)}
    done = _typeset(text, tuple(named.items()), with_links) if len(text) <= MAX_CHARACTERS else None
    if done is None:
        done = f"<pre>{escape(text)}</pre>" + "".join(_picture(name, named) for name in named)
    return Markup(done)
