"""The questions that a release declares: how they are measured, and how its rows come to agree."""
