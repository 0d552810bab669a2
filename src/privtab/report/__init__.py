"""What a report's notebook calls: load its tables, gather the evidence, and show each section."""

from privtab.report import sections
from privtab.report.case import Case, Question
from privtab.report.evidence import gather, headline, write_metrics

__all__ = ["Case", "Question", "gather", "headline", "sections", "write_metrics"]
