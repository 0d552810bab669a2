"""What a query must learn of its columns first, and the rehearsal that foresees it."""
