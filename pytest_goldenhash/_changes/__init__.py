"""What differs between two pieces of unpacked content, and content as text."""
