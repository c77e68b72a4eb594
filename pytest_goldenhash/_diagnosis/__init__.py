"""Experiments that find out why output varies."""
