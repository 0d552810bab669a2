"""Turn a text file's bytes into text."""

import codecs
import re
from contextlib import suppress

from privtab.common.errors import PrivtabError

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_WESTERN = ("cp1252", "cp850", "mac_roman", "latin-1")
_ACCENTS = frozenset("áàâäãåæçéèêëíìîïñóòôöõøœßúùûüÿÁÀÂÄÃÅÇÉÈÊÍÑÓÖØÚÜ€£°–—’“”")
_FOREIGN = re.compile(r"[^\x00-\x7f]+")
_SAMPLE_RUNS = 2000


def decode(content: bytes, encoding: str | None) -> tuple[str, str]:
    """The text, and the encoding that it was read in."""
    encoding = encoding or _detect(content)
    try:
        text = content.decode(encoding).removeprefix("\ufeff")
    except LookupError:
        raise PrivtabError(f"There is no encoding named {encoding!r}.") from None
    except UnicodeError as error:
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise PrivtabError(
            f"Line {line} is not valid {encoding}. Name the file's encoding with --encoding."
        ) from None
    text = text.rstrip("\x00\x1a")
    if "\x00" in text:
        line = text.count("\n", 0, text.index("\x00")) + 1
        raise PrivtabError(
            f"Line {line} has a NUL byte, so this is not a text file. "
            "Give CSV, TSV, Excel (.xlsx) or Parquet."
        )
    return text, encoding


def _detect(content: bytes) -> str:
    for mark, encoding in _MARKS.items():
        if content.startswith(mark):
            return encoding
    head = content[:4000]
    if head.count(0) > len(head) / 8:
        return "utf-16-le" if head[1::2].count(0) > head[::2].count(0) else "utf-16-be"
    lenient = content.decode("utf-8", "ignore")
    valid_bytes = len(lenient.encode())
    # Mostly valid UTF-8 is damaged UTF-8, which should be reported and not read as something else.
    if valid_bytes - len(lenient) >= 2 * (len(content) - valid_bytes):
        return "utf-8"
    for encoding in ("euc_jp", "cp932"):
        with suppress(UnicodeError):
            if _looks_japanese(content.decode(encoding)):
                return encoding
    return max(_WESTERN, key=lambda encoding: _accented_letters(content, encoding))


def _looks_japanese(text: str) -> bool:
    """A Western accent read as Japanese leaves one odd character inside a Latin word."""
    runs = [match for match, _ in zip(_FOREIGN.finditer(text), range(_SAMPLE_RUNS), strict=False)]
    beside = [
        text[max(run.start() - 1, 0) : run.start()] + text[run.end() : run.end() + 1]
        for run in runs
        if len(run[0]) <= 2
    ]
    return sum(any(map(str.isalpha, each)) for each in beside) < len(runs) / 3


def _accented_letters(content: bytes, encoding: str) -> int:
    try:
        text = content.decode(encoding)
    except UnicodeError:
        return -1
    runs = zip(_FOREIGN.findall(text), range(_SAMPLE_RUNS), strict=False)
    return sum(character in _ACCENTS for run, _ in runs for character in run)
