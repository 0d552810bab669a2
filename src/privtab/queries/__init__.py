"""Answers by group with intervals: what the curator measures, and what a log tells an analyst."""
