"""The stream of a value that holds objects, which may refer to each other."""
