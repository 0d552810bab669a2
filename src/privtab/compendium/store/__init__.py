"""Expensive steps, each kept as text under a key of its code, data and settings."""
