"""The pieces of the byte stream: tags, numbers, and arrays of names."""
