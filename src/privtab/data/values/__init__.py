"""Single values: their kinds, formats, domains and Python types."""
