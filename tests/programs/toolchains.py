"""The command that runs a source file, if its toolchain is on the path."""

import shutil
import subprocess
from pathlib import Path

from tests.needs import need

HERE = Path(__file__).parent
EXAMPLES = ["hills.c", "hills.js", "Hills.java"]
_NEEDS = {".c": "cc", ".js": "node", ".java": "javac"}


def command(source, folder):
    """Whatever is compiled goes to `folder`."""
    need(shutil.which(_NEEDS[source.suffix]), f"{_NEEDS[source.suffix]} on the path")
    if source.suffix == ".js":
        return ["node", str(source)]
    if source.suffix == ".java":
        return ["java", str(source)]
    subprocess.run(["cc", source, "-o", folder / source.stem], check=True)
    return [str(folder / source.stem)]
