"""A note that is more than a remark."""

from typing import Self


class Caution(str):
    """It reads "Warning: " and its `words`, and keeps both as fields, so that nothing parses it."""

    words: str
    level: str

    def __new__(cls, words: str, level: str = "warning") -> Self:
        caution = super().__new__(cls, f"{level.title()}: {words}")
        caution.words, caution.level = words, level
        return caution

    def __getnewargs__(self) -> tuple[str, str]:  # type: ignore[override]
        return self.words, self.level
