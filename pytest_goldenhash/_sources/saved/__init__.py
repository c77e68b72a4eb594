"""Worlds that Minecraft Java Edition saved, read as if they were generators."""

from .make import saved_world

__all__ = ["saved_world"]
