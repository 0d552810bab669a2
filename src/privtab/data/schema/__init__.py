"""What a holder states about a table's columns, and the rules between them."""
