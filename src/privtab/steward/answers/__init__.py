"""`query` and `estimate`: their refusals, and the files of their answers."""
