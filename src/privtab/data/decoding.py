"""Turn a text file's bytes into text."""

import codecs
import io
import math
from itertools import filterfalse

from charset_normalizer import from_bytes

from privtab.common.errors import PrivtabError

# Without a short list, the library takes Western files for cp1250.
_CANDIDATES = ["utf_8", "cp1252", "cp932", "euc_jp", "utf_16", "utf_32"]
_WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
_SAMPLE_LINES = 50
_MOST_CHAOS = 0.75  # the library's 0.2 suits prose, and rejects a header of full-width digits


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
    if not encoding:
        if not content.startswith(_WIDE_MARKS):
            _refuse_binary(content[:4096].decode("latin-1").rstrip("\0"))
        encoding = _agreed_encoding(content)
    try:
        text = content.decode(encoding).removeprefix("\ufeff").rstrip("\0")
    except LookupError:
        raise PrivtabError(f"There is no encoding named {encoding!r}.") from None
    except UnicodeError as error:
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise PrivtabError(
            f"Line {line} is not valid {encoding}. Mend it, or name the encoding with --encoding."
        ) from None
    _refuse_binary(text)
    return text, codecs.lookup(encoding).name


def _agreed_encoding(content: bytes) -> str:
    """The top and the bottom of the file must agree, so that no single row decides."""
    samples = [content]
    if not content.startswith(_WIDE_MARKS):
        lines = list(filterfalse(bytes.isascii, io.BytesIO(content.replace(b"\r", b"\n"))))
        size = min(_SAMPLE_LINES, max(1, len(lines) // 2))
        samples = [b"".join(lines[:size]), b"".join(lines[-size:])]
    found = {_likeliest_encoding(sample) for sample in samples}
    # Bytes that are valid UTF-8 are so by design, and decoding names the line that is not.
    if "utf-8" in found:
        return "utf-8"
    if len(found) > 1 or "" in found:
        raise PrivtabError("The encoding is unclear, or a line is damaged. Give --encoding.")
    return found.pop()


def _likeliest_encoding(sample: bytes) -> str:
    found = from_bytes(
        sample, threshold=math.inf, cp_isolation=_CANDIDATES, preemptive_behaviour=False
    )
    matches = [m for m in found if m.chaos < _MOST_CHAOS or m.encoding.startswith("utf")]
    # On a tie, cp1252 comes before cp932, which reads £ as a half-width bracket.
    ranks = [(m.encoding != "utf_8", m.chaos, -m.multi_byte_usage, m.encoding) for m in matches]
    return codecs.lookup(min(ranks)[-1]).name if ranks else ""


def _refuse_binary(text: str) -> None:
    if (at := text.find("\0")) >= 0:
        line = text.count("\n", 0, at) + 1
        raise PrivtabError(
            f"Line {line} has a NUL byte, so this is a binary file, not a text file. Give CSV, "
            "Excel, Parquet, Stata, SPSS or SAS. If it is UTF-16, give --encoding utf-16-le."
        )
