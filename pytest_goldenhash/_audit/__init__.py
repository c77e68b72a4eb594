"""The static audit: nondeterminism that shows in source, which is read and never imported."""
