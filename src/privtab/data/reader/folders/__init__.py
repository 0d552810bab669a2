"""Parquet files that are too large to hold, read a batch at a time."""
