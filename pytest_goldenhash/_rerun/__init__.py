"""Runs a check again in a child process, under stated conditions."""
