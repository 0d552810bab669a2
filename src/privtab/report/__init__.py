"""What a report's notebook calls: load its tables, gather the evidence, and show each section."""

from privtab.report import _sections as sections
from privtab.report._case import Case, Question
from privtab.report._evidence import gather, headline, write_metrics

__all__ = ["Case", "Question", "gather", "headline", "sections", "write_metrics"]
