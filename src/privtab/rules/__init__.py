"""Learn, compute and enforce the rules of a schema."""
