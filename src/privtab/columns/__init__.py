"""What a release learns of each column on its own: its kind, format, common values and bins."""
