"""Turn a file's bytes into text."""

import codecs
import io
import math
from itertools import filterfalse, islice

from charset_normalizer import from_bytes

from privtab.common.errors import PrivtabError

# Without a short list, the library takes Western files for cp1250.
_OLD = ["cp1252", "cp932", "euc_jp"]
_MARKS = {  # one mark of UTF-32 starts like one of UTF-16
    "utf-32": (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE),
    "utf-16": (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE),
    "utf-8": (codecs.BOM_UTF8,),
}
_SAMPLE_LINES = 1000
_JUDGED_LINES = 50  # the library reads five short stretches, and so most of a sample this small


def decode(content: bytes, encoding: str | None) -> tuple[str, str]:
    """Decode a whole file, or refuse it. No byte is ever replaced.

    Args:
        content: The file's bytes.
        encoding: A codec's name, or None to detect it.

    Returns:
        The text, and the name of the encoding that it was read in.

    Example:
        >>> decode("年齢,地域".encode("cp932"), None)
        ('年齢,地域', 'cp932')
    """
    encoding = codec_name(encoding or likeliest_encoding(content))
    try:
        text = content.decode(encoding).removeprefix("\ufeff").rstrip("\0")
    except UnicodeError as error:
        _refuse_binary(content.decode("latin-1") if encoding == "utf-8" else "")
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise PrivtabError(
            f"Line {line} is not valid {encoding}. Mend it, or name the encoding with --encoding."
        ) from None
    _refuse_binary(text)
    return text, encoding


def codec_name(encoding: str) -> str:
    """Python's own name for `encoding`, such as "cp1252" for "Windows-1252"."""
    try:
        "".encode(encoding)  # unlike a look-up, this refuses codecs that are not for text
    except LookupError:
        raise PrivtabError(f"There is no encoding named {encoding!r}.") from None
    return codecs.lookup(encoding).name


def likeliest_encoding(content: bytes) -> str:
    """A Unicode encoding if `content` shows one. Otherwise a guess, which needs confirming."""
    for name, marks in _MARKS.items():
        if content.startswith(marks) and (
            name == "utf-8" or b"\0" in content
        ):  # as in a line break
            return name
    lines = io.BytesIO(b"" if content.isascii() else content.replace(b"\r", b"\n"))
    sample = list(islice(filterfalse(bytes.isascii, lines), _SAMPLE_LINES))
    # Lines are seldom valid UTF-8 by chance. If half of them are, the others are damaged.
    if 2 * sum(line.decode(errors="ignore").encode() == line for line in sample) >= len(sample):
        return "utf-8"
    # The library's own threshold suits prose, and rejects rows of figures.
    found = from_bytes(
        b"".join(sample[:_JUDGED_LINES]),
        threshold=math.inf,
        cp_isolation=_OLD,
        preemptive_behaviour=False,
    )
    # On a tie, cp1252 comes before cp932, which reads £ as a half-width bracket.
    ranks = [(match.chaos, -match.multi_byte_usage, match.encoding) for match in found]
    return min(ranks)[-1] if ranks else "utf-8"


def _refuse_binary(text: str) -> None:
    if (at := text.find("\0")) >= 0:
        line = text.count("\n", 0, at) + 1
        raise PrivtabError(
            f"Line {line} has a NUL byte: it is damaged, or this is a binary file, not a text "
            "file. Give CSV, Excel, Parquet, Stata, SPSS or SAS. If it is UTF-16, give "
            "--encoding utf-16-le."
        )
