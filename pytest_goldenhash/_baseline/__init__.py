"""Baselines: the model, the two file formats, naming, comparison and storage."""
