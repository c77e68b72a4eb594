"""Finds lines by watching what they change, where there is no function to hook."""
