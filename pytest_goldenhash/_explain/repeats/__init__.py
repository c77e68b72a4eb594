"""Asks whether a check gives the same output again."""
