"""What counts in a value, and the stream of plain data."""
