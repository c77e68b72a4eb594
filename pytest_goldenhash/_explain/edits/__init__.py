"""Names the edits that moved a hash."""
