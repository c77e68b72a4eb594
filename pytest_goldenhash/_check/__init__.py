"""Observes a check, judges it, and has the outcome explained."""
