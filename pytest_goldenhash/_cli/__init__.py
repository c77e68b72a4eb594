"""The goldenhash command."""
