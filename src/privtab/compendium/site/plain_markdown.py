"""Turn a page's MyST into the Markdown that JupyterLab and Colab show.

myst-parser's inline tokens have no place in the source, so the untouched text could not be kept.
"""

import ast
import re
from dataclasses import dataclass
from pathlib import Path

from privtab.common.errors import PrivtabError
from privtab.compendium.outputs import outputs_of

_DIRECTIVE = re.compile(
    r"^(?P<indent> *)(?P<fence>`{3,}|:{3,})\{(?P<name>[\w:-]+)\} *(?P<title>[^\n]*)\n"
    r"(?P<options>(?: *:[\w-]+:[^\n]*\n)*)(?P<body>.*?)^ *(?P=fence) *$",
    re.M | re.S,
)
_TARGET = re.compile(r"^\([\w-]+\)=$\n?", re.M)
# Code and formulas are matched too, so that what looks like markup inside them is left alone.
_INLINE = re.compile(
    r"\{(?P<role>[\w:-]+)\}`(?P<content>[^`]+)`"
    r"|(?P<ticks>`+).+?(?P=ticks)|\\.|\$\$.+?\$\$|\$[^$]+\$"
    r"|\[(?P<text>(?:[^\[\]]|\[[^\[\]]*\])*)\]\((?P<address>[^)\s]+)\)",
    re.S,
)


@dataclass(frozen=True)
class PlainMarkdown:
    """The converter for one page. Its quoted numbers are read from the `executed` notebook."""

    source: Path
    executed: Path

    def convert(self, text: str) -> str:
        return self._inline(_DIRECTIVE.sub(_directive, _TARGET.sub("", text))).strip()

    def _inline(self, text: str) -> str:
        return _INLINE.sub(self._replacement, text)

    def _replacement(self, match: re.Match[str]) -> str:
        if match["role"] == "glue:text":
            return _as_text(self._quoted(match["content"]), match)
        if match["role"]:
            return _role(match["role"], match["content"])
        if not (address := match["address"]):
            return match[0]
        if address.startswith("http"):
            return f"[{self._inline(match['text'])}]({address})"
        # A download has no other pages beside it, so a link to one would be dead.
        return self._inline(match["text"]) or self._title(address)

    def _quoted(self, key: str) -> str:
        page, _, key = key.rpartition("::")
        name, _, form = key.partition(":")
        notebook = self.source.parent / page if page else self.executed
        for output in outputs_of(notebook):
            if output.get("metadata", {}).get("scrapbook", {}).get("name") == name:
                shown = output["data"]["application/papermill.record/text/plain"]
                return format(ast.literal_eval("".join(shown)), form)
        raise PrivtabError(f"{notebook} quotes no {name!r}: execute it with `privtab run`.")

    def _title(self, address: str) -> str:
        page, _, anchor = address.partition("#")
        if anchor:
            return f"“{anchor.replace('-', ' ').capitalize()}”"
        path = self.source.parent / page.replace(".ipynb", ".py")
        heading = re.search(r"^(?:# )+(?!%%)(.+)", path.read_text("utf-8"), re.M)
        return f"“{heading[1] if heading else path.stem}”"


def _directive(match: re.Match[str]) -> str:
    """A bold title and its paragraphs. In a block quote, Jupyter would break a formula's lines."""
    name, title, body = match["name"], match["title"], match["body"].rstrip()
    if name == "solution-end":
        return "\n---\n"
    if name == "math":
        return f"$$\n{body}\n$$"
    if name in ("code", "code-block"):
        return f"```{title}\n{body}\n```"
    if name == "exercise":
        label = re.search(r":label: *(\S+)", match["options"])
        title = f"{_exercise(label[1]) if label else 'Exercise'}. {title}".strip()
    elif name in ("solution", "solution-start"):
        title = f"Solution to {_exercise(title).lower()}."
    elif name != "admonition":  # a note or a warning, whose text may start on its first line
        title, body = name.capitalize(), f"{title}\n{body}".strip()
    return f"\n{match['indent']}**{title}**\n\n{_DIRECTIVE.sub(_directive, body)}\n"


def _exercise(label: str) -> str:
    return f"Exercise {label.strip().rpartition('-')[2]}"


def _role(name: str, content: str) -> str:
    if name == "math":
        return f"${content}$"
    if name in ("ref", "numref") and re.fullmatch(r"\S+-\d+", content):
        return _exercise(content)
    return re.sub(r"\s*<[^<>]+>$", "", content)


def _as_text(value: str, place: re.Match[str]) -> str:
    """A value such as `>50K`, or a number and a full stop that start a line, is not markup."""
    before, after = place.string[: place.start()], place.string[place.end() :]
    starts_list = value.isdigit() and re.search(r"(^|\n) *\Z", before) and after[:1] in (".", ")")
    return re.sub(r"[*_<>|$]", lambda mark: f"&#{ord(mark[0])};", value) + "\\" * bool(starts_list)
