"""Runs git. Each question that it cannot answer raises `GitError`."""

import os
import subprocess
from contextlib import suppress
from pathlib import Path


class GitError(Exception):
    """Git could not answer, or the copy of a revision could not be built."""


def last_change(file: Path) -> str:
    """Return the commit that last changed the file, or HEAD if git cannot say."""
    with suppress(GitError):
        listing = "log", "-1", "--no-show-signature", "--format=%h", "--", file.name
        return git(file.parent, "--literal-pathspecs", *listing) or "HEAD"
    return "HEAD"


def tree_of(inside: Path, revision: str) -> str:
    git(inside, "rev-parse", "--git-dir")
    try:
        return git(inside, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{tree}}")
    except GitError:
        raise GitError("git knows no such revision (a shallow clone may lack it)") from None


def git(cwd: Path, *args: str, index: str | None = None) -> str:
    return os.fsdecode(git_bytes(cwd, *args, index=index)).rstrip("\r\n")


def git_bytes(cwd: Path, *args: str, index: str | None = None) -> bytes:
    env = {**os.environ, "GIT_INDEX_FILE": index} if index else None
    try:
        done = subprocess.run(["git", *args], cwd=cwd, env=env, capture_output=True, check=False)
    except OSError as error:
        raise GitError(f"git could not be run: {error.strerror}") from None
    if done.returncode:
        raise GitError("git: " + os.fsdecode(done.stderr).strip().partition("\n")[0])
    return done.stdout
