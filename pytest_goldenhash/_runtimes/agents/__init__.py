"""Agents run inside a user's program and pin its factors there. Each is built from source here."""
