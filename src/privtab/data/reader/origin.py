"""What was taken from a file as public, in order to read its table."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Origin:
    """The facts about a file that its holder can be asked to confirm.

    Args:
        format: Such as "delimited text", "Excel workbook" or "Parquet file".
        member: The file's name inside a zip.
        encoding: The codec's own name, such as "utf-8" or "cp932". None if the format fixes it.
        encoding_guessed: Whether it is an old one, not Unicode, that nobody stated.
        separator: That of a delimited file.
        sheet: That of a workbook.
        sheet_chosen: Whether the reader chose it among several.
        header_row: The first row of names, or 0 if the columns were numbered. None if the format
            keeps the names apart from the rows.
        header_rows: How many rows make up the names.
    """

    format: str
    member: str | None = None
    encoding: str | None = None
    encoding_guessed: bool = False
    separator: str | None = None
    sheet: str | None = None
    sheet_chosen: bool = False
    header_row: int | None = None
    header_rows: int = 1

    @property
    def names_columns(self) -> bool:
        """Whether the format itself names the columns, so that no row can be taken for them."""
        return self.header_row is None

    def phrases(self) -> tuple[str, ...]:
        """The facts in words, such as `("Excel workbook", "sheet 'Data'", "header in row 1")`."""
        header = None if self.header_row is None else "no header"
        if first := self.header_row:
            last = first + self.header_rows - 1
            header = (
                f"header in rows {first} to {last}" if last > first else f"header in row {last}"
            )
        phrases = (
            self.format,
            self.member and f"{self.member!r} in the zip",
            self.encoding and f"encoding {self.encoding}",
            self.separator and f"separator {self.separator!r}",
            self.sheet and f"sheet {self.sheet!r}",
            header,
        )
        return tuple(filter(None, phrases))
