"""Explains an outcome: whether it repeats, why it varies, and what changed."""
