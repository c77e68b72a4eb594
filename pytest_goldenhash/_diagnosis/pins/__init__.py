"""What pins are built from. Pins are installed in child processes only."""
