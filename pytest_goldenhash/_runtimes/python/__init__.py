"""The levers of Python. Each module lists its own as `LEVERS`."""
