"""The process and the disk, with no knowledge of checks."""
