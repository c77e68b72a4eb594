"""Options, the fixture and hook registration."""
