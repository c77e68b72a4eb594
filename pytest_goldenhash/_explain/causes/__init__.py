"""The search for the factors that make output vary."""
