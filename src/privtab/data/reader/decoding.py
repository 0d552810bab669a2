"""Turn a file's bytes into text."""

import codecs
import io
import math
from itertools import filterfalse, islice

from charset_normalizer import CharsetMatch, from_bytes

from privtab.common.errors import PrivtabError

# Without a short list, the library takes Western files for cp1250.
_ENCODINGS = ["utf_8", "cp1252", "cp932", "euc_jp"]
# These have a NUL in each line break. Without one, a first row could pass for their mark.
_WIDE = ["utf_16", "utf_32"]
_JUDGED_LINES = 1000


def decode(content: bytes, encoding: str | None) -> tuple[str, str]:
    """Decode a whole file, or refuse it. No byte is ever replaced.

    Args:
        content: The file's bytes.
        encoding: A codec's name, or None for the library's guess.

    Returns:
        The text, and the name of the encoding that it was read in.

    Example:
        >>> decode("年齢,地域".encode("cp932"), None)
        ('年齢,地域', 'cp932')
    """
    encoding = encoding_of(content, encoding)
    try:
        return content.decode(encoding).removeprefix("\ufeff").rstrip("\0"), encoding
    except UnicodeError as error:
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise PrivtabError(
            f"Line {line} is not valid {encoding}. If this is a text file, mend that line, or "
            "name the encoding with --encoding."
        ) from None


def encoding_of(content: bytes, stated: str | None) -> str:
    """Python's own name for the `stated` encoding, or else for the library's guess."""
    if not stated:
        # Lines of ASCII read alike in each encoding, and would drown the few that tell them apart.
        telling = islice(filterfalse(bytes.isascii, io.BytesIO(content)), _JUDGED_LINES)
        found = from_bytes(
            content if b"\0" in content else b"".join(telling),
            steps=50,  # stretches of them to judge
            threshold=math.inf,  # the default suits prose, and rejects rows of figures
            cp_isolation=_ENCODINGS + _WIDE * (b"\0" in content),
            preemptive_behaviour=False,  # a text such as "charset=cp1252" declares nothing
        )
        stated = min(found, key=_rank).encoding if found else "utf-8"
    try:
        "".encode(stated)  # unlike a look-up, this refuses codecs that are not for text
    except LookupError:
        raise PrivtabError(f"There is no encoding named {stated!r}.") from None
    return codecs.lookup(stated).name


def _rank(match: CharsetMatch) -> tuple[bool, float, float, str]:
    """Bytes are seldom Unicode by chance. On a tie, cp1252 wins, since cp932 reads £ as ｣."""
    return (
        not match.encoding.startswith("utf"),
        match.chaos,
        -match.multi_byte_usage,
        match.encoding,
    )
