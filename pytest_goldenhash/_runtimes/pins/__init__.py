"""The machinery that holds a factor still, and notes the sites where it enters."""
