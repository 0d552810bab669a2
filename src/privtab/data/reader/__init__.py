"""Read a file or a DataFrame as text, each row on its own."""

from privtab.data.reader.text_table import read_text_table

__all__ = ["read_text_table"]
