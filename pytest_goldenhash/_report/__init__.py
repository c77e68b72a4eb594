"""Text, JSON, pictures and HTML: pure functions of results."""
