"""The rules. Each module but `unordered` has `check(code)`, which yields what it finds."""
