"""Answers that add up over a hierarchy of areas."""
