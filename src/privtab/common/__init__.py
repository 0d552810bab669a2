"""What every package may use: errors, files, progress, style and method versions."""
