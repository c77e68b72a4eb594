"""Why stored data gave no chunk. A message goes on from a subject, as in "the chunk is ..."."""


class Unreadable(Exception):
    """The data is there, but cannot be hashed."""


class Damaged(Unreadable):
    def __str__(self) -> str:
        return f"is damaged: {self.args[0]}"


class Unfinished(Exception):
    """The server has not generated this chunk, or not to the end."""
