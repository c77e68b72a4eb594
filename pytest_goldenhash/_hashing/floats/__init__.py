"""Digests that small differences in floats do not change."""
