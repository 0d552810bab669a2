"""The public data sets of the book."""
