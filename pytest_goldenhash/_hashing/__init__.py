"""Canonical bytes and digests. docs/digest.md specifies them, and they never change."""
