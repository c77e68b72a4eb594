"""Processes, temporary folders and errors, with no knowledge of checks."""
